package cluster

import (
	"context"
	"slices"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/lock"
)

// Reach finds the API server that holds a GKE cluster's lock. While a cluster is being
// made or deleted there is none, and GKE itself refuses to do anything else to it.
func Reach(cloud *gcp.Client, ref gcp.Ref) lock.Reach {
	return func(ctx context.Context) (*kube.Client, error) {
		live, err := cloud.Cluster(ctx, ref)
		if gcp.IsNotFound(err) || err == nil && slices.Contains([]string{"PROVISIONING", "STOPPING", "ERROR"}, live.Status) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return cloud.Kubernetes(live)
	}
}

// OnceUp has f run as the end of the cluster's own step, if the plan has one, and so before anything is done in the cluster.
func (p *Planned) OnceUp(f func(context.Context) error) {
	for i, step := range p.Steps {
		if step.ID == clusterID {
			p.Steps[i].Run = func(ctx context.Context) error {
				if err := step.Run(ctx); err != nil {
					return err
				}
				return f(ctx)
			}
		}
	}
}
