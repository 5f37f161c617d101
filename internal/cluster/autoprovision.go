package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// chipLimits are the limits within which GKE makes pools by itself. There are none where it does not.
type chipLimits []*container.ResourceLimit

func limitsOf(scaling *container.ClusterAutoscaling) chipLimits {
	if scaling == nil || !scaling.EnableNodeAutoprovisioning {
		return nil
	}
	return scaling.ResourceLimits
}

// of returns the limit on a resource, which is cpu, memory or an accelerator, or nil.
func (l chipLimits) of(resource string) *container.ResourceLimit {
	if i := slices.IndexFunc(l, func(limit *container.ResourceLimit) bool { return limit.ResourceType == resource }); i >= 0 {
		return l[i]
	}
	return nil
}

// autoprovisioning returns the cluster's fields for the pools that turn it on or off, or nil.
// The list of limits is replaced whole, so it keeps the ones there are.
func autoprovisioning(c *spec.Cluster, zone string, live chipLimits) (apijson.Tree, spec.Problems) {
	var ps spec.Problems
	var limits chipLimits
	kept := slices.Clone(live)
	for i, p := range c.Pools {
		a, shape, key := p.Autoprovisioning, p.Shape(), fmt.Sprintf("pools[%d].autoprovisioning", i)
		if a.IsOff() {
			kept = slices.DeleteFunc(kept, func(limit *container.ResourceLimit) bool { return limit.ResourceType == shape.Accelerator })
		}
		if !a.IsOn() {
			continue
		}
		if limits.of(shape.Accelerator) != nil {
			ps.Addf(key, "the limits are for all %s chips of the cluster, and another pool already gives them", shape.Accelerator)
		}
		chips := int64(shape.Chips() * max(p.Slices, 1))
		if shape.Kind == catalog.GPU {
			chips *= int64(cmp.Or(p.Nodes, spec.DefaultGPUNodes))
		}
		limit := *cmp.Or(live.of(shape.Accelerator), &container.ResourceLimit{ResourceType: shape.Accelerator, Maximum: chips})
		if limit.Maximum = cmp.Or(int64(a.MaxChips), limit.Maximum); a.MinChips != nil {
			limit.Minimum = int64(*a.MinChips)
		}
		if limit.Maximum < int64(shape.Chips()) {
			ps.Addf(key+".max_chips", "%d is fewer than the %d chips of one %s", limit.Maximum, shape.Chips(), shape.Name)
		} else if limit.Minimum > limit.Maximum {
			ps.Addf(key+".min_chips", "%d is more than the maximum, %d", limit.Minimum, limit.Maximum)
		}
		limits = append(limits, &limit)
	}
	isChips := func(limit *container.ResourceLimit) bool {
		return limit.ResourceType != "cpu" && limit.ResourceType != "memory"
	}
	switch {
	case limits != nil:
	case len(kept) == len(live):
		return nil, nil
	case !slices.ContainsFunc(kept, isChips):
		return apijson.At("autoscaling", container.ClusterAutoscaling{ForceSendFields: []string{"EnableNodeAutoprovisioning", "ResourceLimits", "AutoprovisioningLocations"}}), nil
	}
	// GKE demands limits on cpu and memory. These are xpk's, which no cluster reaches.
	for _, other := range append(kept, &container.ResourceLimit{ResourceType: "cpu", Minimum: 1, Maximum: 1_000_000},
		&container.ResourceLimit{ResourceType: "memory", Minimum: 1, Maximum: 10_000_000}) {
		if limits.of(other.ResourceType) == nil {
			limits = append(limits, other)
		}
	}
	scaling := &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true, ResourceLimits: limits}
	if live == nil {
		scaling.AutoprovisioningLocations = []string{zone}
		scaling.AutoprovisioningNodePoolDefaults = &container.AutoprovisioningNodePoolDefaults{
			Management:  &container.NodeManagement{AutoRepair: true, AutoUpgrade: true},
			OauthScopes: nodeScopes("devstorage.read_write"),
		}
	}
	return apijson.At("autoscaling", scaling), ps
}

// quota puts one pool of the most that GKE may make in the place of those of each accelerator with a limit.
func (l chipLimits) quota(pools []queue.Pool) []queue.Pool {
	for _, limit := range l {
		// The quota is counted in the largest machines that come to the limit exactly.
		var unit catalog.Shape
		for _, e := range catalog.All() {
			if e.Accelerator == limit.ResourceType && e.ChipsPerVM > unit.ChipsPerVM &&
				(limit.Maximum%int64(e.ChipsPerVM) == 0 || unit.ChipsPerVM == 0) {
				unit = e.Shape
			}
		}
		if unit.Name == "" {
			continue
		}
		var taints []string
		pools = slices.DeleteFunc(pools, func(p queue.Pool) bool {
			covered := p.Shape.Accelerator == unit.Accelerator && !p.Queued
			if covered {
				taints = append(taints, strings.Fields(p.Tolerate)...)
			}
			return covered
		})
		pools = append(pools, queue.Pool{
			Name: "autoprovisioned-" + unit.Accelerator, Shape: unit, MachineType: unit.MachineType,
			Nodes: int(limit.Maximum) / unit.ChipsPerVM, Autoscales: true, AnyShape: true,
			Tolerate: strings.Join(slices.Compact(slices.Sorted(slices.Values(taints))), " "),
		})
	}
	return pools
}

// realPools returns the pools that are to exist, where quota also has ones that GKE may make.
func (p *planner) realPools(quota []queue.Pool) []queue.Pool {
	if p.fleet.limits == nil {
		return quota
	}
	return quotaPools(p.spec.Name, p.planned)
}
