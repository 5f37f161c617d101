package top

import (
	"context"
	"io"
	"math"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Source writes what a page says of a job, a whole line or more at a time, until it is done or ctx ends.
type Source func(ctx context.Context, job workload.Status, w io.Writer) error

// These bound what a page keeps of a job that never stops printing.
const maxLines, maxLineBytes = 1000, 2000

// Run shows the feed on a terminal, starting from first, until the user quits or ctx ends.
func Run(ctx context.Context, console *ui.Console, feed *Feed, first *Snapshot, why, logs Source) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := &model{ctx: ctx, feed: feed, sources: map[page]Source{whyPage: why, logsPage: logs}, screen: screen{Snapshot: first}, stopReading: func() {}}
	// Left to find the profile by itself, Bubble Tea may run tmux.
	profile := colorprofile.ANSI
	if console.Plain {
		profile = colorprofile.ASCII
	}
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(),
		tea.WithInput(console.In), tea.WithOutput(ui.Unguarded(console.Out)), tea.WithColorProfile(profile)).Run()
	if err == nil || ctx.Err() != nil {
		err = m.err
	}
	return err
}

type model struct {
	screen
	ctx     context.Context
	feed    *Feed
	sources map[page]Source
	err     error

	// reading is the Source that the open page shows, and readAt the job as it was when that started.
	reading     *reading
	readAt      workload.Status
	stopReading context.CancelFunc
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.next, tick()) }

func (m *model) next() tea.Msg {
	s, err := m.feed.Next(m.ctx)
	if err != nil {
		return err
	}
	return s
}

// tick only moves the ages on. It asks the cluster nothing.
func tick() tea.Cmd { return tea.Tick(time.Second, func(now time.Time) tea.Msg { return now }) }

func (m *model) View() tea.View {
	view := tea.NewView(m.render())
	view.AltScreen = true
	return view
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case time.Time:
		m.Time, cmd = msg, tick()
	case *Snapshot:
		m.Snapshot = msg
		cmd = tea.Batch(m.next, m.refresh())
	case batch:
		cmd = m.receive(msg)
	case tea.KeyPressMsg:
		cmd = m.press(msg.String())
	case error:
		if cmd = tea.Quit; m.ctx.Err() == nil {
			m.err = msg
		}
	}
	return m, cmd
}

func (m *model) press(key string) tea.Cmd {
	const far = math.MaxInt32
	steps := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -m.room() / 2, "pgdown": m.room() / 2, "home": -far, "g": -far, "end": far, "G": far}
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "esc", "backspace", "left":
		return m.open(overview)
	case "p":
		return m.open(poolsPage)
	case "enter", "w":
		return m.open(whyPage)
	case "l":
		return m.open(logsPage)
	}
	switch step := steps[key]; {
	case step == 0:
	case m.page != overview:
		if m.page == logsPage {
			step = -step
		}
		most := m.maxScroll(m.lines())
		m.scroll = max(min(min(m.scroll, most)+step, most), 0)
	case len(m.Jobs) > 0:
		m.job = keyOf(m.Jobs[max(min(m.selected()+step, len(m.Jobs)-1), 0)])
	}
	return nil
}

func (m *model) open(p page) tea.Cmd {
	// From the page of a job that is gone, the keys must not open another job's.
	if m.sources[p] != nil && (len(m.Jobs) == 0 || m.sources[m.page] != nil && m.index() < 0) {
		return nil
	}
	m.stopReading()
	m.page, m.scroll, m.text, m.reading = p, 0, nil, nil
	if m.sources[p] == nil {
		return nil
	}
	m.text = []string{"Reading…"}
	return m.read(m.Jobs[m.selected()])
}

// refresh asks why again once the job's state, reason or place is another.
func (m *model) refresh() tea.Cmd {
	if m.page != whyPage {
		return nil
	}
	i := m.index()
	if i < 0 {
		m.stopReading()
		m.text, m.reading, m.readAt = []string{"The job has been deleted."}, nil, workload.Status{}
		return nil
	}
	if job, was := m.Jobs[i], m.readAt; job.State != was.State || job.Reason != was.Reason || job.Place.String() != was.Place.String() {
		m.stopReading()
		return m.read(job)
	}
	return nil
}

// reading is one run of a Source.
type reading struct {
	ctx   context.Context
	lines chan string
	shown bool
}

// batch is the lines that a reading has ready.
type batch struct {
	from  *reading
	lines []string
}

func (m *model) read(job workload.Status) tea.Cmd {
	r, source := &reading{lines: make(chan string, maxLines)}, m.sources[m.page]
	r.ctx, m.stopReading = context.WithCancel(m.ctx)
	m.reading, m.readAt, m.job = r, job, keyOf(job)
	go func() {
		if err := source(r.ctx, job, r); err != nil {
			_, _ = io.WriteString(r, "error: "+err.Error())
		}
	}()
	return r.next
}

func (r *reading) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if len(line) > maxLineBytes {
			line = line[:maxLineBytes] + "…"
		}
		select {
		case r.lines <- line:
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
	return len(text), nil
}

func (r *reading) next() tea.Msg {
	select {
	case line := <-r.lines:
		lines := []string{line}
		for range len(r.lines) {
			lines = append(lines, <-r.lines)
		}
		return batch{r, lines}
	case <-r.ctx.Done():
		return nil
	}
}

func (m *model) receive(b batch) tea.Cmd {
	if b.from != m.reading {
		return nil
	}
	if !b.from.shown {
		m.text, b.from.shown = nil, true
	}
	// Whoever has scrolled back in the logs stays on the same lines.
	if m.page == logsPage && m.scroll > 0 {
		m.scroll += len(m.wrap(b.lines))
	}
	m.text = append(m.text, b.lines...)
	m.text = m.text[max(len(m.text)-maxLines, 0):]
	return b.from.next
}
