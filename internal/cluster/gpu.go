package cluster

import (
	"context"

	"github.com/slipway-dev/slipway/internal/deploy"
	"github.com/slipway-dev/slipway/internal/gpu"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// planGPUs adds what the pools' GPUs need to the manifests, and returns the step that remembers the switches.
func (p *planner) planGPUs(ctx context.Context, pools []queue.Pool) (steps plan.Plan, err error) {
	c := p.spec
	managed := c.Pools != nil || c.GPUAddons != spec.GPUAddons{}
	var result gpu.Result
	if managed {
		r := gpu.Request{
			Cluster: p.kube.Client(), Loader: p.Loader, Given: c.GPUAddons, GIB: c.GIB != nil && c.GIB.Install,
			Manifests: p.deployed.Objects(), Restated: p.deployed.Manages, MadeBy: deploy.MadeBy,
		}
		for _, pool := range p.planned {
			r.Pools = append(r.Pools, gpu.Pool{Shape: pool.shape, Networks: pool.networks})
		}
		// These also stand for the nodes that a context shows, and for the pools that GKE may make.
		for _, pool := range pools {
			r.Pools = append(r.Pools, gpu.Pool{Shape: pool.Shape})
		}
		if result, err = gpu.Plan(ctx, r); err != nil {
			return steps, err
		}
	}
	for _, key := range gpu.Keys() {
		// A context shows neither a pool's networks nor a pool that is empty for now, so there nothing is known to be unused.
		if addon, used := result.Addons[key]; used || managed && p.Kube == nil {
			// One node that is down must not hold up every later run.
			p.deployed.Add(deploy.Builtin{Key: key, Wants: addon.Wants, WaitNeeds: p.poolSteps, NoWait: addon.Present})
		} else {
			p.deployed.Leave(key)
		}
	}
	if result.Choices != nil {
		wants := []kube.Want{*result.Choices}
		deltas, err := p.kube.Client().Diff(ctx, wants)
		steps.Add(plan.Step{
			ID: "gpu/choices", Title: "Record the choice of GPU add-ons", Changes: deltas.Changes(),
			Run: func(ctx context.Context) error { return p.kube.Client().Apply(ctx, wants) },
		})
		return steps, err
	}
	return steps, nil
}
