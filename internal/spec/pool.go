package spec

import (
	"cmp"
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
	// Type is a name from `slipway accelerators`, or any CPU machine type and a number of machines, as in c3-standard-22-3.
	Type string `json:"type"`
	// Slices is how many slices of a TPU or CPU type there are.
	Slices int `json:"slices,omitempty" nonzero:"true"`
	// Nodes is how many machines of a GPU type there are; with flex-start, the most there may be.
	Nodes int `json:"nodes,omitempty" nonzero:"true"`
	// MinNodes lets GKE scale each node pool between this many machines and its full size.
	MinNodes *int `json:"min_nodes,omitempty"`
	// Capacity is how the machines are bought. Of a list, the next is tried when one runs out.
	Capacity Capacity `json:"capacity,omitempty" enum:"on-demand,spot,reservation,flex" list:"true"`
	// Reservation is [projects/OWNER/reservations/]NAME[/reservationBlocks/BLOCK[/reservationSubBlocks/SUB]]. A list is filled in order.
	Reservation string `json:"reservation,omitempty" list:"true"`
	// QueuedProvisioning has flex-start TPUs ordered for each job as a whole, as GPUs always are.
	QueuedProvisioning bool `json:"queued_provisioning,omitempty"`
	// HostMaintenance is AS_NEEDED or PERIODIC.
	HostMaintenance string `json:"host_maintenance_interval,omitempty" enum:"AS_NEEDED,PERIODIC"`
	// Compact places the machines close together. It is the default for H100 Mega, H200 and B200.
	Compact *bool `json:"compact,omitempty"`
	// PlacementPolicy names a resource policy. For a type that needs a workload policy, slipway makes it if it is missing.
	PlacementPolicy string `json:"placement_policy,omitempty"`
	// AdditionalNetworks are further interfaces of each node. They take the place of the GPU type's own networks.
	AdditionalNetworks []Attachment `json:"additional_networks,omitzero"`
	// GPUNetworks is true by default: H100, H100 Mega, H200 and B200 pools get the networks that their GPUs talk over.
	GPUNetworks *bool `json:"gpu_networks,omitempty"`
	// SubSlicing lets a job of a smaller v6e type take part of a slice.
	SubSlicing *bool `json:"sub_slicing,omitempty"`
	// SuperSlicing makes each tpu7x-4x4x4 slice a cube, which GKE joins with others into the slice that a job asks for.
	SuperSlicing *bool `json:"super_slicing,omitempty"`
	// Autoprovisioning lets GKE make and remove pools of this accelerator as jobs need them.
	Autoprovisioning *Autoprovisioning `json:"autoprovisioning,omitempty"`
	// Raw holds fields of GKE's NodePool, as its v1beta1 API spells them. They are merged over slipway's request.
	Raw Raw `json:"raw,omitempty"`
}

// Autoprovisioning bounds the chips of one accelerator in the whole cluster.
type Autoprovisioning struct {
	// Enabled set to false has GKE make no more pools of the accelerator. Those that are there stay.
	Enabled *bool `json:"enabled,omitempty"`
	// MinChips is how many chips GKE keeps when they are idle. The default is 0.
	MinChips *int `json:"min_chips,omitempty"`
	// MaxChips is how many chips there may be. The default is those of the pool.
	MaxChips int `json:"max_chips,omitempty"`
}

// IsOn reports whether autoprovisioning is asked for. One that is nil is neither on nor off.
func (a *Autoprovisioning) IsOn() bool { return a != nil && !Off(a.Enabled) }

// IsOff reports whether autoprovisioning is to end.
func (a *Autoprovisioning) IsOff() bool { return a != nil && Off(a.Enabled) }

// Capacity is a way of buying machines. A pool may have several, with commas between them.
type Capacity string

// The capacity types.
const (
	OnDemand Capacity = "on-demand"
	Spot     Capacity = "spot"
	Reserved Capacity = "reservation"
	Flex     Capacity = "flex"
)

// Order lists the ways of buying, the preferred one first.
func (c Capacity) Order() []Capacity { return splitList(c) }

// Respelt turns the other names that people give the ways of buying into slipway's.
func (c Capacity) Respelt() Capacity {
	names := map[string]Capacity{"ondemand": OnDemand, "spot": Spot, "reservation": Reserved, "reserved": Reserved, "flex": Flex, "flexstart": Flex}
	var out []string
	for _, one := range c.Order() {
		folded := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(string(one)))
		out = append(out, string(cmp.Or(names[folded], one)))
	}
	return Capacity(strings.Join(out, ","))
}

// Has reports whether one is among the ways of buying.
func (c Capacity) Has(one Capacity) bool { return slices.Contains(c.Order(), one) }

// Reservations lists the pool's reservations, in the order in which they are filled.
func (p Pool) Reservations() []string { return splitList(p.Reservation) }

func splitList[T ~string](text T) (items []T) {
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(string(text), ",") {
		items = append(items, T(strings.TrimSpace(item)))
	}
	return items
}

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
	default:
		p.validateOptions(path, shape, ps)
	}
	p.validateCapacity(path, ps)
	if !slices.Contains([]string{"", "AS_NEEDED", "PERIODIC"}, p.HostMaintenance) {
		ps.Addf(path+".host_maintenance_interval", "%q is neither AS_NEEDED nor PERIODIC", p.HostMaintenance)
	}
}

func (p Pool) validateCapacity(path string, ps *Problems) {
	order := p.Capacity.Order()
	for i, c := range order {
		switch {
		case !slices.Contains([]Capacity{OnDemand, Spot, Reserved, Flex}, c):
			ps.Addf(path+".capacity", "%q is not one of %s, %s, %s and %s", c, OnDemand, Spot, Reserved, Flex)
		case slices.Contains(order[:i], c):
			ps.Addf(path+".capacity", "%s is given twice", c)
		case c == Flex && i < len(order)-1:
			ps.Addf(path+".capacity", "a flex-start pool starts empty and so never runs out; put flex last")
		}
	}
	switch names := p.Reservations(); {
	case !p.Capacity.Has(Reserved) && len(names) > 0:
		ps.Addf(path+".reservation", "a reservation cannot be combined with %s capacity", p.Capacity)
	case p.Capacity.Has(Reserved) && len(names) == 0:
		ps.Addf(path+".reservation", "name the reservation: write NAME, or projects/OWNER/reservations/NAME for a shared one")
	default:
		for i, name := range names {
			if _, err := ParseReservation(name); err != nil {
				ps.Addf(path+".reservation", "%v", err)
			} else if slices.Contains(names[:i], name) {
				ps.Addf(path+".reservation", "%s is given twice", name)
			}
		}
	}
	if p.QueuedProvisioning && !p.Capacity.Has(Flex) {
		ps.Addf(path+".queued_provisioning", "queued provisioning needs flex-start capacity")
	}
}

// validateOptions checks the settings that only some types can have.
func (p Pool) validateOptions(path string, shape catalog.Shape, ps *Problems) {
	if shape.Kind == catalog.CPU && p.Capacity.Has(Flex) {
		ps.Addf(path+".capacity", "flex-start is for TPUs and GPUs, and %s has neither", shape.Name)
	}
	full := shape.VMsPerSlice
	if shape.Kind == catalog.GPU {
		full = cmp.Or(p.Nodes, DefaultGPUNodes)
	}
	switch n := p.MinNodes; {
	case n == nil || *n == 0:
	case *n < 0 || *n > full:
		ps.Addf(path+".min_nodes", "%d is not between 0 and the pool's size, %d", *n, full)
	case p.Capacity.Has(Flex), shape.Kind == catalog.TPU && shape.MultiHost():
		ps.Addf(path+".min_nodes", "flex-start pools and multi-host slices scale from 0; write 0 or leave this out")
	}
	switch {
	case p.Compact != nil && (shape.Kind == catalog.TPU || shape.NeedsPolicy):
		ps.Addf(path+".compact", "%s is placed by its topology; leave this out", shape.Name)
	case On(p.Compact) && (p.PlacementPolicy != "" || p.Capacity == Flex):
		ps.Addf(path+".compact", "a placement policy or flex-start already places these machines; leave this out")
	}
	switch {
	case !On(p.SubSlicing):
	case !shape.SubSlicing:
		ps.Addf(path+".sub_slicing", "only v6e slices of several hosts can be divided, and %s is not one", shape.Name)
	case p.Capacity.Has(Flex) || p.MinNodes != nil || p.Autoprovisioning.IsOn():
		ps.Addf(path+".sub_slicing", "a slice can be divided only while its nodes are there, so it cannot also scale or use flex-start")
	}
	switch {
	case !On(p.SuperSlicing):
	case !shape.SuperSlicing:
		ps.Addf(path+".super_slicing", "only slices of tpu7x-4x4x4 can be joined, and %s is not one; give that type and the number of cubes", shape.Name)
	case p.MinNodes != nil || p.Autoprovisioning.IsOn():
		ps.Addf(path+".super_slicing", "cubes can be joined only while their nodes are there, so they cannot also scale")
	}
	checkLink(path+".placement_policy", p.PlacementPolicy, ps)
	switch a := p.Autoprovisioning; {
	case !a.IsOn():
	case shape.Kind == catalog.CPU:
		ps.Addf(path+".autoprovisioning", "autoprovisioning is for TPUs and GPUs, and %s has neither", shape.Name)
	case a.MaxChips < 0:
		ps.Addf(path+".autoprovisioning.max_chips", "%d is not a number of chips", a.MaxChips)
	case a.MinChips != nil && *a.MinChips < 0:
		ps.Addf(path+".autoprovisioning.min_chips", "%d is not a number of chips", *a.MinChips)
	}
}

func (p Pool) validateNetworks(path string, n *Networking, ps *Problems) {
	for i, a := range p.AdditionalNetworks {
		at := fmt.Sprintf("%s.additional_networks[%d]", path, i)
		if a.Network == "" || a.Subnetwork == "" {
			ps.Addf(at, "give both the network and the subnetwork")
		}
		n.checkAttachment(at+".", a, ps)
	}
	if On(p.GPUNetworks) && p.AdditionalNetworks != nil {
		ps.Addf(path+".gpu_networks", "additional_networks take the place of the GPU type's own networks; leave one out")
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
