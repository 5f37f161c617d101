package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// poolChanges is the difference between the pools that are wanted and those that exist.
type poolChanges struct {
	keep   []nodePool
	create []creation
	resize []resizing
	remove []removal
}

type creation struct {
	nodePool
	// path is the spec's pool, for messages.
	path string
	// repairs is the broken pool of the same name, which has to go first.
	repairs *nodePool
	// fallbacks are the same pool bought in other ways, to try in order after a stock-out.
	fallbacks []nodePool
}

// ways returns the pool and its fallbacks.
func (c creation) ways() []nodePool {
	ways := append([]nodePool{c.nodePool}, c.fallbacks...)
	for i := range ways {
		ways[i].name = c.name
	}
	return ways
}

type resizing struct {
	nodePool
	path string
	from int
}

type removal struct {
	nodePool
	reason string
	// after names the pools that must exist first, so that a failure never costs capacity.
	after []string
}

// result is the pools that there will be.
func (c poolChanges) result() []nodePool {
	pools := slices.Clone(c.keep)
	for _, p := range c.create {
		pools = append(pools, p.nodePool)
	}
	for _, p := range c.resize {
		pools = append(pools, p.nodePool)
	}
	slices.SortFunc(pools, byName)
	return pools
}

// wishes are what the rest of the cluster asks of every pool.
type wishes struct {
	// zone is where new pools go; empty if that is not known.
	zone string
	// dense: Kueue schedules by topology. queued: the user's queue has a provisioning check.
	dense, queued bool
	// singleNetwork says that the cluster lacks multi-networking.
	singleNetwork bool
	// provisioned are the limits within which GKE already makes and removes pools.
	provisioned chipLimits
}

// matcher pairs the spec's pools with live ones. It does no I/O.
type matcher struct {
	spec *spec.Cluster
	wishes
	// free is the live pools that no spec pool has claimed yet, and names is every name in use.
	free  []nodePool
	names map[string]bool

	changes  poolChanges
	problems spec.Problems
}

func matchPools(c *spec.Cluster, live []nodePool, w wishes) (poolChanges, spec.Problems) {
	m := &matcher{spec: c, wishes: w, names: map[string]bool{}}
	for _, p := range live {
		m.names[p.name] = true
		if p.status() != "STOPPING" {
			m.free = append(m.free, p)
		}
	}
	slices.SortFunc(m.free, byName)
	m.matchSystem()
	m.matchPathways()
	for i, members := range m.claim() {
		m.matchGroup(fmt.Sprintf("pools[%d]", i), c.Pools[i], members)
	}
	for _, p := range m.free {
		if p.group != "" && c.Pools != nil && !c.Partial {
			m.changes.remove = append(m.changes.remove, removal{nodePool: p, reason: "no longer in the file"})
		} else {
			m.changes.keep = append(m.changes.keep, p)
		}
	}
	return m.changes, m.problems
}

// groupOf is the label of a spec pool's members. The pool that flags describe is known by its type.
func groupOf(want spec.Pool) string { return cmp.Or(want.Name, want.Shape().Name) }

// claim finds each spec pool's members. Surer signs are tried first, for all the spec's pools,
// so that neither the order of the list nor the numbers in pools' names decide anything.
func (m *matcher) claim() [][]nodePool {
	byXPK := func(p nodePool) bool { return p.group == "" && p.hasStem(xpkStem(m.spec.Name)) }
	signs := []func(want spec.Pool, have []nodePool, p nodePool) bool{
		func(want spec.Pool, _ []nodePool, p nodePool) bool {
			return p.group == groupOf(want) && (want.Name != "" || p.shape == want.Shape())
		},
		// The file names a pool that someone else made.
		func(want spec.Pool, _ []nodePool, p nodePool) bool {
			return p.group == "" && p.shape == want.Shape() && (p.name == want.Name || p.hasStem(want.Name))
		},
		// The same machines under another name: renaming a pool must not cost its capacity.
		// A pool of no stated size that has machines of its own lacks none, so it does not swallow a removed one.
		func(want spec.Pool, have []nodePool, p nodePool) bool {
			lacks := len(have) < want.Slices || want.Slices == 0 && (len(have) == 0 || byXPK(p) || have[0].group != groupOf(want) && have[0].group == p.group)
			return lacks && (p.group != "" || byXPK(p)) && m.misfit(want, p) == ""
		},
		func(want spec.Pool, _ []nodePool, p nodePool) bool { return byXPK(p) && p.shape == want.Shape() },
	}
	if m.spec.Adapt {
		signs = append(signs[:0], func(want spec.Pool, _ []nodePool, p nodePool) bool { return p.shape == want.Shape() && !p.broken() })
	}
	members := make([][]nodePool, len(m.spec.Pools))
	order := make([]int, len(members))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(m.spec.Pools[i].Name, m.spec.Pools[j].Name) })
	for _, sign := range signs {
		for _, i := range order {
			want := m.spec.Pools[i]
			m.free = slices.DeleteFunc(m.free, func(p nodePool) bool {
				ours := sign(want, members[i], p)
				if ours {
					members[i] = append(members[i], p)
				}
				return ours
			})
		}
	}
	return members
}

// misfit says why p cannot serve as want, which GKE cannot change in place. It is empty if p can.
func (m *matcher) misfit(want spec.Pool, p nodePool) string {
	switch shape := want.Shape(); {
	case p.shape != shape:
		return fmt.Sprintf("its type is %s, not %s", cmp.Or(p.shape.Name, p.machineType), shape.Name)
	case want.Capacity != "" && !want.Capacity.Has(p.capacity):
		return fmt.Sprintf("its capacity is %s, not %s", p.capacity, want.Capacity)
	case want.Capacity != "" && p.capacity == spec.Reserved && !isWithin(p.reservation, want.Reservations()):
		return fmt.Sprintf("its reservation is %s, not %s", p.reservation, want.Reservation)
	case want.HostMaintenance != "" && p.maintenance != want.HostMaintenance:
		return fmt.Sprintf("its host maintenance is %s, not %s", p.maintenance, want.HostMaintenance)
	case p.capacity == spec.Flex && !p.queued && (want.QueuedProvisioning || m.queued):
		return "it does not use queued provisioning"
	case spec.On(m.spec.TopologyAware) && !p.placedDensely() && canCompact(p):
		return "it is not placed compactly, so its nodes have no topology labels"
	case want.SuperSlicing != nil && *want.SuperSlicing != p.cube:
		return "super-slicing is decided when a pool is made"
	case want.PlacementPolicy != "" && p.policy != policyOf(want):
		return fmt.Sprintf("its placement policy is %s, not %s", cmp.Or(p.policy, "none"), policyOf(want))
	case want.Compact != nil && p.policy == "" && canCompact(p) && p.compact != *want.Compact:
		return "its placement is not as asked"
	}
	return cmp.Or(m.networkMisfit(want, p), p.fixedField(poolFields(want.Raw)))
}

func (m *matcher) matchGroup(path string, want spec.Pool, members []nodePool) {
	if m.spec.Adapt {
		// The counts are of all the type's pools together, and settle has checked them.
		if want.Slices, want.Nodes = 0, 0; len(members) == 0 {
			return
		}
	}
	slices.SortFunc(members, byName)
	count := cmp.Or(want.Slices, max(len(members), 1))
	var fit []nodePool
	var leaving []removal
	for _, p := range members {
		if reason := m.misfit(want, p); reason != "" {
			leaving = append(leaving, removal{nodePool: p, reason: "replaced, because " + reason})
		} else {
			fit = append(fit, p)
		}
	}
	if want.Slices == 0 && len(fit) > 0 {
		// Part of a replacement is already done, and both generations are there.
		count = max(len(fit), len(leaving))
	}
	if want.Autoprovisioning.IsOn() && m.provisioned.of(want.Shape().Accelerator) != nil {
		// GKE removes these pools when they are idle, and makes new ones for jobs.
		count = min(count, len(members))
	}
	// Of too many, the broken go first and then the highest numbers.
	slices.SortStableFunc(fit, func(a, b nodePool) int { return cmp.Compare(rank(a.broken()), rank(b.broken())) })
	for _, p := range fit[min(count, len(fit)):] {
		leaving = append(leaving, removal{nodePool: p, reason: fmt.Sprintf("only %d asked for", count)})
	}
	fit = fit[:min(count, len(fit))]

	var fresh []string
	for i := range count {
		if i < len(fit) && !fit[i].broken() {
			m.keep(path, want, fit[i])
			continue
		}
		c := m.newCreation(path, want, slices.Concat(fit, members))
		if i < len(fit) {
			c.name, c.group, c.repairs = fit[i].name, cmp.Or(fit[i].group, c.group), &fit[i]
		} else {
			c.name = m.newName(path, want, members)
		}
		m.changes.create, fresh = append(m.changes.create, c), append(fresh, c.name)
	}
	for _, r := range leaving {
		r.after = fresh
		m.changes.remove = append(m.changes.remove, r)
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (m *matcher) keep(path string, want spec.Pool, p nodePool) {
	if spec.On(want.SubSlicing) && !p.subSlicing() && p.capacity != spec.Reserved {
		m.problem(path+".sub_slicing", "%s, and pool %s is %s", needsDense, p.name, p.capacity)
	}
	if scales := p.state(want); scales || want.Nodes == 0 || want.Nodes == p.nodes {
		m.changes.keep = append(m.changes.keep, p)
		return
	}
	r := resizing{nodePool: p, path: path, from: p.nodes}
	r.nodes = want.Nodes
	m.changes.resize = append(m.changes.resize, r)
}

// matchSystem refuses what would need a new system pool.
func (m *matcher) matchSystem() {
	const never = "%s already exists and %s; slipway does not replace the pool that runs the controllers, so leave this setting out"
	i := slices.IndexFunc(m.free, func(p nodePool) bool { return p.name == systemPool })
	if i < 0 {
		return
	}
	p, want := &m.free[i], m.spec.SystemPool
	if want.MachineType != "" && want.MachineType != p.machineType {
		m.problem("system_pool.machine_type", never, systemPool, "has "+p.machineType)
	}
	p.stated = poolFields(want.Raw)
	if reason := p.fixedField(p.stated); reason != "" {
		m.problem("system_pool.raw", never, systemPool, reason)
	}
}

func (m *matcher) matchPathways() {
	var old *nodePool
	if i := slices.IndexFunc(m.free, func(p nodePool) bool { return p.name == queue.PathwaysPool }); i >= 0 {
		old = new(m.free[i])
		m.free = slices.Delete(m.free, i, i+1)
	}
	wanted, machineType := spec.On(m.spec.Pathways), m.spec.PathwaysMachineType
	switch {
	case wanted && (old == nil || old.broken() || machineType != "" && machineType != old.machineType):
		m.needZone(m.zone)
		m.changes.create = append(m.changes.create, creation{repairs: old, nodePool: nodePool{
			name: queue.PathwaysPool, group: queue.PathwaysPool, machineType: cmp.Or(machineType, spec.DefaultPathwaysMachineType),
			zone: m.zone, nodes: maxPathwaysNodes, autoscales: true, capacity: spec.OnDemand,
		}})
	case old == nil:
	case m.spec.Pathways != nil && !wanted:
		m.changes.remove = append(m.changes.remove, removal{nodePool: *old, reason: "Pathways is turned off"})
	default:
		m.changes.keep = append(m.changes.keep, *old)
	}
}

func (m *matcher) needZone(zone string) {
	if zone == "" {
		m.problem("zone", "new machines need a zone, such as us-east5-b")
	}
}

// problem keeps one message for each key, the last, however many slices meet it.
func (m *matcher) problem(path, format string, args ...any) {
	m.problems = withoutPath(m.problems, path)
	m.problems.Addf(path, format, args...)
}

func withoutPath(ps spec.Problems, path string) spec.Problems {
	return slices.DeleteFunc(ps, func(p spec.Problem) bool { return p.Path == path })
}
