package workload

import (
	"cmp"
	"slices"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
)

// annotationSubSlice tells GKE what slice to wire together for a pod, of part of a pool or of several.
const annotationSubSlice = "cloud.google.com/gke-tpu-slice-topology"

// wholeSlice returns the shape of the pools from which a queue makes up the job's slices: the smallest slice that it hands
// out in such parts, or a cube. It is zero if there is none, or if the queue has slices of that very shape.
func (s *Snapshot) wholeSlice(j job, cq *explain.ClusterQueue) (whole catalog.Shape) {
	cube, divides := j.shape.Cube(), j.shape.SubSlicing && j.Pathways == nil
	if cq == nil || !divides && cube.Name == "" {
		return whole
	}
	for _, group := range cq.Spec.ResourceGroups {
		for _, quota := range group.Flavors {
			flavor := explain.Find(s.Flavors, string(quota.Name))
			switch shape, _ := catalog.FromLabels(flavor.Spec.NodeLabels); {
			case slices.Contains(s.Levels(flavor), catalog.LabelCube):
				whole = cmp.Or(cube, whole)
			case shape == j.shape:
				return catalog.Shape{}
			case shape.Accelerator == j.shape.Accelerator && slices.Contains(s.Levels(flavor), j.shape.SubSliceLabel()) &&
				(whole.Name == "" || shape.Chips() < whole.Chips()):
				whole = shape
			}
		}
	}
	return whole
}

// inPart reports whether the job's slices are made up of pools of another shape, or of cubes.
func (j job) inPart() bool { return j.facts.Within.Name != "" }

// onWhole is the job as its pools see it.
func (j job) onWhole() job {
	if j.inPart() {
		j.shape = j.facts.Within
	}
	return j
}
