package cluster

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// newCreation plans a pool in each of the ways in which it may be bought.
func (m *matcher) newCreation(path string, want spec.Pool, members []nodePool) creation {
	order := want.Capacity.Order()
	if order == nil {
		order = []spec.Capacity{""}
	}
	ways := make([]nodePool, len(order))
	for i, capacity := range order {
		one := want
		if one.Capacity = capacity; capacity != spec.Reserved {
			one.Reservation = ""
		}
		ways[i] = m.newPool(path, one, members)
	}
	return creation{nodePool: ways[0], fallbacks: ways[1:], path: path}
}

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
		policy:      cmp.Or(policyOf(want), like.policy, shape.PolicyName()),
		asked:       want,
		cube:        *cmp.Or(want.SuperSlicing, &like.cube),
	}
	if p.cube != like.cube {
		p.policy = cmp.Or(policyOf(want), map[bool]string{true: shape.CubePolicyName(), false: shape.PolicyName()}[p.cube])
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
	compact := *cmp.Or(want.Compact, new(m.dense || like.compact || compactByDefault(p)))
	p.compact = p.policy == "" && (p.isSlice() || canCompact(p) && compact)
	m.connect(path, want, &p, like)
	want.SubSlicing = cmp.Or(want.SubSlicing, new(like.subSlicing()))
	p.state(want)
	p.inherit(like)
	if like.zone != "" && like.zone != p.zone {
		m.problem("zone", "the %s pools are in %s, and a job cannot span zones; use that zone", shape.Name, like.zone)
	}
	m.needZone(p.zone)
	return p
}

func policyOf(want spec.Pool) string {
	return want.PlacementPolicy[strings.LastIndex(want.PlacementPolicy, "/")+1:]
}

// state gives p the raw fields and the autoscaling that want asks for, and reports whether it asks for any autoscaling.
func (p *nodePool) state(want spec.Pool) (scales bool) {
	p.stated = poolFields(want.Raw)
	if want.SubSlicing != nil && *want.SubSlicing != p.subSlicing() {
		p.stated = apijson.Merge(p.stated, apijson.At("config.resourceLabels."+labelSubSlicing, strconv.FormatBool(*want.SubSlicing)))
	}
	released := want.Autoprovisioning.IsOff() && p.autoprovisioned()
	if want.MinNodes == nil && !want.Autoprovisioning.IsOn() && !released {
		return false
	}
	p.autoscales, p.nodes = true, cmp.Or(want.Nodes, p.nodes)
	if released {
		p.nodes = cmp.Or(p.nodes, p.shape.VMsPerSlice) // It needs a maximum of its own again.
	}
	least, most := "minNodeCount", "maxNodeCount"
	if p.live != nil && (len(p.live.Locations) > 1 || p.live.Autoscaling != nil && p.live.Autoscaling.TotalMaxNodeCount > 0) {
		least, most = "totalMinNodeCount", "totalMaxNodeCount"
	}
	scaling := apijson.Tree{"enabled": true}
	if want.MinNodes != nil {
		scaling[least] = *want.MinNodes
	}
	// xpk's autoprovisioned pools have no maximum, and are bound by the cluster's.
	if p.nodes > 0 && (p.live == nil || !p.autoprovisioned() || released || want.Nodes > 0 || want.MinNodes != nil) {
		scaling[most] = p.nodes
	}
	if want.Autoprovisioning != nil {
		scaling["autoprovisioned"] = want.Autoprovisioning.IsOn()
	}
	p.stated = apijson.Merge(p.stated, apijson.At("autoscaling", scaling))
	return true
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
