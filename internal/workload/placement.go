package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

const systemPool = "default-pool"

// onMachines is a replicated job with a pod, as yet without containers, for each of the job's machines.
func (j job) onMachines(name string) jobset.ReplicatedJob {
	replicas, pods := j.size()
	rj := j.replicated(name, replicas, pods)
	pod := &rj.Template.Spec.Template.Spec
	pod.NodeSelector = j.onWhole().shape.NodeLabels()
	if j.inPart() {
		metav1.SetMetaDataAnnotation(&rj.Template.Spec.Template.ObjectMeta, annotationSubSlice, j.shape.Topology)
	}
	if j.joined() {
		delete(pod.NodeSelector, catalog.LabelTPUTopology) // A cube has no topology of its own to select.
	} else if j.shape.NeedsPolicy {
		pod.NodeSelector[catalog.LabelPlacementPolicy] = cmp.Or(j.facts.Policy, j.shape.PolicyName())
	}
	// Kueue sees only the tolerations of the template, not those that GKE adds to pods.
	if taint, ok := j.shape.Taint(); ok {
		tolerate(pod, taint.Key, catalog.LabelQueued)
	} else {
		require(pod, catalog.LabelNodePool, corev1.NodeSelectorOpNotIn, systemPool, queue.PathwaysPool)
		require(pod, catalog.LabelTPUAccelerator, corev1.NodeSelectorOpDoesNotExist)
		require(pod, catalog.LabelGPUAccelerator, corev1.NodeSelectorOpDoesNotExist)
	}
	if j.shape.Arch == "arm64" {
		tolerate(pod, corev1.LabelArchStable)
	}
	switch j.Capacity {
	case spec.OnDemand:
		require(pod, catalog.LabelSpot, corev1.NodeSelectorOpDoesNotExist)
		require(pod, catalog.LabelFlexStart, corev1.NodeSelectorOpDoesNotExist)
	case spec.Spot:
		// GKE taints the Spot nodes that it provisions by itself.
		pod.NodeSelector[catalog.LabelSpot] = "true"
		tolerate(pod, catalog.LabelSpot)
	case spec.Flex:
		pod.NodeSelector[catalog.LabelFlexStart] = "true"
	case spec.Reserved:
		pod.NodeSelector[catalog.LabelReservationName] = reservationName(j.Reservation)
	}
	return rj
}

// reservationName is the last part of a reservation's path, which is what nodes are labelled with.
func reservationName(path string) string {
	r, _ := spec.ParseReservation(path) // The name is read even from a path that is not valid.
	return r.Name
}

// limits is one container's part of a machine.
func (j job) limits(containers int) corev1.ResourceList {
	if j.shape.Kind != catalog.CPU {
		return corev1.ResourceList{j.shape.Resource(): *resource.NewQuantity(int64(j.shape.ChipsPerVM/containers), resource.DecimalSI)}
	}
	return corev1.ResourceList{corev1.ResourceCPU: catalog.Machine{CPUs: j.shape.ChipsPerVM}.JobCPU()}
}

// needsWholePools reports whether each Job must have one node pool to itself: the chips of a
// multi-host slice are wired together, and a pool is one slice. Other machines are interchangeable.
func (j job) needsWholePools() bool { return j.shape.Kind == catalog.TPU && j.shape.MultiHost() }

func tolerate(pod *corev1.PodSpec, keys ...string) {
	for _, key := range keys {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

func require(pod *corev1.PodSpec, key string, op corev1.NodeSelectorOperator, values ...string) {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)},
		}}
	}
	term := &pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
	term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: op, Values: values})
}

// askForTopology annotates a pod set that lands on a topology-aware flavor, which takes no other kind.
//
// There Kueue picks every pod's node, and JobSet's exclusive placement can only veto: a Job whose nodes
// are in two pools would stay Pending. So Kueue is told to keep each Job in one domain that is a pool.
func (j job) askForTopology(rj *jobset.ReplicatedJob) error {
	if j.joined() && rj.Name != headJob {
		return j.askForCubes(rj)
	}
	levels := j.facts.Levels[rj.Name]
	annotate := func(key, value string) {
		metav1.SetMetaDataAnnotation(&rj.Template.Spec.Template.ObjectMeta, key, value)
	}
	key, level := kueue.PodSetPreferredTopologyAnnotation, ""
	if rj.Name != headJob {
		level = spec.TopologyLabel(cmp.Or(j.RequireTopology, j.PreferTopology))
		if j.RequireTopology != "" {
			key = kueue.PodSetRequiredTopologyAnnotation
		}
	}
	if len(levels) == 0 {
		if level != "" {
			annotate(key, level)
		}
		return nil
	}
	level = cmp.Or(level, levels[len(levels)-1])
	if slice := j.sliceLevel(levels); slice != "" && rj.Name != headJob {
		// Kueue refuses a level that is narrower than that of the slices.
		if slices.Index(levels, level) > slices.Index(levels, slice) {
			if j.RequireTopology != "" {
				if level == catalog.LabelTopologyHost || level == corev1.LabelHostname || rj.Replicas > 1 && slice == catalog.LabelNodePool {
					return problem("require-topology", "%s can never hold the job: a slice of %s is %d hosts in a pool of its own; use a wider level, or --prefer-topology",
						j.RequireTopology, j.shape.Name, j.shape.VMsPerSlice)
				}
				slice = level
			}
			level = slice
		}
		annotate(kueue.PodSetSliceRequiredTopologyAnnotation, slice)
		annotate(kueue.PodSetSliceSizeAnnotation, strconv.Itoa(j.shape.VMsPerSlice))
	}
	annotate(key, level)
	return nil
}

// sliceLevel returns the level whose domains are slices, or else the narrowest that holds a whole one.
func (j job) sliceLevel(levels []string) string {
	if !j.needsWholePools() {
		return ""
	}
	candidates := []string{catalog.LabelNodePool, catalog.LabelTopologySubblock, catalog.LabelTopologyBlock}
	// The sub-block of a three-dimensional TPU is one cube.
	const cubeChips = 64
	if strings.Count(j.shape.Topology, "x") == 2 && j.shape.Chips() > cubeChips {
		candidates = slices.Delete(candidates, 1, 2)
	}
	if j.inPart() {
		candidates = []string{j.shape.SubSliceLabel()}
	}
	for _, level := range candidates {
		if slices.Contains(levels, level) {
			return level
		}
	}
	return ""
}
