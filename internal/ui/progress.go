package ui

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Progress shows a running plan. On a terminal the running steps are redrawn
// in place below the finished ones; anywhere else each event is one plain line.
type Progress struct {
	console *Console
	live    bool
	stop    chan struct{}

	mu      sync.Mutex
	running []*runningStep
	drawn   int // lines of the live area that are on the screen
}

type runningStep struct {
	id      plan.ID
	title   string
	waiting string
	since   time.Time
}

const frameTime = 100 * time.Millisecond

// Progress starts a display. The caller must Close it.
func (c *Console) Progress() *Progress {
	width, _ := size(c.Err)
	p := &Progress{console: c, live: width > 0 && !c.tracing, stop: make(chan struct{})}
	if p.live {
		go p.animate()
	}
	return p
}

// Close ends the display.
func (p *Progress) Close() { close(p.stop) }

func (p *Progress) animate() {
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-frames.C:
			p.mu.Lock()
			p.draw("")
			p.mu.Unlock()
		}
	}
}

// Report shows an event. It may be called from any goroutine.
func (p *Progress) Report(e plan.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	title, text := oneLine(e.Title), oneLine(e.Text)
	i := slices.IndexFunc(p.running, func(s *runningStep) bool { return s.id == e.Step })
	switch {
	case e.State == plan.Started:
		p.running = append(p.running, &runningStep{id: e.Step, title: title, since: time.Now()})
		p.log("start  " + title)
	case e.State == plan.Skipped:
		p.draw(p.mark(ansi.Yellow, "-", "skip ") + title + "\n")
	case e.State == plan.Warned:
		width, _ := size(p.console.Err)
		p.draw(Fold(p.console.paint(p.console.Err, ansi.Yellow, "warning: "), text, width) + "\n")
	case i < 0:
	case e.State == plan.Waiting:
		if p.running[i].waiting != text {
			p.running[i].waiting = text
			p.log("wait   " + title + ": " + text)
		}
	default:
		mark := p.mark(ansi.Green, "✓", "done ")
		switch e.State {
		case plan.Failed:
			mark = p.mark(ansi.Red, "✗", "FAIL ")
		case plan.Stopped:
			mark = p.mark(ansi.Yellow, "-", "stop ")
		}
		took := time.Since(p.running[i].since).Round(frameTime)
		p.running = slices.Delete(p.running, i, i+1)
		p.draw(fmt.Sprintf("%s%s (%s)\n", mark, title, took))
	}
}

// log writes a line that the live area makes needless on a terminal.
func (p *Progress) log(line string) {
	if !p.live {
		fmt.Fprintln(p.console.Err, line)
	}
}

func (p *Progress) mark(colour ansi.BasicColor, symbol, word string) string {
	if p.live {
		return p.console.paint(p.console.Err, colour, symbol) + " "
	}
	return word + "  "
}

// draw writes lines that stay, and then the live area, in one write so that nothing flickers.
func (p *Progress) draw(finished string) {
	var b strings.Builder
	if p.drawn > 0 {
		b.WriteString(ansi.CursorUp(p.drawn) + "\r" + ansi.EraseScreenBelow)
	}
	b.WriteString(finished)
	if p.live {
		lines := p.liveArea()
		for _, line := range lines {
			b.WriteString(line + "\n")
		}
		p.drawn = len(lines)
	}
	if b.Len() > 0 {
		fmt.Fprint(Unguarded(p.console.Err), b.String())
	}
}

// liveArea fits the screen, because the cursor cannot go back above its top or over a wrapped line.
func (p *Progress) liveArea() []string {
	width, height := size(p.console.Err)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	var lines []string
	for i, s := range p.running {
		if i >= max(height-3, 1) {
			return append(lines, fmt.Sprintf("  and %d more", len(p.running)-i))
		}
		took := time.Since(s.since)
		line := fmt.Sprintf("%c %s (%s) %s", spinner[int(took/frameTime)%len(spinner)], s.title, took.Truncate(time.Second), s.waiting)
		lines = append(lines, ansi.Truncate(line, width-1, "…"))
	}
	return lines
}
