package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

type page int

const (
	overview page = iota
	poolsPage
	whyPage
	logsPage
)

// screen is all that decides what the terminal shows.
type screen struct {
	*Snapshot
	width, height int
	page          page
	// job is the selected job's namespace and name. The selection follows it as the list moves.
	job string
	// text is the reason or the logs, as they came.
	text []string
	// scroll counts lines from the top of a page, or for logs from the end.
	scroll int
}

const (
	minWidth, minHeight = 40, 12
	// retryGap is longer than a broken watch waits between two tries, so a failure this old has healed.
	retryGap = 70 * time.Second
)

// Styles come from x/ansi and not lipgloss, which on import reads terminfo and may run tmux, whatever the command.
func paint(colour ansi.BasicColor, text string) string {
	return ansi.NewStyle().ForegroundColor(colour).Styled(text)
}

func bold(text string) string { return ansi.NewStyle().Bold().Styled(text) }

func oneLine(text string) string { return strings.Join(strings.Fields(ui.Clean(text)), " ") }

// render returns exactly height lines, none wider than width.
func (s screen) render() string {
	if s.width < minWidth || s.height < minHeight {
		return ansi.Truncate(fmt.Sprintf("top needs %dx%d; q quits", minWidth, minHeight), s.width, "")
	}
	head, room, keys := s.head(), s.room(), "↑↓ scroll  esc back  q quit"
	var body []string
	switch s.page {
	case overview:
		body, keys = s.overview(room), "↑↓ select  enter why  l logs  p pools and queues  q quit"
	case whyPage:
		keys = "l logs  " + keys
	case logsPage:
		keys = "w why  " + keys
	}
	if s.page != overview {
		body = s.lines()
		start := min(s.scroll, s.maxScroll(body))
		if s.page == logsPage {
			start = s.maxScroll(body) - start
		}
		body = body[start:min(start+room, len(body))]
	}
	lines := slices.Concat(head, body, make([]string, room-len(body)), []string{ansi.NewStyle().Faint().Styled(keys)})
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, "…")
	}
	return strings.Join(lines, "\n")
}

// head is the title, and under it whatever makes the rest less than the truth.
func (s screen) head() []string {
	running, waiting := 0, 0
	for _, job := range s.Jobs {
		if waits(job) {
			waiting++
		} else if !job.State.Finished() && job.State != workload.Suspended {
			running++
		}
	}
	title := fmt.Sprintf("%d running, %d waiting", running, waiting)
	switch s.page {
	case whyPage:
		title = "why " + oneLine(s.job)
	case logsPage:
		title = "logs of " + oneLine(s.job)
	}
	warnings := s.Unread
	if s.Time.Sub(s.broken) < retryGap {
		warnings = append([]string{"The connection broke, so this may be out of date."}, warnings...)
	}
	return []string{bold(oneLine(s.Cluster)) + "  " + title, paint(ansi.Yellow, oneLine(strings.Join(warnings, " | ")))}
}

// room is the height between the head and the keys.
func (s screen) room() int { return max(s.height-3, 1) }

func (s screen) maxScroll(lines []string) int { return max(len(lines)-s.room(), 0) }

// lines is the whole of a page that scrolls.
func (s screen) lines() []string {
	if s.page == poolsPage {
		return slices.Concat(headed(s.poolTable()), []string{""}, headed(s.queueTable(s.width)))
	}
	return s.wrap(s.text)
}

func (s screen) wrap(text []string) (lines []string) {
	for _, line := range text {
		// A progress bar redraws its line, and only the last drawing counts.
		line = strings.TrimRight(line, "\r\n")
		line = strings.ReplaceAll(ui.Clean(line[strings.LastIndexByte(line, '\r')+1:]), "\t", "    ")
		// Sentences break between words. A job's output breaks at the edge, as a terminal would break it.
		if s.page == whyPage && !strings.HasPrefix(line, "  | ") {
			line = ui.Fold("", line, s.width)
		}
		lines = append(lines, strings.Split(ansi.Hardwrap(line, s.width, true), "\n")...)
	}
	return lines
}

func headed(table []string) []string {
	table[0] = bold(table[0])
	return table
}

// overview gives the machines and the queues up to a quarter of the room each, and the jobs the rest.
func (s screen) overview(room int) []string {
	var lines []string
	for _, table := range [][]string{s.typeTable(s.width), s.queueTable(s.width)} {
		if most := max(room/4, 2); len(table) > most {
			table = append(table[:most-1], fmt.Sprintf("and %d more: press p", len(table)-most+1))
		}
		lines = append(append(lines, headed(table)...), "")
	}
	table := headed(s.jobTable(s.width))
	if lines = append(lines, "  "+table[0]); len(s.Jobs) == 0 {
		return append(lines, "  No jobs. `slipway workload create` submits one.")
	}
	rows, selected := room-len(lines), s.selected()
	cut := len(s.Jobs) > rows
	if cut {
		rows--
	}
	first := selected / rows * rows
	last := min(first+rows, len(s.Jobs))
	for i := first; i < last; i++ {
		switch row := table[i+1]; {
		case i == selected:
			lines = append(lines, ansi.NewStyle().Reverse(true).Styled("> "+row))
		case s.Jobs[i].State == workload.Failed:
			lines = append(lines, paint(ansi.Red, "  "+row))
		default:
			lines = append(lines, "  "+row)
		}
	}
	if cut {
		lines = append(lines, fmt.Sprintf("  %d to %d of %d", first+1, last, len(s.Jobs)))
	}
	return lines
}

// selected is the index of the selected job, or 0 if that is gone.
func (s screen) selected() int { return max(s.index(), 0) }

func (s screen) index() int {
	return slices.IndexFunc(s.Jobs, func(job workload.Status) bool { return keyOf(job) == s.job })
}
