package queue

import (
	"cmp"
	"fmt"
	"slices"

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
			if b.askedTAS() && !p.Pathways && cmp.Or(topologyOf(b.flavor(r.flavor)), nodeTopology) == nodeTopology {
				b.notef("flavor %s is not scheduled by network topology: %s", r.flavor, cmp.Or(b.barsTAS(p), "it has no topologyName, or a pool that cannot be"))
				break
			}
		}
	}
	for _, r := range d.rules {
		if b.check(r.check) == nil && r.check != provisioningCheck {
			b.notef("ClusterQueue %s admits nothing until AdmissionCheck %s exists", d.name, r.check)
		}
	}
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
			used.Insert(references(o)...)
			if kind == kindFlavor && topologyOf(o) != "" && used.Has([2]string{kind, o.GetName()}) {
				b.addTopological(o)
			}
		}
	}
	for _, o := range b.wanted.all {
		live := b.live.like(o)
		if live != nil && (o.GetKind() == kindLocalQueue && target(o) != target(live) ||
			o.GetKind() == kindPriorityClass && field[int64](o, "value") != field[int64](live, "value")) {
			b.result.Replaced = append(b.result.Replaced, live)
		}
	}
}

// references returns the kind and name of each object that o names.
func references(o *object) [][2]string {
	refs := [][2]string{{kindClusterQueue, target(o)}, {kindTopology, topologyOf(o)}}
	if o.GetKind() == kindCheck {
		refs = append(refs, [2]string{kindConfig, field[string](o, "spec", "parameters", "name")})
	}
	for _, name := range flavorsOf(o) {
		refs = append(refs, [2]string{kindFlavor, name})
	}
	for _, r := range rulesOf(o) {
		refs = append(refs, [2]string{kindCheck, r.check})
	}
	return refs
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
