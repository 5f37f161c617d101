package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Topological is a flavor whose nodes Kueue sees only if they have the label of every level.
type Topological struct {
	Flavor     string
	NodeLabels map[string]string
	Levels     []string
}

// reviewQueue notes what in a finished queue is not as the user may think.
func (b *builder) reviewQueue(d *draft) {
	for _, r := range d.groups.rows() {
		b.rows[r.flavor] = append(b.rows[r.flavor], r)
		if b.flavor(r.flavor) == nil {
			b.notef("ClusterQueue %s admits nothing until ResourceFlavor %s exists", d.name, r.flavor)
		}
		for _, name := range accelerators {
			if c := r.cells[name]; c != nil && c.source == stated && len(b.Pools) > 0 {
				if has := chips(r.pools, name); has.Cmp(c.quota()) < 0 {
					b.notef("ClusterQueue %s gives flavor %s %s of %s, and its pools have %s; jobs beyond that will be admitted and find no nodes",
						d.name, r.flavor, new(c.quota()), name, &has)
				}
			}
		}
		for _, p := range r.pools {
			if b.askedTAS() && !p.Pathways && !followsNetwork(b.flavor(r.flavor)) {
				b.notef("flavor %s is not scheduled by network topology: %s", r.flavor, cmp.Or(b.barsTAS(p), "it has no topologyName, or a pool that cannot be"))
				break
			}
		}
	}
	for _, r := range d.rules {
		if b.check(r.check) == nil && r.check != provisioningCheck && r.check != sliceCheck {
			b.notef("ClusterQueue %s admits nothing until AdmissionCheck %s exists", d.name, r.check)
		}
	}
}

func followsNetwork(flavor *object) bool {
	return cmp.Or(topologyOf(flavor), nodeTopology) != nodeTopology
}

// reviewSwitch notes what jobs lose when multislice-queue comes to point at another ClusterQueue.
func (b *builder) reviewSwitch(name string) {
	preempts := func(queues ...*object) bool {
		var policy string
		for _, queue := range queues {
			policy = cmp.Or(policy, field[string](queue, "spec", "preemption", "withinClusterQueue"))
		}
		return policy != "" && policy != "Never"
	}
	was := target(b.live.get(kindLocalQueue, defaultLocalQueue))
	if was != name && preempts(b.live.get(kindClusterQueue, was)) && !preempts(b.wanted.get(kindClusterQueue, name), b.live.get(kindClusterQueue, name)) {
		b.notef("ClusterQueue %s takes over from %s, and in it a higher priority does not preempt a lower; to keep that, set its spec.preemption.withinClusterQueue to LowerPriority", name, was)
	}
}

// reviewLimits finds the limits that cannot hold, because a quota of the user's own wins. Limits do not count heads.
func (d *draft) reviewLimits() {
	for _, name := range []string{cpu, memory} {
		limit := d.limit(name)
		if limit == nil {
			continue
		}
		var theirs, all resource.Quantity
		for _, r := range d.groups.rows() {
			if c := r.cells[name]; c != nil && !r.forHeads() {
				if all.Add(c.quota()); c.source != computed {
					theirs.Add(c.quota())
				}
			}
		}
		if theirs.Cmp(*limit) > 0 {
			d.result.Overruled.Addf(name+"_limit", "the %s limit of %s cannot hold, because your ClusterQueue %s has its own %[1]s quota of %[4]s; lower that quota, or raise the limit", name, limit, d.name, &theirs)
		} else if theirs.Sign() > 0 && all.Cmp(*limit) > 0 {
			d.notef("the %s limit of %s lowers only the quotas that slipway computes; with your own, ClusterQueue %s has %s", name, limit, d.name, &all)
		}
	}
}

// leavesPoolsUnplaced reports whether pools that should be scheduled by network topology have only this flavor for that.
func (b *builder) leavesPoolsUnplaced(stale *object) bool {
	return followsNetwork(stale) && slices.ContainsFunc(b.Pools, func(p Pool) bool {
		if agrees, _ := selects(stale, p); !agrees || !b.wantsTAS(p) || p.Queued != strings.HasSuffix(baseOf(stale.GetName()), "-queued") {
			return false
		}
		for flavor, rows := range b.rows {
			if followsNetwork(b.flavor(flavor)) && slices.ContainsFunc(rows, func(r *row) bool { return slices.Contains(r.pools, p) }) {
				return false
			}
		}
		return true
	})
}

// review compares the wants with the live objects, for what an apply alone cannot do.
func (b *builder) review() {
	// Everything that will remain keeps alive what it refers to.
	used := sets.New[[2]string]()
	for _, kind := range []string{kindLocalQueue, kindClusterQueue, kindCohort, kindFlavor, kindCheck, kindConfig, kindTopology} {
		remaining := b.wanted.ofKind(kind)
		for _, live := range b.live.ofKind(kind) {
			switch {
			case b.wanted.like(live) != nil:
			case generated(live) && !used.Has([2]string{kind, live.GetName()}):
				if live.GetDeletionTimestamp() == nil {
					b.result.Stale = append(b.result.Stale, live)
				}
			default:
				remaining = append(remaining, live)
			}
		}
		for _, o := range remaining {
			for _, ref := range references(o) {
				used.Insert([2]string{ref.kind, ref.name})
			}
			if kind == kindFlavor && topologyOf(o) != "" && used.Has([2]string{kind, o.GetName()}) {
				b.addTopological(o)
			}
		}
	}
	b.result.LastTopological = where(b.result.Stale, b.leavesPoolsUnplaced)
	for _, o := range b.wanted.all {
		live := b.live.like(o)
		if live != nil && (o.GetKind() == kindLocalQueue && target(o) != target(live) ||
			o.GetKind() == kindPriorityClass && field[int64](o, "value") != field[int64](live, "value")) {
			b.result.Replaced = append(b.result.Replaced, live)
		}
	}
}

func (b *builder) addTopological(flavor *object) {
	name := topologyOf(flavor)
	topology := cmp.Or(b.wanted.get(kindTopology, name), b.live.get(kindTopology, name))
	if topology == nil {
		b.notef("a queue with flavor %s admits nothing until Topology %s exists", flavor.GetName(), name)
		return
	}
	t := Topological{Flavor: flavor.GetName(), NodeLabels: map[string]string{}, Levels: Levels(topology)}
	for key, value := range labelsOf(flavor) {
		t.NodeLabels[key] = as[string](value)
	}
	b.result.Topological = append(b.result.Topological, t)
}

// validate finds the merged queues that have outgrown the release's limits.
func (b *builder) validate() error {
	var problems spec.Problems
	for _, queue := range b.wanted.ofKind(kindClusterQueue) {
		k := checker{mistake: func(_ []any, format string, args ...any) {
			problems.Addf("", "ClusterQueue %s, with the quota of the pools: %s", queue.GetName(), fmt.Sprintf(format, args...))
		}}
		k.groups(queue, b.Release, true)
	}
	return slices.Compact(problems).Err()
}
