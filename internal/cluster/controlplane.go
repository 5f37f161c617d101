package cluster

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// clusterID is the step after which the cluster exists and its handle is bound.
const clusterID plan.ID = "cluster"

// controlPlane is what the cloud reports about a cluster, or about the place for one.
type controlPlane struct {
	cloud *gcp.Client
	ref   gcp.Ref
	// live is nil if there is no such cluster, and versions is nil if it was not needed or could not be read.
	live     *gcp.Cluster
	versions *container.ServerConfig
}

func observeControlPlane(ctx context.Context, cloud *gcp.Client, c *spec.Cluster) (controlPlane, error) {
	cp := controlPlane{cloud: cloud, ref: gcp.Ref{Project: c.Project, Location: spec.Region(c.Zone), Name: c.Name}}
	var versionsErr error
	var reads errgroup.Group
	if c.Zone != "" {
		reads.Go(func() error { cp.versions, versionsErr = cloud.Versions(ctx, cp.ref); return nil })
	}
	live, err := cloud.FindCluster(ctx, gcp.Ref{Project: c.Project, Location: c.Zone, Name: c.Name})
	_ = reads.Wait()
	switch {
	case err == nil:
		cp.live, cp.ref = live, live.Ref
		if versionsErr != nil && c.GKEVersion != "" && !isVersion(live.CurrentMasterVersion, c.GKEVersion) {
			return cp, versionsErr
		}
		return cp, usable(live)
	case gcp.IsNotFound(err) && c.Partial && len(c.Pools) == 0:
		return cp, spec.Problems{{Path: "pools[0].type", Message: "there is no cluster " + c.Name + ", and a new one needs a type; `slipway accelerators` lists them"}}
	case gcp.IsNotFound(err) && c.Pools != nil && !c.MustExist && !c.Adapt:
		return cp, versionsErr
	}
	return cp, err
}

func usable(live *gcp.Cluster) error {
	if live.Status == "STOPPING" {
		return fmt.Errorf("cluster %s is being deleted; `slipway cluster delete` waits for that to end", live.Name)
	}
	if err := live.Failure(); err != nil {
		return fmt.Errorf("cluster %s is in state ERROR, which GKE cannot mend; remove it with `slipway cluster delete` and start again. The cause: %w", live.Name, err)
	}
	return nil
}

// reachable reports whether the cluster's Kubernetes API can be read now.
func (cp controlPlane) reachable() bool { return cp.live != nil && cp.live.Status != "PROVISIONING" }

// zone is where new pools go, or empty if that is not known.
func (cp controlPlane) zone(c *spec.Cluster) string {
	switch {
	case c.Zone != spec.Region(c.Zone):
		return c.Zone
	case cp.live != nil && len(cp.live.Locations) == 1:
		return cp.live.Locations[0]
	}
	return ""
}

// wishes returns what the cluster as it is asks of new pools.
func (cp controlPlane) wishes(c *spec.Cluster, h host) wishes {
	w := wishes{zone: cp.zone(c), singleNetwork: !h.multiNetworking}
	if cp.live != nil {
		w.provisioned = limitsOf(cp.live.Autoscaling)
	}
	return w
}

// plan returns the steps that make the cluster, and what its pools must know of it.
func (cp controlPlane) plan(c *spec.Cluster, k *kube.Handle) (plan.Plan, host, error) {
	if cp.live != nil {
		return cp.planUpdate(c, k)
	}
	var p plan.Plan
	if cp.zone(c) == "" {
		return p, host{}, spec.Problems{{Path: "zone", Message: "a new cluster needs the zone of its machines, such as us-east5-b"}}
	}
	scaling, ps := autoprovisioning(c, c.Zone, nil)
	if len(ps) > 0 {
		return p, host{}, ps
	}
	stated := apijson.Merge(scaling, statedBy(settingsOf(c)))
	release, err := pickRelease(cp.versions, c.GKEVersion, channelOf(stated))
	if err != nil {
		return p, host{}, err
	}
	want := clusterRequest(c, release, stated)
	step := cp.step("Create cluster "+c.Name, k, func(ctx context.Context) error { return cp.cloud.CreateCluster(ctx, cp.ref, want) })
	step.Needs = []plan.ID{network.SubnetID(want.Subnetwork), network.SubnetID(c.PrivateEndpointSubnetwork)}
	system := want.NodePools[0]
	detail := fmt.Sprintf("nodes in %s, %d x %s for the system", c.Zone, system.InitialNodeCount, system.Config.MachineType)
	if release.version != "" {
		detail = "GKE " + release.version + ", " + detail
	}
	step.Changes = []plan.Change{{Action: plan.Create, Kind: "cluster", Name: c.Name, Detail: detail}}
	p.Add(step)
	return p, host{
		nodeVersion: release.version, multiNetworking: want.NetworkConfig.EnableMultiNetworking,
		everyPool: everyPool(c), primary: primaryOf(want), limits: limitsOf(want.Autoscaling),
	}, nil
}

// step brings the cluster up and binds its handle.
func (cp controlPlane) step(title string, k *kube.Handle, bringUp func(context.Context) error) plan.Step {
	return plan.Step{ID: clusterID, Title: title, Run: func(ctx context.Context) error {
		if err := bringUp(ctx); err != nil {
			return err
		}
		live, err := cp.cloud.Cluster(ctx, cp.ref)
		if err != nil {
			return err
		}
		client, err := cp.cloud.Kubernetes(live)
		k.Bind(client)
		return err
	}}
}
