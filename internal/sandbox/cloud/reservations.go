package cloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	reservationCollection = "reservations"
	reservationNameKey    = "compute.googleapis.com/reservation-name"
	asNeeded              = "AS_NEEDED"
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
	// Blocks divides the VMs among block-0, block-1..., and makes the reservation dense.
	Blocks int `json:"blocks,omitempty"`
	// SubBlocks divides each block B among B-sub-0, B-sub-1... A block has at least one.
	SubBlocks int `json:"subBlocks,omitempty"`
	// Degraded names the sub-blocks that are not healthy.
	Degraded []string `json:"degraded,omitempty"`
	// Aggregate counts TPU chips, which any machine type of the family may use, in place of VMs.
	Aggregate bool `json:"aggregate,omitempty"`
	// MaintenanceInterval is AS_NEEDED or PERIODIC, if pools in the reservation must ask for one.
	MaintenanceInterval string `json:"maintenanceInterval,omitempty"`
}

type reservation struct {
	Reservation
	machine machine.Type
	id      uint64
	created string
	parts   []*subBlock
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
	case r.Aggregate && vmFamily(t) == "":
		return fmt.Errorf("an aggregate reservation holds TPU chips, and cannot be of machine type %s", r.MachineType)
	case r.MaintenanceInterval != "" && (r.Aggregate || r.MaintenanceInterval != asNeeded && r.MaintenanceInterval != "PERIODIC"):
		return fmt.Errorf("the maintenance interval cannot be %q: it is AS_NEEDED or PERIODIC, and an aggregate reservation has none", r.MaintenanceInterval)
	case s.reservations[r.key()] != nil:
		return fmt.Errorf("project %s already has a reservation %s in %s", r.Project, r.Name, r.Zone)
	}
	parts, err := divide(r)
	if err != nil {
		return err
	}
	r.Dense = r.Dense || r.Blocks > 0
	if r.PlacementPolicy != "" && s.policies[r.policyKey()] == nil {
		compact := &compute.ResourcePolicyGroupPlacementPolicy{Collocation: "COLLOCATED"}
		s.addPolicy(r.policyKey(), &compute.ResourcePolicy{GroupPlacementPolicy: compact}, ready)
	}
	s.reservations[r.key()] = &reservation{r, t, rand.Uint64(), now(), parts}
	return nil
}

func vmFamily(t machine.Type) string {
	switch t.Family {
	case "ct5lp", "ct6e":
		return "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_" + strings.ToUpper(t.Family)
	case "ct4p", "ct5p", "tpu7x":
		return "VM_FAMILY_CLOUD_TPU_POD_SLICE_" + strings.ToUpper(t.Family)
	}
	return ""
}

// units is how much of the reservation one VM takes: its chips in an aggregate one.
func (r *reservation) units(t machine.Type) int {
	if r.Aggregate {
		return t.TPUChips
	}
	return 1
}

// taken counts the units that pools hold in a reservation.
func (s *Server) taken(r *reservation) (units int) {
	for _, cl := range s.clusters {
		for _, p := range cl.pools {
			if p.reservation == r {
				units += p.vms * r.units(p.Type)
			}
		}
	}
	return units
}

// draw finds room in a reservation for the VMs that p needs to become next.
func (s *Server) draw(p, next *pool, vms int) error {
	r := next.reservation
	free := (r.VMs*r.units(r.machine) - s.taken(r)) / r.units(next.Type)
	seats := s.freeSeats(next, vms)
	if len(r.parts) > 0 {
		free = len(seats)
	}
	if vms > free {
		return exhausted("", fmt.Sprintf("Google Compute Engine: Specified reservation '%s' does not have available resources "+
			"for the request: it needs %d VMs and %d are free.", r.Name, vms, free))
	}
	p.seats = append(p.heldSeats(), seats...)
	next.seats = p.seats
	return nil
}

// viewReservation answers for both versions of the API; v1 drops the maintenance interval when rendered.
func (s *Server) viewReservation(k key, r *reservation) any {
	out := &compute.Reservation{
		Kind: "compute#reservation", Id: r.id, Name: r.Name, CreationTimestamp: r.created, Status: ready,
		Zone: computeURL + k.scope(), SelfLink: computeURL + k.path(reservationCollection),
		SpecificReservationRequired: true,
		ShareSettings:               &compute.ShareSettings{ShareType: "ORGANIZATION"},
		ResourceStatus:              &compute.AllocationResourceStatus{ReservationBlockCount: int64(r.Blocks)},
	}
	if r.Dense {
		out.DeploymentType = "DENSE"
	}
	if r.PlacementPolicy != "" {
		out.ResourcePolicies = map[string]string{"policy": computeURL + r.policyKey().path(policyCollection)}
	}
	if r.Aggregate {
		out.AggregateReservation = &compute.AllocationAggregateReservation{
			VmFamily: vmFamily(r.machine), ReservedResources: r.chips(r.VMs * r.machine.TPUChips), InUseResources: r.chips(s.taken(r)),
		}
		return out
	}
	vm := &compute.AllocationSpecificSKUAllocationReservedInstanceProperties{MachineType: r.MachineType}
	if r.machine.GPUs > 0 {
		vm.GuestAccelerators = []*compute.AcceleratorConfig{{AcceleratorType: r.machine.GPU, AcceleratorCount: int64(r.machine.GPUs)}}
	}
	out.SpecificReservation = &compute.AllocationSpecificSKUReservation{
		Count: int64(r.VMs), AssuredCount: int64(r.VMs), InUseCount: int64(s.taken(r)), InstanceProperties: vm,
		ForceSendFields: []string{"InUseCount"},
	}
	if r.MaintenanceInterval == "" {
		return out
	}
	// The generated package for beta is too large to link for one field.
	beta, _ := jsonpatch.MergePatch(encode(out), // both are JSON objects
		fmt.Appendf(nil, `{"specificReservation": {"instanceProperties": {"maintenanceInterval": %q}}}`, r.MaintenanceInterval))
	return json.RawMessage(beta)
}

func (r *reservation) chips(n int) []*compute.AllocationAggregateReservationReservedResourceInfo {
	if n == 0 {
		return nil
	}
	return []*compute.AllocationAggregateReservationReservedResourceInfo{{
		Accelerator: &compute.AllocationAggregateReservationReservedResourceInfoAccelerator{
			AcceleratorCount: int64(n), AcceleratorType: key{projectNumber(r.Project), r.Zone, r.machine.Family}.path("acceleratorTypes"),
		},
	}}
}

func (s *Server) getReservation(_ *call, k key) (any, error) {
	if r := s.reservations[k]; r != nil {
		return s.viewReservation(k, r), nil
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
	var value string
	value, p.aim = parseAim(affinity.Values[0])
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
	interval := cmp.Or(read(p.Spec.Config.HostMaintenancePolicy).MaintenanceInterval, asNeeded)
	switch r := s.reservations[k]; {
	case value != affinity.Values[0] && (p.aim.block == "" || len(r.within(p.aim)) == 0):
		return nil, invalidField(field, affinity.Values[0], "Reservation %q has no such block or sub-block.", r.Name)
	case r.MaintenanceInterval != "" && r.MaintenanceInterval != interval:
		return nil, invalid(mismatch+"its maintenance interval is %s, not %s.", r.Name, r.MaintenanceInterval, interval)
	case r.MachineType != p.Type.Name && (!r.Aggregate || r.Blocks > 0 || r.machine.Family != p.Type.Family):
		return nil, invalid(mismatch+"it holds %s, not %s.", r.Name, r.MachineType, p.Type.Name)
	case r.PlacementPolicy != "" && r.PlacementPolicy != p.policyKey().name:
		return nil, invalid(mismatch+"its VMs need the placement policy %s.", r.Name, r.PlacementPolicy)
	default:
		return r, nil
	}
}
