package network

import (
	"fmt"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

const listedSubnets = "LIST_OF_SUBNETWORKS"

// natRequest builds a router with a NAT gateway for one subnet, or for the whole network if none is given.
func natRequest(ref gcp.Ref, at spec.Attachment) resource {
	stem := at.Network
	nat := &compute.RouterNat{NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES"}
	if at.Subnetwork != "" {
		stem, nat.SourceSubnetworkIpRangesToNat = at.Subnetwork, listedSubnets
		nat.Subnetworks = []*compute.RouterNatSubnetworkToNat{{
			Name:                fmt.Sprintf("projects/%s/regions/%s/subnetworks/%s", ref.Project, spec.Region(ref.Location), at.Subnetwork),
			SourceIpRangesToNat: []string{"ALL_IP_RANGES"},
		}}
	}
	nat.Name = fmt.Sprintf("%.51s-slipway-nat", stem)
	router := &compute.Router{Name: nat.Name, Description: mark(ref), Network: networkLink(ref, at.Network), Nats: []*compute.RouterNat{nat}}
	return resource{kindRouter, router.Name, at.Network, router.Description, router}
}

// serves reports whether a resource is a NAT to the internet for a subnet, or for any of the network's if none is given.
func (r resource) serves(at spec.Attachment) bool {
	router, ok := r.value.(*compute.Router)
	return ok && r.network == at.Network && slices.ContainsFunc(router.Nats, func(nat *compute.RouterNat) bool {
		listed := slices.ContainsFunc(nat.Subnetworks, func(s *compute.RouterNatSubnetworkToNat) bool { return path.Base(s.Name) == at.Subnetwork })
		return nat.Type != "PRIVATE" && (listed || at.Subnetwork == "" || nat.SourceSubnetworkIpRangesToNat != listedSubnets)
	})
}

// local returns an attachment by its short names, and whether it is in the cluster's own project and not a Shared VPC.
func local(ref gcp.Ref, at spec.Attachment) (spec.Attachment, bool) {
	ours := !strings.Contains(at.Network, "projects/") || strings.Contains(at.Network, "projects/"+ref.Project+"/")
	base := func(link string) string { return link[strings.LastIndex(link, "/")+1:] }
	return spec.Attachment{Network: base(at.Network), Subnetwork: base(at.Subnetwork)}, ours
}
