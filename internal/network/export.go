package network

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Export returns the networks that slipway made for a cluster, apart from req.Defaults.
// It returns none if they cannot be read, or if stating them would change anything.
func Export(ctx context.Context, req Request) ([]spec.Network, error) {
	vpcs, err := req.Cloud.VPCs(ctx, req.Ref)
	if errors.Is(err, gcp.ErrPermission) || errors.Is(err, gcp.ErrAPIDisabled) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live := resources(vpcs)
	for _, vpc := range vpcs.Networks {
		n := describe(req.Ref, vpc, live)
		if len(n.Subnets) > 0 && !slices.ContainsFunc(req.Defaults, func(d spec.Network) bool { return d.Name == n.Name }) {
			req.Stated = append(req.Stated, n)
		}
	}
	if changes, err := (&planner{Request: req, live: live}).plan(); err != nil || len(changes.Steps) > 0 {
		return nil, nil
	}
	return req.Stated, nil
}

// describe is the inverse of requests, for the parts of a VPC that are the cluster's.
func describe(ref gcp.Ref, vpc *compute.Network, live []resource) spec.Network {
	n := spec.Network{Name: vpc.Name}
	if vpc.Description == mark(ref) {
		n.MTU, n.Profile = int(vpc.Mtu), strings.TrimPrefix(path.Base(vpc.NetworkProfile), ".")
	}
	for _, r := range live {
		if r.network != vpc.Name || r.description != mark(ref) {
			continue
		}
		switch v := r.value.(type) {
		case *compute.Subnetwork:
			subnet := spec.Subnet{Name: v.Name, Range: v.IpCidrRange, SecondaryRanges: map[string]string{}}
			for _, second := range v.SecondaryIpRanges {
				if !strings.HasPrefix(second.RangeName, "gke-") {
					subnet.SecondaryRanges[second.RangeName] = second.IpCidrRange
				}
			}
			n.Subnets = append(n.Subnets, subnet)
		case *compute.Firewall:
			n.FirewallRules = append(n.FirewallRules, spec.FirewallRule{Name: v.Name, Ranges: v.SourceRanges, Allow: allowed(v)})
		case *compute.Router:
			n.NAT = n.NAT || v.Name == natRequest(ref, spec.Attachment{Network: vpc.Name}).name && len(v.Nats) > 0 && len(v.Nats[0].Subnetworks) == 0
		}
	}
	return n
}

func allowed(rule *compute.Firewall) (all []string) {
	for _, a := range rule.Allowed {
		if len(a.Ports) == 0 {
			all = append(all, a.IPProtocol)
		}
		for _, ports := range a.Ports {
			all = append(all, a.IPProtocol+":"+ports)
		}
	}
	return all
}
