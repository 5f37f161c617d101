package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

// consultReservations checks, before anything is made, that each reservation holds
// the new pools that draw on it, and gives those pools the placement that it dictates.
func consultReservations(ctx context.Context, cloud *gcp.Client, project string, changes *poolChanges) error {
	type account struct {
		*compute.Reservation
		wanted int
	}
	accounts := map[string]*account{}
	var ps spec.Problems
	charge := func(p *nodePool, key string, vms int) error {
		a, known := accounts[p.reservation]
		if !known {
			name, err := spec.ParseReservation(p.reservation)
			if err != nil {
				return err
			}
			owner := cmp.Or(name.Project, project)
			live, err := cloud.Reservation(ctx, owner, p.zone, name.Name)
			if gcp.IsNotFound(err) {
				ps.Addf(key, "project %s has no reservation %s in %s; name a shared one as projects/OWNER/reservations/NAME", owner, name.Name, p.zone)
			} else if err != nil {
				return fmt.Errorf("read reservation %s of project %s: %w", name.Name, owner, err)
			}
			a = &account{Reservation: live}
			accounts[p.reservation] = a
		}
		if a.Reservation == nil {
			return nil
		}
		a.wanted += vms
		if problem := shortfall(a.Reservation, p.shape, a.wanted); problem != "" {
			ps = append(withoutPath(ps, key), spec.Problem{Path: key, Message: problem})
		}
		follow(a.Reservation, p)
		return nil
	}
	for i := range changes.create {
		// A broken pool may still hold its share, which it gives back before it is made again.
		if c := &changes.create[i]; c.capacity == spec.Reserved {
			if err := charge(&c.nodePool, c.path+".reservation", c.nodes*rank(c.repairs == nil)); err != nil {
				return err
			}
		}
	}
	for _, r := range changes.resize {
		if r.capacity == spec.Reserved && r.nodes > r.from {
			if err := charge(&r.nodePool, r.path+".reservation", r.nodes-r.from); err != nil {
				return err
			}
		}
	}
	return ps.Err()
}

// shortfall says why a reservation cannot supply vms machines of a shape. It is empty if it can.
func shortfall(r *compute.Reservation, shape catalog.Shape, vms int) string {
	if r.Status != "READY" {
		return fmt.Sprintf("reservation %s is %s, not READY", r.Name, r.Status)
	}
	free, holds, fits := 0, "other machines", false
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
	switch {
	case !fits:
		return fmt.Sprintf("reservation %s holds %s, and %s needs %s", r.Name, holds, shape.Name, shape.MachineType)
	case free < vms:
		return fmt.Sprintf("reservation %s has %d VMs free, and the new %s machines are %d; ask for fewer, or free some", r.Name, free, shape.Name, vms)
	}
	return ""
}

// follow places p as its reservation is placed.
func follow(r *compute.Reservation, p *nodePool) {
	p.dense = r.DeploymentType == "DENSE"
	for _, policy := range r.ResourcePolicies {
		p.policy, p.compact = path.Base(policy), false
	}
}
