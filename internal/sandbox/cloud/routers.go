package cloud

import (
	"cmp"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

const (
	natField   = "resource.nats"
	natListed  = "LIST_OF_SUBNETWORKS"
	natAll     = "ALL_SUBNETWORKS_ALL_IP_RANGES"
	maxRouters = 5 // in one network and region
)

func (s *Server) admitRouter(_ *call, k key, router *compute.Router) error {
	network, err := s.joinNetwork(k, &router.Network)
	if err != nil {
		return err
	}
	if rdmaZone(network) != "" {
		return barredByProfile(network, "Cloud Routers")
	}
	var gateways []*compute.RouterNat
	neighbours := 0
	for other, it := range s.routers.items {
		if other != k && other.location == k.location && it.value.Network == router.Network {
			gateways = append(gateways, it.value.Nats...)
			neighbours++
		}
	}
	if neighbours >= maxRouters {
		return invalid("A network can have at most %d routers in a region.", maxRouters)
	}
	for i, nat := range router.Nats {
		if slices.ContainsFunc(router.Nats[:i], func(other *compute.RouterNat) bool { return other.Name == nat.Name }) {
			return invalidField(natField+".name", nat.Name, "NAT names must be unique within a router.")
		}
		if err := cmp.Or(admitNAT(nat), s.admitNATSubnets(k, router, nat), checkApart(nat, gateways)); err != nil {
			return err
		}
		gateways = append(gateways, nat)
	}
	return nil
}

func admitNAT(nat *compute.RouterNat) error {
	nat.Type = cmp.Or(nat.Type, "PUBLIC")
	if len(nat.EndpointTypes) == 0 {
		nat.EndpointTypes = []string{"ENDPOINT_TYPE_VM"}
	}
	switch source := nat.SourceSubnetworkIpRangesToNat; {
	case nat.Type != "PUBLIC" || len(nat.NatIps) > 0:
		return notEmulated("Private NAT, or NAT with reserved addresses")
	case nat.NatIpAllocateOption != "AUTO_ONLY":
		return invalidField(natField+".natIpAllocateOption", nat.NatIpAllocateOption, "Must be AUTO_ONLY when no natIps are given.")
	case source == "" || (source == natListed) != (len(nat.Subnetworks) > 0):
		return invalidField(natField+".sourceSubnetworkIpRangesToNat", source, "It is required, and subnetworks are listed exactly when it is %s.", natListed)
	}
	return checkName(natField+".name", nat.Name, maxComputeName)
}

func (s *Server) admitNATSubnets(k key, router *compute.Router, nat *compute.RouterNat) error {
	const field = natField + ".subnetworks"
	for _, listed := range nat.Subnetworks {
		at, ok := refer(listed.Name, subnetCollection, k)
		if !ok {
			return malformedURL(field+".name", listed.Name)
		}
		subnet, err := s.subnets.find(at)
		if err != nil {
			return err
		}
		if at.location != k.location || subnet.Network != router.Network {
			return invalidField(field+".name", listed.Name, "The subnetwork must be in the router's network and region.")
		}
		for _, name := range listed.SecondaryIpRangeNames {
			if secondaryRange(subnet, name) == nil {
				return invalidField(field+".secondaryIpRangeNames", name, "The subnetwork has no such range.")
			}
		}
		listed.Name = subnet.SelfLink
		if len(listed.SourceIpRangesToNat) == 0 {
			listed.SourceIpRangesToNat = []string{"ALL_IP_RANGES"}
		}
	}
	return nil
}

func lists(nat *compute.RouterNat, subnetLink string) bool {
	return slices.ContainsFunc(nat.Subnetworks, func(listed *compute.RouterNatSubnetworkToNat) bool { return listed.Name == subnetLink })
}

// checkApart refuses a gateway that would serve a range which another in its network and region serves.
func checkApart(nat *compute.RouterNat, others []*compute.RouterNat) error {
	for _, other := range others {
		mine, theirs := nat.SourceSubnetworkIpRangesToNat, other.SourceSubnetworkIpRangesToNat
		shared := mine == natAll || theirs == natAll || mine != natListed && theirs != natListed
		for _, listed := range slices.Concat(nat.Subnetworks, other.Subnetworks) {
			shared = shared || servesPrimary(nat, listed.Name) && servesPrimary(other, listed.Name)
		}
		if shared {
			return invalidField(natField+".sourceSubnetworkIpRangesToNat", mine,
				"NAT gateway '%s' already serves some of these ranges in this network and region.", other.Name)
		}
	}
	return nil
}

func servesPrimary(nat *compute.RouterNat, subnetLink string) bool {
	return nat.SourceSubnetworkIpRangesToNat != natListed || slices.ContainsFunc(nat.Subnetworks, func(listed *compute.RouterNatSubnetworkToNat) bool {
		return listed.Name == subnetLink && !slices.Equal(listed.SourceIpRangesToNat, []string{"LIST_OF_SECONDARY_IP_RANGES"})
	})
}
