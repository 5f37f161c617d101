package cloud

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"net/netip"
	"path"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

const (
	subnetCollection = "subnetworks"
	// autoModeRange is where an auto-mode network has a /20 for each region.
	autoModeRange = "10.128.0.0/9"
	anywhere      = "0.0.0.0/0"
)

func networkOf(k key, subnet *compute.Subnetwork) key {
	return key{k.project, global, path.Base(subnet.Network)}
}

// openRegion gives a project's auto-mode networks their subnets in a region.
// Every well-formed region exists here, so they cannot all be made beforehand.
func (s *Server) openRegion(project, region string) {
	for k, network := range s.networks.items {
		subnet := key{project, region, k.name}
		if k.project == project && network.value.AutoCreateSubnetworks && s.subnets.items[subnet] == nil {
			if block, ok := freeRange(autoModeRange, 20, s.rangesIn(k, key{})); ok {
				s.giveSubnet(subnet, k, block)
			}
		}
	}
}

func (s *Server) giveSubnet(k, network key, block netip.Prefix) {
	s.subnets.give(k, fillSubnet(&compute.Subnetwork{Network: s.networks.link(network), IpCidrRange: block.String()}, block))
}

func fillSubnet(subnet *compute.Subnetwork, primary netip.Prefix) *compute.Subnetwork {
	subnet.GatewayAddress, subnet.Fingerprint = primary.Addr().Next().String(), newEtag()
	subnet.Purpose, subnet.StackType = cmp.Or(subnet.Purpose, "PRIVATE"), cmp.Or(subnet.StackType, "IPV4_ONLY")
	subnet.ForceSendFields = []string{"PrivateIpGoogleAccess"}
	return subnet
}

// claim is a range of addresses that a subnet has.
type claim struct {
	block  netip.Prefix
	subnet key
}

func rangesOf(k key, subnet *compute.Subnetwork) []claim {
	claims := []claim{{netip.MustParsePrefix(subnet.IpCidrRange), k}}
	for _, r := range subnet.SecondaryIpRanges {
		claims = append(claims, claim{netip.MustParsePrefix(r.IpCidrRange), k})
	}
	return claims
}

// rangesIn returns the ranges of all of a network's subnets but one.
func (s *Server) rangesIn(network, except key) (claims []claim) {
	for k, it := range s.subnets.items {
		if k != except && networkOf(k, it.value) == network {
			claims = append(claims, rangesOf(k, it.value)...)
		}
	}
	return claims
}

func overlapping(claims []claim, block netip.Prefix) int {
	return slices.IndexFunc(claims, func(c claim) bool { return c.block.Overlaps(block) })
}

// freeRange returns the last range of a size within another that nothing has claimed.
// People choose theirs from the start, so the end is seldom in their way.
func freeRange(within string, bits int, claims []claim) (netip.Prefix, bool) {
	outer := netip.MustParsePrefix(within)
	if bits < outer.Bits() || bits > 32 {
		return netip.Prefix{}, false
	}
	start := binary.BigEndian.Uint32(outer.Addr().AsSlice())
	for i := uint32(1) << (bits - outer.Bits()); i > 0; i-- {
		address := [4]byte(binary.BigEndian.AppendUint32(nil, start+(i-1)<<(32-bits)))
		if block := netip.PrefixFrom(netip.AddrFrom4(address), bits); overlapping(claims, block) < 0 {
			return block, true
		}
	}
	return netip.Prefix{}, false
}

// checkRange holds a subnet's range to "Valid IPv4 ranges", and keeps it apart from the others in its network.
func checkRange(field, text string, claims []claim) (netip.Prefix, error) {
	block, err := netip.ParsePrefix(text)
	if err != nil || !block.Addr().Is4() || block != block.Masked() || block.Bits() < 4 || block.Bits() > 29 {
		return block, invalidField(field, text, "Must be an IPv4 CIDR range from /4 to /29, with no host bits set.")
	}
	for _, reserved := range []string{"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "199.36.153.4/30", "199.36.153.8/30", "224.0.0.0/4"} {
		if netip.MustParsePrefix(reserved).Overlaps(block) {
			return block, invalidField(field, text, "It overlaps the prohibited range %s.", reserved)
		}
	}
	if i := overlapping(claims, block); i >= 0 {
		return block, invalid("Invalid IPCidrRange: %s conflicts with existing subnetwork '%s' in region '%s'.",
			text, claims[i].subnet.name, claims[i].subnet.location)
	}
	return block, nil
}

func (s *Server) admitSubnet(c *call, k key, subnet *compute.Subnetwork) error {
	network, err := s.joinNetwork(k, &subnet.Network)
	if err != nil {
		return err
	}
	claims := s.rangesIn(networkOf(k, subnet), k)
	primary, err := checkRange("resource.ipCidrRange", subnet.IpCidrRange, claims)
	if err != nil {
		return err
	}
	switch zone := rdmaZone(network); {
	case c.request.Method == http.MethodPost && network.AutoCreateSubnetworks && netip.MustParsePrefix(autoModeRange).Overlaps(primary):
		return invalidField("resource.ipCidrRange", primary, "In an auto mode network it cannot overlap with %s.", autoModeRange)
	case zone == "":
	case regionOf(zone) != k.location:
		return barredByProfile(network, "subnetworks outside "+regionOf(zone))
	case len(subnet.SecondaryIpRanges) > 0:
		return barredByProfile(network, "secondary ranges")
	case subnet.PrivateIpGoogleAccess:
		return barredByProfile(network, "Private Google Access")
	}
	fillSubnet(subnet, primary)
	return cmp.Or(checkSecondaryRanges(k, subnet, append(claims, claim{primary, k})), s.checkRangesKept(k, subnet))
}

func checkSecondaryRanges(k key, subnet *compute.Subnetwork, claims []claim) error {
	const field = "resource.secondaryIpRanges"
	for _, r := range subnet.SecondaryIpRanges {
		block, err := checkRange(field+".ipCidrRange", r.IpCidrRange, claims)
		if err := cmp.Or(checkName(field+".rangeName", r.RangeName, maxComputeName), err); err != nil {
			return err
		}
		if secondaryRange(subnet, r.RangeName) != r {
			return invalidField(field+".rangeName", r.RangeName, "The name must be unique within the subnetwork.")
		}
		claims = append(claims, claim{block, k})
	}
	return nil
}

func secondaryRange(subnet *compute.Subnetwork, name string) *compute.SubnetworkSecondaryRange {
	for _, r := range subnet.SecondaryIpRanges {
		if r.RangeName == name {
			return r
		}
	}
	return nil
}

// checkRangesKept refuses a patch that resizes a secondary range, or removes one that a cluster uses.
func (s *Server) checkRangesKept(k key, next *compute.Subnetwork) error {
	old := s.subnets.items[k]
	if old == nil {
		return nil
	}
	for _, r := range old.value.SecondaryIpRanges {
		kept := secondaryRange(next, r.RangeName)
		user := s.rangeUser(rangeRef{k, r.RangeName})
		switch {
		case kept == nil && user != "":
			return inUse("subnetwork", k.path(subnetCollection), user)
		case kept != nil && kept.IpCidrRange != r.IpCidrRange:
			return invalidField("resource.secondaryIpRanges.ipCidrRange", kept.IpCidrRange, "Existing secondary range cannot be modified: %s.", r.RangeName)
		}
	}
	return nil
}

func (s *Server) rangeUser(r rangeRef) string {
	return cmp.Or(
		s.groupUsing(func(p *pool) bool { return slices.Contains(p.ranges, r) }),
		s.clusterUsing(func(cl *cluster) bool {
			own := cl.spec.IpAllocationPolicy
			return cl.nic.subnet == r.subnet && (r.name == own.ClusterSecondaryRangeName || r.name == own.ServicesSecondaryRangeName)
		}),
	)
}

func (s *Server) subnetUser(k key) string {
	subnet := s.subnets.items[k]
	user := cmp.Or(
		s.groupUsing(func(p *pool) bool { return slices.ContainsFunc(p.nics, func(n nic) bool { return n.subnet == k }) }),
		s.clusterUsing(func(cl *cluster) bool { return cl.nic.subnet == k || cl.endpointSubnet == k }),
		s.routers.first(func(_ key, it *item[compute.Router]) bool {
			return slices.ContainsFunc(it.value.Nats, func(nat *compute.RouterNat) bool { return lists(nat, subnet.SelfLink) })
		}),
	)
	if user == "" && subnet.given {
		return networkOf(k, subnet.value).path(networkCollection) // an auto-mode subnet goes only with its network
	}
	return user
}
