package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

// ledger books new machines against reservations, before anything is made.
type ledger struct {
	cloud   *gcp.Client
	project string
	// reservations and blocks are what has been read, and nil where there is no such thing.
	reservations map[spec.Reservation]*gcp.Reservation
	blocks       map[spec.Reservation][]*compute.ReservationSubBlock
	blockNames   map[spec.Reservation][]string
	// booked counts VMs by reservation, by block and by sub-block.
	booked map[spec.Reservation]int
	// demands are by a pool's list of reservations, as it was given.
	demands map[string]*demand

	problems spec.Problems
}

// demand is what all the new machines that name one list of reservations ask of it.
type demand struct {
	vms int
	// got counts those that are booked, by reservation.
	got map[string]int
}

func (l *ledger) demandOn(list string) *demand {
	if l.demands[list] == nil {
		l.demands[list] = &demand{got: map[string]int{}}
	}
	return l.demands[list]
}

// tally adds up the demands first, so that a refusal gives the whole need and not just the slices up to the one that did not fit.
func (l *ledger) tally(changes *poolChanges) {
	for i := range changes.create {
		c := &changes.create[i]
		for _, way := range c.ways() {
			names := spec.Pool{Reservation: way.reservation}.Reservations()
			if way.capacity == spec.Reserved && (c.repairs == nil || !slices.Contains(names, c.repairs.reservation)) {
				l.demandOn(way.reservation).vms += c.nodes
			}
		}
	}
	for _, r := range changes.resize {
		if r.capacity == spec.Reserved && r.nodes > r.from {
			l.demandOn(r.reservation).vms += r.nodes - r.from
		}
	}
}

// consultReservations gives each new pool the first of its reservations that has room, and the placement
// that this dictates. A pool that fits in none moves on to its next way of buying, if it has one.
func consultReservations(ctx context.Context, cloud *gcp.Client, project string, changes *poolChanges) (notes plan.Plan, err error) {
	l := &ledger{
		cloud: cloud, project: project, booked: map[spec.Reservation]int{}, blockNames: map[spec.Reservation][]string{},
		reservations: map[spec.Reservation]*gcp.Reservation{}, blocks: map[spec.Reservation][]*compute.ReservationSubBlock{},
		demands: map[string]*demand{},
	}
	l.tally(changes)
	for i := range changes.create {
		c := &changes.create[i]
		ways := c.ways()
		at := slices.IndexFunc(ways, func(p nodePool) bool { return p.capacity == spec.Reserved })
		if key := c.slicingKey(); key != "" && (at < 0 || len(ways) > 1) {
			l.problem(c.path+"."+key, "%s, and no other capacity", needsDense)
			continue
		}
		if at < 0 {
			continue
		}
		names := spec.Pool{Reservation: ways[at].reservation}.Reservations()
		if c.cube {
			if names, err = l.subBlocksOf(ctx, c.zone, names); err != nil {
				return notes, err
			}
		}
		full, err := l.book(ctx, c.path, &ways[at], names, c.nodes, c.repairs)
		switch {
		case err != nil:
			return notes, err
		case full == "":
		case c.cube:
			l.problem(c.path+".reservation", "each cube takes a sub-block that is healthy and free, and %s has too few; ask for fewer, or name more blocks", c.reservation)
		case len(ways) == 1:
			l.problem(c.path+".reservation", "%s; ask for fewer, or free some", full)
		default:
			notes.Notef("pool %s does without a reservation: %s", c.name, full)
			ways = slices.Delete(ways, at, at+1)
		}
		c.nodePool, c.fallbacks = ways[0], ways[1:]
	}
	for _, r := range changes.resize {
		if r.capacity == spec.Reserved && r.nodes > r.from {
			full, err := l.book(ctx, r.path, &r.nodePool, []string{r.reservation}, r.nodes-r.from, nil)
			if err != nil {
				return notes, err
			} else if full != "" {
				l.problem(r.path+".reservation", "%s; ask for fewer, or free some", full)
			}
		}
	}
	return notes, l.problems.Err()
}

func (l *ledger) owner(r spec.Reservation) string { return cmp.Or(r.Project, l.project) }

func (l *ledger) problem(key, format string, args ...any) {
	l.problems = withoutPath(l.problems, key)
	l.problems.Addf(key, format, args...)
}

// book puts p in the first reservation with room for vms, or says how full they all are. Every one
// must exist and hold p's machines, even if it is not needed. broken is a pool that gives its share back first.
func (l *ledger) book(ctx context.Context, key string, p *nodePool, names []string, vms int, broken *nodePool) (string, error) {
	var full []string
	placed, need := false, l.demandOn(p.reservation)
	for _, text := range names {
		part, err := spec.ParseReservation(text)
		if err != nil {
			return "", err
		}
		r, free, problem, err := l.room(ctx, part, *p)
		switch {
		case err != nil:
			return "", fmt.Errorf("read reservation %s of project %s: %w", part.Name, l.owner(part), err)
		case problem != "":
			l.problem(key+".reservation", "%s", problem)
			placed = true
		case placed:
		case free < vms && (broken == nil || broken.reservation != text):
			full = append(full, fmt.Sprintf("reservation %s has %s free", text, words.Count(free+need.got[text], "VM")))
		default:
			taken := vms * rank(broken == nil || broken.reservation != text)
			for _, level := range levels(part) {
				l.booked[level] += taken
			}
			need.got[text] += taken
			placed, p.reservation = true, text
			l.follow(key, r, p)
		}
	}
	if placed {
		return "", nil
	}
	shortage := fmt.Sprintf("%s, and the request is for %d", strings.Join(full, ", "), need.vms)
	if len(names) > 1 {
		shortage += fmt.Sprintf(", with each pool's %d in one of them", vms)
	}
	return shortage, nil
}

// levels returns a whole reservation, and each narrower part of it down to the one given.
func levels(part spec.Reservation) []spec.Reservation {
	whole := spec.Reservation{Project: part.Project, Name: part.Name}
	block := whole
	block.Block = part.Block
	return slices.Compact([]spec.Reservation{whole, block, part})
}

// room counts the VMs for p that are free and not yet booked in part of a reservation, or says why it is of no use.
func (l *ledger) room(ctx context.Context, part spec.Reservation, p nodePool) (r *gcp.Reservation, free int, problem string, err error) {
	owner, within := l.owner(part), levels(part)
	r, known := l.reservations[within[0]]
	if !known {
		if r, err = l.cloud.Reservation(ctx, owner, p.zone, part.Name); err != nil && !gcp.IsNotFound(err) {
			return nil, 0, "", err
		}
		l.reservations[within[0]] = r
	}
	if r == nil {
		return nil, 0, fmt.Sprintf("project %s has no reservation %s in %s; name a shared one as projects/OWNER/reservations/NAME", owner, part.Name, p.zone), nil
	}
	free, problem = unused(&r.Reservation, p.shape)
	if free -= l.booked[within[0]]; problem != "" || part.Block == "" {
		return r, free, problem, nil
	}
	subBlocks, err := l.subBlocks(ctx, p.zone, within[1])
	if err != nil {
		return nil, 0, "", err
	}
	for _, level := range within[1:] {
		n, found := healthyVMs(subBlocks, level.SubBlock)
		if !found {
			return r, 0, fmt.Sprintf("reservation %s has no such block or sub-block as %s", part.Name, level), nil
		}
		free = min(free, n-l.booked[level])
	}
	return r, free, "", nil
}

func (l *ledger) subBlocks(ctx context.Context, zone string, block spec.Reservation) (all []*compute.ReservationSubBlock, err error) {
	all, known := l.blocks[block]
	if !known {
		if all, err = l.cloud.SubBlocks(ctx, l.owner(block), zone, block.Name, block.Block); err != nil && !gcp.IsNotFound(err) {
			return nil, err
		}
		l.blocks[block] = all
	}
	return all, nil
}

// healthyVMs counts the free VMs of one sub-block, or of all if no name is given. A degraded one has none to give.
func healthyVMs(subBlocks []*compute.ReservationSubBlock, name string) (n int, found bool) {
	for _, b := range subBlocks {
		if name == "" || b.Name == name {
			if found = true; b.HealthInfo == nil || b.HealthInfo.HealthStatus != "DEGRADED" {
				n += int(b.Count - b.InUseCount)
			}
		}
	}
	return n, found
}

// unused counts a reservation's free machines of a shape, or says why it can have none.
func unused(r *compute.Reservation, shape catalog.Shape) (free int, problem string) {
	if r.Status != "READY" {
		return 0, fmt.Sprintf("reservation %s is %s, not READY", r.Name, r.Status)
	}
	holds, fits := "other machines", false
	if s := r.SpecificReservation; s != nil && s.InstanceProperties != nil {
		holds = s.InstanceProperties.MachineType
		free, fits = int(s.Count-s.InUseCount), holds == shape.MachineType
	}
	if a := r.AggregateReservation; a != nil {
		// An aggregate reservation counts chips, under a path that ends in the machine family.
		family, _, _ := strings.Cut(shape.MachineType, "-")
		chips := func(resources []*compute.AllocationAggregateReservationReservedResourceInfo) (n int) {
			for _, r := range resources {
				if r.Accelerator != nil && (path.Base(r.Accelerator.AcceleratorType) == family || path.Base(r.Accelerator.AcceleratorType) == shape.Accelerator) {
					n += int(r.Accelerator.AcceleratorCount)
				}
			}
			return n
		}
		free, fits = (chips(a.ReservedResources)-chips(a.InUseResources))/shape.ChipsPerVM, chips(a.ReservedResources) > 0
	}
	if !fits {
		return 0, fmt.Sprintf("reservation %s holds %s, and %s needs %s", r.Name, holds, shape.Name, shape.MachineType)
	}
	return free, ""
}

// follow places and maintains p as its reservation is, unless the spec says otherwise, which GKE would refuse.
func (l *ledger) follow(key string, r *gcp.Reservation, p *nodePool) {
	p.dense = r.DeploymentType == "DENSE"
	if slicing := p.slicingKey(); slicing != "" && !p.dense {
		l.problem(key+"."+slicing, "%s, and %s is not one", needsDense, r.Name)
	}
	for _, link := range r.ResourcePolicies {
		if p.policy, p.compact = path.Base(link), false; p.asked.PlacementPolicy != "" && path.Base(p.asked.PlacementPolicy) != p.policy {
			l.problem(key+".placement_policy", "the machines of reservation %s are placed by %s; leave this out", r.Name, p.policy)
		}
	}
	if r.MaintenanceInterval == asNeeded || r.MaintenanceInterval == periodic {
		if p.maintenance = r.MaintenanceInterval; cmp.Or(p.asked.HostMaintenance, p.maintenance) != p.maintenance {
			l.problem(key+".host_maintenance_interval", "reservation %s has the interval %s; leave this out", r.Name, p.maintenance)
		}
	}
}

// isWithin reports whether the reservation that a pool names is one of some, or a part of one.
func isWithin(reservation string, some []string) bool {
	return slices.ContainsFunc(some, func(name string) bool { return strings.HasPrefix(reservation+"/", name+"/") })
}
