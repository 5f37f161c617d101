package cluster

import (
	"cmp"
	"strconv"
	"strings"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Resource labels that say what is ours. They are stored in users' projects, so they cannot change.
const (
	// labelCluster marks a cluster that slipway made.
	labelCluster = "managed-by-slipway"
	// labelGroup marks a node pool that slipway made, and names the spec.Pool that it is part of.
	labelGroup = "slipway-pool"
	// labelDense marks a pool whose reservation places it densely, which the pool itself does not show.
	labelDense = "slipway-dense"
	// labelSubSlicing marks a slice of which jobs may take parts.
	labelSubSlicing = "slipway-sub-slicing"
)

const systemPool = "default-pool"

// nodePool is a GKE node pool, live or planned, in slipway's terms.
type nodePool struct {
	name string
	// group is the value of labelGroup, and empty for a pool that someone else made.
	group string
	// adoptedAs is the type for which someone else's CPU pool was handed to the queues.
	adoptedAs string
	// shape is zero for the system pool, the Pathways pool, and hardware that the catalog lacks.
	shape       catalog.Shape
	machineType string
	zone        string
	// nodes is the pool's size, or the most that it may grow to.
	nodes       int
	autoscales  bool
	capacity    spec.Capacity
	reservation string
	queued      bool
	maintenance string
	// A pool is placed by a policy, or compactly, or densely by its reservation, or anyhow.
	policy         string
	compact, dense bool
	// cube says that the policy leaves the slice for GKE to join with others.
	cube bool
	// networks are the nodes' interfaces after the first, in order. With ownNetworks, GKE is not asked to make any.
	networks    []spec.Attachment
	ownNetworks bool
	// stated is further fields of GKE's NodePool that the spec asks for.
	stated apijson.Tree
	// asked is the spec's pool, for one that is only planned.
	asked spec.Pool

	// live is nil for a pool that is only planned.
	live *container.NodePool
}

// readPool describes a live pool. size is its node count, and topology is that of its policy, if it has one.
func readPool(live *container.NodePool, size int, topology string) nodePool {
	config := cmp.Or(live.Config, &container.NodeConfig{})
	read := gcp.ReadPool(live)
	p := nodePool{
		name:        read.Name,
		group:       config.ResourceLabels[labelGroup],
		machineType: read.MachineType,
		zone:        strings.Join(live.Locations, ","),
		nodes:       size,
		autoscales:  read.Autoscales,
		capacity:    read.Capacity,
		reservation: read.Reservation,
		queued:      read.Queued,
		maintenance: asNeeded,
		policy:      read.Policy,
		compact:     live.PlacementPolicy != nil && live.PlacementPolicy.Type == "COMPACT",
		dense:       config.ResourceLabels[labelDense] == "true",
		live:        live,
	}
	if n := live.NetworkConfig; n != nil && n.AcceleratorNetworkProfile == "" {
		for _, extra := range n.AdditionalNodeNetworkConfigs {
			p.networks, p.ownNetworks = append(p.networks, spec.Attachment{Network: extra.Network, Subnetwork: extra.Subnetwork}), true
		}
	}
	if p.autoscales {
		p.nodes = read.Nodes
	}
	if m := config.HostMaintenancePolicy; m != nil && m.MaintenanceInterval == periodic {
		p.maintenance = m.MaintenanceInterval
	}
	if p.name != systemPool && p.name != queue.PathwaysPool {
		p.shape, _ = catalog.Identify(p.machineType, cmp.Or(read.Topology, topology), p.nodes)
		if p.shape.Kind == "" && p.group != "" {
			p.shape, _ = catalog.Parse(p.machineType + "-" + strconv.Itoa(p.nodes))
		}
	}
	p.cube = p.shape.SuperSlicing && p.policy == p.shape.CubePolicyName()
	if p.isSlice() {
		p.nodes = p.shape.VMsPerSlice
	}
	return p
}

// isSlice reports whether the pool is one multi-host TPU slice, which GKE makes and mends as a whole.
func (p nodePool) isSlice() bool { return p.shape.Kind == catalog.TPU && p.shape.MultiHost() }

func (p nodePool) placedDensely() bool { return p.compact || p.dense || p.policy != "" }

func (p nodePool) status() string {
	if p.live == nil {
		return ""
	}
	return p.live.Status
}

// autoprovisioned reports whether GKE may remove the pool when it is idle.
func (p nodePool) autoprovisioned() bool {
	return p.live != nil && p.live.Autoscaling != nil && p.live.Autoscaling.Autoprovisioned
}

func (p nodePool) broken() bool { return p.status() == "ERROR" || p.status() == "RUNNING_WITH_ERROR" }

// describe is the pool in a few words, for a plan.
func (p nodePool) describe() string {
	size := strconv.Itoa(p.nodes) + " x " + p.machineType
	if p.autoscales {
		size = "up to " + size
	}
	return strings.TrimPrefix(p.shape.Name+", "+size+", "+strings.TrimSpace(string(p.capacity)+" "+p.reservation), ", ")
}

// splitName splits "c1-np-12" into "c1-np" and 12. A name that ends in no number gives -1.
func splitName(name string) (stem string, number int) {
	i := strings.LastIndex(name, "-")
	if n, err := strconv.Atoi(name[i+1:]); i > 0 && err == nil {
		return name[:i], n
	}
	return name, -1
}

// byName orders pools as people count them, with c1-np-2 before c1-np-10.
func byName(a, b nodePool) int {
	aStem, aNumber := splitName(a.name)
	bStem, bNumber := splitName(b.name)
	return cmp.Or(strings.Compare(aStem, bStem), cmp.Compare(aNumber, bNumber))
}

// xpkStem starts the names of the pools that xpk makes and counts.
func xpkStem(cluster string) string { return cluster + "-np" }

func (p nodePool) hasStem(stem string) bool {
	own, number := splitName(p.name)
	return own == stem && number >= 0
}

// runsJobs reports whether the pool's machines are there for jobs: it has
// accelerators, or it is a CPU pool that slipway or xpk made for the purpose, or that was adopted.
func (p nodePool) runsJobs(cluster string) bool {
	switch {
	case p.shape.Kind == "" || p.status() == "ERROR":
		return false
	case p.shape.Kind == catalog.CPU:
		return p.group != "" || p.adoptedAs != "" || p.hasStem(xpkStem(cluster))
	}
	return true
}

// config returns the settings that the pool has, or is to have, of those that the spec can state.
func (p nodePool) config() *container.NodeConfig {
	var live apijson.Tree
	if p.live != nil && p.live.Config != nil {
		live = apijson.At("config", container.NodeConfig{Taints: p.live.Config.Taints, ResourceLabels: p.live.Config.ResourceLabels})
	}
	return cmp.Or(apijson.Decode[container.NodePool](live, p.stated).Config, &container.NodeConfig{})
}

func (p nodePool) subSlicing() bool {
	return p.shape.SubSlicing && p.config().ResourceLabels[labelSubSlicing] == "true"
}

// ownTaints returns the keys of the user's taints on a pool that slipway made for jobs, which admitted jobs must tolerate.
func (p nodePool) ownTaints() (keys []string) {
	if p.group == "" {
		return nil
	}
	for _, t := range p.config().Taints {
		if !isGKETaint(t.Key) {
			keys = append(keys, t.Key)
		}
	}
	return keys
}

func isGKETaint(key string) bool {
	return key == string(catalog.ResourceTPU) || key == string(catalog.ResourceGPU) || key == catalog.LabelQueued || key == corev1.LabelArchStable
}

// quotaPools lists the pools that the queues hand out.
func quotaPools(cluster string, pools []nodePool) []queue.Pool {
	var out []queue.Pool
	for _, p := range pools {
		if pathways := p.name == queue.PathwaysPool && p.status() != "ERROR"; pathways || p.runsJobs(cluster) {
			out = append(out, queue.Pool{
				Name: p.name, Shape: p.shape, MachineType: p.machineType, Nodes: p.nodes, Pathways: pathways,
				Autoscales: p.autoscales, Flex: p.capacity == spec.Flex, Queued: p.queued,
				Dense: p.placedDensely(), Reserved: p.capacity == spec.Reserved,
				SubSlicing: p.subSlicing(), Cube: p.cube, Tolerate: strings.Join(p.ownTaints(), " "),
			})
		}
	}
	return out
}
