package cloud

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

func (s *Server) admitFirewall(c *call, k key, rule *compute.Firewall) error {
	var sent struct{ Priority *int64 }
	if err := c.decode(&sent); err != nil {
		return err
	}
	if sent.Priority == nil {
		rule.Priority = 1000
	}
	rule.Network, rule.Direction = cmp.Or(rule.Network, "global/networks/"+defaultNetwork), cmp.Or(rule.Direction, "INGRESS")
	rule.ForceSendFields = []string{"Priority"}
	ensure(&rule.LogConfig)
	network, err := s.joinNetwork(k, &rule.Network)
	if err != nil {
		return err
	}
	sources := len(rule.SourceTags) + len(rule.SourceServiceAccounts)
	switch {
	case rdmaZone(network) != "":
		return barredByProfile(network, "VPC firewall rules")
	case rule.Priority < 0 || rule.Priority > 65535:
		return invalidField("resource.priority", rule.Priority, "Must be between 0 and 65535.")
	case (len(rule.Allowed) == 0) == (len(rule.Denied) == 0):
		return invalidField("resource", k.name, "Exactly one of allowed and denied must be specified.")
	case len(rule.SourceTags)+len(rule.TargetTags) > 0 && len(rule.SourceServiceAccounts)+len(rule.TargetServiceAccounts) > 0:
		return invalidField("resource", k.name, "Tags and service accounts cannot be used in the same rule.")
	case rule.Direction == "EGRESS" && sources > 0:
		return invalidField("resource.direction", rule.Direction, "Source tags and service accounts are only for ingress rules.")
	case rule.Direction == "INGRESS" && sources+len(rule.SourceRanges) == 0:
		rule.SourceRanges = []string{anywhere}
	}
	return checkTraffic(rule)
}

func checkTraffic(rule *compute.Firewall) (err error) {
	for _, text := range slices.Concat(rule.SourceRanges, rule.DestinationRanges) {
		_, notRange := netip.ParsePrefix(text)
		if _, notAddress := netip.ParseAddr(text); notRange != nil && notAddress != nil {
			return invalidField("resource.sourceRanges", text, "Must be an IP address or a CIDR range.")
		}
	}
	for _, tag := range slices.Concat(rule.SourceTags, rule.TargetTags) {
		err = cmp.Or(err, checkName("resource.targetTags", tag, maxComputeName))
	}
	for _, a := range rule.Allowed {
		err = cmp.Or(err, checkProtocol("resource.allowed", a.IPProtocol, a.Ports))
	}
	for _, d := range rule.Denied {
		err = cmp.Or(err, checkProtocol("resource.denied", d.IPProtocol, d.Ports))
	}
	return err
}

func checkProtocol(field, protocol string, ports []string) error {
	hasPorts := slices.Contains([]string{"tcp", "udp", "sctp", "6", "17", "132"}, protocol)
	_, notNumber := strconv.ParseUint(protocol, 10, 8)
	if !hasPorts && notNumber != nil && !slices.Contains([]string{"icmp", "esp", "ah", "ipip", "all"}, protocol) {
		return invalidField(field+".IPProtocol", protocol, "Must be a well known protocol or an IP protocol number.")
	}
	for _, text := range ports {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 16)
		high, highErr := strconv.ParseUint(last, 10, 16)
		if !hasPorts || lowErr != nil || highErr != nil || low > high {
			return invalidField(field+".ports", text, "Must be a port or a range of ports, of tcp, udp or sctp.")
		}
	}
	return nil
}
