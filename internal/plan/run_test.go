package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func ignore(Event) {}

func TestIndependentStepsOverlap(t *testing.T) {
	var all sync.WaitGroup
	var p Plan
	for i := range 10 {
		all.Add(1)
		p.Add(Step{ID: ID(fmt.Sprint(i)), Run: func(context.Context) error { all.Done(); all.Wait(); return nil }})
	}
	if err := p.Run(t.Context(), ignore); err != nil {
		t.Fatal(err)
	}
}

func TestAStepRunsExactlyWhenItsNeedsSucceeded(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		var (
			mu    sync.Mutex
			ended = map[ID]State{}
			want  = map[ID]State{}
			early []ID
			p     Plan
		)
		for i := range rapid.IntRange(1, 12).Draw(t, "steps") {
			earlier := rapid.SliceOfN(rapid.SampledFrom(append(p.IDs(), "absent")), 0, 3)
			s := Step{ID: ID(fmt.Sprint(i)), Needs: earlier.Draw(t, "needs"), After: earlier.Draw(t, "after")}
			outcome := rapid.SampledFrom([]State{Done, Done, Failed}).Draw(t, "outcome")
			want[s.ID] = outcome
			if slices.ContainsFunc(s.Needs, func(id ID) bool { return id != "absent" && want[id] != Done }) {
				want[s.ID] = Skipped
			}
			s.Run = func(context.Context) error {
				mu.Lock()
				defer mu.Unlock()
				for _, id := range slices.Concat(s.Needs, s.After) {
					if id != "absent" && ended[id] < Done {
						early = append(early, s.ID)
					}
				}
				if outcome == Failed {
					return errors.New("no")
				}
				return nil
			}
			p.Add(s)
		}
		err := p.Run(context.Background(), func(e Event) {
			mu.Lock()
			defer mu.Unlock()
			ended[e.Step] = e.State
		})
		failed := false
		for id, state := range want {
			failed = failed || state != Done
			if ended[id] != state {
				t.Errorf("step %s ended in state %d, want %d", id, ended[id], state)
			}
		}
		if len(early) > 0 || (err != nil) != failed {
			t.Errorf("steps that started early: %v; error: %v", early, err)
		}
	})
}

func TestAWrongGraphRunsNothing(t *testing.T) {
	run := func(context.Context) error { t.Error("a step ran"); return nil }
	for want, steps := range map[string][]Step{
		"two steps": {{ID: "a", Run: run}, {ID: "a", Run: run}},
		"cycle":     {{ID: "a", Run: run}, {ID: "b", Needs: []ID{"c"}, Run: run}, {ID: "c", After: []ID{"b"}, Run: run}},
	} {
		p := Plan{Steps: steps}
		if err := p.Run(t.Context(), ignore); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestAnInterruptedPlanIsNotASuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := Plan{Steps: []Step{
		{ID: "a", Run: func(context.Context) error { cancel(); return nil }},
		{ID: "b", Needs: []ID{"a"}, Run: func(context.Context) error { t.Error("b ran"); return nil }},
	}}
	if err := p.Run(ctx, ignore); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestAStalePlanStartsNothingMore(t *testing.T) {
	p := Plan{Steps: []Step{
		{ID: "a", Run: func(context.Context) error { return ErrStale }},
		{ID: "b", After: []ID{"a"}, Run: func(context.Context) error { t.Error("b ran"); return nil }},
	}}
	var states []State
	if err := p.Run(t.Context(), func(e Event) { states = append(states, e.State) }); !errors.Is(err, ErrStale) || !slices.Equal(states, []State{Started, Done}) {
		t.Errorf("got %v after states %v, want a stale plan after one step that is done", err, states)
	}
}

func TestAPollThatIsCutShortSaysWhy(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	stop(errors.New("it is scaled to 0"))
	err := Poll(ctx, time.Second, func() (bool, error) { return false, nil })
	if !errors.Is(err, context.Canceled) || err.Error() != "it is scaled to 0" {
		t.Errorf("got %v, want the cause as a cancellation", err)
	}
}
