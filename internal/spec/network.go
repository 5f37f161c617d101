package spec

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Networking is where a cluster's nodes are, and who may reach them and the control plane.
type Networking struct {
	// Network is the cluster's VPC: one that exists, or one of networks. The default is "default".
	Network string `json:"network,omitempty"`
	// Subnetwork is the subnet of that network that holds the nodes.
	Subnetwork string `json:"subnetwork,omitempty"`
	// Networks are VPCs that slipway makes, and deletes with the cluster.
	Networks []Network `json:"networks,omitzero"`

	// Private gives new nodes no public address, and closes the control plane's address to all but the authorized networks.
	Private *bool `json:"private,omitempty"`
	// AuthorizedNetworks are the CIDR ranges that may reach the control plane's address. Its DNS name is open to whoever IAM allows.
	AuthorizedNetworks []string `json:"authorized_networks,omitzero"`
	// PrivateEndpoint takes away the control plane's public address.
	PrivateEndpoint *bool `json:"private_endpoint,omitempty"`
	// PrivateEndpointSubnetwork is the subnet of the control plane's private address.
	PrivateEndpointSubnetwork string `json:"private_endpoint_subnetwork,omitempty"`
	// MasterGlobalAccess opens the control plane's private address to other regions.
	MasterGlobalAccess *bool `json:"master_global_access,omitempty"`
	// CloudNAT is true by default: private nodes get a Cloud NAT, to pull images through, if their subnet has none.
	CloudNAT *bool `json:"cloud_nat,omitempty"`
}

// Network is a VPC with subnets in the cluster's region.
type Network struct {
	// Name is the name of the VPC.
	Name string `json:"name"`
	// MTU is the size of the largest packet, from 1300 to 8896. The default is 1460.
	MTU int `json:"mtu,omitempty"`
	// Profile is a network profile, such as us-east5-b-vpc-roce for RDMA.
	Profile string `json:"profile,omitempty"`
	// Subnets are the network's subnets.
	Subnets []Subnet `json:"subnets"`
	// FirewallRules let traffic in.
	FirewallRules []FirewallRule `json:"firewall_rules,omitempty"`
	// NAT gives the subnets a way out to the internet through Cloud NAT.
	NAT bool `json:"nat,omitempty"`
}

// Subnet is a range of addresses in a network.
type Subnet struct {
	// Name is unique in the project and region.
	Name string `json:"name"`
	// Range is the nodes' addresses, as a CIDR range.
	Range string `json:"range"`
	// SecondaryRanges are CIDR ranges by name. The cluster uses those called pods and services.
	SecondaryRanges map[string]string `json:"secondary_ranges,omitempty"`
}

// FirewallRule lets traffic into a network.
type FirewallRule struct {
	// Name is unique in the project.
	Name string `json:"name"`
	// Ranges are the CIDR ranges that the traffic may come from.
	Ranges []string `json:"ranges"`
	// Allow lists protocols, each with a port or a range of ports if it has them: icmp, tcp:22, udp:0-65535.
	Allow []string `json:"allow"`
}

// Attachment is one more network interface of a pool's nodes.
type Attachment struct {
	// Network is a VPC that exists, or one of networks.
	Network string `json:"network"`
	// Subnetwork is a subnet of that network.
	Subnetwork string `json:"subnetwork"`
}

// The limits of Compute Engine and GKE.
const (
	minMTU, maxMTU        = 1300, 8896
	maxAuthorizedNetworks = 50
)

// Owned returns the entry of Networks with a name, or nil.
func (n *Networking) Owned(name string) *Network {
	if i := slices.IndexFunc(n.Networks, func(net Network) bool { return net.Name == name }); i >= 0 {
		return &n.Networks[i]
	}
	return nil
}

// Subnet returns the subnet with a name, or nil.
func (n *Network) Subnet(name string) *Subnet {
	if i := slices.IndexFunc(n.Subnets, func(s Subnet) bool { return s.Name == name }); i >= 0 {
		return &n.Subnets[i]
	}
	return nil
}

func (n *Networking) validateNetworking(ps *Problems) {
	seen := map[string]bool{}
	unique := func(path, kind, name string) {
		if err := CheckName(name, validation.DNS1035LabelMaxLength); err != nil {
			ps.Addf(path+".name", "%v", err)
		} else if seen[kind+name] {
			ps.Addf(path+".name", "%s %s is given twice", kind, name)
		}
		seen[kind+name] = true
	}
	for i, net := range n.Networks {
		net.validate(fmt.Sprintf("networks[%d]", i), unique, ps)
	}
	n.checkAttachment("", Attachment{n.Network, n.Subnetwork}, ps)
	checkLink("private_endpoint_subnetwork", n.PrivateEndpointSubnetwork, ps)
	if len(n.AuthorizedNetworks) > maxAuthorizedNetworks {
		ps.Addf("authorized_networks", "GKE takes at most %d ranges", maxAuthorizedNetworks)
	}
	for i, cidr := range n.AuthorizedNetworks {
		checkRange(fmt.Sprintf("authorized_networks[%d]", i), cidr, ps)
	}
	if On(n.PrivateEndpoint) && Off(n.Private) {
		ps.Addf("private_endpoint", "a private endpoint needs private nodes, which are turned off")
	}
}

func (n Network) validate(path string, unique func(path, kind, name string), ps *Problems) {
	unique(path, "network", n.Name)
	if n.MTU != 0 && (n.MTU < minMTU || n.MTU > maxMTU) {
		ps.Addf(path+".mtu", "%d is not between %d and %d", n.MTU, minMTU, maxMTU)
	}
	checkLink(path+".profile", n.Profile, ps)
	if len(n.Subnets) == 0 {
		ps.Addf(path+".subnets", "a network needs at least one subnet")
	}
	var used []netip.Prefix
	claim := func(path, cidr string) {
		r := checkRange(path, cidr, ps)
		if i := slices.IndexFunc(used, r.Overlaps); i >= 0 {
			ps.Addf(path, "%s overlaps %s, which is in the same network", r, used[i])
		}
		used = append(used, r)
	}
	for i, s := range n.Subnets {
		at := fmt.Sprintf("%s.subnets[%d]", path, i)
		unique(at, "subnet", s.Name)
		claim(at+".range", s.Range)
		for _, name := range slices.Sorted(maps.Keys(s.SecondaryRanges)) {
			checkLink(at+".secondary_ranges."+name, name, ps)
			claim(at+".secondary_ranges."+name, s.SecondaryRanges[name])
		}
	}
	for i, r := range n.FirewallRules {
		at := fmt.Sprintf("%s.firewall_rules[%d]", path, i)
		unique(at, "firewall rule", r.Name)
		r.validate(at, ps)
	}
}

func (r FirewallRule) validate(path string, ps *Problems) {
	// Compute Engine reads a rule with no source as one for the whole internet.
	if len(r.Ranges) == 0 {
		ps.Addf(path+".ranges", "say where the traffic may come from")
	}
	for i, cidr := range r.Ranges {
		checkRange(fmt.Sprintf("%s.ranges[%d]", path, i), cidr, ps)
	}
	if len(r.Allow) == 0 {
		ps.Addf(path+".allow", "say what to let in, such as tcp:22 or icmp")
	}
	for i, allow := range r.Allow {
		if !isTraffic(allow) {
			ps.Addf(fmt.Sprintf("%s.allow[%d]", path, i), "%q is not a protocol with its ports, such as icmp, tcp:22 or udp:0-65535", allow)
		}
	}
}

func isTraffic(text string) bool {
	protocol, ports, hasPorts := strings.Cut(strings.ToLower(text), ":")
	if !hasPorts {
		_, err := strconv.ParseUint(protocol, 10, 8)
		return err == nil || slices.Contains([]string{"all", "tcp", "udp", "sctp", "icmp", "esp", "ah", "ipip"}, protocol)
	}
	from, to, isRange := strings.Cut(ports, "-")
	first, err1 := strconv.ParseUint(from, 10, 16)
	last, err2 := strconv.ParseUint(to, 10, 16)
	return slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) && err1 == nil && (!isRange || err2 == nil && first <= last)
}

// checkAttachment checks the keys network and subnetwork under a prefix.
func (n *Networking) checkAttachment(prefix string, a Attachment, ps *Problems) {
	checkLink(prefix+"network", a.Network, ps)
	checkLink(prefix+"subnetwork", a.Subnetwork, ps)
	if net := n.Owned(a.Network); net != nil && a.Subnetwork != "" && net.Subnet(a.Subnetwork) == nil {
		ps.Addf(prefix+"subnetwork", "network %s has no subnet %s", net.Name, a.Subnetwork)
	}
}

// checkLink checks the name of a Compute Engine resource, which may come with its path.
func checkLink(key, link string, ps *Problems) {
	if err := CheckName(path.Base(link), validation.DNS1035LabelMaxLength); link != "" && err != nil {
		ps.Addf(key, "%v", err)
	}
}

func checkRange(path, cidr string, ps *Problems) netip.Prefix {
	r, err := netip.ParsePrefix(cidr)
	switch {
	case err != nil:
		ps.Addf(path, "%q is not a CIDR range, such as 10.4.0.0/14 or 203.0.113.7/32", cidr)
	case r != r.Masked():
		ps.Addf(path, "%s does not start at the beginning of its range; write %s", r, r.Masked())
	}
	return r
}
