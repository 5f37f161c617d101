package nodes

import (
	"cmp"
	"math"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	mib = int64(1) << 20
	gib = int64(1) << 30
)

// resources returns what a node of the pool has, and what GKE leaves of it for
// pods (see "Plan GKE Standard node sizes").
func resources(p machine.Pool) (capacity, allocatable corev1.ResourceList) {
	capacity, allocatable = corev1.ResourceList{}, corev1.ResourceList{}
	add := func(name corev1.ResourceName, total, held int64, format resource.Format) {
		capacity[name] = *resource.NewQuantity(total, format)
		allocatable[name] = *resource.NewQuantity(total-held, format)
	}

	cpu := int64(p.Type.CPUs) * 1000
	cpuHeld := heldBack(cpu, []tier{{1000, 600}, {1000, 100}, {2000, 50}, {math.MaxInt64, 25}})
	capacity[corev1.ResourceCPU] = *resource.NewMilliQuantity(cpu, resource.DecimalSI)
	allocatable[corev1.ResourceCPU] = *resource.NewMilliQuantity(cpu-cpuHeld, resource.DecimalSI)

	const evictionMiB = 100
	memoryHeld := evictionMiB + heldBack(p.Type.MemoryMiB,
		[]tier{{4 << 10, 2500}, {4 << 10, 2000}, {8 << 10, 1000}, {112 << 10, 600}, {math.MaxInt64, 200}})
	add(corev1.ResourceMemory, p.Type.MemoryMiB*mib, memoryHeld*mib, resource.BinarySI)

	disk := cmp.Or(p.Spec.Config.DiskSizeGb, 100) * gib
	add(corev1.ResourceEphemeralStorage, disk, disk/10+min(disk/2, disk*35/100+6*gib, 100*gib), resource.BinarySI)

	add(corev1.ResourcePods, maxPods(p), 0, resource.DecimalSI)
	if p.Type.TPU != "" {
		add(tpuResource, int64(p.Type.TPUChips), 0, resource.DecimalSI)
	}
	if gpu := gpuOf(p); gpu != nil {
		clients := int64(1)
		if gpu.GpuSharingConfig != nil {
			clients = max(gpu.GpuSharingConfig.MaxSharedClientsPerGpu, 1)
		}
		add(gpuResource, gpu.AcceleratorCount*clients, 0, resource.DecimalSI)
	}
	return capacity, allocatable
}

// tier holds back a share, in hundredths of a percent, of the next size units.
type tier struct{ size, share int64 }

func heldBack(total int64, tiers []tier) int64 {
	var held int64
	for _, t := range tiers {
		part := min(total, t.size)
		held += part * t.share
		total -= part
	}
	return held / 10000
}

func maxPods(p machine.Pool) int64 {
	if c := p.Spec.MaxPodsConstraint; c != nil && c.MaxPodsPerNode > 0 {
		return c.MaxPodsPerNode
	}
	return 110
}

// gpuOf returns the GPUs that the pool attaches or its machine type has built in, or nil.
func gpuOf(p machine.Pool) *container.AcceleratorConfig {
	if attached := p.Spec.Config.Accelerators; len(attached) > 0 {
		return attached[0]
	}
	if p.Type.GPUs > 0 {
		return &container.AcceleratorConfig{AcceleratorType: p.Type.GPU, AcceleratorCount: int64(p.Type.GPUs)}
	}
	return nil
}
