package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Summary is a cluster in one line.
type Summary struct {
	gcp.Ref
	Status  string `json:"status,omitempty"`
	Version string `json:"version,omitempty"`
	// Types counts the node pools of each TPU and GPU type.
	Types map[string]int `json:"types,omitempty"`
}

// Summarize needs no further request.
func Summarize(live *gcp.Cluster) Summary {
	s := Summary{Ref: live.Ref, Status: live.Status, Version: live.CurrentMasterVersion, Types: map[string]int{}}
	for _, np := range live.NodePools {
		p := readPool(np, int(np.InitialNodeCount), "")
		switch {
		case p.policy != "" && p.shape.Kind != catalog.GPU && np.PlacementPolicy.TpuTopology == "":
			s.Types[p.machineType]++ // Only the policy knows the topology.
		case p.runsJobs(live.Name):
			s.Types[p.shape.Name]++
		}
	}
	return s
}

// Description is a cluster's pools, their health, and what runs on them.
type Description struct {
	Summary
	Pools       []PoolDescription `json:"pools"`
	Chips       int64             `json:"chips"`
	ChipsInUse  int64             `json:"chips_in_use"`
	RunningPods int               `json:"running_pods"`
}

// PoolDescription is one node pool.
type PoolDescription struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	// SliceSize is the VMs in one slice of the type.
	SliceSize   int           `json:"slice_size,omitempty"`
	MachineType string        `json:"machine_type"`
	Capacity    spec.Capacity `json:"capacity,omitempty"`
	Status      string        `json:"status,omitempty"`
	// ExpectedNodes is how many there should be now; an autoscaling pool may grow to MaxNodes.
	ExpectedNodes int   `json:"expected_nodes"`
	MaxNodes      int   `json:"max_nodes,omitempty"`
	HealthyNodes  int   `json:"healthy_nodes"`
	TotalNodes    int   `json:"total_nodes"`
	Chips         int64 `json:"chips"`
	ChipsInUse    int64 `json:"chips_in_use"`
}

// Describe counts pods in one namespace, or in all but the system's if that is empty.
// With no cloud, live is nil and the pools are known only from their nodes.
func Describe(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster, k *kube.Client, namespace string) (Description, error) {
	d := Description{Summary: Summary{Ref: gcp.Ref{Name: k.Name}}, Pools: []PoolDescription{}}
	var pools []nodePool
	var all occupancy
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { all, err = readOccupancy(ctx, k, namespace); return err })
	if live != nil {
		d.Summary = Summarize(live)
		group.Go(func() (err error) { pools, err = readJobPools(ctx, cloud, live, k); return err })
	}
	if err := group.Wait(); err != nil {
		return d, err
	}
	if live == nil {
		pools = poolsOnNodes(all)
	}
	for _, p := range pools {
		use := all.of(p.name)
		row := PoolDescription{
			Name: p.name, Type: p.shape.Name, SliceSize: p.shape.VMsPerSlice, MachineType: p.machineType,
			Capacity: p.capacity, Status: p.status(), ExpectedNodes: p.nodes,
			HealthyNodes: use.healthy, TotalNodes: use.nodes, Chips: use.chips, ChipsInUse: use.chipsInUse,
		}
		if p.autoscales {
			row.MaxNodes = p.nodes
			if !p.isSlice() || use.nodes == 0 {
				limits := p.live.Autoscaling
				row.ExpectedNodes = max(use.nodes, int(limits.MinNodeCount), int(limits.TotalMinNodeCount))
			}
		}
		d.Pools = append(d.Pools, row)
		d.Chips, d.ChipsInUse = d.Chips+use.chips, d.ChipsInUse+use.chipsInUse
	}
	d.RunningPods = all.pods
	return d, nil
}

func poolsOnNodes(all occupancy) []nodePool {
	var pools []nodePool
	for name := range all.pools {
		use := all.of(name)
		p := nodePool{name: name, machineType: use.sample[catalog.LabelInstanceType], nodes: use.nodes}
		if p.shape, _ = catalog.FromLabels(use.sample); p.isSlice() {
			p.nodes = p.shape.VMsPerSlice
		}
		pools = append(pools, p)
	}
	slices.SortFunc(pools, byName)
	return pools
}

// TypeList is Types for a table: "l4-1,2xv6e-16".
func (s Summary) TypeList() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.Types)) {
		if n := s.Types[name]; n > 1 {
			name = strconv.Itoa(n) + "x" + name
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, ",")
}
