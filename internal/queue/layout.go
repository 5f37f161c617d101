package queue

import (
	"slices"
)

// A pod gets the node labels of a flavor from each group that covers something it requests. If chips
// and cpu are in different groups, a pod that requests both may be sent to two kinds of node at once. So
// the layout is one group for accelerators, cpu and memory, with the flavors of CPU machines first.

// match gives each row that is already in the draft its pools, and returns the pools that have no flavor.
func (d *draft) match() (unserved []Pool) {
	served := map[string]bool{}
	for _, r := range d.groups.rows() {
		fits := where(d.Pools, func(p Pool) bool { return d.serves(r, p) && (r.source == stated || !d.offeredBefore(p)) })
		// A flavor's jobs either all order their nodes, or none do.
		orders := d.provisioned(r.flavor) || !slices.ContainsFunc(fits, func(p Pool) bool { return !p.Queued })
		r.pools = where(fits, func(p Pool) bool { return p.Queued == orders || !p.accelerated() })
		for _, p := range r.pools {
			served[d.baseName(p)+"/"+p.Name] = true
		}
	}
	return where(d.Pools, func(p Pool) bool { return !served[d.baseName(p)+"/"+p.Name] })
}

// offeredBefore reports whether the live queue has our flavor for a pool, which one added beside it does not displace.
func (d *draft) offeredBefore(p Pool) bool {
	return slices.ContainsFunc(d.before.rows(), func(r *row) bool {
		return d.wrote.has(r.flavor, wholeFlavor) && (baseOf(r.flavor) == d.baseName(p) || d.madeByXPK(r.flavor, p))
	})
}

// provide lays the queue out, adds flavors for pools, and fills in every missing quota.
func (d *draft) provide(pools []Pool) {
	rows := d.rowsFor(pools)
	if len(d.Pools) > 0 {
		d.layOut(rows)
	}
	d.keepAddedResources()
	d.fill(d.quota)
	d.addProvisioning()
	d.addJoining()
	d.reviewLimits()
}

// rowsFor makes our flavors' rows, with the quotas that are ours whatever the live queue says.
func (d *draft) rowsFor(pools []Pool) (rows []*row) {
	offers := d.offers(pools)
	uniform := d.allTopologyAware(offers)
	for _, o := range offers {
		if uniform && o.topology == "" {
			o.topology = nodeTopology
		}
		r := &row{flavor: o.name(), cells: map[string]*cell{}, pools: o.pools}
		own, counted := []string{cpu, memory}, o.pools[0].resource()
		if adopted := d.adoptable(o, rows); adopted != "" {
			// xpk counts whole vCPUs, and its own --cpu-limit and --memory-limit stay until ours are given.
			r.flavor, own = adopted, where(own, func(resource string) bool { return d.limit(resource) != nil })
			r.cells[counted] = newCell(computed, chips(o.pools, counted))
		} else {
			own = append(own, counted)
			d.offer(o)
		}
		for _, resource := range own {
			r.cells[resource] = newCell(computed, d.quota(r, resource))
		}
		rows = append(rows, r)
	}
	return rows
}

// allTopologyAware reports whether every flavor can have a topology, so that jobs need not ask for one.
func (d *draft) allTopologyAware(offers []offer) bool {
	rows := d.groups.rows()
	return d.askedTAS() && d.Release >= withProvisionedTAS && !slices.ContainsFunc(d.Pools, growsOnDemand) &&
		len(where(rows, d.hasTopology)) == len(rows) &&
		(len(rows) > 0 || slices.ContainsFunc(offers, func(o offer) bool { return o.topology != "" }))
}

func (d *draft) hasTopology(r *row) bool { return topologyOf(d.flavor(r.flavor)) != "" }

// adoptable returns the flavor that xpk put in the live queue for an offer's pools, if it will do.
func (d *draft) adoptable(o offer, taken []*row) string {
	p := o.pools[0]
	r := first(d.before.rows(), func(r *row) bool {
		return !p.Pathways && slices.ContainsFunc(o.pools, func(p Pool) bool { return d.madeByXPK(r.flavor, p) }) &&
			d.groups.row(r.flavor) == nil && (groups{{rows: taken}}).row(r.flavor) == nil &&
			(p.Queued || !d.provisioned(r.flavor)) && (d.hasTopology(r) || o.topology == "" || !d.askedTAS())
	})
	if r == nil {
		return ""
	}
	return r.flavor
}

func (d *draft) layOut(added []*row) {
	rows := append(d.groups.rows(), added...)
	topological := slices.ContainsFunc(rows, d.hasTopology)
	apart := groups(where(d.groups, func(g *group) bool { return !topological && d.neutral(g) }))
	if host := apart.covering(cpu); host != nil {
		// It counts the cpu of every kind of node, so neither the heads nor anything else needs more.
		added = where(added, func(r *row) bool { return r.pools[0].accelerated() })
		host.cover(where(hostResources, func(resource string) bool { return d.groups.covering(resource) == nil })...)
		for _, r := range host.rows {
			if slices.ContainsFunc(d.Pools, func(p Pool) bool { return !isCPUType(p) }) {
				r.pools = nil
			}
		}
	}
	main := &group{}
	for _, resource := range slices.Concat(accelerators, hostResources) {
		needed := slices.Contains(hostResources, resource) || d.groups.covering(resource) != nil ||
			slices.ContainsFunc(added, func(r *row) bool { return r.cells[resource] != nil })
		if needed && apart.covering(resource) == nil {
			main.cover(resource)
		}
	}
	if len(added) == 0 && d.groups.covering(main.resources...) == nil {
		return
	}
	// Where groups are joined, those of CPU machines come first.
	var cpuFirst []string
	for _, accelerated := range []bool{false, true} {
		for _, g := range where(d.groups, func(g *group) bool { return g.covers(accelerators...) == accelerated }) {
			cpuFirst = append(cpuFirst, g.flavors()...)
		}
	}
	main = d.groups.absorb(main)
	reorder(main.rows, cpuFirst, func(r *row) string { return r.flavor })
	for _, r := range added {
		if d.groups.row(r.flavor) == nil {
			main.rows = slices.Insert(main.rows, d.place(main.rows, r), r)
		}
		for resource := range r.cells {
			if !main.covers(resource) {
				delete(r.cells, resource)
			}
		}
	}
}

// neutral reports whether a group may stay apart: its flavors add no labels, and a Pathways head fits in one.
func (d *draft) neutral(g *group) bool {
	holdsHead := func(r *row) bool {
		return !slices.ContainsFunc(hostResources, func(resource string) bool {
			return r.cells[resource] != nil && new(r.cells[resource].quota()).Cmp(headRequest(resource)) < 0
		})
	}
	return !g.covers(accelerators...) && !slices.ContainsFunc(g.rows, d.labelled) &&
		(!slices.ContainsFunc(d.Pools, isPathways) || slices.ContainsFunc(g.rows, holdsHead))
}

func (d *draft) labelled(r *row) bool { return len(labelsOf(d.flavor(r.flavor))) > 0 }

// place returns where a flavor of ours goes. A job takes the first flavor that has room for it.
func (d *draft) place(rows []*row, added *row) int {
	p := added.pools[0]
	i := slices.IndexFunc(rows, func(r *row) bool {
		switch {
		case p.accelerated():
			return !p.Queued && r.source != computed && d.provisioned(r.flavor) && r.cells[p.resource()].positive()
		case r.source == computed:
			return r.pools[0].accelerated()
		default:
			return d.labelled(r) || r.cells[cpu] == nil
		}
	})
	if i < 0 {
		return len(rows)
	}
	return i
}
