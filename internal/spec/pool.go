package spec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// GKE's limits on the nodes of one pool in one zone, and of a cluster.
const (
	MaxPoolNodes    = 1000
	maxClusterNodes = 65000
)

// Pool is machines of one type, bought one way. Each TPU or CPU slice is a node
// pool of its own in GKE; GPU machines are all in one.
type Pool struct {
	// Name is unique among the pools. Only the pool that flags describe has none, and is known by its type.
	Name string `json:"name,omitempty"`
	// Type is a name from `slipway accelerators`.
	Type string `json:"type"`
	// Slices is how many slices of a TPU or CPU type there are.
	Slices int `json:"slices,omitempty"`
	// Nodes is how many machines of a GPU type there are; with flex-start, the most there may be.
	Nodes int `json:"nodes,omitempty"`
	// Capacity is how the machines are bought.
	Capacity Capacity `json:"capacity,omitempty" enum:"on-demand,spot,reservation,flex"`
	// Reservation is NAME, or projects/OWNER/reservations/NAME for a shared one.
	Reservation string `json:"reservation,omitempty"`
	// QueuedProvisioning has flex-start TPUs ordered for each job as a whole, as GPUs always are.
	QueuedProvisioning bool `json:"queued_provisioning,omitempty"`
	// HostMaintenance is AS_NEEDED or PERIODIC.
	HostMaintenance string `json:"host_maintenance_interval,omitempty" enum:"AS_NEEDED,PERIODIC"`
}

// Capacity is a way of buying machines.
type Capacity string

// The capacity types.
const (
	OnDemand Capacity = "on-demand"
	Spot     Capacity = "spot"
	Reserved Capacity = "reservation"
	Flex     Capacity = "flex"
)

// Shape resolves Type. It is zero for a type that Validate refuses.
func (p Pool) Shape() catalog.Shape {
	shape, _ := catalog.Parse(p.Type)
	return shape
}

func (p Pool) validate(path string, ps *Problems) {
	shape, err := catalog.Parse(p.Type)
	switch {
	case p.Type == "":
		ps.Addf(path+".type", "a type is required; `slipway accelerators` lists them")
	case err != nil:
		ps.Addf(path+".type", "%v", err)
	case shape.Kind == catalog.GPU && p.Slices > 1:
		ps.Addf(path+".slices", "%s is a GPU type, which has nodes and no slices", shape.Name)
	case shape.Kind != catalog.GPU && p.Nodes != 0:
		ps.Addf(path+".nodes", "%s comes in whole slices of %d nodes; give the number of slices", shape.Name, shape.VMsPerSlice)
	case p.Slices < 0 || p.Slices > maxClusterNodes/shape.VMsPerSlice:
		ps.Addf(path+".slices", "%d is not between 1 and %d", p.Slices, maxClusterNodes/shape.VMsPerSlice)
	case p.Nodes < 0 || p.Nodes > MaxPoolNodes:
		ps.Addf(path+".nodes", "%d is not between 1 and %d", p.Nodes, MaxPoolNodes)
	case shape.Kind == catalog.CPU && p.Capacity == Flex:
		ps.Addf(path+".capacity", "flex-start is for TPUs and GPUs, and %s has neither", shape.Name)
	}
	if !slices.Contains([]Capacity{"", OnDemand, Spot, Reserved, Flex}, p.Capacity) {
		ps.Addf(path+".capacity", "%q is not one of %s, %s, %s and %s", p.Capacity, OnDemand, Spot, Reserved, Flex)
	}
	if p.Capacity == Reserved {
		if _, err := ParseReservation(p.Reservation); err != nil {
			ps.Addf(path+".reservation", "%v", err)
		}
	} else if p.Reservation != "" {
		ps.Addf(path+".reservation", "a reservation cannot be combined with %s capacity", p.Capacity)
	}
	if p.QueuedProvisioning && p.Capacity != Flex {
		ps.Addf(path+".queued_provisioning", "queued provisioning needs flex-start capacity")
	}
	if !slices.Contains([]string{"", "AS_NEEDED", "PERIODIC"}, p.HostMaintenance) {
		ps.Addf(path+".host_maintenance_interval", "%q is neither AS_NEEDED nor PERIODIC", p.HostMaintenance)
	}
}

// Reservation names a Compute Engine reservation, or a part of one.
type Reservation struct {
	// Project is empty for the cluster's own.
	Project, Name   string
	Block, SubBlock string
}

// ParseReservation reads [projects/P/reservations/]NAME[/reservationBlocks/B[/reservationSubBlocks/S]].
func ParseReservation(text string) (Reservation, error) {
	var r Reservation
	rest := text
	if shared, ok := strings.CutPrefix(text, "projects/"); ok {
		r.Project, rest, _ = strings.Cut(shared, "/reservations/")
	}
	rest, r.SubBlock, _ = strings.Cut(rest, "/reservationSubBlocks/")
	r.Name, r.Block, _ = strings.Cut(rest, "/reservationBlocks/")
	valid := func(name string) bool { return CheckName(name, validation.DNS1035LabelMaxLength) == nil }
	if r.String() != text || !valid(r.Name) || r.Project != "" && CheckProject(r.Project) != nil ||
		r.Block != "" && !valid(r.Block) || r.SubBlock != "" && !valid(r.SubBlock) {
		return r, fmt.Errorf("%q is not a reservation: write NAME, or projects/OWNER/reservations/NAME for a shared one", text)
	}
	return r, nil
}

// String is the form that a node pool names the reservation in.
func (r Reservation) String() string {
	s := r.Name
	if r.Project != "" {
		s = "projects/" + r.Project + "/reservations/" + s
	}
	if r.Block != "" {
		s += "/reservationBlocks/" + r.Block
		if r.SubBlock != "" {
			s += "/reservationSubBlocks/" + r.SubBlock
		}
	}
	return s
}
