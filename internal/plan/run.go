package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// StepError is the failure of one step.
type StepError struct {
	Title string
	Err   error
	// Stopped says that the step was cut short with the whole run. Operation is what it last gave to WaitOn.
	Stopped   bool
	Operation string
}

func (e StepError) Error() string { return e.Title + ": " + e.Err.Error() }
func (e StepError) Unwrap() error { return e.Err }

// Error says how far a plan got. Nothing that was done has been undone.
type Error struct {
	Failed []StepError
	// Done and Skipped hold the titles of the steps that succeeded and that never started.
	Done, Skipped []string
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Failed))
	for i, f := range e.Failed {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

func (e *Error) Unwrap() []error {
	errs := make([]error, len(e.Failed))
	for i, f := range e.Failed {
		errs[i] = f
	}
	return errs
}

// Run starts each step as soon as its own edges allow, and returns when all
// have ended. A failure skips only the steps that need the failed one. The error
// is an *Error, or ErrStale, unless the graph itself is wrong, in which case nothing ran.
// report is called from many goroutines.
func (p *Plan) Run(ctx context.Context, report func(Event)) error {
	g, err := newGraph(p.Steps)
	if err != nil {
		return err
	}
	type ending struct {
		step int
		err  error
	}
	var (
		outcome    Error
		ended      = make(chan ending)
		blocked    = make([]bool, len(p.Steps))
		ready      = g.roots()
		running    int
		stale      bool
		operations = make([]atomic.Value, len(p.Steps))
	)
	finish := func(i int, state State) {
		s := p.Steps[i]
		report(Event{Step: s.ID, Title: s.Title, State: state})
		for _, next := range g.next[i] {
			blocked[next] = blocked[next] || state != Done && slices.Contains(p.Steps[next].Needs, s.ID)
		}
		ready = append(ready, g.release(i)...)
	}
	for len(ready) > 0 || running > 0 {
		if len(ready) == 0 {
			e := <-ended
			running--
			title, state := p.Steps[e.step].Title, Failed
			if e.err == nil || errors.Is(e.err, ErrStale) {
				outcome.Done, stale, state = append(outcome.Done, title), stale || e.err != nil, Done
			} else {
				if ctx.Err() != nil {
					state = Stopped
				}
				operation, _ := operations[e.step].Load().(string)
				outcome.Failed = append(outcome.Failed, StepError{title, e.err, state == Stopped, operation})
			}
			finish(e.step, state)
			continue
		}
		i := ready[0]
		ready = ready[1:]
		s := p.Steps[i]
		if stale {
			// The next plan has these steps, so they are not shown as skipped.
			outcome.Skipped, ready = append(outcome.Skipped, s.Title), append(ready, g.release(i)...)
			continue
		}
		if blocked[i] || ctx.Err() != nil {
			outcome.Skipped = append(outcome.Skipped, s.Title)
			finish(i, Skipped)
			continue
		}
		running++
		report(Event{Step: s.ID, Title: s.Title, State: Started})
		go func() {
			ended <- ending{i, s.Run(WithReporter(context.WithValue(ctx, operationKey{}, &operations[i]), func(state State, text string) {
				report(Event{Step: s.ID, Title: s.Title, State: state, Text: text})
			}))}
		}()
	}
	if len(outcome.Failed) == 0 && stale {
		return ErrStale
	}
	if len(outcome.Failed) == 0 && len(outcome.Skipped) > 0 {
		outcome.Failed = []StepError{{Title: outcome.Skipped[0], Err: context.Cause(ctx), Stopped: true}}
		outcome.Skipped = outcome.Skipped[1:]
	}
	if len(outcome.Failed) > 0 {
		return &outcome
	}
	return nil
}

// graph is the edges between steps, by index.
type graph struct {
	next    [][]int
	waiting []int // how many of a step's predecessors have not ended
}

func newGraph(steps []Step) (graph, error) {
	index := make(map[ID]int, len(steps))
	for i, s := range steps {
		if _, dup := index[s.ID]; dup {
			return graph{}, fmt.Errorf("the plan has two steps called %s", s.ID)
		}
		index[s.ID] = i
	}
	g := graph{next: make([][]int, len(steps)), waiting: make([]int, len(steps))}
	for i, s := range steps {
		for _, id := range slices.Concat(s.Needs, s.After) {
			if before, ok := index[id]; ok {
				g.next[before] = append(g.next[before], i)
				g.waiting[i]++
			}
		}
	}
	trial := graph{next: g.next, waiting: slices.Clone(g.waiting)}
	for order := trial.roots(); len(order) > 0; {
		order = append(order[1:], trial.release(order[0])...)
	}
	if i := slices.IndexFunc(trial.waiting, func(n int) bool { return n > 0 }); i >= 0 {
		return graph{}, fmt.Errorf("step %s waits on a cycle of steps", steps[i].ID)
	}
	return g, nil
}

func (g graph) roots() []int {
	var roots []int
	for i, n := range g.waiting {
		if n == 0 {
			roots = append(roots, i)
		}
	}
	return roots
}

// release records that step i has ended, and returns the steps that waited only for it.
func (g graph) release(i int) []int {
	var free []int
	for _, next := range g.next[i] {
		if g.waiting[next]--; g.waiting[next] == 0 {
			free = append(free, next)
		}
	}
	return free
}
