package cloud

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud/discovery"
)

// Autoprovisioner is the GKE API as one cluster's autoscaler uses it. Its
// operations are checked, listed and excluded like any client's.
type Autoprovisioner struct {
	Server  *Server
	Cluster ClusterRef
}

// CreatePool names a pool, gives it the cluster's defaults for such pools, and creates it.
func (a Autoprovisioner) CreatePool(ctx context.Context, spec *container.NodePool) error {
	return a.run(ctx, "create", func(c *call, cl *cluster) (any, error) {
		if !cl.spec.Autoscaling.EnableNodeAutoprovisioning {
			return nil, failedPrecondition("Node auto-provisioning is disabled.")
		}
		spec := clone(spec)
		defaults := read(cl.spec.Autoscaling.AutoprovisioningNodePoolDefaults)
		spec.Name = fmt.Sprintf("nap-%s-%s", spec.Config.MachineType, randomHex(8))
		overlay(defaults, spec.Config) // the disk, image, account and scopes have the same names in both
		if spec.Management == nil && defaults.Management != nil {
			spec.Management = clone(defaults.Management)
		}
		return a.Server.addPool(c, cl, spec)
	})
}

// DeletePool deletes a pool that is no longer needed.
func (a Autoprovisioner) DeletePool(ctx context.Context, name string) error {
	return a.run(ctx, "delete", func(c *call, cl *cluster) (any, error) {
		if p := cl.pool(name); p != nil {
			return a.Server.deletePool(c, p)
		}
		return nil, cl.missingPool(name)
	})
}

// run starts an operation and waits for it.
func (a Autoprovisioner) run(ctx context.Context, method string, start func(*call, *cluster) (any, error)) error {
	s, ref := a.Server, a.Cluster
	c := &call{
		request: &http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/v1/" + ref.path() + "/nodePools"}},
		service: "container", version: "v1", method: &discovery.Method{ID: "container.projects.locations.clusters.nodePools." + method},
		args: []string{ref.Project, ref.Location, ref.Name}, project: ref.Project, location: ref.Location,
	}
	op, err := func() (*operation, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ctx.Err() != nil {
			return nil, unavailable()
		}
		if _, err := s.onCluster(start)(c); err != nil {
			return nil, err
		}
		return s.operations[len(s.operations)-1], nil
	}()
	if err != nil {
		return err
	}
	select {
	case <-op.done:
		return op.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
