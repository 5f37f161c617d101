package queue

import (
	"maps"
	"slices"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
)

// When the flavor of a CPU job or a Pathways head is full, Kueue tries the later ones, and an accelerator
// flavor has cpu quota too. No layout or job can prevent that alone: Kueue passes a flavor over only for a
// taint of its own, or for a label of its own that the job rules out, as ours do the accelerator labels.

// open reports whether the cluster has jobs that need no accelerator, and nothing keeps them off a flavor.
// With a topology, Kueue looks for real nodes.
func (b *builder) open(name string) bool {
	flavor := b.flavor(name)
	labels := labelsOf(flavor)
	return flavor != nil && labels[catalog.LabelTPUAccelerator] == nil && labels[catalog.LabelGPUAccelerator] == nil &&
		len(field[[]any](flavor, "spec", "nodeTaints")) == 0 && topologyOf(flavor) == "" &&
		slices.ContainsFunc(b.Pools, func(p Pool) bool { return !p.accelerated() })
}

// fence closes the open accelerator flavors of the user's file, and warns of those that it cannot close.
func (b *builder) fence() {
	var elsewhere groups
	for _, queue := range slices.Concat(b.live.ofKind(kindClusterQueue), b.live.ofKind(kindCohort)) {
		if b.wanted.like(queue) == nil && writtenIn(queue).Flavors == nil {
			elsewhere = append(elsewhere, groupsOf(queue, found)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.rows)) {
		if !b.open(name) {
			continue
		}
		var pools []Pool
		for _, r := range b.rows[name] {
			if r.cells[cpu] != nil {
				pools = append(pools, where(r.pools, Pool.accelerated)...)
			}
		}
		if len(pools) == 0 {
			continue
		}
		// A flavor to which the user gave cpu, or other work, is meant for more than these pools.
		general := slices.ContainsFunc(slices.Concat(b.rows[name], elsewhere.rows()), func(r *row) bool {
			return r.flavor == name && (r.cells[pools[0].resource()] == nil || r.cells[cpu] != nil && r.cells[cpu].source != computed)
		})
		if general || b.file.get(kindFlavor, name) == nil || !b.close(name, pools) {
			b.notef("flavor %s has no accelerator label, so CPU jobs and Pathways heads can be admitted on its cpu quota and find no nodes; give each accelerator a flavor with its label in nodeLabels", name)
		}
	}
}

// close prefers the accelerator's label, which shuts out no job that could run, to its taint.
func (b *builder) close(name string, pools []Pool) bool {
	const why = "so that CPU jobs and Pathways heads are not admitted on the cpu quota of its nodes"
	w := &b.result.Wants[slices.IndexFunc(b.result.Wants, func(w kube.Want) bool { return w.Unstructured == b.wanted.get(kindFlavor, name) })]
	p := pools[0]
	key := catalog.LabelGPUAccelerator
	if isTPU(p) {
		key = catalog.LabelTPUAccelerator
	}
	taint, _ := p.Shape.Taint()
	labels := labelsOf(w.Unstructured)
	switch {
	case slices.ContainsFunc(pools, func(q Pool) bool { return q.resource() != p.resource() }):
		return false
	case len(labels) < maxFlavorFields && !slices.ContainsFunc(pools, func(q Pool) bool { return q.Shape.Accelerator != p.Shape.Accelerator }):
		if len(labels) == 0 {
			w.Defaults = append(w.Defaults, ".spec.nodeLabels")
		}
		set(w.Unstructured, p.Shape.Accelerator, "spec", "nodeLabels", key)
		if labelsOf(b.live.get(kindFlavor, name))[key] == nil {
			b.notef("flavor %s gets the node label %s: %s, %s", name, key, p.Shape.Accelerator, why)
		}
	default:
		w.Defaults = append(w.Defaults, ".spec.nodeTaints")
		set(w.Unstructured, []any{kube.Object(&taint).Object}, "spec", "nodeTaints")
		if field[any](b.live.get(kindFlavor, name), "spec", "nodeTaints") == nil {
			b.notef("flavor %s gets its nodes' taint %s, %s; jobs that slipway did not submit must tolerate it", name, taint.Key, why)
		}
	}
	return true
}
