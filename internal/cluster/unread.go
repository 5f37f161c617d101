package cluster

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
)

// unread deals with a list that a deletion may not read, and returns any other error. The cluster goes
// regardless. The deletion then fails, unless the cluster shows no sign of having anything in that list:
// a role for GKE alone must be enough to delete what it was enough to make.
func (p *Planned) unread(what string, err error, live *gcp.Cluster, findErr error, shows func(*gcp.Cluster) bool) error {
	switch {
	case !errors.Is(err, gcp.ErrPermission) && !errors.Is(err, gcp.ErrAPIDisabled):
		return err
	case live != nil && (live.ResourceLabels[labelCluster] == "" || !shows(live)):
		p.Notef("any %s are left in place: %v", what, err)
	default:
		p.Notef("the %s cannot be listed, so the deletion will not be complete: %v", what, err)
		p.Add(plan.Step{
			ID: plan.ID("unread/" + what), Title: "Look for " + what + " to delete", Needs: []plan.ID{clusterID},
			Run: func(context.Context) error { return errors.Join(err, findErr) },
		})
	}
	return nil
}

func usesPolicies(c *gcp.Cluster) bool {
	return slices.ContainsFunc(c.NodePools, func(np *container.NodePool) bool { return gcp.ReadPool(np).Policy != "" })
}

// usesNetworks reports whether a cluster is in a network, or behind a NAT, that slipway could have made.
func usesNetworks(c *gcp.Cluster) bool {
	primary := primaryOf(c.Cluster).Network
	if strings.Contains(primary, "projects/") && !strings.Contains(primary, "projects/"+c.Ref.Project+"/") {
		primary = "" // A Shared VPC gets nothing from slipway.
	}
	private := c.NetworkConfig != nil && c.NetworkConfig.DefaultEnablePrivateNodes
	return primary != "" && (private || path.Base(primary) != "default") || slices.ContainsFunc(c.NodePools, func(np *container.NodePool) bool {
		return np.NetworkConfig != nil && np.NetworkConfig.AcceleratorNetworkProfile == "" && len(np.NetworkConfig.AdditionalNodeNetworkConfigs) > 0
	})
}
