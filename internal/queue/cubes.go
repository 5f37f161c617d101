package queue

import (
	"cmp"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// The names are xpk's, which knows a super-slicing cluster by its Topology.
const (
	cubeTopology    = "super-slice-topology"
	sliceCheck      = "ss-kueue-operator"
	sliceController = "accelerator.gke.io/slice"
)

// joinsCubes reports whether a flavor's Topology tells cubes apart, and so has no other nodes.
func (b *builder) joinsCubes(flavor *object) bool {
	name := topologyOf(flavor)
	return name == cubeTopology || slices.Contains(Levels(cmp.Or(b.file.get(kindTopology, name), b.live.get(kindTopology, name))), catalog.LabelCube)
}

// addJoining holds back the jobs of cubes until the slice controller has joined the cubes that Kueue chose.
func (d *draft) addJoining() {
	rows := d.groups.rows()
	cubes := func(r *row) bool { return slices.ContainsFunc(r.pools, func(p Pool) bool { return p.Cube }) }
	joins := func(r rule) bool {
		return r.check == sliceCheck || field[string](d.check(r.check), "spec", "controllerName") == sliceController
	}
	// xpk puts its check on every flavor, and the controller never answers for a job that has no cubes.
	d.confine(joins, cubes)
	for _, r := range where(rows, cubes) {
		if !slices.ContainsFunc(d.rules, func(x rule) bool { return joins(x) && x.covers(r.flavor) }) {
			d.addRule(sliceCheck, r.flavor)
		}
	}
}

func (b *builder) wantJoining() {
	if b.listed(sliceCheck) {
		b.wantUnlessTheirs(kueueObject(kindCheck, sliceCheck, &kueue.AdmissionCheckSpec{ControllerName: sliceController}))
	}
}
