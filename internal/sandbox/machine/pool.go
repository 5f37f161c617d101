// Package machine describes Compute Engine hardware as the sandbox sees it.
// The cloud emulator and the simulated nodes share it; the product's own
// catalog is deliberately not consulted, so the two cannot share a mistake.
package machine

import container "google.golang.org/api/container/v1beta1"

// Pool is a node pool that the emulated cloud has accepted, with the facts
// about it that live in Compute Engine rather than in the pool itself.
type Pool struct {
	// Spec is the pool as GKE would report it, with defaults filled in.
	Spec *container.NodePool
	// Type is the pool's machine type.
	Type Type
	// NodesPerZone is the size to bring the pool to. An autoscaler may change it later.
	NodesPerZone int
	// TPUTopology is the slice's shape, from the pool, its workload policy or
	// the machine type. It is empty for pools without TPUs.
	TPUTopology string
	// Dense says that the VMs are placed compactly (by the pool, a policy or a
	// dense reservation), which is when GKE labels nodes with their topology.
	Dense bool
	// ProvisionOnly says that the pool's chips are left unwired, as a partition that larger slices are formed from.
	ProvisionOnly bool
}
