package network

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Request is what a cluster needs of networks.
type Request struct {
	Cloud *gcp.Client
	Ref   gcp.Ref
	// Stated are the spec's networks. If the list is not nil, whatever else slipway made for the cluster is pruned.
	Stated []spec.Network
	// Defaults are made if they are missing, and otherwise taken as they are.
	Defaults []spec.Network

	// Primary is the nodes' first interface. Its subnet is empty if GKE is to choose or make it.
	Primary spec.Attachment
	// Egress asks for a NAT in the primary subnet.
	Egress bool
	// Pools are the further interfaces of each pool that there will be.
	Pools []Pool
	// PoolSteps must succeed before anything is pruned.
	PoolSteps []plan.ID
}

// Pool is a node pool's further interfaces.
type Pool struct {
	Interfaces []spec.Attachment
	Nodes      int
	// Key is where the spec describes a pool that is yet to be made. It is empty for one that exists.
	Key string
}

type planner struct {
	Request
	plan.Plan
	live, wanted []resource
	problems     spec.Problems
}

// Plan compares the networks that are wanted with those that exist. It reads nothing if none is at stake.
func Plan(ctx context.Context, req Request) (plan.Plan, error) {
	p := &planner{Request: req}
	makes := req.Stated != nil || len(req.Defaults) > 0 || req.Egress
	checks := slices.ContainsFunc(req.Pools, func(pool Pool) bool { return pool.Key != "" && len(pool.Interfaces) > 0 })
	if !makes && !checks {
		return p.Plan, nil
	}
	live, err := req.Cloud.VPCs(ctx, req.Ref)
	if !makes && errors.Is(err, gcp.ErrPermission) {
		return p.Plan, nil // Using a network takes fewer permissions than listing them.
	} else if err != nil {
		return p.Plan, err
	}
	p.live = resources(live)
	return p.plan()
}

func (p *planner) plan() (plan.Plan, error) {
	req := p.Request
	for i, n := range req.Stated {
		for _, want := range requests(req.Ref, n) {
			p.ensure(want, fmt.Sprintf("networks[%d]", i), true)
		}
	}
	for _, n := range req.Defaults {
		for _, want := range requests(req.Ref, n) {
			p.ensure(want, "pools.gpu_networks", false)
		}
	}
	p.planNAT()
	p.checkInterfaces()
	if req.Stated != nil {
		p.prune()
	}
	return p.Plan, p.problems.Err()
}

// ensure plans a resource that is missing. If it is stated and slipway's, it is also held to the spec.
func (p *planner) ensure(want resource, key string, stated bool) {
	if _, planned := find(p.wanted, want.kind, want.name); planned {
		return // Two GPU types share some names.
	}
	p.wanted = append(p.wanted, want)
	have, exists := find(p.live, want.kind, want.name)
	owner, marked := strings.CutPrefix(have.description, markPrefix)
	switch ours := have.description == want.description; {
	case !exists:
		if err := spec.CheckName(want.name, 63); err != nil {
			p.problems.Addf("name", "the %s cannot be named after this cluster: %v", want.kind, err)
		}
		p.create(want, want.id())
	case have.network != want.network:
		p.problems.Addf(key, "%s already exists in network %s, not %s; choose another name", have, have.network, want.network)
	case marked && !ours && want.kind == kindNetwork:
		p.problems.Addf(key, "%s belongs to cluster %s, and goes when that does; choose another name", have, owner)
	case stated && ours:
		p.compare(want, have, key)
	case stated && !marked:
		p.Notef("%s was not made by slipway, so it is used as it is and never deleted", have)
	}
}

func (p *planner) create(r resource, id plan.ID, needs ...plan.ID) {
	if r.kind != kindNetwork {
		needs = append(needs, resource{kind: kindNetwork, name: r.network}.id())
	}
	p.Add(plan.Step{
		ID: id, Title: "Create " + r.String(), Needs: needs,
		Changes: []plan.Change{{Action: plan.Create, Kind: r.kind, Name: r.name, Detail: r.detail()}},
		Run:     func(ctx context.Context) error { return p.Cloud.CreateInVPC(ctx, p.Ref, r.value) },
	})
}

// compare updates a firewall rule, adds secondary ranges, and refuses what only a new network could change.
func (p *planner) compare(want, have resource, key string) {
	fixed := func(what string, live, stated any) {
		if live != stated {
			p.problems.Addf(key, "%s has the %s %v, which cannot be changed to %v; put it back, or choose a new name", have, what, live, stated)
		}
	}
	switch w := want.value.(type) {
	case *compute.Network:
		live := have.value.(*compute.Network)
		if w.Mtu != 0 {
			fixed("MTU", live.Mtu, w.Mtu)
		}
		if w.NetworkProfile != "" {
			fixed("profile", path.Base("none/"+live.NetworkProfile), path.Base(w.NetworkProfile))
		}
	case *compute.Subnetwork:
		live := have.value.(*compute.Subnetwork)
		fixed("range", live.IpCidrRange, w.IpCidrRange)
		// GKE adds ranges of its own, so none is taken away.
		patch := &compute.Subnetwork{Name: w.Name, Fingerprint: live.Fingerprint, SecondaryIpRanges: slices.Clone(live.SecondaryIpRanges)}
		var added []plan.Field
		for _, r := range w.SecondaryIpRanges {
			if i := slices.IndexFunc(live.SecondaryIpRanges, func(l *compute.SubnetworkSecondaryRange) bool { return l.RangeName == r.RangeName }); i >= 0 {
				fixed("range "+r.RangeName, live.SecondaryIpRanges[i].IpCidrRange, r.IpCidrRange)
				continue
			}
			patch.SecondaryIpRanges = append(patch.SecondaryIpRanges, r)
			added = append(added, plan.Field{Path: "secondary_ranges." + r.RangeName, To: r.IpCidrRange})
		}
		p.patch(have, patch, added, "")
	case *compute.Firewall:
		patch := &compute.Firewall{Name: w.Name, SourceRanges: w.SourceRanges, Allowed: w.Allowed}
		var fields []plan.Field
		for _, d := range apijson.Diff(apijson.Of(patch), apijson.Of(have.value)) {
			fields = append(fields, plan.Field{Path: d.Path, From: apijson.Text(d.Live), To: apijson.Text(d.Want)})
		}
		p.patch(have, patch, fields, "changes what traffic gets in")
	}
}

func (p *planner) patch(r resource, patch any, fields []plan.Field, risk string) {
	if len(fields) == 0 {
		return
	}
	p.Add(plan.Step{
		ID: r.id(), Title: "Update " + r.String(),
		Changes: []plan.Change{{Action: plan.Update, Kind: r.kind, Name: r.name, Fields: fields, Risk: risk}},
		Run:     func(ctx context.Context) error { return p.Cloud.PatchInVPC(ctx, p.Ref, patch) },
	})
}

func (p *planner) planNAT() {
	primary, isLocal := local(p.Ref, p.Primary)
	need := func(at spec.Attachment) {
		if i := slices.IndexFunc(p.live, func(r resource) bool { return r.serves(at) }); i >= 0 {
			p.wanted = append(p.wanted, p.live[i])
			return
		}
		router := natRequest(p.Ref, at)
		id := router.id()
		if at.Network == primary.Network {
			id = EgressID
		}
		p.create(router, id, SubnetID(at.Subnetwork))
	}
	egress := p.Egress
	for _, n := range p.Stated {
		if n.NAT {
			need(spec.Attachment{Network: n.Name})
			egress = egress && n.Name != primary.Network
		}
	}
	switch {
	case !egress:
	case !isLocal || primary.Subnetwork == "":
		p.Notef("private nodes need a Cloud NAT in network %s to pull the add-ons' images, and slipway adds one only to a subnet that exists in the cluster's own project", primary.Network)
	default:
		// Only for this subnet: the rest of the network may be closed on purpose.
		need(primary)
	}
}

// checkInterfaces finds now what GKE would refuse only when it makes a pool, after the cluster.
func (p *planner) checkInterfaces() {
	known := slices.Concat(p.live, p.wanted)
	for _, pool := range p.Pools {
		if pool.Key == "" {
			continue
		}
		var names []string
		var ranges []netip.Prefix
		for i, at := range append([]spec.Attachment{p.Primary}, pool.Interfaces...) {
			at, isLocal := local(p.Ref, at)
			subnet, found := find(known, kindSubnet, at.Subnetwork)
			if !isLocal || !found || subnet.network != at.Network {
				if isLocal && i > 0 {
					p.problem(pool.Key, "network %s has no subnet %s in %s", at.Network, at.Subnetwork, spec.Region(p.Ref.Location))
				}
				continue
			}
			r, _ := netip.ParsePrefix(subnet.value.(*compute.Subnetwork).IpCidrRange) // An IPv6-only subnet has none, and overlaps nothing.
			if j := slices.IndexFunc(ranges, r.Overlaps); j >= 0 {
				p.problem(pool.Key, "a node cannot be in both subnet %s (%s) and subnet %s (%s), which overlap; give the pool other networks with additional_networks",
					names[j], ranges[j], subnet.name, r)
			}
			// Compute Engine keeps four addresses of each subnet.
			if room := 1<<(32-r.Bits()) - 4; r.Addr().Is4() && pool.Nodes > room {
				p.problem(pool.Key, "subnet %s (%s) has room for %d nodes, not %d; give the pool larger networks with additional_networks", subnet.name, r, room, pool.Nodes)
			}
			names, ranges = append(names, subnet.name), append(ranges, r)
		}
	}
}

// problem keeps the first message for a key, however many slices and subnets meet it.
func (p *planner) problem(key, format string, args ...any) {
	if !slices.ContainsFunc(p.problems, func(have spec.Problem) bool { return have.Path == key }) {
		p.problems.Addf(key, format, args...)
	}
}
