package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/lock"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// convergence is one run of observe, compare, plan and run, wherever the spec came from.
type convergence struct {
	spec *spec.Cluster
	// context is a kubeconfig context to work on in place of the cloud.
	context string
	out     *output
	// planOnly prints the plan and stops, as --dry-run does.
	planOnly bool
	// prune is what --prune names.
	prune []string
	// ignorePoolErrors makes a run succeed although pools could not be created.
	ignorePoolErrors bool
}

// converge brings a cluster to a spec. It returns the plan that it showed or ran.
func (a *app) converge(ctx context.Context, c convergence) (*cluster.Planned, error) {
	if err := cluster.Check(c.spec, c.context != "").Err(); err != nil {
		return nil, err
	}
	if c.spec.Pools != nil && a.env("GOGC") == "" {
		// The controllers' manifests make large, short-lived parse trees. Collecting early saves a tenth of the peak memory.
		debug.SetGCPercent(30)
	}
	env := cluster.Env{Loader: a.loader(), Prune: c.prune}
	var err error
	if c.context != "" {
		env.Kube, err = a.contextClient(c.context)
	} else if env.Cloud, err = gcp.New(ctx, a.env); err == nil {
		endpoints := a.endpoints()
		endpoints.ReadOnly = endpoints.ReadOnly || c.planOnly
		env.Cloud.Approach(ctx, gcp.Ref{Project: c.spec.Project, Location: c.spec.Zone, Name: c.spec.Name}, endpoints)
	}
	if err != nil {
		return nil, err
	}
	propose := func(ctx context.Context) (p proposal, err error) {
		if p.Planned, err = cluster.Plan(ctx, env, c.spec); err != nil {
			return p, err
		}
		if p.reach = lock.At(env.Kube); env.Kube == nil {
			p.reach = cluster.Reach(env.Cloud, p.Ref)
		}
		return p, nil
	}
	proposed, err := firstProposal(ctx, propose)
	if err != nil {
		return nil, err
	}
	if p := proposed.Planned; c.planOnly || a.dryRun {
		return p, a.showPlan(c.out, p.Target, &p.Plan)
	}
	err = a.execute(ctx, &proposed, propose)
	p := proposed.Planned
	switch {
	case err == nil:
	case c.ignorePoolErrors && onlyPoolsFailed(err):
		a.console.Warnf("%v", err)
	case (errors.As(err, new(*plan.Error)) || errors.As(err, new(interruption))) && c.spec.Pools != nil && p.Billed() != "":
		return p, fmt.Errorf("%w\n%s", err, p.Billed())
	default:
		return p, err
	}
	return p, c.out.print(newPlanReport(p.Target, &p.Plan, true), func() error {
		if len(p.Steps) == 0 {
			a.console.Printf("No changes: %s is up to date.", p.Target)
		} else {
			a.console.Printf("Ready: %s.", p.Target)
		}
		if p.Ref.Name != "" {
			a.console.Printf("%s", p.Ref.ConsoleURL())
		}
		return nil
	})
}

func onlyPoolsFailed(err error) bool {
	partial, ok := errors.AsType[*plan.Error](err)
	return ok && !slices.ContainsFunc(partial.Failed, func(e plan.StepError) bool { return !errors.As(e, new(cluster.PoolError)) })
}
