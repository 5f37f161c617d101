package cluster

import (
	"cmp"
	"fmt"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// newPool takes what want leaves open from the first of its members, and then from the defaults.
func (m *matcher) newPool(path string, want spec.Pool, members []nodePool) nodePool {
	shape := want.Shape()
	var like nodePool
	if len(members) > 0 && members[0].shape == shape {
		like = members[0]
	}
	p := nodePool{
		group: groupOf(want), shape: shape, machineType: shape.MachineType, nodes: shape.VMsPerSlice,
		zone: cmp.Or(m.zone, like.zone), capacity: want.Capacity, reservation: want.Reservation,
		maintenance: cmp.Or(want.HostMaintenance, like.maintenance, asNeeded),
		policy:      cmp.Or(like.policy, shape.PolicyName()),
		stated:      poolFields(want.Raw),
	}
	if p.capacity == "" {
		p.capacity, p.reservation = cmp.Or(like.capacity, spec.OnDemand), like.reservation
		// On a command line, a forgotten flag must not buy the dearest kind of machine.
		if like.capacity == "" && m.spec.Partial {
			m.problem(path+".capacity", "say how to buy the machines: --on-demand, --spot, --flex or --reservation NAME")
		}
	}
	if shape.Kind == catalog.GPU {
		p.nodes = cmp.Or(want.Nodes, like.nodes, spec.DefaultGPUNodes)
	}
	if p.capacity == spec.Flex {
		p.autoscales, p.queued = true, shape.Kind == catalog.GPU || want.QueuedProvisioning || m.queued || like.queued
	}
	p.compact = p.policy == "" && (p.isSlice() || canCompact(p) && (m.dense || like.compact || compactByDefault(p)))
	if like.zone != "" && like.zone != p.zone {
		m.problem("zone", "the %s pools are in %s, and a job cannot span zones; use that zone", shape.Name, like.zone)
	}
	m.needZone(p.zone)
	return p
}

// canCompact reports whether GKE takes a request to place p compactly. It places flex-start machines by itself.
func canCompact(p nodePool) bool {
	return p.shape.Kind != catalog.TPU && p.capacity != spec.Flex
}

// compactByDefault follows xpk: the types with the fastest networks, except H100 Mega on spot.
func compactByDefault(p nodePool) bool {
	return p.shape.GPUDirect == "rdma" || p.shape.GPUDirect == "tcpxo" && p.capacity != spec.Spot
}

// newName continues the numbering of the group's members, or starts one.
func (m *matcher) newName(path string, want spec.Pool, members []nodePool) string {
	stem := cmp.Or(want.Name, xpkStem(m.spec.Name))
	if len(members) > 0 && members[0].hasStem(xpkStem(m.spec.Name)) {
		stem = xpkStem(m.spec.Name)
	}
	name := ""
	for n := 0; name == "" || m.names[name]; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	m.names[name] = true
	if over := len(name) - spec.MaxGKEName; over > 0 {
		key, chosen := path+".name", want.Name
		if stem != want.Name {
			key, chosen = "name", m.spec.Name
		}
		m.problem(key, "%q is too long: it would give a pool the name %s, and GKE allows %d characters. The limit here is %d",
			chosen, name, spec.MaxGKEName, len(chosen)-over)
	}
	return name
}
