package workload

import (
	"slices"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
)

// annotationSubSlice tells GKE which part of a slice to wire together for a pod.
const annotationSubSlice = "cloud.google.com/gke-tpu-slice-topology"

// wholeSlice returns the smallest slice that a queue hands out in parts of the job's shape.
// It is zero if there is none, or if the queue has slices of that very shape.
func (s *Snapshot) wholeSlice(j job, cq *explain.ClusterQueue) (whole catalog.Shape) {
	if cq == nil || !j.shape.SubSlicing || j.Pathways != nil {
		return whole
	}
	for _, group := range cq.Spec.ResourceGroups {
		for _, quota := range group.Flavors {
			flavor := explain.Find(s.Flavors, string(quota.Name))
			switch shape, _ := catalog.FromLabels(flavor.Spec.NodeLabels); {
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

// inPart reports whether each of the job's slices is part of a larger one.
func (j job) inPart() bool { return j.facts.Within.Name != "" }

// onWhole is the job as its pools see it.
func (j job) onWhole() job {
	if j.inPart() {
		j.shape = j.facts.Within
	}
	return j
}
