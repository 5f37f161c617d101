package network

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// prune removes what slipway made and the spec no longer has, unless the cluster or a pool is still in it.
func (p *planner) prune() {
	used := []spec.Attachment{p.Primary}
	for _, pool := range p.Pools {
		used = append(used, pool.Interfaces...)
	}
	var doomed []resource
	for _, r := range p.live {
		_, wanted := find(p.wanted, r.kind, r.name)
		_, networkWanted := find(p.wanted, kindNetwork, r.network)
		if r.description != mark(p.Ref) || wanted || slices.ContainsFunc(used, func(at spec.Attachment) bool {
			at, _ = local(p.Ref, at)
			return r.network == at.Network && (!networkWanted || r.kind == kindSubnet && r.name == at.Subnetwork || r.serves(at))
		}) {
			continue
		}
		doomed = append(doomed, r)
	}
	p.Merge(removal(p.Cloud, p.Ref, doomed, p.live, "no longer in the file"), p.PoolSteps...)
}

// PlanDelete plans the removal of all that slipway made for a cluster, which must go first.
func PlanDelete(ctx context.Context, cloud *gcp.Client, ref gcp.Ref) (plan.Plan, error) {
	vpcs, err := cloud.VPCs(ctx, ref)
	live := resources(vpcs)
	if err != nil || !slices.ContainsFunc(live, func(r resource) bool { return strings.HasPrefix(r.description, markPrefix) }) {
		return plan.Plan{}, err
	}
	clusters, err := cloud.Clusters(ctx, ref.Project, ref.Location)
	if err != nil {
		return plan.Plan{}, err
	}
	others := slices.DeleteFunc(clusters, func(c *gcp.Cluster) bool { return c.Ref == ref })
	var doomed []resource
	var notes plan.Plan
	for _, r := range live {
		vpc, _ := find(live, kindNetwork, r.network)
		// A NAT in the user's own network serves every cluster of its subnet, so the last of them takes it along.
		shared := r.kind == kindRouter && strings.HasPrefix(r.description, markPrefix) && vpc.description != r.description
		if r.description != mark(ref) && !shared {
			continue
		}
		i := slices.IndexFunc(others, func(c *gcp.Cluster) bool { return needs(c, r, shared) })
		if i < 0 {
			doomed = append(doomed, r)
		} else if r.kind == kindNetwork {
			notes.Notef("%s is kept, because cluster %s is in it; run this command again once it is not", r, others[i].Name)
		}
	}
	p := removal(cloud, ref, doomed, live, "")
	p.Merge(notes)
	return p, nil
}

// needs reports whether another cluster would miss a resource.
func needs(c *gcp.Cluster, r resource, sharedNAT bool) bool {
	used := []spec.Attachment{{Network: c.Network, Subnetwork: c.Subnetwork}}
	for _, pool := range c.NodePools {
		if pool.NetworkConfig != nil {
			for _, extra := range pool.NetworkConfig.AdditionalNodeNetworkConfigs {
				used = append(used, spec.Attachment{Network: extra.Network, Subnetwork: extra.Subnetwork})
			}
		}
	}
	private := c.NetworkConfig != nil && c.NetworkConfig.DefaultEnablePrivateNodes || c.PrivateClusterConfig != nil && c.PrivateClusterConfig.EnablePrivateNodes
	return r.description == mark(c.Ref) || slices.ContainsFunc(used, func(at spec.Attachment) bool {
		at, _ = local(c.Ref, at)
		return r.network == at.Network && (!sharedNAT || private && r.serves(at))
	})
}

// removal deletes resources in the order that Compute Engine allows: a router before a subnet, and a network last.
func removal(cloud *gcp.Client, ref gcp.Ref, doomed, live []resource, why string) plan.Plan {
	var p plan.Plan
	for _, r := range doomed {
		step := plan.Step{
			ID: r.id(), Title: "Delete " + r.String(),
			Changes: []plan.Change{{
				Action: plan.Delete, Kind: r.kind, Name: r.name, UID: apijson.Text(apijson.Of(r.value)["id"]), Detail: why,
				Risk: "slipway made it, and whatever else relies on it is cut off",
			}},
		}
		var strangers []string
		for _, other := range live {
			_, goes := find(doomed, other.kind, other.name)
			switch {
			case other.network != r.network || other.kind == kindNetwork:
			case goes && (r.kind == kindNetwork || r.kind == kindSubnet && other.kind == kindRouter):
				step.Needs = append(step.Needs, other.id())
			case r.kind == kindNetwork && !strings.HasPrefix(other.name, "gke-"): // GKE's own go with the cluster.
				strangers = append(strangers, other.String())
			}
		}
		step.Run = func(ctx context.Context) error {
			err := cloud.DeleteInVPC(ctx, ref, r.value)
			if err != nil && len(strangers) > 0 {
				return fmt.Errorf("%w\nIt holds %s, which slipway did not make and leaves alone", err, strings.Join(strangers, ", "))
			}
			return err
		}
		p.Add(step)
	}
	return p
}
