package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/words"
)

// planReport is a plan as -o json shows it.
type planReport struct {
	Target  string        `json:"target"`
	Changes []plan.Change `json:"changes"`
	Notes   []string      `json:"notes,omitempty"`
	Applied bool          `json:"applied"`
}

func newPlanReport(target string, p *plan.Plan, applied bool) planReport {
	return planReport{Target: target, Changes: append([]plan.Change{}, p.Changes()...), Notes: p.Notes, Applied: applied}
}

// showPlan prints a plan as the command's result.
func (a *app) showPlan(out *output, target string, p *plan.Plan) error {
	return out.print(newPlanReport(target, p, false), func() error {
		a.console.Printf("Plan for %s:", target)
		a.console.Changes(a.console.Out, p.Changes())
		for _, note := range p.Notes {
			a.console.Printf("note: %s", note)
		}
		return nil
	})
}

// execute shows a plan, has it confirmed if it risks anything, and runs it. It is not for dry runs.
func (a *app) execute(ctx context.Context, target string, p *plan.Plan) error {
	if changes := p.Changes(); len(changes) > 0 {
		a.console.Infof("Plan for %s:", target)
		a.console.Changes(a.console.Err, changes)
	}
	for _, note := range p.Notes {
		a.console.Infof("note: %s", note)
	}
	if p.Risky() && !a.yes {
		if err := a.console.Confirm(ctx, "Go ahead?"); err != nil {
			return err
		}
	}
	progress := a.console.Progress()
	defer progress.Close()
	err := p.Run(ctx, progress.Report)
	if partial, ok := errors.AsType[*plan.Error](err); ok && len(p.Steps) > 1 {
		return fmt.Errorf("%w\n%s done and kept, %d not started. Run the same command again to carry on",
			err, words.Count(len(partial.Done), "step"), len(partial.Skipped))
	}
	return err
}

// carryOut shows a plan on a dry run, and otherwise executes it and says done, followed by the target.
func (a *app) carryOut(ctx context.Context, out *output, target string, p *plan.Plan, done string) error {
	if a.dryRun {
		return a.showPlan(out, target, p)
	}
	if err := a.execute(ctx, target, p); err != nil {
		return err
	}
	return out.print(newPlanReport(target, p, true), func() error {
		a.console.Printf("%s %s.", done, target)
		return nil
	})
}

// await runs one long wait, showing what it reports through plan.Waitf and plan.Warnf.
func (a *app) await(ctx context.Context, title string, wait func(context.Context) error) error {
	progress := a.console.Progress()
	defer progress.Close()
	p := plan.Plan{Steps: []plan.Step{{Title: title, Run: wait}}}
	err := p.Run(ctx, progress.Report)
	if step, ok := errors.AsType[plan.StepError](err); ok {
		return step.Err
	}
	return err
}
