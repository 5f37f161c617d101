package cluster

import (
	"cmp"
	"context"
	"path"
	"slices"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/spec"
)

// primaryOf returns the first interface of a cluster's nodes, from its request or from what GKE reports.
func primaryOf(c *container.Cluster) spec.Attachment {
	config := cmp.Or(c.NetworkConfig, &container.NetworkConfig{})
	at := spec.Attachment{Network: cmp.Or(config.Network, c.Network, "default"), Subnetwork: c.Subnetwork}
	if c.IpAllocationPolicy == nil || !c.IpAllocationPolicy.CreateSubnetwork {
		// The subnets of an auto-mode network have its name.
		at.Subnetwork = cmp.Or(at.Subnetwork, path.Base(at.Network))
	}
	return at
}

// gpuNetworks returns the networks of a pool's GPU type, whether or not it is in them.
func (p nodePool) gpuNetworks(cluster string) []spec.Network {
	return network.ForGPUs(cluster, p.zone, p.shape)
}

func (p nodePool) isIn(networks []spec.Attachment) bool {
	return slices.EqualFunc(p.networks, networks, func(a, b spec.Attachment) bool { return path.Base(a.Subnetwork) == path.Base(b.Subnetwork) })
}

// connect chooses a new pool's further networks. Without a word from the spec it goes where its fellows are.
func (m *matcher) connect(path string, want spec.Pool, p *nodePool, like nodePool) {
	ofType := network.Attachments(p.gpuNetworks(m.spec.Name))
	switch {
	case want.AdditionalNetworks != nil:
		p.networks, p.ownNetworks = want.AdditionalNetworks, true
	case spec.Off(want.GPUNetworks) && len(ofType) > 0:
		p.ownNetworks = true
	case want.GPUNetworks == nil && like.name != "":
		p.networks, p.ownNetworks = like.networks, like.live.NetworkConfig == nil || like.live.NetworkConfig.AcceleratorNetworkProfile == ""
	case want.GPUNetworks != nil || !m.singleNetwork:
		p.networks, p.ownNetworks = ofType, len(ofType) > 0
	}
	if len(p.networks) > 0 && m.singleNetwork {
		m.problem(path+".additional_networks", "cluster %s was made without multi-networking, so its nodes have one network each", m.spec.Name)
	}
}

// networkMisfit says why p's networks, which cannot change, are not those that want states.
func (m *matcher) networkMisfit(want spec.Pool, p nodePool) string {
	ofType := network.Attachments(p.gpuNetworks(m.spec.Name))
	switch {
	case want.AdditionalNetworks != nil && !p.isIn(want.AdditionalNetworks):
		return "it is in other networks"
	case want.GPUNetworks != nil && len(ofType) > 0 && p.isIn(ofType) != *want.GPUNetworks:
		return "its GPU networks are not as asked"
	}
	return ""
}

// networkRequest says what a cluster with these pools needs of networks. Its Pools are in their order.
func networkRequest(c *spec.Cluster, primary spec.Attachment, pools []nodePool) network.Request {
	req := network.Request{Stated: c.Networks, Primary: primary, Egress: spec.On(cmp.Or(privateNodes(c), c.CloudNAT)) && !spec.Off(c.CloudNAT)}
	for _, pool := range pools {
		req.Pools = append(req.Pools, network.Pool{Interfaces: pool.networks, Nodes: pool.nodes})
		if own := pool.gpuNetworks(c.Name); c.Pools != nil && pool.group != "" && pool.isIn(network.Attachments(own)) {
			req.Defaults = append(req.Defaults, own...)
		}
	}
	return req
}

// planNetworks needs no other step, so networks are made while the control plane is.
func (p *planner) planNetworks(ctx context.Context, h host, changes poolChanges) error {
	pools := changes.result()
	req := networkRequest(p.spec, h.primary, pools)
	req.Cloud, req.Ref, req.PoolSteps = p.Cloud, p.Ref, p.poolSteps
	for _, created := range changes.create {
		req.Pools[slices.IndexFunc(pools, func(pool nodePool) bool { return pool.name == created.name })].Key = created.path + ".additional_networks"
	}
	steps, err := network.Plan(ctx, req)
	p.Merge(steps)
	return err
}
