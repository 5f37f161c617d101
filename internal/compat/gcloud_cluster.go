package compat

import (
	"maps"
	"strings"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
)

// ClusterArguments applies flags of `gcloud container clusters create` to a cluster.
func ClusterArguments(text string, c *spec.Cluster) error {
	const (
		ranges     = "ipAllocationPolicy."
		dns        = "networkConfig.dnsConfig."
		window     = "maintenancePolicy.window."
		authorized = "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig."
	)
	r, system := rawFlags{&c.Raw}, rawFlags{&c.SystemPool.Raw}
	flags := nodeFlags(system)
	maps.Copy(flags, gcloudFlags{
		"network":                       into(&c.Network),
		"subnetwork":                    into(&c.Subnetwork),
		"cluster-ipv4-cidr":             r.text(ranges + "clusterIpv4CidrBlock"),
		"services-ipv4-cidr":            r.text(ranges + "servicesIpv4CidrBlock"),
		"cluster-secondary-range-name":  r.text(ranges + "clusterSecondaryRangeName"),
		"services-secondary-range-name": r.text(ranges + "servicesSecondaryRangeName"),
		"enable-ip-alias":               r.toggle(ranges + "useIpAliases"),
		"create-subnetwork": r.as("ipAllocationPolicy", func(text string) (any, error) {
			fields, err := dictFields(text, map[string]string{"name": "subnetworkName", "range": "nodeIpv4CidrBlock"})
			return apijson.Merge(fields, apijson.At("createSubnetwork", true)), err
		}),
		"default-max-pods-per-node": r.text("defaultMaxPodsConstraint.maxPodsPerNode"),
		"enable-multi-networking":   r.toggle("networkConfig.enableMultiNetworking"),
		"enable-dataplane-v2": onOff(func(on bool) {
			r.put("networkConfig.datapathProvider", map[bool]string{true: "ADVANCED_DATAPATH", false: "LEGACY_DATAPATH"}[on])
		}),

		"enable-private-nodes":        onOff(func(on bool) { c.Private = &on }),
		"enable-private-endpoint":     onOff(func(on bool) { c.PrivateEndpoint = &on }),
		"enable-master-global-access": onOff(func(on bool) { c.MasterGlobalAccess = &on }),
		"enable-dns-access":           r.toggle("controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic"),
		"master-ipv4-cidr": r.as("privateClusterConfig", func(text string) (any, error) {
			return apijson.Tree{"enablePrivateNodes": true, "masterIpv4CidrBlock": text}, nil
		}),
		"enable-master-authorized-networks": r.toggle(authorized + "enabled"),
		"master-authorized-networks":        {set: func(text string) error { c.AuthorizedNetworks = commaList(text); return nil }},

		"cluster-dns":        r.oneOf(dns+"clusterDns", map[string]string{"clouddns": "CLOUD_DNS", "kubedns": "KUBE_DNS", "default": "PLATFORM_DEFAULT"}),
		"cluster-dns-scope":  r.oneOf(dns+"clusterDnsScope", map[string]string{"cluster": "CLUSTER_SCOPE", "vpc": "VPC_SCOPE"}),
		"cluster-dns-domain": r.text(dns + "clusterDnsDomain"),
		"gateway-api":        r.oneOf("networkConfig.gatewayApiConfig.channel", map[string]string{"standard": "CHANNEL_STANDARD", "disabled": "CHANNEL_DISABLED"}),
		"release-channel": r.oneOf("releaseChannel.channel",
			map[string]string{"rapid": "RAPID", "regular": "REGULAR", "stable": "STABLE", "extended": "EXTENDED", "None": "UNSPECIFIED"}),
		"labels": r.as("resourceLabels", func(text string) (any, error) {
			labels, err := keyValues(text)
			system.put("config.resourceLabels", labels)
			return labels, err
		}),
		"workload-pool": r.as("workloadIdentityConfig.workloadPool", func(text string) (any, error) {
			c.WorkloadIdentity = new(true)
			return text, nil
		}),
		"addons":                    {set: func(text string) error { return turnOnAddons(text, c) }},
		"logging":                   r.as("loggingConfig.componentConfig.enableComponents", components),
		"monitoring":                r.as("monitoringConfig.componentConfig.enableComponents", components),
		"enable-managed-prometheus": r.toggle("monitoringConfig.managedPrometheusConfig.enabled"),
		"enable-shielded-nodes":     r.toggle("shieldedNodes.enabled"),
		"enable-image-streaming":    r.toggle("nodePoolDefaults.nodeConfigDefaults.gcfsConfig.enabled"),
		"enable-cost-allocation":    r.toggle("costManagementConfig.enabled"),

		"maintenance-window":            r.text(window + "dailyMaintenanceWindow.startTime"),
		"maintenance-window-start":      r.text(window + "recurringWindow.window.startTime"),
		"maintenance-window-end":        r.text(window + "recurringWindow.window.endTime"),
		"maintenance-window-recurrence": r.text(window + "recurringWindow.recurrence"),

		// The system pool is in one zone, so its counts per zone are its totals.
		"enable-autoscaling": system.toggle("autoscaling.enabled"),
		"min-nodes":          system.text("autoscaling.totalMinNodeCount"),
		"total-min-nodes":    system.text("autoscaling.totalMinNodeCount"),
		"max-nodes":          system.text("autoscaling.totalMaxNodeCount"),
		"total-max-nodes":    system.text("autoscaling.totalMaxNodeCount"),
	})
	err := flags.parse(text)
	system.expandScopes()
	return err
}

// turnOnAddons leaves the other add-ons as they are, where gcloud would turn two of GKE's defaults off.
func turnOnAddons(text string, c *spec.Cluster) error {
	raw := func(field string, value bool) func() {
		return func() { rawFlags{&c.Raw}.put("addonsConfig."+field, value) }
	}
	driver := func(on **bool) func() { return func() { *on = new(true) } }
	for _, name := range commaList(text) {
		turnOn, err := choose(name, map[string]func(){
			"GcsFuseCsiDriver":           driver(&c.CSIDrivers.GCSFuse),
			"GcpFilestoreCsiDriver":      driver(&c.CSIDrivers.Filestore),
			"ParallelstoreCsiDriver":     driver(&c.CSIDrivers.Parallelstore),
			"GcePersistentDiskCsiDriver": driver(&c.CSIDrivers.PD),
			"LustreCsiDriver":            driver(&c.CSIDrivers.Lustre),
			"HttpLoadBalancing":          raw("httpLoadBalancing.disabled", false),
			"HorizontalPodAutoscaling":   raw("horizontalPodAutoscaling.disabled", false),
			"NodeLocalDNS":               raw("dnsCacheConfig.enabled", true),
			"RayOperator":                raw("rayOperatorConfig.enabled", true),
			"HighScaleCheckpointing":     raw("highScaleCheckpointingConfig.enabled", true),
			"BackupRestore":              raw("gkeBackupAgentConfig.enabled", true),
			"ConfigConnector":            raw("configConnectorConfig.enabled", true),
		})
		if err != nil {
			return err
		}
		turnOn()
	}
	return nil
}

// components reads the lists of --logging and --monitoring.
func components(text string) (any, error) {
	meanings := map[string]string{"SYSTEM": "SYSTEM_COMPONENTS", "WORKLOAD": "WORKLOADS", "API_SERVER": "APISERVER", "NONE": ""}
	for name := range strings.FieldsSeq("SCHEDULER CONTROLLER_MANAGER STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET DCGM JOBSET") {
		meanings[name] = name
	}
	all := []string{}
	for _, word := range commaList(text) {
		name, err := choose(word, meanings)
		if err != nil {
			return nil, err
		}
		all = append(all, strings.Fields(name)...)
	}
	return all, nil
}
