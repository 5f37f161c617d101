package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/spec"
)

// exportSettings states what is turned on, leaving out a setting that some pool lacks: stating that would re-create nodes.
func exportSettings(ctx context.Context, cloud *gcp.Client, c *spec.Cluster, live *gcp.Cluster, pools []nodePool) error {
	have := apijson.Of(live.Cluster)
	// try keeps a setting if the cluster and its pools already meet it.
	try := func(set func(*spec.Cluster)) {
		trial := *c
		set(&trial)
		lacks := func(p nodePool) bool { return p.lookedAfter(c.Name) && len(p.editsFor(everyPool(&trial)).updates) > 0 }
		if len(apijson.Diff(statedBy(settingsOf(&trial)), have)) == 0 && !slices.ContainsFunc(pools, lacks) {
			*c = trial
		}
	}
	if live.Network != "default" {
		c.Network, c.Subnetwork = primaryOf(live.Cluster).Network, live.Subnetwork
		c.Network = strings.TrimPrefix(c.Network, "projects/"+c.Project+"/global/networks/")
	}
	on := new(true)
	try(func(c *spec.Cluster) { c.WorkloadIdentity = on })
	try(func(c *spec.Cluster) { c.CSIDrivers.GCSFuse = on })
	try(func(c *spec.Cluster) { c.CSIDrivers.Filestore = on })
	try(func(c *spec.Cluster) { c.CSIDrivers.Parallelstore = on })
	try(func(c *spec.Cluster) { c.CSIDrivers.Lustre = on })
	try(func(c *spec.Cluster) { c.CSIDrivers.Lustre, c.CSIDrivers.LustreLegacyPort = on, on })
	try(func(c *spec.Cluster) { c.Private = on })
	try(func(c *spec.Cluster) { c.Private, c.PrivateEndpoint = on, on })
	try(func(c *spec.Cluster) { c.MasterGlobalAccess = on })
	blocks, _ := apijson.Get(have, fieldAuthorized+".cidrBlocks").([]any)
	for _, block := range blocks {
		fields, _ := block.(apijson.Tree)
		c.AuthorizedNetworks = append(c.AuthorizedNetworks, apijson.Text(fields["cidrBlock"]))
	}
	limits := limitsOf(live.Autoscaling)
	for i := range c.Pools {
		// Stating it would let GKE remove the pools that it now may not.
		p, accelerator := &c.Pools[i], c.Pools[i].Shape().Accelerator
		if limit := limits.of(accelerator); limit != nil && limit.Maximum >= int64(p.Shape().Chips()) &&
			!slices.ContainsFunc(pools, func(p nodePool) bool { return p.shape.Accelerator == accelerator && !p.autoprovisioned() }) {
			p.Autoprovisioning = &spec.Autoprovisioning{MinChips: new(int(limit.Minimum)), MaxChips: int(limit.Maximum)}
			limits = slices.DeleteFunc(slices.Clone(limits), func(other *container.ResourceLimit) bool { return other == limit })
		}
	}
	if c.Private == nil {
		return nil
	}
	missing, err := network.Plan(ctx, network.Request{Cloud: cloud, Ref: live.Ref, Primary: primaryOf(live.Cluster), Egress: true})
	if errors.Is(err, gcp.ErrPermission) {
		return nil // There may be a NAT, so the file does not say that there is none.
	}
	if len(missing.Steps) > 0 {
		c.CloudNAT = new(false)
	}
	return err
}

// exportOptions adds what sets a pool apart from others of its type.
func (p nodePool) exportOptions(cluster string, want *spec.Pool) {
	if len(p.networks) > 0 && !p.isIn(network.Attachments(p.gpuNetworks(cluster))) {
		want.AdditionalNetworks = p.networks
	}
	if p.subSlicing() {
		want.SubSlicing = new(true)
	}
	if p.autoscales && p.capacity != spec.Flex && !p.autoprovisioned() && !p.isSlice() {
		want.MinNodes = new(int(p.live.Autoscaling.MinNodeCount*int64(len(p.live.Locations)) + p.live.Autoscaling.TotalMinNodeCount))
	}
}

// widen lets a spec pool stand for one more member, which may have been bought in another way.
func widen(pool *spec.Pool, member spec.Pool) {
	var order []string
	for _, capacity := range []spec.Capacity{spec.Reserved, spec.OnDemand, spec.Spot, spec.Flex} {
		if pool.Capacity.Has(capacity) || member.Capacity == capacity {
			order = append(order, string(capacity))
		}
	}
	pool.Capacity = spec.Capacity(strings.Join(order, ","))
	if names := pool.Reservations(); member.Reservation != "" && !slices.Contains(names, member.Reservation) {
		pool.Reservation = strings.Join(append(names, member.Reservation), ",")
	}
}
