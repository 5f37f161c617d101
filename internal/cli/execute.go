package cli

import (
	"context"
	"errors"

	"github.com/slipway-dev/slipway/internal/plan"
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

// carryOut shows a plan on a dry run, and otherwise executes it and says done, followed by the target.
func (a *app) carryOut(ctx context.Context, out *output, done string, propose proposer) error {
	p, err := firstProposal(ctx, propose)
	if err != nil {
		return err
	}
	if a.dryRun {
		return a.showPlan(out, p.Target, &p.Plan)
	}
	if err := a.execute(ctx, &p, propose); err != nil {
		return err
	}
	if len(p.Steps) == 0 && done == ready {
		done = "No changes to"
	}
	return out.print(newPlanReport(p.Target, &p.Plan, true), func() error {
		a.console.Printf("%s %s.", done, p.Target)
		return nil
	})
}

// ready is the word for a command that brings something to a state, in which it may be already.
const ready = "Ready:"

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
