package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/lock"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/words"
)

// proposal is a plan for a cluster, and the way to that cluster's lock.
type proposal struct {
	*cluster.Planned
	reach lock.Reach
	// patience is lock.Lock's.
	patience time.Duration
	// began is when the reads for the plan did.
	began time.Time
}

// A proposer observes and compares. It is called again whenever its plan may have gone stale.
type proposer func(context.Context) (proposal, error)

// proposer makes one for a cluster that exists. f also returns what to call the plan's subject.
func (t *target) proposer(f func(context.Context, connection) (plan.Plan, string, error)) proposer {
	return func(ctx context.Context) (proposal, error) {
		c, err := t.connect(ctx)
		if err != nil {
			return proposal{}, err
		}
		p := proposal{Planned: &cluster.Planned{}, reach: lock.At(c.kube)}
		if c.cluster != nil {
			p.reach = cluster.Reach(c.cloud, c.cluster.Ref)
		}
		p.Plan, p.Target, err = f(ctx, c)
		return p, err
	}
}

func firstProposal(ctx context.Context, propose proposer) (proposal, error) {
	began := time.Now()
	p, err := propose(ctx)
	if p.began = began; ctx.Err() != nil {
		err = fmt.Errorf("%w; nothing was changed", context.Cause(ctx))
	}
	return p, err
}

// maxPlans bounds the plans of one run. Joining a cluster's creation takes a second, and a pool's may take a third.
const maxPlans = 5

// execute shows a plan, has it confirmed if it risks anything, and runs it under the cluster's
// lock. It leaves in p the last plan that it made. It is not for dry runs.
func (a *app) execute(ctx context.Context, p *proposal, propose proposer) error {
	a.announce("Plan for", p)
	asked := p.Risky() && !a.yes
	if asked {
		if err := a.console.Confirm(ctx, "Go ahead?"); err != nil {
			return err
		}
	}
	if len(p.Steps) == 0 {
		return nil
	}
	accepted := *p
	ctx, held := lock.New(ctx, p.reach)
	defer held.Release()
	held.Patience = p.patience
	// A plan is as good as a new one if it was made a moment ago, and nobody has had the lock since.
	acquire := func(ctx context.Context) error {
		contended, err := held.Acquire(ctx, accepted.began)
		if err == nil && contended {
			return plan.ErrStale
		}
		return err
	}
	for n := range maxPlans {
		err := acquire(a.telling(ctx))
		if errors.Is(err, plan.ErrStale) || err == nil && (asked || n > 0) {
			err = a.replan(ctx, p, accepted, propose)
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w before the plan was carried out. Run the same command again to carry on", context.Cause(ctx))
		} else if err != nil {
			return err
		}
		// A new cluster can be locked only once it is up.
		p.OnceUp(acquire)
		if err := a.runSteps(ctx, &p.Plan); !errors.Is(err, plan.ErrStale) {
			return err
		}
	}
	return plan.ErrStale
}

func (a *app) announce(heading string, p *proposal) {
	if changes := p.Changes(); len(changes) > 0 {
		a.console.Infof("%s %s:", heading, p.Target)
		a.console.Changes(a.console.Err, changes)
	}
	for _, note := range p.Notes {
		a.console.Infof("note: %s", note)
	}
}

// telling prints what a wait that is no step reports.
func (a *app) telling(ctx context.Context) context.Context {
	var last string
	return plan.WithReporter(ctx, func(state plan.State, text string) {
		if state == plan.Warned {
			a.console.Warnf("%s", text)
		} else if text != last {
			last = text
			a.console.Infof("%s", text)
		}
	})
}

// replan replaces p with a new plan, unless that would destroy what the accepted one did not show.
func (a *app) replan(ctx context.Context, p *proposal, accepted proposal, propose proposer) error {
	next, err := propose(ctx)
	if err != nil {
		return err
	}
	if beyond := next.Beyond(&accepted.Plan); len(beyond) > 0 {
		a.console.Infof("The plan did not show this, or showed it as it no longer is:")
		a.console.Changes(a.console.Err, beyond)
		return fmt.Errorf("%s has changed since the plan was made, and nothing was destroyed. Run the same command again for a new plan", p.Target)
	}
	same := slices.EqualFunc(next.Changes(), p.Changes(), func(a, b plan.Change) bool {
		return a.Action == b.Action && a.Kind == b.Kind && a.Name == b.Name && slices.Equal(a.Fields, b.Fields)
	})
	if *p = next; !same {
		a.announce("New plan for", p)
	}
	return nil
}

func (a *app) runSteps(ctx context.Context, p *plan.Plan) error {
	progress := a.console.Progress()
	defer progress.Close()
	err := p.Run(ctx, progress.Report)
	partial, ok := errors.AsType[*plan.Error](err)
	if !ok || len(p.Steps) == 1 && ctx.Err() == nil {
		return err
	}
	if ctx.Err() != nil {
		err = interruption{context.Cause(ctx), partial}
	}
	return fmt.Errorf("%w\n%s done and kept, %d not started. Run the same command again to carry on",
		err, words.Count(len(partial.Done), "step"), len(partial.Skipped))
}

// interruption is a run that a signal, or the loss of the lock, cut short. No option forgives it, so it hides its steps' errors.
type interruption struct {
	cause error
	run   *plan.Error
}

func (e interruption) Error() string {
	lines := []string{e.cause.Error()}
	var stopped []string
	for _, f := range e.run.Failed {
		switch {
		case !f.Stopped:
			lines = append(lines, f.Error())
		case f.Operation != "":
			lines = append(lines, fmt.Sprintf("Still running in the cloud: %s (%s)", f.Title, f.Operation))
		default:
			stopped = append(stopped, f.Title)
		}
	}
	if len(stopped) > 0 {
		lines = append(lines, "Stopped part-way: "+words.Few(stopped, 20))
	}
	return strings.Join(lines, "\n")
}
