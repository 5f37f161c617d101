package blueprint

import (
	"fmt"
	"math/bits"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/manifest/tffunc"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The defaults of the network modules.
const (
	networkMTU   = 8896
	networkRange = "10.0.0.0/9"
	// iapRange is where Identity-Aware Proxy's tunnels come from.
	iapRange = "35.235.240.0/20"
)

// carryNetwork adds the network of that name, if a module makes it. Any other has to exist already.
func (im *importer) carryNetwork(name string) {
	if name == "" || im.cluster.Owned(name) != nil {
		return
	}
	for _, m := range im.modules {
		var made []spec.Attachment
		if im.attempt(func() { made = m.attachments() }) != nil || !slices.ContainsFunc(made, func(a spec.Attachment) bool { return a.Network == path.Base(name) }) {
			continue
		}
		m.carried = true
		// The links to a network that exists say whose it is.
		if project := m.input("project_id"); !project.agrees(im.cluster.Project) {
			project.used = m.kind() == existingVPCModule
		}
		m.input("region").used = true // settleZone checks the cluster's
		for _, network := range m.networks() {
			im.origins[fmt.Sprintf("networks[%d]", len(im.cluster.Networks))] = m.entry
			im.cluster.Networks = append(im.cluster.Networks, network)
		}
		return
	}
}

func (m *module) networks() []spec.Network {
	attachments := m.attachments()
	switch m.kind() {
	case vpcModule:
		addresses := m.input("network_address_range").textOr(networkRange)
		network := m.vpc(attachments[0].Network, addresses)
		network.Subnets = m.subnets(attachments[0].Subnetwork, addresses)
		return []spec.Network{network}
	case multiVPCModule:
		addresses := m.input("global_ip_address_range").textOr("172.16.0.0/12")
		parsed, _ := netip.ParsePrefix(addresses) // cut says what is wrong with it
		var networks []spec.Network
		for i, a := range attachments {
			part := m.cut("cidrsubnet", addresses, m.input("subnetwork_cidr_suffix").number(16)-parsed.Bits(), i)[0]
			network := m.vpc(a.Network, part)
			network.Subnets = []spec.Subnet{{Name: a.Subnetwork, Range: part}}
			networks = append(networks, network)
		}
		return networks
	case rdmaVPCModule:
		network, template := m.network(attachments[0].Network), m.input("subnetworks_template")
		template.get("region").agrees(m.input("region").text())
		for i, a := range attachments {
			part := m.cut("cidrsubnet", template.get("ip_range").textOr("192.168.0.0/16"), bits.Len(uint(len(attachments)-1)), i)[0]
			network.Subnets = append(network.Subnets, spec.Subnet{Name: a.Subnetwork, Range: part})
		}
		return []spec.Network{network}
	}
	return nil
}

func (m *module) network(name string) spec.Network {
	m.input("network_routing_mode").agrees("REGIONAL")
	network := spec.Network{Name: name, MTU: m.input("mtu").number(networkMTU)}
	if profile := m.input("network_profile").text(); profile != "" {
		network.Profile = path.Base(profile)
	}
	return network
}

// vpc is a network with the rules and the NAT that the vpc module gives it.
func (m *module) vpc(name, addresses string) spec.Network {
	network := m.network(name)
	router, nat := m.input("enable_cloud_router").onOr(true), m.input("enable_cloud_nat").onOr(true)
	network.NAT = router && nat
	allow := func(suffix string, ranges []string, what ...string) {
		if len(ranges) > 0 && len(what) > 0 {
			network.FirewallRules = append(network.FirewallRules, spec.FirewallRule{Name: name + "-fw-allow-" + suffix, Ranges: ranges, Allow: what})
		}
	}
	for _, v := range m.input("firewall_rules").items() {
		if rule, ok := firewallRule(v); ok {
			network.FirewallRules = append(network.FirewallRules, rule)
		}
	}
	allow("ssh-ingress", m.input("allowed_ssh_ip_ranges").texts(), "tcp:22")
	if m.input("enable_internal_traffic").onOr(true) {
		allow("internal-traffic", []string{addresses}, "tcp:0-65535", "udp:0-65535", "icmp")
	}
	ports := m.input("extra_iap_ports").texts()
	for service, port := range map[string]string{"ssh": "22", "rdp": "3389", "winrm": "5986"} {
		if m.input("enable_iap_" + service + "_ingress").onOr(service == "ssh") {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	allow("iap-ingress", []string{iapRange}, traffic("tcp", slices.Compact(ports))...)
	return network
}

// firewallRule leaves behind whole any rule that would let in more without one of its settings.
func firewallRule(v *value) (spec.FirewallRule, bool) {
	if !v.known() {
		return spec.FirewallRule{}, false
	}
	rule := spec.FirewallRule{Name: v.get("name").text(), Ranges: v.get("ranges").texts()}
	for _, allow := range v.get("allow").items() {
		protocol := allow.get("protocol").text()
		if ports := allow.get("ports").texts(); len(ports) > 0 {
			rule.Allow = append(rule.Allow, traffic(protocol, ports)...)
		} else {
			rule.Allow = append(rule.Allow, protocol)
		}
	}
	plain := v.get("direction").agrees("INGRESS") && v.get("priority").agrees(1000) && len(rule.Ranges) > 0
	for _, key := range []string{"deny", "source_tags", "source_service_accounts", "target_tags", "target_service_accounts"} {
		plain = plain && len(v.get(key).items()) == 0
	}
	if !plain {
		v.leave("a cluster file's rules only let traffic in from ranges of addresses, to every node")
	}
	return rule, plain
}

func traffic(protocol string, ports []string) []string {
	var all []string
	for _, port := range ports {
		all = append(all, protocol+":"+port)
	}
	return all
}

// subnets are a vpc module's. It makes one of its own if none is listed.
func (m *module) subnets(primary, addresses string) []spec.Subnet {
	listed := m.input("subnetworks").items()
	if len(listed) == 0 {
		part := m.cut("cidrsubnet", addresses, m.input("default_primary_subnetwork_size").number(15), 0)[0]
		return []spec.Subnet{{Name: primary, Range: part, SecondaryRanges: m.secondaryRanges(primary)}}
	}
	var subnets []spec.Subnet
	var sizes []int
	for _, v := range listed {
		s := spec.Subnet{Name: v.get("subnet_name").text(), Range: v.get("subnet_ip").text()}
		if !v.get("subnet_ip").given() {
			sizes = append(sizes, v.get("new_bits").number(0))
			s.Range = m.cut("cidrsubnets", addresses, sizes...)[len(sizes)-1]
		}
		if region := m.input("region").text(); v.get("subnet_region").textOr(region) != region && len(subnets) > 0 {
			v.leave("it is not in the cluster's region")
			continue
		}
		if !v.get("purpose").agrees("PRIVATE") && len(subnets) > 0 {
			v.leave("a cluster file's subnets are for nodes, and have no other purpose")
			continue
		}
		s.SecondaryRanges = m.secondaryRanges(s.Name)
		subnets = append(subnets, s)
	}
	return subnets
}

func (m *module) secondaryRanges(subnet string) map[string]string {
	lists := []*value{m.input("secondary_ranges").get(subnet)}
	for _, entry := range m.input("secondary_ranges_list").items() {
		if entry.get("subnetwork_name").text() == subnet {
			lists = append(lists, entry.get("ranges"))
		}
	}
	ranges := map[string]string{}
	for _, list := range lists {
		for _, r := range list.items() {
			ranges[r.get("range_name").text()] = r.get("ip_cidr_range").text()
		}
	}
	return ranges
}

// cut divides a range of addresses with the function that the modules use. It gives at least a part for each number.
func (m *module) cut(function, addresses string, numbers ...int) []string {
	args := []cty.Value{cty.StringVal(strings.TrimSpace(addresses))}
	for _, n := range numbers {
		args = append(args, whole(n))
	}
	parts := make([]string, len(numbers))
	switch result, err := tffunc.All()[function].Call(args); {
	case err != nil:
		m.entry.failf("cannot make its subnets from %q: %v", addresses, err)
	case result.Type() == cty.String:
		parts[0] = result.AsString()
	default:
		for i, part := range result.AsValueSlice() {
			parts[i] = part.AsString()
		}
	}
	return parts
}
