package cloud

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const (
	networkCollection = "networks"
	profileCollection = "networkProfiles"
	defaultNetwork    = "default"
	defaultMTU        = 1460
	roceSuffix        = "-vpc-roce"
)

// vpc is the resources that make up networks.
type vpc struct {
	networks  collection[compute.Network]
	subnets   collection[compute.Subnetwork]
	firewalls collection[compute.Firewall]
	routers   collection[compute.Router]
}

func (s *Server) serveVPC() {
	unused := func(key) string { return "" }
	s.networks = collection[compute.Network]{
		name: networkCollection, kind: "network", admit: admitNetwork, user: s.networkUser, view: s.viewNetwork,
		patchable: []string{"routingConfig", "mtu", "networkFirewallPolicyEnforcementOrder"},
	}
	s.subnets = collection[compute.Subnetwork]{
		name: subnetCollection, kind: "subnetwork", admit: s.admitSubnet, user: s.subnetUser,
		patchable: []string{"fingerprint", "secondaryIpRanges", "privateIpGoogleAccess", "logConfig", "enableFlowLogs"},
	}
	s.firewalls = collection[compute.Firewall]{
		name: "firewalls", kind: "firewall", admit: s.admitFirewall, user: unused,
		patchable: strings.Fields(`allowed denied description destinationRanges disabled logConfig priority
			sourceRanges sourceServiceAccounts sourceTags targetServiceAccounts targetTags`),
	}
	s.routers = collection[compute.Router]{
		name: "routers", kind: "router", admit: s.admitRouter, user: unused,
		patchable: []string{"nats", "description", "bgp", "bgpPeers", "interfaces"},
	}
	s.networks.serve(s, inGlobal)
	s.subnets.serve(s, inRegion)
	s.firewalls.serve(s, inGlobal)
	s.routers.serve(s, inRegion)
}

// furnish gives a new project its default network, with that network's four rules.
func (s *Server) furnish(project string) {
	k := key{project, global, defaultNetwork}
	s.networks.give(k, fillNetwork(&compute.Network{AutoCreateSubnetworks: true, Description: "Default network for the project"}))
	allow := func(name, source string, allowed ...*compute.FirewallAllowed) {
		s.firewalls.give(key{project, global, "default-allow-" + name}, &compute.Firewall{
			Network: s.networks.link(k), Direction: "INGRESS", Priority: 65534, SourceRanges: []string{source}, Allowed: allowed,
			LogConfig: &compute.FirewallLogConfig{},
		})
	}
	open := func(protocol string, ports ...string) *compute.FirewallAllowed {
		return &compute.FirewallAllowed{IPProtocol: protocol, Ports: ports}
	}
	allow("internal", autoModeRange, open("tcp", "0-65535"), open("udp", "0-65535"), open("icmp"))
	allow("ssh", anywhere, open("tcp", "22"))
	allow("rdp", anywhere, open("tcp", "3389"))
	allow("icmp", anywhere, open("icmp"))
}

func admitNetwork(c *call, k key, n *compute.Network) error {
	var sent struct{ AutoCreateSubnetworks *bool }
	if err := c.decode(&sent); err != nil {
		return err
	}
	fillNetwork(n)
	switch {
	case sent.AutoCreateSubnetworks == nil || n.IPv4Range != "":
		return invalid("Creation of legacy mode networks is deprecated. Please create a subnet mode network instead by removing " +
			"the IPv4Range field and adding the autoCreateSubnetworks field to your network insert request.")
	case n.Mtu < 1300 || n.Mtu > 8896:
		return invalidField("resource.mtu", n.Mtu, "Must be between 1300 and 8896.")
	case n.NetworkProfile == "":
		return nil
	}
	profile, ok := refer(n.NetworkProfile, profileCollection, k)
	if !ok {
		return malformedURL("resource.networkProfile", n.NetworkProfile)
	}
	n.NetworkProfile = computeURL + profile.path(profileCollection)
	switch {
	case rdmaZone(n) == "":
		return profile.missing(profileCollection)
	case n.AutoCreateSubnetworks:
		return barredByProfile(n, "auto mode subnetworks")
	}
	return nil
}

func fillNetwork(n *compute.Network) *compute.Network {
	routing := ensure(&n.RoutingConfig)
	routing.RoutingMode = cmp.Or(routing.RoutingMode, "REGIONAL")
	n.Mtu, n.Subnetworks, n.ForceSendFields = cmp.Or(n.Mtu, defaultMTU), nil, []string{"AutoCreateSubnetworks"}
	n.NetworkFirewallPolicyEnforcementOrder = cmp.Or(n.NetworkFirewallPolicyEnforcementOrder, "AFTER_CLASSIC_FIREWALL")
	return n
}

// rdmaZone returns the zone that a RoCE network is confined to, or "" for any other network.
func rdmaZone(n *compute.Network) string {
	if zone, ok := strings.CutSuffix(path.Base(n.NetworkProfile), roceSuffix); ok && isZone(zone) {
		return zone
	}
	return ""
}

// barredByProfile refuses one of the features that "RDMA network profiles" lists as unsupported.
func barredByProfile(n *compute.Network, feature string) error {
	return invalid("The network profile '%s' does not allow %s.", path.Base(n.NetworkProfile), feature)
}

func getNetworkProfile(_ *call, k key) (any, error) {
	zone := rdmaZone(&compute.Network{NetworkProfile: k.name})
	if zone == "" {
		return nil, k.missing(profileCollection)
	}
	return &compute.NetworkProfile{
		Kind: "compute#networkProfile", Name: k.name, SelfLink: computeURL + k.path(profileCollection),
		Location: &compute.NetworkProfileLocation{Scope: "ZONE", Name: zone},
		Features: &compute.NetworkProfileNetworkFeatures{
			InterfaceTypes: []string{"MRDMA"}, AllowAliasIpRanges: "ALIAS_IP_RANGES_BLOCKED", AllowAutoModeSubnet: "AUTO_MODE_SUBNET_BLOCKED",
			AllowCloudNat: "CLOUD_NAT_BLOCKED", AllowCloudRouter: "CLOUD_ROUTER_BLOCKED", AllowPrivateGoogleAccess: "PRIVATE_GOOGLE_ACCESS_BLOCKED",
			AllowDefaultNicAttachment: "DEFAULT_NIC_ATTACHMENT_BLOCKED", AllowMultiNicInSameNetwork: "MULTI_NIC_IN_SAME_NETWORK_ALLOWED",
		},
	}, nil
}

func malformedURL(field, url string) error { return invalidField(field, url, "The URL is malformed.") }

// joinNetwork finds the network that a resource names, and spells its URL out in full.
func (s *Server) joinNetwork(k key, url *string) (*compute.Network, error) {
	network, ok := refer(*url, networkCollection, key{project: k.project, location: global})
	if !ok || network.project != k.project {
		return nil, malformedURL("resource.network", *url)
	}
	*url = s.networks.link(network)
	return s.networks.find(network)
}

func (s *Server) viewNetwork(_ key, n compute.Network) *compute.Network {
	for _, subnet := range s.subnets.items {
		if subnet.value.Network == n.SelfLink {
			n.Subnetworks = append(n.Subnetworks, subnet.SelfLink)
		}
	}
	slices.Sort(n.Subnetworks)
	return &n
}

// networkUser leaves out auto-mode subnets, which go with their network.
func (s *Server) networkUser(k key) string {
	link := s.networks.link(k)
	return cmp.Or(
		s.groupUsing(func(p *pool) bool { return slices.ContainsFunc(p.nics, func(n nic) bool { return n.network == k }) }),
		s.clusterUsing(func(cl *cluster) bool { return cl.nic.network == k }),
		s.filestoreOn(k),
		s.subnets.first(func(_ key, it *item[compute.Subnetwork]) bool { return it.value.Network == link && !it.given }),
		s.firewalls.first(func(_ key, it *item[compute.Firewall]) bool { return it.value.Network == link }),
		s.routers.first(func(_ key, it *item[compute.Router]) bool { return it.value.Network == link }),
	)
}

// dropOrphans removes the subnets whose network has gone.
func (s *Server) dropOrphans() {
	maps.DeleteFunc(s.subnets.items, func(k key, it *item[compute.Subnetwork]) bool {
		return s.networks.items[networkOf(k, it.value)] == nil
	})
}

// groupUsing returns the path of the instance group of a pool that passes a test, or "".
func (s *Server) groupUsing(test func(*pool) bool) string {
	for _, cl := range s.clusters {
		if i := slices.IndexFunc(cl.pools, test); i >= 0 {
			return cl.pools[i].instanceGroup(cl.pools[i].Spec.Locations[0])
		}
	}
	return ""
}

func (s *Server) clusterUsing(test func(*cluster) bool) string {
	for ref, cl := range s.clusters {
		if test(cl) {
			return ref.path()
		}
	}
	return ""
}
