package cloud

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// newCluster checks a creation request and fills in what GKE would.
func (s *Server) newCluster(c *call) (*cluster, error) {
	var req container.CreateClusterRequest
	var raw struct {
		Cluster struct{ ControlPlaneEndpointsConfig json.RawMessage }
	}
	if err := c.decode(&req, &raw); err != nil {
		return nil, err
	}
	spec := read(req.Cluster)
	if err := checkName("cluster.name", spec.Name, maxGKEName); err != nil {
		return nil, err
	}
	if read(spec.Autopilot).Enabled {
		return nil, notEmulated("Autopilot")
	}
	cl := &cluster{ref: ClusterRef{c.project, c.location, spec.Name}, spec: spec}
	if s.clusters[cl.ref] != nil {
		return nil, alreadyExists("Already exists: %s.", cl.ref.path())
	}
	pools, err := firstPools(spec)
	if err := cmp.Or(err, fillVersion(spec), fillEndpoints(spec, raw.Cluster.ControlPlaneEndpointsConfig)); err != nil {
		return nil, err
	}
	fillCluster(cl.ref, spec)
	if err := checkCluster(cl.ref, spec); err != nil {
		return nil, err
	}
	if err = s.connect(cl); err == nil {
		err = s.addFirstPools(cl, pools)
	}
	if err != nil {
		s.forget(cl)
		return nil, err
	}
	return cl, nil
}

func (s *Server) addFirstPools(cl *cluster, pools []*container.NodePool) error {
	for _, poolSpec := range pools {
		if cl.pool(poolSpec.Name) != nil {
			return invalidField("cluster.node_pools.name", poolSpec.Name, "Node pool names must be unique.")
		}
		p, err := s.newPool(cl, poolSpec)
		if err != nil {
			return err
		}
		// gcloud sends auto-upgrade off for the first pool of a REGULAR cluster with a pinned
		// version. Nothing shows that GKE takes it anywhere else on a channel.
		if cl.spec.ReleaseChannel.Channel != defaultChannel {
			if err := checkAutoUpgrade(p); err != nil {
				return err
			}
		}
		cl.pools = append(cl.pools, p)
	}
	return nil
}

// firstPools takes the pools out of a new cluster, in whichever of the two ways it gives them.
func firstPools(spec *container.Cluster) ([]*container.NodePool, error) {
	pools, config, count := spec.NodePools, spec.NodeConfig, spec.InitialNodeCount
	spec.NodePools, spec.NodeConfig = nil, nil
	switch {
	case len(pools) > 0 && (config != nil || count != 0):
		return nil, invalid("It's invalid to specify both cluster.node_pools and cluster.initial_node_count or cluster.node_config.")
	case len(pools) > 0:
		return pools, nil
	case count <= 0:
		return nil, invalid("Cluster.initial_node_count must be greater than zero.")
	}
	return []*container.NodePool{{Name: "default-pool", Config: config, InitialNodeCount: count}}, nil
}

func fillVersion(spec *container.Cluster) (err error) {
	if spec.ReleaseChannel == nil {
		spec.ReleaseChannel = &container.ReleaseChannel{Channel: channelFor(spec.InitialClusterVersion)}
	}
	spec.ReleaseChannel.Channel = cmp.Or(spec.ReleaseChannel.Channel, noChannel)
	spec.InitialClusterVersion, err = masterVersion(spec.InitialClusterVersion, spec.ReleaseChannel.Channel)
	spec.CurrentMasterVersion = spec.InitialClusterVersion
	return err
}

// fillEndpoints starts from the defaults and the deprecated twins, and lays over them what was sent.
func fillEndpoints(spec *container.Cluster, sent json.RawMessage) error {
	private, networks := read(spec.PrivateClusterConfig), spec.MasterAuthorizedNetworksConfig
	ip := read(spec.ControlPlaneEndpointsConfig).IpEndpointsConfig
	if ip != nil && (networks != nil || private.EnablePrivateEndpoint) {
		return invalid("Cannot specify both control_plane_endpoints_config.ip_endpoints_config and its deprecated twins " +
			"master_authorized_networks_config or private_cluster_config.enable_private_endpoint.")
	}
	if private.EnablePrivateNodes {
		ensure(&spec.NetworkConfig).DefaultEnablePrivateNodes = true
	}
	spec.ControlPlaneEndpointsConfig = &container.ControlPlaneEndpointsConfig{IpEndpointsConfig: &container.IPEndpointsConfig{
		Enabled: true, EnablePublicEndpoint: !private.EnablePrivateEndpoint, AuthorizedNetworksConfig: networks,
		GlobalAccess: read(private.MasterGlobalAccessConfig).Enabled,
	}}
	return overlayEndpoints(spec.ControlPlaneEndpointsConfig, sent)
}

// overlayEndpoints changes only the switches that were sent. It needs the raw
// message, because for these an explicit false differs from an absent field.
func overlayEndpoints(config *container.ControlPlaneEndpointsConfig, sent json.RawMessage) error {
	if len(sent) > 0 {
		var alone container.ControlPlaneEndpointsConfig
		if err := cmp.Or(json.Unmarshal(sent, &alone), json.Unmarshal(sent, config)); err != nil {
			return err
		}
		if networks := read(alone.IpEndpointsConfig).AuthorizedNetworksConfig; networks != nil {
			config.IpEndpointsConfig.AuthorizedNetworksConfig = networks // replaced whole
		}
	}
	ensure(&config.DnsEndpointConfig)
	ip := ensure(&config.IpEndpointsConfig)
	ensure(&ip.AuthorizedNetworksConfig)
	ip.EnablePublicEndpoint = ip.EnablePublicEndpoint && ip.Enabled
	return nil
}

func fillCluster(ref ClusterRef, spec *container.Cluster) {
	spec.Id, spec.Etag, spec.LabelFingerprint, spec.CreateTime = randomHex(64), randomHex(32), randomHex(8), now()
	spec.Location, spec.Zone, spec.Status = ref.Location, ref.Location, provisioning
	spec.Endpoint, spec.StatusMessage, spec.Conditions, spec.InstanceGroupUrls, spec.CurrentNodeCount = "", "", nil, nil, 0
	if len(spec.Locations) == 0 {
		spec.Locations = []string{ref.Location}
		if isRegion(ref.Location) {
			spec.Locations = []string{ref.Location + "-a", ref.Location + "-b", ref.Location + "-c"}
		}
	}
	ensure(&spec.MasterAuth)
	ensure(&spec.NetworkConfig)
	maxPods := ensure(&spec.DefaultMaxPodsConstraint)
	maxPods.MaxPodsPerNode = cmp.Or(maxPods.MaxPodsPerNode, 110)
	autoscaling := ensure(&spec.Autoscaling)
	autoscaling.AutoscalingProfile = cmp.Or(autoscaling.AutoscalingProfile, "BALANCED")
	addons := ensure(&spec.AddonsConfig)
	addons.GcePersistentDiskCsiDriverConfig = cmp.Or(addons.GcePersistentDiskCsiDriverConfig, &container.GcePersistentDiskCsiDriverConfig{Enabled: true})
	addons.KubernetesDashboard = cmp.Or(addons.KubernetesDashboard, &container.KubernetesDashboard{Disabled: true})
	addons.NetworkPolicyConfig = cmp.Or(addons.NetworkPolicyConfig, &container.NetworkPolicyConfig{Disabled: true})
	spec.ShieldedNodes = cmp.Or(spec.ShieldedNodes, &container.ShieldedNodes{Enabled: true})
	spec.LoggingService = cmp.Or(spec.LoggingService, "logging.googleapis.com/kubernetes")
	spec.MonitoringService = cmp.Or(spec.MonitoringService, "monitoring.googleapis.com/kubernetes")
}

// checkCluster holds the rules that a cluster keeps through every update.
func checkCluster(ref ClusterRef, spec *container.Cluster) error {
	identity, own := read(spec.WorkloadIdentityConfig).WorkloadPool, ref.Project+".svc.id.goog"
	endpoints := spec.ControlPlaneEndpointsConfig
	switch {
	case isZone(ref.Location) && !slices.Contains(spec.Locations, ref.Location):
		return invalidField("cluster.locations", spec.Locations, "They must include the cluster's zone %s.", ref.Location)
	case identity != "" && identity != own:
		return invalidField("cluster.workload_identity_config.workload_pool", identity, "The only supported pool is %q.", own)
	case identity == "" && read(spec.AddonsConfig.GcsFuseCsiDriverConfig).Enabled:
		return invalid("Workload Identity must be enabled for the GcsFuseCsiDriver addon.")
	case identity == "" && read(spec.AddonsConfig.HighScaleCheckpointingConfig).Enabled:
		return invalid("Workload Identity must be enabled for the HighScaleCheckpointing addon.")
	case spec.NetworkConfig.DefaultEnablePrivateNodes && read(spec.IpAllocationPolicy).UseRoutes:
		return invalid("Private nodes require a VPC-native cluster.")
	case spec.NetworkConfig.EnableMultiNetworking && spec.NetworkConfig.DatapathProvider != "ADVANCED_DATAPATH":
		return invalid("Multi-networking requires Dataplane V2 (ADVANCED_DATAPATH).")
	case !endpoints.IpEndpointsConfig.Enabled && !endpoints.DnsEndpointConfig.AllowExternalTraffic:
		return invalid("IP endpoints cannot be disabled unless the DNS endpoint allows external traffic.")
	}
	return cmp.Or(
		checkZones("cluster.locations", spec.Locations, regionOf(ref.Location)),
		checkResourceLabels("cluster.resource_labels", spec.ResourceLabels),
		checkMaxPods("cluster.default_max_pods_constraint", spec.DefaultMaxPodsConstraint),
		checkAuthorizedNetworks(endpoints.IpEndpointsConfig.AuthorizedNetworksConfig),
		checkAutoprovisioning(spec.Autoscaling),
		checkZones("autoscaling.autoprovisioning_locations", spec.Autoscaling.AutoprovisioningLocations, regionOf(ref.Location)),
	)
}

func checkAuthorizedNetworks(config *container.MasterAuthorizedNetworksConfig) error {
	const field = "authorized_networks_config.cidr_blocks"
	if n := len(config.CidrBlocks); n > 50 || n > 0 && !config.Enabled {
		return invalidField(field, n, "At most 50 networks can be given, and only when authorized networks are enabled.")
	}
	for _, block := range config.CidrBlocks {
		if prefix, err := netip.ParsePrefix(block.CidrBlock); err != nil || prefix != prefix.Masked() {
			return invalidField(field, block.CidrBlock, "Must be a CIDR range.")
		}
	}
	return nil
}

func checkAutoprovisioning(config *container.ClusterAutoscaling) error {
	limited := map[string]bool{}
	for _, limit := range config.ResourceLimits {
		if limit.Minimum < 0 || limit.Minimum > limit.Maximum {
			return invalidField("autoscaling.resource_limits", limit.ResourceType, "The minimum must be between 0 and the maximum.")
		}
		if name := limit.ResourceType; limited[name] || name != "cpu" && name != "memory" && !strings.HasPrefix(name, "nvidia-") && len(machine.With(name)) == 0 {
			return invalidField("autoscaling.resource_limits", name, "Must be cpu, memory or a type of accelerator, each at most once.")
		}
		limited[limit.ResourceType] = true
	}
	if config.EnableNodeAutoprovisioning && (!limited["cpu"] || !limited["memory"]) {
		return invalid("Resource limits for cpu and memory must be defined to enable node autoprovisioning.")
	}
	return nil
}
