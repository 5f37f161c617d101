package cluster

import (
	"maps"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Raw fields are recorded nowhere. They are read back from what GKE reports: of the fields
// that a user may choose, those that differ from what slipway asks for and what GKE fills in.

// ownFields returns the raw fields that a live pool was given.
func (p nodePool) ownFields() apijson.Tree {
	if p.live == nil || p.live.Config == nil {
		return nil
	}
	const chosen = `config.diskSizeGb config.diskType config.imageType config.serviceAccount config.oauthScopes config.tags config.taints
		config.labels config.resourceLabels config.metadata config.resourceManagerTags config.accelerators config.gvnic config.gcfsConfig
		config.fastSocket config.kubeletConfig config.linuxNodeConfig config.containerdConfig config.loggingConfig config.localSsdCount
		config.ephemeralStorageLocalSsdConfig config.localNvmeSsdBlockConfig config.secondaryBootDisks config.bootDiskKmsKey
		config.shieldedInstanceConfig config.confidentialNodes config.minCpuPlatform config.advancedMachineFeatures config.maxRunDuration
		maxPodsConstraint management.autoRepair management.autoUpgrade upgradeSettings`
	config := *p.live.Config
	config.Labels, config.ResourceLabels, config.Metadata = usersOwn(config.Labels), usersOwn(config.ResourceLabels), usersOwn(config.Metadata)
	config.Taints = slices.DeleteFunc(slices.Clone(config.Taints), func(t *container.NodeTaint) bool { return isGKETaint(t.Key) })
	if strings.HasSuffix(config.DiskType, "-balanced") {
		config.DiskType = "" // The default, of one kind or the other by the machine type.
	}
	live := apijson.Of(p.live)
	live["config"] = apijson.Of(config)
	// GKE leaves out a switch that is off.
	live = apijson.Merge(apijson.Tree{"management": apijson.Tree{"autoRepair": false, "autoUpgrade": false}}, live)

	filledIn := &container.NodePool{
		Config: &container.NodeConfig{
			DiskSizeGb: 100, ImageType: "COS_CONTAINERD", ServiceAccount: "default",
			ShieldedInstanceConfig: &container.ShieldedInstanceConfig{EnableIntegrityMonitoring: true},
		},
		MaxPodsConstraint: &container.MaxPodsConstraint{MaxPodsPerNode: defaultPodsPerNode},
		UpgradeSettings:   &container.UpgradeSettings{Strategy: "SURGE"},
	}
	if p.name == systemPool {
		// Its scopes depend on the pools that the cluster started with, and its labels are the cluster's.
		return pick(strings.NewReplacer("config.oauthScopes", "", "config.resourceLabels", "").Replace(chosen), live,
			apijson.Merge(apijson.Of(filledIn), apijson.Of(defaultSystemPool(&spec.Cluster{}))))
	}
	return pick(chosen, live, apijson.Merge(apijson.Of(filledIn), apijson.Of(defaultPool(p, host{}))))
}

const defaultPodsPerNode = 110

// exportedFields leaves out the machines' metadata, where people keep secrets.
func (p nodePool) exportedFields() spec.Raw {
	fields := p.ownFields()
	if config, ok := fields["config"].(apijson.Tree); ok {
		if delete(config, "metadata"); len(config) == 0 {
			delete(fields, "config")
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return fields
}

// clusterFields returns the raw fields that a live cluster was given.
func clusterFields(c *container.Cluster) spec.Raw {
	const chosen = `releaseChannel resourceLabels defaultMaxPodsConstraint maintenancePolicy.window loggingConfig enableK8sBetaApis
		nodePoolDefaults.nodeConfigDefaults.gcfsConfig costManagementConfig verticalPodAutoscaling binaryAuthorization notificationConfig
		secretManagerConfig authenticatorGroupsConfig networkConfig.dnsConfig networkConfig.gatewayApiConfig`
	live := apijson.Of(c)
	live["resourceLabels"] = apijson.Of(usersOwn(c.ResourceLabels))
	return pick(chosen, live, apijson.Of(&container.Cluster{
		ReleaseChannel:           &container.ReleaseChannel{Channel: "RAPID"},
		DefaultMaxPodsConstraint: &container.MaxPodsConstraint{MaxPodsPerNode: defaultPodsPerNode},
		LoggingConfig:            &container.LoggingConfig{ComponentConfig: &container.LoggingComponentConfig{EnableComponents: []string{"SYSTEM_COMPONENTS", "WORKLOADS"}}},
	}))
}

// pick returns those of the named fields of live that are not as usual, or nil.
func pick(names string, live, usual apijson.Tree) (own apijson.Tree) {
	for name := range strings.FieldsSeq(names) {
		if value := apijson.Get(live, name); value != nil && len(apijson.Diff(apijson.At(name, value), usual)) > 0 {
			own = apijson.Merge(own, apijson.At(name, value))
		}
	}
	return own
}

// usersOwn leaves out the labels and metadata that GKE, xpk and slipway add.
func usersOwn(all map[string]string) map[string]string {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(key, _ string) bool {
		return slices.Contains([]string{labelCluster, "gke_product_type", "disable-legacy-endpoints", labelDRA}, key) ||
			strings.HasPrefix(key, "goog-") || strings.HasPrefix(key, "slipway-")
	})
	return own
}

// inherit gives a new pool the raw fields of its fellow, under those that are stated.
func (p *nodePool) inherit(like nodePool) {
	own := like.ownFields()
	if config, ok := own["config"].(apijson.Tree); ok {
		if like.capacity != p.capacity {
			delete(config, "maxRunDuration")
		}
		if apijson.Get(p.stated, "config.bootDisk") != nil {
			delete(config, "diskSizeGb")
			delete(config, "diskType")
		}
	}
	if p.capacity == spec.Flex {
		delete(own, "management") // GKE cannot repair flex-start machines.
	}
	p.stated = apijson.Merge(own, p.stated)
}
