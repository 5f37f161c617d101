package cloud

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	reservationCollection = "reservations"
	reservationNameKey    = "compute.googleapis.com/reservation-name"
)

// Reservation is capacity that pools draw on by name. Every project may use it.
type Reservation struct {
	Name string `json:"name"`
	// Project defaults to demo-project.
	Project     string `json:"project"`
	Zone        string `json:"zone"`
	MachineType string `json:"machineType"`
	VMs         int    `json:"vms"`
	// Dense says that the VMs are physically close, so that nodes have topology labels.
	Dense bool `json:"dense,omitempty"`
	// PlacementPolicy names a policy that pools in the reservation must name too.
	// If the region has none of that name, a compact one is made.
	PlacementPolicy string `json:"placementPolicy,omitempty"`
}

type reservation struct {
	Reservation
	machine machine.Type
	id      uint64
	created string
}

func (r Reservation) key() key       { return key{r.Project, r.Zone, r.Name} }
func (r Reservation) policyKey() key { return key{r.Project, regionOf(r.Zone), r.PlacementPolicy} }

// Reserve makes a reservation.
func (s *Server) Reserve(r Reservation) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Project, err = s.projectID(cmp.Or(r.Project, demoProject)); err != nil {
		return err
	}
	t, known := machine.Lookup(r.MachineType)
	const rule = "use at most 63 lower-case letters, digits and hyphens, starting with a letter"
	switch {
	case checkName("name", r.Name, maxComputeName) != nil:
		return fmt.Errorf("%q cannot name a reservation: %s", r.Name, rule)
	case r.PlacementPolicy != "" && checkName("policy", r.PlacementPolicy, maxComputeName) != nil:
		return fmt.Errorf("%q cannot name a placement policy: %s", r.PlacementPolicy, rule)
	case !isZone(r.Zone):
		return fmt.Errorf("%q is not a zone; a zone looks like us-east5-b", r.Zone)
	case !known:
		return fmt.Errorf("no machine type is called %q; a machine type looks like ct6e-standard-4t", r.MachineType)
	case r.VMs < 1:
		return fmt.Errorf("a reservation holds at least one VM, not %d", r.VMs)
	case s.reservations[r.key()] != nil:
		return fmt.Errorf("project %s already has a reservation %s in %s", r.Project, r.Name, r.Zone)
	}
	if r.PlacementPolicy != "" && s.policies[r.policyKey()] == nil {
		compact := &compute.ResourcePolicyGroupPlacementPolicy{Collocation: "COLLOCATED"}
		s.addPolicy(r.policyKey(), &compute.ResourcePolicy{GroupPlacementPolicy: compact}, ready)
	}
	s.reservations[r.key()] = &reservation{r, t, rand.Uint64(), now()}
	return nil
}

// inUse counts the VMs that pools hold in a reservation.
func (s *Server) inUse(r *reservation) (vms int) {
	for _, cl := range s.clusters {
		for _, p := range cl.pools {
			if p.reservation == r {
				vms += p.vms
			}
		}
	}
	return vms
}

func (s *Server) viewReservation(r *reservation) *compute.Reservation {
	vm := &compute.AllocationSpecificSKUAllocationReservedInstanceProperties{MachineType: r.MachineType}
	if r.machine.GPUs > 0 {
		vm.GuestAccelerators = []*compute.AcceleratorConfig{{AcceleratorType: r.machine.GPU, AcceleratorCount: int64(r.machine.GPUs)}}
	}
	out := &compute.Reservation{
		Kind: "compute#reservation", Id: r.id, Name: r.Name, CreationTimestamp: r.created, Status: ready,
		Zone: computeURL + r.key().scope(), SelfLink: computeURL + r.key().path(reservationCollection),
		SpecificReservationRequired: true,
		ShareSettings:               &compute.ShareSettings{ShareType: "ORGANIZATION"},
		SpecificReservation: &compute.AllocationSpecificSKUReservation{
			Count: int64(r.VMs), AssuredCount: int64(r.VMs), InUseCount: int64(s.inUse(r)), InstanceProperties: vm,
			ForceSendFields: []string{"InUseCount"},
		},
	}
	if r.Dense {
		out.DeploymentType = "DENSE"
	}
	if r.PlacementPolicy != "" {
		out.ResourcePolicies = map[string]string{"policy": computeURL + r.policyKey().path(policyCollection)}
	}
	return out
}

func (s *Server) getReservation(_ *call, k key) (any, error) {
	if r := s.reservations[k]; r != nil {
		return s.viewReservation(r), nil
	}
	return nil, k.missing(reservationCollection)
}

func (s *Server) listReservations(c *call, _ key) (any, error) {
	return computeList(c, "compute#reservationList", s.reservations, s.viewReservation)
}

// findReservation returns the reservation that a pool names, or nil if it names none.
func (s *Server) findReservation(p *pool) (*reservation, error) {
	const field = "node_pool.config.reservation_affinity"
	affinity := p.Spec.Config.ReservationAffinity
	if affinity == nil {
		return nil, nil
	}
	if affinity.ConsumeReservationType != "SPECIFIC_RESERVATION" {
		if affinity.Key != "" || len(affinity.Values) > 0 {
			return nil, invalidField(field, affinity.ConsumeReservationType, "Only SPECIFIC_RESERVATION takes a key and values.")
		}
		return nil, nil
	}
	if affinity.Key != reservationNameKey || len(affinity.Values) != 1 {
		return nil, invalidField(field, affinity.Key, "SPECIFIC_RESERVATION needs the key %q and one value.", reservationNameKey)
	}
	value := affinity.Values[0]
	if strings.Contains(value, "/reservationBlocks/") {
		return nil, notEmulated("reservation blocks")
	}
	k := key{project: p.cluster.ref.Project, name: value}
	if parts := strings.Split(value, "/"); len(parts) == 4 && parts[0] == "projects" && parts[2] == reservationCollection {
		k.project, k.name = cmp.Or(s.projects[parts[1]], parts[1]), parts[3]
	}
	for _, k.location = range p.Spec.Locations {
		if s.reservations[k] == nil {
			return nil, invalid("Reservation %q does not exist in project %s and zone %s.", k.name, k.project, k.location)
		}
	}
	if len(p.Spec.Locations) > 1 {
		return nil, notEmulated("a pool that draws on reservations in several zones")
	}
	const mismatch = "Reservation '%s' is incorrect for the requested resources: "
	switch r := s.reservations[k]; {
	case r.MachineType != p.Type.Name:
		return nil, invalid(mismatch+"it holds %s, not %s.", r.Name, r.MachineType, p.Type.Name)
	case r.PlacementPolicy != "" && r.PlacementPolicy != p.policyKey().name:
		return nil, invalid(mismatch+"its VMs need the placement policy %s.", r.Name, r.PlacementPolicy)
	default:
		return r, nil
	}
}
