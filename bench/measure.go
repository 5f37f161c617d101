package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-dev/slipway/bench/site"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

const (
	// countingLatency is for the one run that counts a command's round trips.
	countingLatency = 100 * time.Millisecond
	// patience ends the repeats of a slow command.
	patience = 3 * time.Second
)

// stage is a site on which rows of one table are measured.
type stage struct {
	*bench
	*site.Site
	table   string
	latency time.Duration
}

// sample is one run of a program.
type sample struct {
	cost
	trace wire.Trace
}

// once runs a line of work. "#" in it stands for n.
func (s *stage) once(ctx context.Context, t tool, line string, n int, latency time.Duration) (r sample, err error) {
	output := filepath.Join(s.Dir, "output")
	program := cmp.Or(s.rivals[t], s.program(t))
	args := strings.Fields(strings.ReplaceAll(line, "#", strconv.Itoa(n)))
	cmd := s.Command(ctx, s.program("launch"), append([]string{output, program}, args...)...)
	if t.isRival() {
		if cmd.Env, err = s.rivalEnv(s.Site); err != nil {
			return r, err
		}
	}
	r.trace, err = s.Trace(ctx, latency, func() error {
		figures, err := cmd.CombinedOutput()
		if err != nil {
			said, _ := os.ReadFile(output)
			return fmt.Errorf("%s %s: %s\n%s", t, line, site.Tail(figures), site.Tail(said))
		}
		_, err = fmt.Sscan(string(figures), &r.Wall, &r.CPU, &r.PeakBytes)
		return err
	})
	return r, err
}

// repeat returns the samples of a line, and the number of the next run. The
// first run fills caches, and counts only if there is no time or way for another.
func (s *stage) repeat(ctx context.Context, t tool, line string, single bool) (samples []sample, next int, err error) {
	var spent time.Duration
	for ; next <= s.runs && (next < 3 || spent < patience); next++ {
		r, err := s.once(ctx, t, line, next, s.latency)
		if err != nil {
			return nil, next, err
		}
		if samples, spent = append(samples, r), spent+r.Wall; single || t.isRival() && r.Wall > 3*patience {
			return samples, next + 1, nil
		}
	}
	return samples[1:], next, nil
}

// typical is the run of median time, with the highest peak of all.
func typical(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.Wall, b.Wall) })
	median := samples[(len(samples)-1)/2]
	for _, r := range samples {
		median.PeakBytes = max(median.PeakBytes, r.PeakBytes)
	}
	return median
}

// measure adds a row for each piece of work. A failure costs only its own row.
func (s *stage) measure(ctx context.Context, all ...work) error {
	var failures []error
	for _, w := range all {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Printf("%s: %s", s.table, w.name)
		r, err := s.row(ctx, w)
		if err == nil {
			s.report.add(r)
			err = s.compare(ctx, w, kubectl)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (s *stage) row(ctx context.Context, w work) (*row, error) {
	samples, next, err := s.repeat(ctx, slipway, w.lines[slipway], w.single)
	if err != nil {
		return nil, err
	}
	median := typical(samples)
	r := &row{
		Table: s.table, Work: w.name, cost: median.cost, Others: map[tool]cost{}, CriticalPath: w.criticalPath,
		Requests: len(median.trace.Requests), Connections: median.trace.Connections, Starts: median.trace.Starts,
	}
	for _, run := range samples {
		r.Writes = max(r.Writes, writes(run.trace))
	}
	switch {
	case w.single || r.Requests == 0:
	case s.latency > 0:
		// A pause can only add to the count.
		r.InSeries = slices.MinFunc(samples, func(a, b sample) int { return a.trace.InSeries() - b.trace.InSeries() }).trace.InSeries()
	default:
		counted, err := s.once(ctx, slipway, w.lines[slipway], next, countingLatency)
		if r.InSeries = counted.trace.InSeries(); err == nil && r.Writes == 0 {
			r.Floor, err = s.floor(ctx, median.trace.Requests)
		}
		return r, err
	}
	return r, nil
}

// compare adds to a row the cost of the same work to other tools.
func (s *stage) compare(ctx context.Context, w work, tools ...tool) error {
	var failures []error
	r := s.report.find(s.table, w.name)
	for _, t := range tools {
		if r == nil || w.lines[t] == "" || t.isRival() && s.rivals[t] == "" {
			continue
		}
		log.Printf("%s: %s, with %s", s.table, w.name, t)
		samples, _, err := s.repeat(ctx, t, w.lines[t], w.single)
		if failures = append(failures, err); err == nil {
			r.Others[t] = typical(samples).cost
		}
	}
	return errors.Join(failures...)
}

// compareRivals comes after slipway's own runs on a cluster, because a rival changes it.
func (s *stage) compareRivals(ctx context.Context, all ...work) error {
	var failures []error
	for _, w := range all {
		failures = append(failures, s.compare(ctx, w, xpk, gcluster))
	}
	return errors.Join(failures...)
}

// writes counts the requests that change something. Some that only ask are POSTs too.
func writes(t wire.Trace) (n int) {
	for _, r := range t.Requests {
		asks := slices.ContainsFunc([]string{"dryRun=All", "/wait?", ":getIamPolicy", ":testIamPermissions", "/selfsubject"},
			func(mark string) bool { return strings.Contains(r.URI, mark) })
		if r.Method != http.MethodGet && !asks {
			n++
		}
	}
	return n
}
