package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
)

// adoptedName is the ConfigMap that lists other people's CPU pools that run jobs, each with
// its type. The pools themselves are not marked, because GKE recreates nodes to relabel them.
const adoptedName = "slipway-adopted-pools"

// spareShape returns the type of a CPU pool that neither slipway nor xpk made, and that may be there for anything.
func (p nodePool) spareShape(cluster string) (catalog.Shape, bool) {
	attached := p.live != nil && p.live.Config != nil && len(p.live.Config.Accelerators) > 0
	if p.name == "" || p.name == systemPool || p.name == queue.PathwaysPool || p.group != "" || p.runsJobs(cluster) || attached {
		return catalog.Shape{}, false
	}
	shape, err := catalog.Parse(p.machineType + "-" + strconv.Itoa(p.nodes))
	return shape, err == nil && shape.Kind == catalog.CPU
}

// recallAdopted marks the pools that are on record, and returns the record. It reads nothing if no pool could be.
func recallAdopted(ctx context.Context, k *kube.Client, cluster string, pools []nodePool) (map[string]string, error) {
	if k == nil || !slices.ContainsFunc(pools, func(p nodePool) bool { _, ok := p.spareShape(cluster); return ok }) {
		return nil, nil
	}
	q := kube.Core("configmaps", metav1.NamespaceSystem)
	held, err := kube.Get[corev1.ConfigMap](ctx, k, q, adoptedName)
	if held == nil {
		return nil, err
	}
	for i, p := range pools {
		as, _ := catalog.Parse(held.Data[p.name])
		if shape, ok := p.spareShape(cluster); ok && as.MachineType == shape.MachineType {
			pools[i].shape, pools[i].adoptedAs = shape, as.DeviceType
		}
	}
	return held.Data, err
}

// adopt marks the CPU pools that the spec, or an earlier one, hands to the queues, and checks a pool that is to be adapted.
func (p *planner) adopt(ctx context.Context, live []nodePool) error {
	c := p.spec
	before, err := recallAdopted(ctx, p.kube.Client(), c.Name, live)
	if err != nil {
		return err
	}
	record := map[string]string{}
	maps.Copy(record, before)
	for i, pool := range live {
		shape, spare := pool.spareShape(c.Name)
		for _, want := range c.Pools {
			named := want.Name != "" && (pool.name == want.Name || pool.hasStem(want.Name))
			if spare && (c.Adapt && want.Shape().MachineType == shape.MachineType || named && want.Shape() == shape) {
				live[i].shape, live[i].adoptedAs = shape, want.Shape().DeviceType
				record[pool.name] = live[i].adoptedAs
			}
		}
	}
	if c.Adapt {
		settled := *c
		settled.Pools = slices.Clone(c.Pools)
		if settled.Pools[0], err = settle(c.Pools[0], live); err != nil {
			return err
		}
		p.spec = &settled
	}
	if maps.Equal(record, before) {
		return nil
	}
	held := configMap(adoptedName, record)
	held.SetNamespace(metav1.NamespaceSystem)
	wants := []kube.Want{kube.Stated(held)}
	deltas, err := p.kube.Client().Diff(ctx, wants)
	p.Add(plan.Step{
		ID: "adopt", Title: "Record the CPU pools that run jobs", Changes: deltas.Changes(), Needs: []plan.ID{clusterID},
		Run: func(ctx context.Context) error { return p.kube.Client().Apply(ctx, wants) },
	})
	return err
}

// readJobPools is readPools with the adopted ones marked.
func readJobPools(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster, k *kube.Client) ([]nodePool, error) {
	pools, err := readPools(ctx, cloud, live)
	if err == nil {
		_, err = recallAdopted(ctx, k, live.Name, pools)
	}
	return pools, err
}
