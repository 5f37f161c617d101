package top

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/words"
	"github.com/slipway-dev/slipway/internal/workload"
)

// The marks differ in shape as well as in colour.
const busyMark, freeMark, unhealthyMark = "█", "░", "x"

// linesOf lays a table out, header first. A table's cells lose their escape codes and line breaks.
func linesOf(t *ui.Table) []string {
	var text strings.Builder
	_ = (&ui.Console{Out: &text}).Table(t)
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func shorten(name string, width int) string { return ansi.Truncate(ui.Clean(name), width, "…") }

// bar has a mark for each thing counted, or is scaled to width. Nothing that is there is scaled away.
func bar(t Tally, width int) string {
	counts := []int{t.Busy, t.Free, t.Unhealthy}
	if total := t.total(); total > width {
		for i, n := range counts {
			counts[i] = (n*width + total - 1) / total
		}
		counts[slices.Index(counts, slices.Max(counts))] -= counts[0] + counts[1] + counts[2] - width
	}
	return strings.Repeat(busyMark, counts[0]) + strings.Repeat(freeMark, counts[1]) + strings.Repeat(unhealthyMark, counts[2])
}

// withBars puts a bar after each row, in the room that is left.
func withBars(lines []string, tallies []Tally, width int) []string {
	widest := 0
	for _, line := range lines {
		widest = max(widest, ansi.StringWidth(line))
	}
	const least, most = 3, 64
	if room := min(width-widest-2, most); room >= least {
		colours := strings.NewReplacer(busyMark, paint(ansi.Blue, busyMark), freeMark, paint(ansi.Green, freeMark), unhealthyMark, paint(ansi.Red, unhealthyMark))
		for i, t := range tallies {
			if t.total() > 0 {
				lines[i+1] += strings.Repeat(" ", widest+2-ansi.StringWidth(lines[i+1])) + colours.Replace(bar(t, room))
			}
		}
	}
	return lines
}

func (s *Snapshot) typeTable(width int) []string {
	sums := map[string]Pool{}
	for _, p := range s.Pools {
		sum, units := sums[p.Type], p.units()
		sums[p.Type] = Pool{Slice: p.Slice, Tally: Tally{sum.Free + units.Free, sum.Busy + units.Busy, sum.Unhealthy + units.Unhealthy}}
	}
	table := ui.NewTable("TYPE", "SIZE", "BUSY", "FREE", "UNHEALTHY")
	var tallies []Tally
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		sum, unit := sums[name], "VM"
		if sum.Slice {
			unit = "slice"
		}
		table.Row(shorten(name, width/3), words.Count(sum.total(), unit), sum.Busy, sum.Free, sum.Unhealthy)
		tallies = append(tallies, sum.Tally)
	}
	return withBars(linesOf(table), tallies, width)
}

func (s *Snapshot) poolTable() []string {
	table := ui.NewTable("POOL", "TYPE", "VMS", "BUSY", "FREE", "UNHEALTHY", "JOBS")
	for _, p := range s.Pools {
		table.Row(p.Name, p.Type, p.total(), p.Busy, p.Free, p.Unhealthy, strings.Join(p.Jobs, ","))
	}
	return linesOf(table)
}

func (s *Snapshot) queueTable(width int) []string {
	table := ui.NewTable("QUEUE", "RUNNING", "WAITING", "FLAVOR", "USED")
	var tallies []Tally
	for _, q := range queuesync.Notable(s.Queues) {
		name := shorten(q.Name, width/4)
		if q.Inactive != "" {
			name += " (inactive)"
		}
		if len(q.Resources) == 0 {
			table.Row(name, q.Running, q.Waiting, "", "")
			tallies = append(tallies, Tally{})
		}
		for _, r := range q.Resources {
			unit := r.Name[strings.LastIndex(string(r.Name), "/")+1:]
			table.Row(name, q.Running, q.Waiting, shorten(r.Flavor, width/4),
				fmt.Sprintf("%s/%s %s", queuesync.Amount(r.Name, &r.Used), cmp.Or(queuesync.Amount(r.Name, r.Quota), "0"), unit))
			tallies = append(tallies, share(r))
		}
	}
	return withBars(linesOf(table), tallies, width)
}

// share is a resource's use, in tenths of its quota.
func share(r queuesync.Resource) Tally {
	used := r.Used.AsApproximateFloat64()
	whole := used
	if r.Quota != nil {
		whole = max(used, r.Quota.AsApproximateFloat64())
	}
	if whole <= 0 {
		return Tally{}
	}
	busy := int(math.Ceil(10 * max(used, 0) / whole))
	return Tally{Busy: busy, Free: 10 - busy}
}

func (s *Snapshot) jobTable(width int) []string {
	mixed := slices.ContainsFunc(s.Jobs, func(job workload.Status) bool { return job.Namespace != s.Jobs[0].Namespace })
	table := ui.NewTable("JOB", "STATUS", "PLACE", "TYPE", "VMS", "AGE", "REASON")
	for _, job := range s.Jobs {
		name := job.Name
		if mixed {
			name = keyOf(job)
		}
		table.Row(shorten(name, width/3), job.State, job.Place.String(), job.Type, job.VMs, duration.ShortHumanDuration(max(s.Time.Sub(job.Created), 0)), job.Reason)
	}
	return linesOf(table)
}

func keyOf(job workload.Status) string { return job.Namespace + "/" + job.Name }

// Text is the whole snapshot, for where there is no terminal.
func (s *Snapshot) Text() string {
	const uncut = 1000
	return ansi.Strip(strings.Join(slices.Concat(s.poolTable(), []string{""}, s.queueTable(uncut), []string{""}, s.jobTable(uncut)), "\n"))
}
