// Package network plans the VPCs, subnets, firewall rules and Cloud NAT that a cluster owns.
// None of these has labels, so each says whose it is in its description.
package network

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// EgressID is the step after which a cluster's private nodes can reach the internet.
const EgressID plan.ID = "egress"

// SubnetID is the step after which a subnet, given by name or path, is ready.
func SubnetID(subnet string) plan.ID { return resource{kind: kindSubnet, name: path.Base(subnet)}.id() }

const (
	kindNetwork  = "network"
	kindSubnet   = "subnet"
	kindFirewall = "firewall rule"
	kindRouter   = "Cloud NAT"
)

// markPrefix is stored in users' projects, so it cannot change.
const markPrefix = "Made by slipway for cluster "

// mark has the region because networks are global, and clusters' names are not.
func mark(ref gcp.Ref) string { return markPrefix + spec.Region(ref.Location) + "/" + ref.Name }

// resource is a part of a VPC, live or wanted.
type resource struct {
	kind, name string
	// network is the name of the VPC, which for a VPC is its own.
	network     string
	description string
	// value is the resource of Compute Engine's API.
	value any
}

func (r resource) id() plan.ID    { return plan.ID(r.kind + "/" + r.name) }
func (r resource) String() string { return r.kind + " " + r.name }

func resources(v gcp.VPCs) []resource {
	var all []resource
	for _, n := range v.Networks {
		all = append(all, resource{kindNetwork, n.Name, n.Name, n.Description, n})
	}
	for _, s := range v.Subnets {
		all = append(all, resource{kindSubnet, s.Name, path.Base(s.Network), s.Description, s})
	}
	for _, f := range v.Firewalls {
		all = append(all, resource{kindFirewall, f.Name, path.Base(f.Network), f.Description, f})
	}
	for _, r := range v.Routers {
		all = append(all, resource{kindRouter, r.Name, path.Base(r.Network), r.Description, r})
	}
	return all
}

func find(all []resource, kind, name string) (resource, bool) {
	i := slices.IndexFunc(all, func(r resource) bool { return r.kind == kind && r.name == name })
	if i < 0 {
		return resource{}, false
	}
	return all[i], true
}

// detail is a resource in a few words, for a plan.
func (r resource) detail() string {
	switch v := r.value.(type) {
	case *compute.Network:
		if v.Mtu == 0 {
			return ""
		}
		return "MTU " + strconv.FormatInt(v.Mtu, 10)
	case *compute.Subnetwork:
		return v.IpCidrRange + " in " + r.network
	case *compute.Firewall:
		return "from " + strings.Join(v.SourceRanges, ", ") + " into " + r.network
	}
	return "for network " + r.network
}

func networkLink(ref gcp.Ref, name string) string {
	return "projects/" + ref.Project + "/global/networks/" + name
}

// requests builds all that a network consists of, apart from its NAT.
func requests(ref gcp.Ref, n spec.Network) []resource {
	// Without AutoCreateSubnetworks, even as false, the request is for a legacy network.
	vpc := &compute.Network{Name: n.Name, Description: mark(ref), Mtu: int64(n.MTU), ForceSendFields: []string{"AutoCreateSubnetworks"}}
	if n.Profile != "" {
		vpc.NetworkProfile = "projects/" + ref.Project + "/global/networkProfiles/" + path.Base(n.Profile)
	}
	v := gcp.VPCs{Networks: []*compute.Network{vpc}}
	for _, s := range n.Subnets {
		subnet := &compute.Subnetwork{Name: s.Name, Description: mark(ref), Network: networkLink(ref, n.Name), IpCidrRange: s.Range}
		for _, name := range slices.Sorted(maps.Keys(s.SecondaryRanges)) {
			subnet.SecondaryIpRanges = append(subnet.SecondaryIpRanges, &compute.SubnetworkSecondaryRange{RangeName: name, IpCidrRange: s.SecondaryRanges[name]})
		}
		v.Subnets = append(v.Subnets, subnet)
	}
	for _, r := range n.FirewallRules {
		rule := &compute.Firewall{Name: r.Name, Description: mark(ref), Network: networkLink(ref, n.Name), Direction: "INGRESS", SourceRanges: r.Ranges}
		for _, allow := range r.Allow {
			protocol, ports, _ := strings.Cut(strings.ToLower(allow), ":")
			rule.Allowed = append(rule.Allowed, &compute.FirewallAllowed{IPProtocol: protocol, Ports: strings.Fields(ports)})
		}
		v.Firewalls = append(v.Firewalls, rule)
	}
	return resources(v)
}
