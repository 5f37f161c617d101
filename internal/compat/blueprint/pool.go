package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The gke-node-pool module's defaults.
const (
	poolMachineType = "c2-standard-60"
	poolMaxNodes    = 1000
)

const (
	// maxPoolName leaves room for the number that tells a pool's slices apart.
	maxPoolName = spec.MaxGKEName - len("-999")
	// maxGPUCopies bounds the entries that one module makes in the cluster file.
	maxGPUCopies = 1000
)

func (im *importer) carryPool(m *module) {
	var shape catalog.Shape
	var found bool
	if im.attempt(func() { shape, found = m.shape() }) == nil && !found {
		m.entry.leave("slipway has no type for %s; `slipway accelerators` lists those that it has", strings.TrimSpace(m.machineType()+" "+m.tpuTopology()))
		return
	}
	var p spec.Pool
	var nodes, copies int
	err := im.attempt(func() {
		shape, _ = m.shape()
		m.readCapacity(&p)
		nodes, copies = m.readSize(&p, shape), max(m.input("num_slices").number(1), m.input("num_node_pools").number(1))
	})
	switch output, isUnknowable := errors.AsType[unknowable](err); {
	case isUnknowable:
		m.entry.leave("%v", output)
	case err != nil:
		// The rest is read too, so that one run names every empty variable.
		im.fail(err)
		m.carried, copies = true, 1
	case shape.Kind == catalog.CPU && len(m.input("guest_accelerator").items()) > 0:
		m.entry.leave("slipway has no type for GPUs that are attached to %s", shape.MachineType)
	case shape.Kind == catalog.CPU && p.Capacity == spec.Flex:
		m.entry.leave("slipway has flex-start only for TPUs and GPUs")
	case nodes == 0 || copies == 0:
		m.entry.leave("it has no nodes")
	case shape.Kind == catalog.GPU && copies > maxGPUCopies:
		m.entry.failf("%d copies of a pool are more than the limit of %d", copies, maxGPUCopies)
	default:
		m.carried = true
	}
	if !m.carried {
		return
	}
	im.placeIn(m.input("zones"))
	p.Name, p.Type = m.poolName(), shape.Name
	im.carryPoolSettings(m, &p, shape)
	switch shape.Kind {
	case catalog.TPU:
		p.Slices = copies * nodes / shape.VMsPerSlice
	case catalog.CPU:
		p.Type, p.Slices = fmt.Sprintf("%s-%d", shape.MachineType, nodes), copies
	default:
		p.Nodes, p.QueuedProvisioning = nodes, false
		// Each copy of a GPU pool is placed by itself, in one NVLink domain for example.
		if name := p.Name; copies > 1 {
			for i := range copies {
				p.Name = fmt.Sprintf("%s-%d", name, i)
				im.addPool(m, p)
			}
			return
		}
	}
	im.addPool(m, p)
}

func (im *importer) addPool(m *module, p spec.Pool) {
	im.origins[fmt.Sprintf("pools[%d]", len(im.cluster.Pools))] = m.entry
	im.cluster.Pools = append(im.cluster.Pools, p)
}

// poolName is the Toolkit's name for the pool where that fits, so that applying the file finds a pool that it made.
func (m *module) poolName() string {
	name := m.input("name").textOr(m.machineType() + "-" + m.label())
	if len(name) > maxPoolName {
		short := strings.Trim(name[len(name)-maxPoolName:], "-")
		name = strings.TrimLeft(short, "-0123456789")
		m.input("name").leave("it is too long to have a number added, so the pool is called %s", name)
	}
	return name
}

func (m *module) machineType() string {
	return strings.ToLower(strings.TrimSpace(m.input("machine_type").textOr(poolMachineType)))
}

func (m *module) tpuTopology() string {
	return strings.ToLower(m.input("placement_policy").get("tpu_topology").text())
}

// shape is one TPU slice, or one machine of any other kind.
func (m *module) shape() (catalog.Shape, bool) {
	if shape, ok := catalog.Identify(m.machineType(), m.tpuTopology(), 1); ok {
		return shape, true
	}
	shape, err := catalog.Parse(m.machineType() + "-1")
	return shape, err == nil && shape.Kind == catalog.CPU
}

func (m *module) readCapacity(p *spec.Pool) {
	affinity := m.input("reservation_affinity")
	consume, spot := affinity.get("consume_reservation_type"), m.input("spot")
	p.QueuedProvisioning = m.input("enable_queued_provisioning").on()
	p.Capacity = spec.OnDemand
	buy := func(capacity spec.Capacity) {
		if p.Capacity != spec.OnDemand {
			m.entry.failf("the pool asks for both %s and %s capacity; keep one", p.Capacity, capacity)
		}
		p.Capacity = capacity
	}
	if spot.on() {
		buy(spec.Spot)
	}
	// Queued provisioning is older than the switch for flex-start, and buys the same machines.
	if m.input("enable_flex_start").on() || p.QueuedProvisioning {
		buy(spec.Flex)
	}
	if consume.word() != "SPECIFIC_RESERVATION" {
		return
	}
	buy(spec.Reserved)
	reservations := affinity.get("specific_reservations").items()
	if len(reservations) == 0 {
		consume.failf("name the reservation under specific_reservations")
		return
	}
	p.Reservation = reservations[0].get("name").text()
	if owner := reservations[0].get("project").text(); owner != "" && owner != m.im.cluster.Project {
		p.Reservation = fmt.Sprintf("projects/%s/reservations/%s", owner, p.Reservation)
	}
}

// readSize returns the nodes in one copy of the pool or, if it autoscales, the most that it may have.
func (m *module) readSize(p *spec.Pool, shape catalog.Shape) int {
	static := m.input("static_node_count")
	least, most := m.input("autoscaling_min_node_count"), m.input("autoscaling_max_node_count")
	if least.given() || most.given() {
		m.input("autoscaling_total_min_nodes").agrees(0)
	} else {
		least, most = m.input("autoscaling_total_min_nodes"), m.input("autoscaling_total_max_nodes")
	}
	var nodes int
	switch {
	case shape.MultiHost():
		nodes = shape.VMsPerSlice
		for _, size := range []*value{static, most} {
			if !size.agrees(nodes) {
				size.leave("a %s slice has %d nodes", shape.Name, nodes)
			}
		}
	case static.known():
		for _, v := range []*value{least, most, m.input("initial_node_count")} {
			v.leave("static_node_count takes its place")
		}
		return static.number(0)
	case shape.Kind == catalog.TPU:
		nodes = most.number(1)
	default:
		nodes = most.number(poolMaxNodes)
	}
	// A TPU pool that is not flex-start has a fixed size, which gcluster fills in.
	if p.Capacity != spec.Flex && shape.Kind != catalog.TPU {
		p.MinNodes = new(least.number(0))
	} else if !least.agrees(0) {
		least.leave("this pool has all its nodes or, with flex-start, scales from none")
	}
	if initial := m.input("initial_node_count"); !initial.agrees(least.number(0)) {
		initial.leave("a pool that autoscales starts at its least size")
	}
	return nodes
}

func (m *module) poolOutputs() formulas {
	// ofTPU is null for other machines, as the module's is.
	ofTPU := func(get func(catalog.Shape) cty.Value) func() cty.Value {
		return func() cty.Value {
			switch shape, found := m.shape(); {
			case !found:
				return cty.DynamicVal
			case shape.Kind == catalog.TPU:
				return get(shape)
			}
			return cty.NullVal(cty.DynamicPseudoType)
		}
	}
	return formulas{
		"cluster_id":                func() cty.Value { return cty.StringVal(m.requiredInput("cluster_id").text()) },
		"machine_type":              func() cty.Value { return cty.StringVal(m.machineType()) },
		"accelerator_topology_mode": func() cty.Value { return textOrNull(m.input("accelerator_topology_mode").text()) },
		"node_count_static":         func() cty.Value { return whole(m.staticNodes()) },
		"has_gpu":                   func() cty.Value { return cty.BoolVal(m.gpusPerNode() > 0) },
		"allocatable_gpu_per_node":  func() cty.Value { return whole(cmp.Or(m.gpusPerNode(), -1)) },
		"static_gpu_count":          func() cty.Value { return whole(m.input("static_node_count").number(0) * m.gpusPerNode()) },
		"tpu_chips_per_node":        ofTPU(func(s catalog.Shape) cty.Value { return whole(s.ChipsPerVM) }),
		"tpu_accelerator_type":      ofTPU(func(s catalog.Shape) cty.Value { return cty.StringVal(s.Accelerator) }),
		"tpu_topology":              ofTPU(func(s catalog.Shape) cty.Value { return cty.StringVal(s.Topology) }),
	}
}

// staticNodes includes the count that gcluster fills in for a TPU pool.
func (m *module) staticNodes() int {
	nodes := m.input("initial_node_count").number(0)
	if shape, _ := m.shape(); shape.Kind == catalog.TPU && !m.input("enable_flex_start").on() {
		nodes = shape.VMsPerSlice
	}
	return m.input("static_node_count").number(nodes)
}

func (m *module) gpusPerNode() int {
	var gpus int
	if shape, _ := m.shape(); shape.Kind == catalog.GPU {
		return shape.ChipsPerVM
	}
	for _, gpu := range m.input("guest_accelerator").items() {
		gpus = max(gpus, gpu.get("count").number(0))
	}
	return gpus
}
