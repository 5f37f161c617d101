package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

const poolKind = "node pool"

func poolID(name string) plan.ID   { return plan.ID("pool/" + name) }
func policyID(name string) plan.ID { return plan.ID("policy/" + name) }

// fleet is the pools that exist, kept true as steps end, so that
// quota and messages describe what was won and not what was hoped for.
type fleet struct {
	mu    sync.Mutex
	pools map[string]nodePool
	// limits are those of autoprovisioning, once the cluster's own step has run.
	limits chipLimits
}

func newFleet(live []nodePool) *fleet {
	f := &fleet{pools: map[string]nodePool{}}
	for _, p := range live {
		if p.status() != "STOPPING" {
			f.pools[p.name] = p
		}
	}
	return f
}

func (f *fleet) list() []nodePool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.pools), byName)
}

// quota lists what the queues hand out, given the pools.
func (f *fleet) quota(cluster string, pools []nodePool) []queue.Pool {
	return f.limits.quota(quotaPools(cluster, pools))
}

// record notes how a step on p ended, and returns err.
func (f *fleet) record(p nodePool, exists bool, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.pools, p.name); exists {
		f.pools[p.name] = p
	}
	return err
}

// PoolError is the failure to create one node pool.
type PoolError struct{ error }

func (e PoolError) Unwrap() error { return e.error }

// poolSteps turns changes into steps.
type poolSteps struct {
	cloud *gcp.Client
	ref   gcp.Ref
	host  host
	fleet *fleet
	risk  func(*container.NodePool) poolRisk
}

func (s poolSteps) plan(ctx context.Context, changes poolChanges) (plan.Plan, error) {
	var p plan.Plan
	policies := map[string]bool{}
	for _, c := range changes.create {
		p.Add(s.create(c))
		if name := c.policy; name != "" && !policies[name] && (c.shape.NeedsPolicy || c.asked.PlacementPolicy != "") {
			policies[name] = true
			switch _, err := s.cloud.Policy(ctx, s.ref, name); {
			case gcp.IsNotFound(err) && c.shape.NeedsPolicy:
				p.Add(s.createPolicy(c.nodePool))
			case gcp.IsNotFound(err):
				return p, spec.Problems{{Path: c.path + ".placement_policy", Message: fmt.Sprintf("project %s has no resource policy %s in %s", s.ref.Project, name, spec.Region(s.ref.Location))}}
			case err != nil:
				return p, fmt.Errorf("read placement policy %s: %w", name, err)
			}
		}
	}
	for _, r := range changes.resize {
		p.Add(s.resize(r))
		p.Add(s.update(r.nodePool)...)
	}
	for _, r := range changes.remove {
		p.Add(s.remove(r))
	}
	for _, kept := range changes.keep {
		p.Add(s.update(kept)...)
		if kept.status() == "PROVISIONING" && kept.name != systemPool {
			p.Add(s.join(kept))
		} else if kept.broken() {
			p.Notef("pool %s is not managed here, and is broken: %v", kept.name, gcp.PoolFailure(kept.live))
		}
	}
	p.Add(s.restarted(p.IDs())...)
	return p, nil
}

func (s poolSteps) createPolicy(p nodePool) plan.Step {
	want := policyRequest(p, s.ref.Name)
	return plan.Step{
		ID: policyID(want.Name), Title: "Create policy " + want.Name,
		Changes: []plan.Change{{Action: plan.Create, Kind: "workload policy", Name: want.Name}},
		Run:     func(ctx context.Context) error { return s.cloud.CreatePolicy(ctx, s.ref, want) },
	}
}

func (s poolSteps) create(c creation) plan.Step {
	change := plan.Change{Action: plan.Create, Kind: poolKind, Name: c.name, Detail: c.describe()}
	for _, next := range c.fallbacks {
		change.Detail += ", or else " + string(next.capacity)
	}
	if old := c.repairs; old != nil {
		change.Action = plan.Replace
		if old.broken() {
			change.Detail += "; it is in state " + old.status()
		}
		if risk := s.risk(old.live); risk.occupied {
			risk.mark(&change)
		}
	}
	needs := []plan.ID{clusterID, policyID(c.policy)}
	for _, at := range c.networks {
		needs = append(needs, network.SubnetID(at.Subnetwork))
	}
	return plan.Step{
		ID: poolID(c.name), Title: "Create pool " + c.name, Needs: needs, Changes: []plan.Change{change},
		Run: func(ctx context.Context) error { return s.settle(s.buy(ctx, c)) },
	}
}

// buy tries each way of buying a pool until one has machines, and returns the last that it tried.
func (s poolSteps) buy(ctx context.Context, c creation) (p nodePool, err error) {
	var soldOut []string
	for i, way := range c.ways() {
		// A failed attempt leaves a broken pool under the name.
		if p = way; c.repairs != nil || i > 0 {
			if err := s.cloud.DeletePool(ctx, s.ref, p.name); err != nil {
				return p, err
			}
		}
		if err = s.cloud.CreatePool(ctx, s.ref, poolRequest(p, s.host)); !errors.Is(err, gcp.ErrStockout) {
			break
		}
		soldOut = append(soldOut, string(p.capacity))
	}
	switch {
	case err == nil && len(soldOut) > 0:
		plan.Warnf(ctx, "pool %s took %s capacity, after a stock-out of %s", p.name, p.capacity, strings.Join(soldOut, " and "))
	case len(soldOut) > 1:
		err = fmt.Errorf("after trying %s: %w", strings.Join(soldOut, " and "), err)
	}
	return p, err
}

func (s poolSteps) join(p nodePool) plan.Step {
	return plan.Step{
		ID: poolID(p.name), Title: "Finish creating pool " + p.name, Needs: []plan.ID{clusterID},
		Run: func(ctx context.Context) error {
			err := s.settle(p, s.cloud.Join(ctx, s.ref, p.name))
			if errors.Is(err, gcp.ErrStockout) {
				// The next plan makes it again, in each of the ways in which it may be bought.
				plan.Warnf(ctx, "pool %s, which an earlier run began, met a stock-out", p.name)
				return plan.ErrStale
			}
			return err
		},
	}
}

func (s poolSteps) settle(p nodePool, err error) error {
	if err != nil && !errors.Is(err, context.Canceled) {
		err = PoolError{err}
	}
	return s.fleet.record(p, err == nil, err)
}

func (s poolSteps) resize(r resizing) plan.Step {
	field := plan.Field{Path: "nodes", From: strconv.Itoa(r.from), To: strconv.Itoa(r.nodes)}
	change := plan.Change{Action: plan.Update, Kind: poolKind, Name: r.name, Fields: []plan.Field{field}}
	if r.nodes < r.from {
		s.risk(r.live).mark(&change)
	}
	return plan.Step{
		ID: poolID(r.name), Title: "Resize pool " + r.name, Needs: []plan.ID{clusterID}, Changes: []plan.Change{change},
		Run: func(ctx context.Context) (err error) {
			zones := len(r.live.Locations)
			if r.nodes%zones != 0 {
				return fmt.Errorf("it spans %d zones, so its size must be a multiple of that", zones)
			}
			if r.autoscales {
				limits := *r.live.Autoscaling
				if limits.TotalMaxNodeCount > 0 {
					limits.TotalMaxNodeCount = int64(r.nodes)
				} else {
					limits.MaxNodeCount = int64(r.nodes / zones)
				}
				err = s.cloud.SetPoolAutoscaling(ctx, s.ref, r.name, &limits)
			} else {
				err = s.cloud.ResizePool(ctx, s.ref, r.name, r.nodes/zones)
			}
			if err != nil {
				return err
			}
			return s.fleet.record(r.nodePool, true, nil)
		},
	}
}

func (s poolSteps) remove(r removal) plan.Step {
	change := plan.Change{Action: plan.Delete, Kind: poolKind, Name: r.name, Detail: r.reason}
	s.risk(r.live).mark(&change)
	step := plan.Step{
		ID: poolID(r.name), Title: "Delete pool " + r.name, Needs: []plan.ID{clusterID}, Changes: []plan.Change{change},
		Run: func(ctx context.Context) error {
			if err := s.cloud.DeletePool(ctx, s.ref, r.name); err != nil {
				return err
			}
			return s.fleet.record(r.nodePool, false, nil)
		},
	}
	for _, name := range r.after {
		step.Needs = append(step.Needs, poolID(name))
	}
	return step
}

// someOf lists names, up to a screenful.
func someOf(names []string) string { return words.Few(names, 20) }
