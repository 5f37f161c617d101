package cluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/gpu"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Export returns the spec that a cluster already meets. It leaves out what came from the
// user's own files, and the GKE version, which moves by itself. With no cloud, live is nil
// and the spec has only what is inside the cluster. ownQueues says that a queue file is in effect.
func Export(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster, k *kube.Client) (c *spec.Cluster, ownQueues bool, err error) {
	c = &spec.Cluster{}
	var pools []nodePool
	var settings queue.Settings
	outer := ctx
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c.Kueue.Controller, c.JobSet.Controller, err = addon.Running(ctx, k)
		return err
	})
	group.Go(func() error {
		var handle kube.Handle
		handle.Bind(k)
		queues, err := queuesync.Observe(ctx, queuesync.Request{Cluster: &handle, Spec: &spec.Cluster{}})
		settings, ownQueues = queues.Settings(), queues.HasOwnQueues()
		return err
	})
	if live != nil {
		group.Go(func() (err error) { pools, err = readJobPools(ctx, cloud, live, k); return err })
	}
	if live == nil || slices.ContainsFunc(live.NodePools, func(p *container.NodePool) bool { return readPool(p, 0, "").shape.NCCLInstaller != "" }) {
		group.Go(func() (err error) { c.GPUAddons, err = gpu.Choices(ctx, k); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	c.Teams, c.CPULimit, c.MemoryLimit, c.TopologyAware = settings.Teams, settings.CPULimit, settings.MemoryLimit, settings.TopologyAware
	if live != nil {
		c.Name, c.Project, c.Zone = live.Name, live.Ref.Project, live.Ref.Location
		if len(live.Locations) == 1 {
			c.Zone = live.Locations[0]
		}
		exportPools(c, pools)
		if err := exportSettings(outer, cloud, c, live, pools); err != nil {
			return nil, false, err
		}
		c.Raw = clusterFields(live.Cluster)
		if c.Networks, err = exportNetworks(outer, cloud, c, live, pools); err != nil {
			return nil, false, err
		}
	}
	return c, ownQueues, exportFeatures(outer, c, live, k, pools)
}

// exportPools is the inverse of matchPools: each spec pool has the name by which claim finds its members.
func exportPools(c *spec.Cluster, pools []nodePool) {
	// xpk's pools share one stem, so their names say nothing. They come last, and join any pool of their kind.
	byXPK := func(p nodePool) bool { return p.group == "" && p.hasStem(xpkStem(c.Name)) }
	slices.SortStableFunc(pools, func(a, b nodePool) int { return rank(byXPK(a)) - rank(byXPK(b)) })
	c.Pools = []spec.Pool{}
	for _, p := range pools {
		switch {
		case p.name == systemPool:
			c.SystemPool.MachineType = unless(p.machineType, spec.DefaultSystemMachineType)
			c.SystemPool.Nodes = unless(int(p.live.InitialNodeCount), spec.DefaultSystemNodes)
			c.SystemPool.Raw = p.exportedFields()
			continue
		case p.name == queue.PathwaysPool:
			c.Pathways, c.PathwaysMachineType = new(true), unless(p.machineType, spec.DefaultPathwaysMachineType)
			continue
		case p.status() == "STOPPING", p.shape.Kind == "", p.group == "" && !p.runsJobs(c.Name), p.autoprovisioned() && p.group == "" && !byXPK(p):
			continue
		}
		want := spec.Pool{
			Type: p.shape.Name, Capacity: p.capacity, Reservation: p.reservation,
			QueuedProvisioning: p.queued && p.shape.Kind != catalog.GPU, HostMaintenance: unless(p.maintenance, asNeeded),
			Raw: p.exportedFields(),
		}
		if p.cube {
			want.SuperSlicing = new(true)
		}
		p.exportOptions(c.Name, &want)
		name := cmp.Or(p.group, p.name)
		i := slices.IndexFunc(c.Pools, func(have spec.Pool) bool { return have.Name == name })
		if byXPK(p) {
			name = freeName(p.shape.Name, c.Pools, pools)
			i = slices.IndexFunc(c.Pools, func(have spec.Pool) bool {
				have.Name, have.Slices, have.Nodes = "", 0, 0
				return reflect.DeepEqual(have, want)
			})
		}
		seen := i >= 0
		if !seen {
			want.Name = name
			i, c.Pools = len(c.Pools), append(c.Pools, want)
		}
		widen(&c.Pools[i], want)
		if !reflect.DeepEqual(c.Pools[i].Raw, want.Raw) {
			c.Pools[i].Raw = nil // Each keeps its own fields.
		}
		switch pool := &c.Pools[i]; {
		case p.shape.Kind != catalog.GPU:
			pool.Slices++
		case !seen:
			pool.Nodes = p.nodes
		case pool.Nodes != p.nodes:
			pool.Nodes = 0 // Each keeps its own size.
		}
	}
}

func exportNetworks(ctx context.Context, cloud *gcp.Client, c *spec.Cluster, live *gcp.Cluster, pools []nodePool) ([]spec.Network, error) {
	if live.Network == "default" && !slices.ContainsFunc(pools, func(p nodePool) bool { return len(p.networks) > 0 }) {
		return nil, nil
	}
	req := networkRequest(c, primaryOf(live.Cluster), pools)
	req.Cloud, req.Ref = cloud, live.Ref
	return network.Export(ctx, req)
}

// freeName returns stem, or stem with a suffix, such that no other pool can be taken for it.
func freeName(stem string, named []spec.Pool, live []nodePool) string {
	name := stem
	for n := 2; slices.ContainsFunc(named, func(p spec.Pool) bool { return p.Name == name }) ||
		slices.ContainsFunc(live, func(p nodePool) bool { return p.group == name || p.name == name || p.hasStem(name) }); n++ {
		name = fmt.Sprintf("%s-set%d", stem, n)
	}
	return name
}

// unless leaves out a value that is the default.
func unless[T comparable](value, usual T) (out T) {
	if value != usual {
		out = value
	}
	return out
}
