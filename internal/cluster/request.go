package cluster

import (
	"cmp"
	"slices"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The requests here ask for what xpk asks for, so that either tool can work on the other's clusters.

const (
	asNeeded = "AS_NEEDED"
	periodic = "PERIODIC"
	// A node takes a pod range of twice its pod limit, so the default of 110 would run a cluster out of addresses at 1,024 nodes.
	slicePodsPerNode = 15
	maxPathwaysNodes = 20
	// labelDRA has GKE hand out the networks that it made for a pool.
	labelDRA = "cloud.google.com/gke-networking-dra-driver"
)

func scopes(names ...string) []string {
	urls := make([]string, len(names))
	for i, name := range names {
		urls[i] = "https://www.googleapis.com/auth/" + name
	}
	slices.Sort(urls)
	return urls
}

// nodeScopes is what gcloud calls gke-default, and more.
func nodeScopes(more ...string) []string {
	return scopes(append(more, "devstorage.read_only", "logging.write", "monitoring", "service.management.readonly", "servicecontrol", "trace.append")...)
}

func clusterLabels() map[string]string {
	return map[string]string{"gke_product_type": "xpk", labelCluster: "true"}
}

func defaultSystemPool(c *spec.Cluster) *container.NodePool {
	system := &container.NodePool{
		Name:             systemPool,
		InitialNodeCount: int64(cmp.Or(c.SystemPool.Nodes, spec.DefaultSystemNodes)),
		Autoscaling:      &container.NodePoolAutoscaling{Enabled: true, TotalMinNodeCount: 1, TotalMaxNodeCount: spec.MaxPoolNodes},
		Config: &container.NodeConfig{
			MachineType:    cmp.Or(c.SystemPool.MachineType, spec.DefaultSystemMachineType),
			OauthScopes:    nodeScopes(),
			ResourceLabels: clusterLabels(),
		},
		Management:      &container.NodeManagement{AutoRepair: true, AutoUpgrade: true},
		UpgradeSettings: &container.UpgradeSettings{MaxSurge: 1},
	}
	if !slices.ContainsFunc(c.Pools, func(p spec.Pool) bool { return p.Shape().Kind == catalog.GPU }) {
		system.Autoscaling.LocationPolicy = "BALANCED"
		system.Config.OauthScopes = nodeScopes("devstorage.full_control")
	}
	return system
}

// clusterRequest lays what the spec states over slipway's defaults.
func clusterRequest(c *spec.Cluster, release release, stated apijson.Tree) *container.Cluster {
	system := overlay(defaultSystemPool(c), apijson.Merge(everyPool(c), poolFields(c.SystemPool.Raw)))
	req := &container.Cluster{
		Name: c.Name,
		// Without locations, a regional cluster would spread every pool over three zones.
		Locations:             []string{c.Zone},
		InitialClusterVersion: release.version,
		ReleaseChannel:        &container.ReleaseChannel{Channel: release.channel},
		ResourceLabels:        clusterLabels(),
		NodePools:             []*container.NodePool{system},
		Autoscaling:           &container.ClusterAutoscaling{AutoscalingProfile: "OPTIMIZE_UTILIZATION"},
		IpAllocationPolicy:    &container.IPAllocationPolicy{UseIpAliases: true},
		NetworkConfig:         &container.NetworkConfig{DatapathProvider: "ADVANCED_DATAPATH", EnableMultiNetworking: true},
		ControlPlaneEndpointsConfig: &container.ControlPlaneEndpointsConfig{
			DnsEndpointConfig: &container.DNSEndpointConfig{AllowExternalTraffic: true},
		},
	}
	if own := c.Owned(c.Network); own != nil {
		subnet := cmp.Or(own.Subnet(c.Subnetwork), &own.Subnets[0])
		req.Subnetwork = subnet.Name
		if subnet.SecondaryRanges["pods"] != "" {
			req.IpAllocationPolicy.ClusterSecondaryRangeName = "pods"
		}
		if subnet.SecondaryRanges["services"] != "" {
			req.IpAllocationPolicy.ServicesSecondaryRangeName = "services"
		}
	}
	return apijson.Decode[container.Cluster](apijson.Of(req), stated)
}

// host is what a pool's request must know of the cluster that it joins.
type host struct {
	// nodeVersion is empty to leave the choice to GKE.
	nodeVersion     string
	multiNetworking bool
	// everyPool is the fields that the cluster's settings ask of its pools.
	everyPool apijson.Tree
	// pinned is the spec's version if the control plane is to have it. Older pools then move to nodeVersion.
	pinned string
	// restart says that the nodes must be made again for a setting to take effect.
	restart bool
	// primary is the nodes' first interface, and limits are those of autoprovisioning.
	primary spec.Attachment
	limits  chipLimits
}

// poolRequest lays what the spec states over slipway's defaults.
func poolRequest(p nodePool, h host) *container.NodePool {
	return overlay(defaultPool(p, h), apijson.Merge(h.everyPool, p.stated))
}

// overlay also drops the defaults that the stated fields rule out.
func overlay(req *container.NodePool, stated apijson.Tree) *container.NodePool {
	states := func(field string) bool { return apijson.Get(stated, field) != nil }
	if states("config.serviceAccount") {
		// As in gcloud: the account's own roles are the limit, and not the scopes.
		full := scopes("devstorage.full_control")
		more := slices.DeleteFunc(req.Config.OauthScopes, func(scope string) bool { return scope != full[0] })
		req.Config.OauthScopes = slices.Concat(more, scopes("cloud-platform", "userinfo.email"))
	}
	if a := req.Autoscaling; a != nil && (states("autoscaling.maxNodeCount") || apijson.Get(stated, "autoscaling.enabled") == false) {
		a.TotalMinNodeCount, a.TotalMaxNodeCount = 0, 0
	}
	return apijson.Decode[container.NodePool](apijson.Of(req), stated)
}

func defaultPool(p nodePool, h host) *container.NodePool {
	config := &container.NodeConfig{
		MachineType:    p.machineType,
		OauthScopes:    nodeScopes("cloud-platform", "devstorage.full_control"),
		ResourceLabels: map[string]string{labelGroup: p.group},
	}
	req := &container.NodePool{
		Name: p.name, Locations: []string{p.zone}, InitialNodeCount: int64(p.nodes), Config: config,
		Management:      &container.NodeManagement{AutoRepair: true, AutoUpgrade: true},
		UpgradeSettings: &container.UpgradeSettings{MaxSurge: 1},
	}
	if p.name == queue.PathwaysPool {
		req.Version, req.InitialNodeCount = h.nodeVersion, 1
		req.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, MinNodeCount: 1, MaxNodeCount: int64(p.nodes)}
		return req
	}

	config.Gvnic = &container.VirtualNIC{Enabled: true}
	config.HostMaintenancePolicy = &container.HostMaintenancePolicy{MaintenanceInterval: p.maintenance}
	if p.ownNetworks {
		req.NetworkConfig = &container.NodeNetworkConfig{}
		for _, at := range p.networks {
			req.NetworkConfig.AdditionalNodeNetworkConfigs = append(req.NetworkConfig.AdditionalNodeNetworkConfigs,
				&container.AdditionalNodeNetworkConfig{Network: at.Network, Subnetwork: at.Subnetwork})
		}
	} else if p.shape.NetworkProfile && h.multiNetworking {
		req.NetworkConfig = &container.NodeNetworkConfig{AcceleratorNetworkProfile: "auto"}
		config.Labels = map[string]string{labelDRA: "true"}
	}
	switch p.shape.Kind {
	case catalog.TPU:
		req.Version = h.nodeVersion
	case catalog.GPU:
		config.OauthScopes = scopes("cloud-platform")
		config.Accelerators = []*container.AcceleratorConfig{{
			AcceleratorType: p.shape.Accelerator, AcceleratorCount: int64(p.shape.ChipsPerVM),
			GpuDriverInstallationConfig: &container.GPUDriverInstallationConfig{GpuDriverVersion: "LATEST"},
		}}
	}
	if least := p.asked.MinNodes; least != nil {
		req.InitialNodeCount = int64(*least)
	}
	setPlacement(req, p)
	setCapacity(req, p)
	return req
}

func setPlacement(req *container.NodePool, p nodePool) {
	switch {
	case p.policy != "":
		req.PlacementPolicy = &container.PlacementPolicy{PolicyName: p.policy}
	case p.compact:
		req.PlacementPolicy = &container.PlacementPolicy{Type: "COMPACT"}
	case p.dense:
		req.Config.ResourceLabels[labelDense] = "true"
	}
	if p.isSlice() {
		req.MaxPodsConstraint = &container.MaxPodsConstraint{MaxPodsPerNode: slicePodsPerNode}
		if !p.shape.NeedsPolicy {
			req.PlacementPolicy.TpuTopology = p.shape.Topology
		}
	}
}

func setCapacity(req *container.NodePool, p nodePool) {
	switch p.capacity {
	case spec.Spot:
		req.Config.Spot = true
	case spec.Reserved:
		req.Config.ReservationAffinity = &container.ReservationAffinity{
			ConsumeReservationType: "SPECIFIC_RESERVATION", Key: "compute.googleapis.com/reservation-name", Values: []string{p.reservation},
		}
	case spec.Flex:
		req.Config.FlexStart = true
		req.Config.ReservationAffinity = &container.ReservationAffinity{ConsumeReservationType: "NO_RESERVATION"}
		req.InitialNodeCount = 0
		req.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, LocationPolicy: "ANY", MaxNodeCount: int64(p.nodes)}
		req.Management = &container.NodeManagement{AutoUpgrade: true, ForceSendFields: []string{"AutoRepair"}}
		if p.queued {
			req.QueuedProvisioning = &container.QueuedProvisioning{Enabled: true}
		}
	}
}

// policyMark starts the description of a policy that slipway made, since policies have no labels.
const policyMark = "Made by slipway for cluster "

func policyRequest(p nodePool, cluster string) *compute.ResourcePolicy {
	policy := &compute.ResourcePolicyWorkloadPolicy{Type: "HIGH_THROUGHPUT", AcceleratorTopology: p.shape.Topology}
	if p.cube {
		policy.AcceleratorTopologyMode = provisionOnly
	}
	return &compute.ResourcePolicy{Name: p.policy, Description: policyMark + cluster, WorkloadPolicy: policy}
}
