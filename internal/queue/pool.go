package queue

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
)

const (
	// systemPool runs controllers, not jobs.
	systemPool = "default-pool"
	// pathwaysNodes is how far xpk and slipway let the Pathways pool grow.
	pathwaysNodes = 20
)

// Pool is a GKE node pool that runs jobs.
type Pool struct {
	Name string
	// Shape is zero for the Pathways pool.
	Shape       catalog.Shape
	MachineType string
	// Nodes is the pool's size, or its autoscaling maximum.
	Nodes int
	// Pathways marks the pool of Pathways heads.
	Pathways   bool
	Autoscales bool
	Flex       bool
	// Queued says that nodes come only through a ProvisioningRequest.
	Queued bool
	// Dense says that GKE gives the nodes topology labels.
	Dense    bool
	Reserved bool
	// AnyShape says that GKE makes pools of any shape of this accelerator, and Shape is only the unit of Nodes.
	AnyShape bool
	// SubSlicing says that a job may take part of the slice.
	SubSlicing bool
	// Cube says that the slice is one of those that GKE joins for a job.
	Cube bool
	// Tolerate is the keys of further taints that admitted jobs are let past, with spaces between them, so that pools compare with ==.
	Tolerate string
}

// TopologyAware reports whether the pool is scheduled by network topology without
// being asked, which is where xpk does so: on GPUs with a fabric between hosts,
// placed densely or by flex-start. H100s must also be reserved, or flex-start.
func (p Pool) TopologyAware() bool {
	return p.Shape.TopologyAware && (p.Flex || p.Dense && (p.Reserved || p.Shape.GPUDirect == "rdma"))
}

// PoolsFromNodes returns the pools that nodes belong to, for a cluster that is known only by
// a kubeconfig context. It cannot see a pool that has no nodes, nor how far one may grow.
func PoolsFromNodes(nodes []corev1.Node) []Pool {
	members := map[string][]map[string]string{}
	for _, n := range nodes {
		// Outside GKE there are no pools, and the type alone groups nodes.
		key := n.Labels[catalog.LabelNodePool] + "/" + n.Labels[catalog.LabelInstanceType] + "/" + n.Labels[catalog.LabelTPUTopology]
		members[key] = append(members[key], n.Labels)
	}
	var pools []Pool
	for _, key := range slices.Sorted(maps.Keys(members)) {
		labels := members[key][0]
		p := Pool{
			Name:        labels[catalog.LabelNodePool],
			MachineType: labels[catalog.LabelInstanceType],
			Nodes:       len(members[key]),
			Flex:        labels[catalog.LabelFlexStart] == "true",
			Queued:      labels[catalog.LabelQueued] == "true",
			Dense:       labels[catalog.LabelTopologyHost] != "",
			Reserved:    labels[catalog.LabelReservationName] != "",
		}
		var known bool
		if p.Name == PathwaysPool {
			// Quota for only the nodes that are there would keep the pool from ever growing.
			p.Pathways, p.Autoscales, p.Nodes, known = true, true, max(p.Nodes, pathwaysNodes), true
		} else if p.Cube = labels[catalog.LabelCube] != ""; p.Cube {
			p.Shape, known = catalog.Identify(p.MachineType, "4x4x4", 0) // Its topology label may be that of a joined slice.
		} else if p.Shape, known = catalog.FromLabels(labels); !known && p.Name != systemPool {
			p.Shape, known = catalog.Identify(p.MachineType, "", 1)
		}
		if known {
			pools = append(pools, p)
		}
	}
	return pools
}
