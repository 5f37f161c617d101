package queue

import (
	"cmp"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/catalog"
)

const (
	tpu     = string(catalog.ResourceTPU)
	gpu     = string(catalog.ResourceGPU)
	cpu     = string(corev1.ResourceCPU)
	memory  = string(corev1.ResourceMemory)
	storage = string(corev1.ResourceEphemeralStorage)
	pods    = string(corev1.ResourcePods)
)

// Any pod may request hostResources, and Kueue never admits one that requests what its queue does not cover.
var (
	hostResources = []string{cpu, memory, storage}
	accelerators  = []string{tpu, gpu}
)

// unlimited is the quota of what has to be covered and cannot be measured.
func unlimited(name string) resource.Quantity {
	if name == cpu || name == pods {
		return *resource.NewScaledQuantity(1, resource.Mega)
	}
	return *resource.NewQuantity(16<<50, resource.BinarySI)
}

// headRequest is what a Pathways head's three containers request together.
func headRequest(name string) resource.Quantity {
	return amount(map[string]string{cpu: "48", memory: "232G", storage: "0"}[name])
}

// resource returns what the pool's jobs are counted in.
func (p Pool) resource() string { return string(p.Shape.Resource()) }

func (p Pool) accelerated() bool { return p.resource() != cpu }

func isPathways(p Pool) bool { return p.Pathways }

func isCPUType(p Pool) bool { return p.Shape.Kind == catalog.CPU }

func isTPU(p Pool) bool { return p.Shape.Kind == catalog.TPU }

func (r *row) forHeads() bool {
	return len(r.pools) > 0 && !slices.ContainsFunc(r.pools, func(p Pool) bool { return !p.Pathways })
}

func chips(pools []Pool, name string) resource.Quantity {
	var n int64
	for _, p := range pools {
		if p.resource() == name {
			n += int64(p.Nodes * p.Shape.ChipsPerVM)
		}
	}
	return *resource.NewQuantity(n, resource.DecimalSI)
}

// capacity returns the cpu or memory that pods can have on pools.
func capacity(pools []Pool, name string) (total resource.Quantity) {
	for _, p := range pools {
		machine, err := catalog.LookupMachine(p.MachineType)
		if err != nil {
			return unlimited(name)
		}
		node := machine.Allocatable()[corev1.ResourceName(name)]
		if isCPUType(p) && name == cpu {
			// A job's pods have a machine each, so the slack on all of them must not add up to one more.
			node = machine.JobCPU()
		}
		all := node
		if p.Pathways {
			// The same holds for heads.
			all = headRequest(name)
		}
		all.Mul(int64(p.Nodes))
		if p.Nodes > 0 && all.Cmp(node) < 0 {
			all = node
		}
		total.Add(all)
	}
	return total
}

// quota returns a flavor's quota of a resource where nobody else has set one.
func (b *builder) quota(r *row, name string) resource.Quantity {
	switch {
	case name == storage || name == pods:
		return unlimited(name)
	case name != cpu && name != memory && r.source == computed:
		return chips(r.pools, name)
	case name != cpu && name != memory:
		return resource.Quantity{}
	case r.forHeads():
		if slices.ContainsFunc(b.Pools, isCPUType) {
			// No taint or label can keep a head off a CPU type's flavor, so this one must never turn it away.
			return unlimited(name)
		}
		return capacity(r.pools, name)
	}
	limit := b.limit(name)
	if len(r.pools) == 0 {
		if (r.cells[tpu].positive() || r.cells[gpu].positive()) && b.open(r.flavor) {
			return resource.Quantity{} // With no pool for its accelerators, only CPU jobs would use it.
		}
		return *cmp.Or(limit, new(unlimited(name)))
	}
	has := capacity(r.pools, name)
	if limit != nil {
		// Each flavor gets a part of the limit that matches its part of the machines.
		if all := capacity(where(b.Pools, func(p Pool) bool { return !p.Pathways }), name); limit.Cmp(all) < 0 {
			return part(*limit, name, has.Value(), all.Value())
		}
	}
	return has
}

// limit takes cpu or memory.
func (b *builder) limit(name string) *resource.Quantity {
	if name == cpu {
		return b.CPULimit
	}
	return b.MemoryLimit
}

// part returns n/of of an amount of a resource, rounded down to what Kueue counts in.
func part(q resource.Quantity, name string, n, of int64) resource.Quantity {
	scale := resource.Scale(0)
	if name == cpu {
		scale = resource.Milli
	}
	value := big.NewInt(q.ScaledValue(scale))
	share := resource.NewScaledQuantity(value.Mul(value, big.NewInt(n)).Div(value, big.NewInt(of)).Int64(), scale)
	share.Format = q.Format
	return *share
}
