package gcp

import (
	"cmp"
	"path"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Pool is what GKE's own record of a node pool says of its machines.
type Pool struct {
	Name, MachineType string
	// Topology is empty for a pool that has none, or takes it from its Policy.
	Topology, Policy string
	// Nodes is the most that a pool that Autoscales may have. Of any other it is the size at
	// creation, which still holds only for a multi-host slice; PoolSize reads the present one.
	Nodes      int
	Autoscales bool
	Capacity   spec.Capacity
	// Reservation is the whole path, down to a sub-block if the pool names one.
	Reservation string
	// Queued says that nodes come only through a ProvisioningRequest.
	Queued bool
	// Forerunner is "preemptible" or "queued" for the older forms of spot and flex-start, whose nodes lack the label of their Capacity.
	Forerunner string
}

// ReadPool makes no request.
func ReadPool(live *container.NodePool) Pool {
	config := cmp.Or(live.Config, &container.NodeConfig{})
	placement := cmp.Or(live.PlacementPolicy, &container.PlacementPolicy{})
	zones := int64(max(len(live.Locations), 1))
	p := Pool{
		Name: live.Name, MachineType: config.MachineType, Topology: placement.TpuTopology, Nodes: int(live.InitialNodeCount * zones),
		Capacity: spec.OnDemand, Queued: live.QueuedProvisioning != nil && live.QueuedProvisioning.Enabled,
	}
	if placement.PolicyName != "" {
		p.Policy = path.Base(placement.PolicyName)
	}
	if a := live.Autoscaling; a != nil && a.Enabled {
		p.Autoscales, p.Nodes = true, int(cmp.Or(a.TotalMaxNodeCount, a.MaxNodeCount*zones))
	}
	switch r := config.ReservationAffinity; {
	case config.FlexStart:
		p.Capacity = spec.Flex
	case p.Queued:
		p.Capacity, p.Forerunner = spec.Flex, "queued"
	case config.Spot:
		p.Capacity = spec.Spot
	case config.Preemptible:
		p.Capacity, p.Forerunner = spec.Spot, "preemptible"
	case r != nil && r.ConsumeReservationType == "SPECIFIC_RESERVATION" && len(r.Values) > 0:
		p.Capacity, p.Reservation = spec.Reserved, r.Values[0]
	}
	return p
}
