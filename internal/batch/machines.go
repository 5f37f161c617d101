package batch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

// machines is the nodes behind one flavor of a queue.
type machines struct {
	flavor *kueue.ResourceFlavor
	// shape is zero, apart from its MachineType, outside the catalog. That too may be unknown.
	shape catalog.Shape
	// chip is the accelerator that they have, if any.
	chip corev1.ResourceName
	// onOrder says that they exist only while a job needs their chips.
	onOrder bool
}

// machinesOf lists a queue's flavors in its order, but with the pool of Pathways heads last.
func machinesOf(s *workload.Snapshot, cq *explain.ClusterQueue) []machines {
	var all, heads []machines
	for _, group := range cq.Spec.ResourceGroups {
		for _, quotas := range group.Flavors {
			// Snapshot.Route has refused a queue that lacks one of its flavors.
			m := identify(explain.Find(s.Flavors, string(quotas.Name)), s.Pools)
			for _, q := range quotas.Resources {
				if m.chip == "" && strings.Contains(string(q.Name), "/") && q.NominalQuota.Sign() > 0 {
					m.chip = q.Name
				}
			}
			if m.forHeads() {
				heads = append(heads, m)
			} else {
				all = append(all, m)
			}
		}
	}
	return append(all, heads...)
}

func identify(flavor *kueue.ResourceFlavor, pools []workload.Pool) machines {
	labels := flavor.Spec.NodeLabels
	m := machines{flavor: flavor}
	m.shape, _ = catalog.FromLabels(labels)
	m.shape.MachineType = cmp.Or(m.shape.MachineType, labels[catalog.LabelInstanceType])
	for _, p := range pools {
		// xpk's flavors name a pool, or a model of GPU, and not the machine.
		shape, _ := catalog.Identify(p.MachineType, p.Topology, 0)
		if m.shape.MachineType == "" && (p.Name == labels[catalog.LabelNodePool] || shape.Kind == catalog.GPU && shape.Accelerator == labels[catalog.LabelGPUAccelerator]) {
			m.shape, m.shape.MachineType = shape, p.MachineType
		}
	}
	switch {
	case m.shape.Kind == catalog.TPU || labels[catalog.LabelTPUAccelerator] != "":
		m.chip = catalog.ResourceTPU
	case m.shape.Kind == catalog.GPU || labels[catalog.LabelGPUAccelerator] != "":
		m.chip = catalog.ResourceGPU
	}
	m.onOrder = slices.ContainsFunc(flavor.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == catalog.LabelQueued }) ||
		pools != nil && !slices.ContainsFunc(pools, func(p workload.Pool) bool { return p.MachineType == m.shape.MachineType && p.Capacity != spec.Flex })
	return m
}

func (m machines) forHeads() bool {
	return m.flavor.Spec.NodeLabels[catalog.LabelNodePool] == queue.PathwaysPool
}

func (m machines) String() string { return cmp.Or(m.shape.Name, m.shape.MachineType, m.flavor.Name) }

// called reports whether name is the machines' type, their flavor or, as Slurm scripts have it, their model of chip.
func (m machines) called(name string) bool {
	if name = strings.ToLower(name); name == "" || name == m.flavor.Name {
		return true
	}
	if shape, err := catalog.Parse(name); err == nil {
		return shape.MachineType == m.shape.MachineType && shape.Topology == m.shape.Topology
	}
	return name == m.shape.MachineType || strings.Contains("-"+m.shape.Name+"-"+m.shape.Accelerator+"-", "-"+name+"-")
}

// room is what pods can have on one machine, as far as that is known.
func (m machines) room() corev1.ResourceList {
	room := corev1.ResourceList{}
	if machine, err := catalog.LookupMachine(m.shape.MachineType); err == nil {
		memory := machine.Allocatable()[corev1.ResourceMemory]
		memory.Sub(resource.MustParse("512Mi")) // for DaemonSets
		room[corev1.ResourceCPU], room[corev1.ResourceMemory] = machine.JobCPU(), memory
	}
	if m.chip != "" && m.shape.ChipsPerVM > 0 {
		room[m.chip] = *resource.NewQuantity(int64(m.shape.ChipsPerVM), resource.DecimalSI)
	}
	return room
}

// bind ties a pod to the machines. Kueue ignores the labels that a flavor does
// not set, so each other kind of flavor is turned away by one of its own.
func (m machines) bind(pod *corev1.PodSpec) {
	pod.NodeSelector = map[string]string{}
	maps.Copy(pod.NodeSelector, m.flavor.Spec.NodeLabels)
	if m.shape.MachineType != "" {
		pod.NodeSelector[catalog.LabelInstanceType] = m.shape.MachineType
	}
	if !m.forHeads() {
		workload.Require(pod, catalog.LabelNodePool, corev1.NodeSelectorOpNotIn, queue.PathwaysPool)
	}
	if m.chip != catalog.ResourceTPU {
		workload.Require(pod, catalog.LabelTPUAccelerator, corev1.NodeSelectorOpDoesNotExist)
	}
	if m.chip == "" || m.chip == catalog.ResourceTPU {
		workload.Require(pod, catalog.LabelGPUAccelerator, corev1.NodeSelectorOpDoesNotExist)
	}
	if m.chip != "" {
		// The second is the taint of Cluster Toolkit's GPU pools.
		workload.Tolerate(pod, string(m.chip), "user-workload")
	}
}
