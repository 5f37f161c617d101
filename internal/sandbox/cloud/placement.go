package cloud

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	placementField = "node_pool.placement_policy"
	// An NVL72 domain of GB200 machines is 18 VMs of 4 GPUs.
	nvlTopology, nvlVMs = "1x72", 18
)

// policyKey names the pool's resource policy. The name is empty if it has none.
func (p *pool) policyKey() key {
	ref := p.cluster.ref
	return key{ref.Project, regionOf(ref.Location), read(p.Spec.PlacementPolicy).PolicyName}
}

// resolvePlacement works out how close the pool's VMs are, and the shape that their accelerators form.
func (s *Server) resolvePlacement(p *pool) error {
	placement := read(p.Spec.PlacementPolicy)
	p.Dense = placement.Type == "COMPACT"
	var shape string
	if k := p.policyKey(); k.name != "" {
		policy := s.policies[k]
		if policy == nil || policy.Status != ready {
			return invalidField(placementField+".policy_name", k.name, "The resource policy '%s' was not found or is not ready.", k.path(policyCollection))
		}
		workload, group := read(policy.WorkloadPolicy), read(policy.GroupPlacementPolicy)
		p.Dense = p.Dense || workload.Type == "HIGH_THROUGHPUT" || group.Collocation == "COLLOCATED"
		shape = cmp.Or(workload.AcceleratorTopology, group.GpuTopology)
		p.ProvisionOnly = workload.AcceleratorTopologyMode == "PROVISION_ONLY"
	}
	switch {
	case p.ProvisionOnly && (p.Type.Family != "tpu7x" || shape != "4x4x4"):
		return invalidField(placementField+".policy_name", placement.PolicyName, "PROVISION_ONLY mode is for tpu7x machines with the topology 4x4x4.")
	case p.Dense && len(p.Spec.Locations) > 1:
		return invalidField("node_pool.locations", p.Spec.Locations, "A compactly placed node pool is in exactly one zone.")
	case p.Dense && slices.Contains([]string{"e2", "n1", "m1", "t2a", "t2d"}, p.Type.Family):
		return invalidField(placementField, p.Type.Name, "The machine type does not support compact placement.")
	case p.Type.TPUChips > 0:
		return p.resolveSlice(shape)
	case placement.TpuTopology != "":
		return invalidField(placementField+".tpu_topology", placement.TpuTopology, "Machine type %s has no TPUs.", p.Type.Name)
	case p.Type.Family == "a4x":
		if shape != nvlTopology || p.NodesPerZone > nvlVMs {
			return invalid("Machine type %s requires a workload policy with the accelerator topology %s, and at most %d nodes.", p.Type.Name, nvlTopology, nvlVMs)
		}
	case shape != "":
		return invalidField(placementField+".policy_name", placement.PolicyName, "Machine type %s does not support the accelerator topology %s.", p.Type.Name, shape)
	}
	return nil
}

// resolveSlice finds a TPU pool's topology, given the one in its workload policy, if any.
func (p *pool) resolveSlice(fromPolicy string) error {
	const field = placementField + ".tpu_topology"
	placement := read(p.Spec.PlacementPolicy)
	topology := cmp.Or(placement.TpuTopology, fromPolicy)
	if topology == "" {
		p.TPUTopology, p.sliceVMs = hostTopology(p.Type), 0
		return nil
	}
	vms := sliceVMs(p.Type, topology)
	switch {
	case vms == 0:
		return invalidField(field, topology, "Machine type %s does not support this TPU topology.", p.Type.Name)
	case fromPolicy != "" && topology != fromPolicy:
		return invalidField(field, topology, "The workload policy has the topology %s.", fromPolicy)
	case vms > 1 && fromPolicy == "" && strings.HasPrefix(p.Type.Family, "tpu7"):
		return invalid("A multi-host node pool of machine type %s requires a workload policy with an accelerator topology.", p.Type.Name)
	case !p.Dense:
		return invalidField(placementField+".type", placement.Type, "A TPU topology requires COMPACT placement.")
	}
	p.TPUTopology, p.sliceVMs, placement.TpuTopology = topology, vms, topology
	return nil
}

// isFlat reports whether a TPU's chips are wired in two dimensions, not three.
func isFlat(t machine.Type) bool { return t.Family == "ct5lp" || t.Family == "ct6e" }

// hostTopology is the shape of the chips on one VM.
func hostTopology(t machine.Type) string {
	shape := map[int]string{1: "1x1", 4: "2x2", 8: "2x4"}[t.TPUChips]
	if !isFlat(t) {
		shape += "x1"
	}
	return shape
}

// sliceVMs returns how many VMs of a type make up a topology, or 0 if they cannot.
func sliceVMs(t machine.Type, topology string) int {
	if topology == hostTopology(t) {
		return 1
	}
	// Only four-chip VMs join into larger slices.
	if t.TPUChips != 4 || !isTopology(topology) {
		return 0
	}
	sides := strings.Split(topology, "x")
	chips, cubes := 1, len(sides) == 3
	for _, side := range sides {
		n, _ := strconv.Atoi(side) // isTopology has vouched for it
		chips, cubes = chips*n, cubes && n%4 == 0
	}
	// From 64 chips up, a three-dimensional slice is any block of 4x4x4 cubes.
	valid := cubes || slices.Contains([]string{"2x2x2", "2x2x4", "2x4x4"}, topology)
	if isFlat(t) {
		valid = slices.Contains([]string{"2x4", "4x4", "4x8", "8x8", "8x16", "16x16"}, topology)
	}
	if !valid {
		return 0
	}
	return chips / t.TPUChips
}
