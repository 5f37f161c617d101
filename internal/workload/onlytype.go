package workload

import (
	"cmp"
	"context"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
)

// OnlyType returns the one type that a cluster has for jobs, and otherwise spec.Problems.
// It goes by the pools, or by Kueue's flavors where cluster is nil.
func OnlyType(ctx context.Context, c *kube.Client, cluster *gcp.Cluster) (string, error) {
	var flavors []kueue.ResourceFlavor
	if err := optional(listKueue(ctx, c, "resourceflavors", "", &flavors)); err != nil {
		return "", explainOutage(ctx, c, err)
	}
	return onlyType(c.Name, cluster, flavors)
}

func onlyType(name string, cluster *gcp.Cluster, flavors []kueue.ResourceFlavor) (string, error) {
	var shapes []catalog.Shape
	var types []string
	for _, flavor := range flavors {
		labels := flavor.Spec.NodeLabels
		shape, _ := catalog.FromLabels(labels)
		shapes = append(shapes, shape)
		if kind := cmp.Or(shape.Name, labels[catalog.LabelTPUAccelerator], labels[catalog.LabelGPUAccelerator], labels[catalog.LabelInstanceType]); kind != "" {
			types = append(types, kind)
		}
	}
	if cluster != nil {
		pools := livePools(cluster)
		if pools == nil {
			return "", problem("pool.type", "a type is required, since GKE makes the pools of cluster %s to suit each job; `slipway accelerators` lists them", name)
		}
		types = nil
		for _, p := range pools {
			if p.Name != systemPool && p.Name != queue.PathwaysPool {
				types = append(types, cmp.Or(p.shape(cluster, shapes).Name, p.MachineType))
			}
		}
	}
	slices.Sort(types)
	if types = slices.Compact(types); len(types) == 1 {
		if _, err := catalog.Parse(types[0]); err == nil {
			return types[0], nil
		}
	}
	return "", problem("pool.type", "a type is required unless the cluster plainly has just one, and cluster %s has %s", name, list(types))
}

// shape is zero where it is not plain. A pool that takes its topology from a policy is known only by the flavor that suits it.
func (p Pool) shape(cluster *gcp.Cluster, flavors []catalog.Shape) (shape catalog.Shape) {
	nodes := 0
	for _, live := range cluster.NodePools {
		if live.Name == p.Name {
			nodes = int(live.InitialNodeCount)
		}
	}
	if shape, _ = catalog.Identify(p.MachineType, p.Topology, nodes); shape.Kind != catalog.TPU || p.Topology != "" || p.Policy == "" {
		return shape
	}
	shape = catalog.Shape{}
	for _, other := range flavors {
		if !p.holds(other) {
			continue
		}
		if shape.Name != "" && shape != other {
			return catalog.Shape{}
		}
		shape = other
	}
	return shape
}
