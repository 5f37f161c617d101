package cluster

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// holds reports whether a type's jobs can run on the pool. CPU machines are interchangeable, whatever the pool's size.
func (p nodePool) holds(shape catalog.Shape) bool {
	if p.status() == "ERROR" || p.status() == "STOPPING" || p.nodes == 0 {
		return false
	}
	return p.shape == shape || shape.Kind == catalog.CPU && p.shape.Kind == catalog.CPU && p.machineType == shape.MachineType
}

// settle checks the pool that is to be adapted against the live ones. It returns one that they already meet, with their count.
func settle(want spec.Pool, live []nodePool) (spec.Pool, error) {
	shape := want.Shape()
	var ps spec.Problems
	var found []nodePool
	var others []string
	nodes := 0
	for _, p := range live {
		if p.holds(shape) {
			found, nodes = append(found, p), nodes+p.nodes
		} else if p.shape.Kind != "" && p.holds(p.shape) && !slices.Contains(others, p.shape.Name) {
			others = append(others, p.shape.Name)
		}
	}
	const orCreate = "`slipway cluster create` changes pools"
	have := nodes / shape.VMsPerSlice
	switch {
	case have == 0:
		ps.Addf("pools[0].type", "the cluster has no %s nodes for jobs; it has %s. `slipway cluster create` adds them", shape.Name, cmp.Or(someOf(others), "only those of the system"))
	case shape.Kind == catalog.GPU && want.Nodes != 0 && want.Nodes != have:
		ps.Addf("pools[0].nodes", "the cluster's count of %s nodes is %d, not %d; leave this out to use them all. %s", shape.Name, have, want.Nodes, orCreate)
	case shape.Kind != catalog.GPU && want.Slices != 0 && want.Slices != have:
		ps.Addf("pools[0].slices", "the cluster's count of %s slices is %d, not %d; leave this out to use them all. %s", shape.Name, have, want.Slices, orCreate)
	}
	if i := slices.IndexFunc(found, func(p nodePool) bool { return !p.boughtAs(want) }); i >= 0 {
		ps.Addf("pools[0].capacity", "pool %s is %s, not %s; leave the flag out to take the pools as they are. %s", found[i].name,
			strings.TrimSpace(string(found[i].capacity)+" "+found[i].reservation), strings.TrimSpace(string(want.Capacity)+" "+want.Reservation), orCreate)
	}
	if len(ps) > 0 {
		return want, ps
	}
	want.Type, want.Capacity, want.Reservation = found[0].shape.Name, "", ""
	if shape.Kind == catalog.GPU {
		want.Nodes = have
	} else {
		want.Slices = have
	}
	return want, nil
}

// boughtAs compares reservations by name, which is all that a node's label has.
func (p nodePool) boughtAs(want spec.Pool) bool {
	if want.Capacity == "" || !want.Capacity.Has(p.capacity) {
		return want.Capacity == ""
	}
	have, _ := spec.ParseReservation(p.reservation)
	return p.capacity != spec.Reserved || slices.ContainsFunc(want.Reservations(), func(text string) bool {
		r, _ := spec.ParseReservation(text)
		return r.Name == have.Name
	})
}

// keepsPools refuses the settings that only a new, or a changed, pool could meet.
func keepsPools(c *spec.Cluster, changes poolChanges) error {
	const never = "adapting makes and deletes no pool, and %s; use `slipway cluster create`"
	switch {
	case !c.Adapt:
	case len(changes.remove) > 0:
		return spec.Invalidf(never, fmt.Sprintf("pool %s would have to go (%s)", changes.remove[0].name, changes.remove[0].reason))
	case len(changes.create) > 0:
		return spec.Invalidf(never, "these settings need a new pool "+changes.create[0].name)
	}
	return nil
}

// needsCloud reports whether a spec's pools say more than a cluster's nodes can be checked against.
func needsCloud(c *spec.Cluster) bool {
	return c.Pools != nil && (!c.Adapt || slices.ContainsFunc(c.Pools, func(p spec.Pool) bool {
		return !reflect.DeepEqual(p, spec.Pool{Type: p.Type, Slices: p.Slices, Nodes: p.Nodes, Capacity: p.Capacity, Reservation: p.Reservation})
	}))
}

// poolsOfNodes describes what a context shows of its pools.
func poolsOfNodes(pools []queue.Pool, nodes []corev1.Node) []nodePool {
	labels := map[string]map[string]string{}
	for _, n := range nodes {
		labels[n.Labels[catalog.LabelNodePool]] = n.Labels
	}
	var out []nodePool
	for _, from := range pools {
		p := nodePool{name: from.Name, shape: from.Shape, machineType: from.MachineType, nodes: from.Nodes, capacity: spec.OnDemand}
		switch {
		case from.Flex || from.Queued:
			p.capacity = spec.Flex
		case labels[p.name][catalog.LabelSpot] == "true":
			p.capacity = spec.Spot
		case from.Reserved:
			p.capacity, p.reservation = spec.Reserved, labels[p.name][catalog.LabelReservationName]
		}
		out = append(out, p)
	}
	return out
}
