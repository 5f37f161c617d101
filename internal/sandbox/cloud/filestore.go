package cloud

import (
	"cmp"
	"net/netip"
	"slices"

	file "google.golang.org/api/file/v1"
)

var isShareName = pattern(`[a-z][a-z0-9_]*`)

type filestore struct {
	*file.Instance
	network key
}

func (k key) instanceName() string { return k.parent() + "/instances/" + k.name }

// filestoreTier is what "Service tiers" says of one. Sizes are in GiB.
type filestoreTier struct {
	regional, basic bool
	// bands holds the least size, the greatest and the step between.
	bands [][3]int64
}

func tierOf(name string) (filestoreTier, bool) {
	scalable := [][3]int64{{1024, 9984, 256}, {10240, 102400, 2560}}
	hdd := filestoreTier{basic: true, bands: [][3]int64{{1024, 65433, 1}}}
	ssd := filestoreTier{basic: true, bands: [][3]int64{{2560, 65433, 1}}}
	tier, ok := map[string]filestoreTier{
		"BASIC_HDD": hdd, "STANDARD": hdd, "BASIC_SSD": ssd, "PREMIUM": ssd,
		"ZONAL": {bands: scalable}, "HIGH_SCALE_SSD": {bands: scalable[1:]},
		"REGIONAL": {regional: true, bands: scalable}, "ENTERPRISE": {regional: true, bands: [][3]int64{{1024, 10240, 256}}},
	}[name]
	return tier, ok
}

func checkFilestore(k key, in *file.Instance) error {
	tier, known := tierOf(in.Tier)
	switch {
	case !known:
		return invalidField("instance.tier", in.Tier, "A tier is required.")
	case tier.regional && !isRegion(k.location):
		return invalidField("parent", k.location, "An instance of tier %s is in a region.", in.Tier)
	case !tier.regional && !isZone(k.location):
		return invalidField("parent", k.location, "An instance of tier %s is in a zone.", in.Tier)
	case len(in.FileShares) != 1 || len(in.Networks) != 1:
		return invalid("An instance has exactly one file share and one network.")
	}
	share, longest := in.FileShares[0], maxComputeName
	if tier.basic {
		longest = 16
	}
	fits := func(band [3]int64) bool {
		return share.CapacityGb >= band[0] && share.CapacityGb <= band[1] && share.CapacityGb%band[2] == 0
	}
	switch {
	case !isShareName(share.Name) || len(share.Name) > longest:
		return invalidField("instance.file_shares.name", share.Name, "Must be 1-%d lowercase letters, numbers or underscores, starting with a letter.", longest)
	case !slices.ContainsFunc(tier.bands, fits):
		band := tier.bands[0]
		if last := tier.bands[len(tier.bands)-1]; share.CapacityGb > band[1] {
			band = last
		}
		return invalidField("instance.file_shares.capacity_gb", share.CapacityGb, "Tier %s takes %d to %d GiB in steps of %d.", in.Tier, band[0], band[1], band[2])
	}
	return checkName("instance_id", k.name, maxComputeName)
}

func (s *Server) createFilestore(c *call) (any, error) {
	k, in := c.at(), &file.Instance{}
	k.name = c.query.Get("instanceId")
	if err := c.decodeLabelled(in, "instance"); err != nil {
		return nil, err
	}
	if err := checkFilestore(k, in); err != nil {
		return nil, err
	}
	if s.filestores[k] != nil {
		return nil, alreadyExists("Resource '%s' already exists", k.instanceName())
	}
	config := in.Networks[0]
	network, _, err := s.findNetwork(k.project, config.Network)
	if err != nil {
		return nil, err
	}
	block, err := s.filestoreRange(network, config.ReservedIpRange)
	if err != nil {
		return nil, err
	}
	in.Name, in.State, in.CreateTime, in.Protocol = k.instanceName(), creating, now(), cmp.Or(in.Protocol, "NFS_V3")
	config.ConnectMode, config.ReservedIpRange, config.IpAddresses = cmp.Or(config.ConnectMode, "DIRECT_PEERING"), block.String(), nil
	s.filestores[k] = &filestore{in, network}
	return s.startLongOperation(c, k.parent(), "google.cloud.filestore.v1.Instance", func() any {
		in.State, config.IpAddresses = ready, []string{block.Addr().Next().Next().String()}
		return in
	}), nil
}

// filestoreRange checks or chooses an instance's addresses, which nothing else in the network may have.
func (s *Server) filestoreRange(network key, given string) (netip.Prefix, error) {
	claims := s.rangesIn(network, key{})
	for k, other := range s.filestores {
		if other.network == network {
			claims = append(claims, claim{netip.MustParsePrefix(other.Networks[0].ReservedIpRange), k})
		}
	}
	if block, ok := freeRange("172.16.0.0/12", 26, claims); ok && given == "" {
		return block, nil
	}
	return checkRange("instance.networks.reserved_ip_range", given, claims)
}

func (s *Server) findFilestore(k key) (*filestore, error) {
	if in := s.filestores[k]; in != nil {
		return in, nil
	}
	return nil, notFound("Resource '%s' was not found", k.instanceName())
}

func (s *Server) getFilestore(c *call) (any, error) { return s.findFilestore(c.at()) }

func (s *Server) listFilestores(c *call) (any, error) { return listIn(c, "instances", s.filestores) }

func (s *Server) deleteFilestore(c *call) (any, error) {
	k := c.at()
	in, err := s.findFilestore(k)
	switch {
	case err != nil:
		return nil, err
	case in.State != ready:
		return nil, failedPrecondition("Instance '%s' is in state %s.", in.Name, in.State)
	case in.DeletionProtectionEnabled:
		return nil, failedPrecondition("Instance '%s' is protected from deletion.", in.Name)
	}
	in.State = deleting
	return s.startLongOperation(c, k.parent(), emptyMessage, func() any {
		delete(s.filestores, k)
		return struct{}{}
	}), nil
}

// filestoreOn returns the name of an instance in a network, or "".
func (s *Server) filestoreOn(network key) string {
	for _, in := range s.filestores {
		if in.network == network {
			return in.Name
		}
	}
	return ""
}
