package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	container "google.golang.org/api/container/v1beta1"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

const (
	maxNodesPerZone    = 1000
	maxLabelCharacters = 1024
	maxFlexRun         = 7 * 24 * time.Hour
)

func checkNodeConfig(p *pool) error {
	const field = "node_pool.config."
	config, cl := p.Spec.Config, p.cluster.spec
	diskTypes := []string{"pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"}
	switch {
	case config.DiskSizeGb < 10:
		return invalidField(field+"disk_size_gb", config.DiskSizeGb, "The smallest disk is 10 GB.")
	case !slices.Contains(diskTypes, config.DiskType), needsHyperdisk(p.Type) && strings.HasPrefix(config.DiskType, "pd-"):
		return invalidField(field+"disk_type", config.DiskType, "Machine type %s cannot boot from it.", p.Type.Name)
	case !slices.Contains(imageTypes(), config.ImageType):
		return invalidField(field+"image_type", config.ImageType, "Valid types are %s.", strings.Join(imageTypes(), ", "))
	case read(config.WorkloadMetadataConfig).Mode == "GKE_METADATA" && read(cl.WorkloadIdentityConfig).WorkloadPool == "":
		return invalidField(field+"workload_metadata_config.mode", "GKE_METADATA", "The cluster must have Workload Identity enabled.")
	}
	for _, tag := range config.Tags {
		if err := checkName(field+"tags", tag, maxComputeName); err != nil {
			return err
		}
	}
	for _, scope := range config.OauthScopes {
		if !strings.HasPrefix(scope, "https://") {
			return invalidField(field+"oauth_scopes", scope, "A scope is a URL; aliases are gcloud's own.")
		}
	}
	for _, t := range config.Taints {
		if !isKubernetesLabel(t.Key, t.Value) || t.Effect == "" || t.Effect == "EFFECT_UNSPECIFIED" {
			return invalidField(field+"taints", t.Key, "A taint needs a valid key, value and effect.")
		}
	}
	return cmp.Or(
		checkNodeLabels(config.Labels),
		checkResourceLabels(field+"resource_labels", config.ResourceLabels),
		checkMaxPods("node_pool.max_pods_constraint", p.Spec.MaxPodsConstraint),
	)
}

func isKubernetesLabel(k, v string) bool {
	return len(content.IsLabelKey(k)) == 0 && len(content.IsLabelValue(v)) == 0
}

func checkNodeLabels(labels map[string]string) error {
	const field = "node_pool.config.labels"
	characters := 0
	for _, k := range slices.Sorted(maps.Keys(labels)) {
		if !isKubernetesLabel(k, labels[k]) {
			return invalidField(field, k+"="+labels[k], "Must be a valid Kubernetes label.")
		}
		characters += len(k) + len(labels[k])
	}
	if characters > maxLabelCharacters {
		return invalidField(field, characters, "Labels may have %d characters in all.", maxLabelCharacters)
	}
	return nil
}

func checkMaxPods(field string, limit *container.MaxPodsConstraint) error {
	if n := limit.MaxPodsPerNode; n < 8 || n > 256 {
		return invalidField(field+".max_pods_per_node", n, "Must be between 8 and 256.")
	}
	return nil
}

// checkCapacityType refuses mixtures of spot, reserved and flex-start capacity.
func checkCapacityType(p *pool) error {
	config, scaling := p.Spec.Config, read(p.Spec.Autoscaling)
	spot, affinity := config.Spot || config.Preemptible, read(config.ReservationAffinity).ConsumeReservationType
	run, _ := time.ParseDuration(config.MaxRunDuration) // absent, or checked against the document
	switch {
	case config.Spot && config.Preemptible:
		return invalid("A node pool cannot be both spot and preemptible.")
	case spot && affinity == "SPECIFIC_RESERVATION":
		return invalid("Spot and preemptible VMs cannot consume a reservation.")
	case read(p.Spec.QueuedProvisioning).Enabled && !config.FlexStart:
		return invalid("Queued provisioning requires flex start.")
	case !config.FlexStart:
		return nil
	case spot:
		return invalid("Flex start node pools cannot use spot or preemptible VMs.")
	case affinity != "NO_RESERVATION":
		return invalid("Flex start node pools require the reservation affinity NO_RESERVATION.")
	case !scaling.Enabled || scaling.MinNodeCount+scaling.TotalMinNodeCount > 0 || p.NodesPerZone > 0:
		return invalid("Flex start node pools require autoscaling, from a minimum and initial size of 0.")
	case p.Spec.Management.AutoRepair:
		return invalid("Flex start node pools don't support auto-repair.")
	case run > maxFlexRun:
		return invalidField("node_pool.config.max_run_duration", config.MaxRunDuration, "Flex start nodes run for at most 7 days.")
	}
	return nil
}

func checkAutoscaling(p *pool) error {
	a := read(p.Spec.Autoscaling)
	perZone, total := a.MinNodeCount != 0 || a.MaxNodeCount != 0, a.TotalMinNodeCount != 0 || a.TotalMaxNodeCount != 0
	least, most := a.MinNodeCount+a.TotalMinNodeCount, a.MaxNodeCount+a.TotalMaxNodeCount
	switch {
	case !a.Enabled:
		if perZone || total {
			return invalid("Node pool autoscaling limits require autoscaling to be enabled.")
		}
	case perZone && total:
		return invalid("Autoscaling's total_min_node_count and total_max_node_count exclude min_node_count and max_node_count.")
	case a.Autoprovisioned && !perZone && !total:
		// The cluster's resource limits bound such a pool.
	case least < 0 || most < max(least, 1):
		return invalid("Autoscaling needs a maximum of at least 1 and a minimum between 0 and it; got %d and %d.", most, least)
	case p.sliceVMs > 1 && (int(most) != p.sliceVMs || least != 0 && least != most):
		return invalid("A multi-host TPU slice scales between 0 and its full size, %d nodes; got %d and %d.", p.sliceVMs, least, most)
	}
	return nil
}

func checkSize(p *pool) error {
	const field = "node_pool.initial_node_count"
	n := p.NodesPerZone
	switch {
	case p.sliceVMs > 0:
		if n != p.sliceVMs && (n != 0 || !read(p.Spec.Autoscaling).Enabled) {
			return invalidField(field, n, "TPU topology %s takes %d nodes of type %s.", p.TPUTopology, p.sliceVMs, p.Type.Name)
		}
	case n < 0 || n > maxNodesPerZone:
		return invalidField(field, n, "A node pool has between 0 and %d nodes in a zone.", maxNodesPerZone)
	}
	return nil
}

func checkAutoUpgrade(p *pool) error {
	if channel := p.cluster.spec.ReleaseChannel.Channel; channel != noChannel && !p.Spec.Management.AutoUpgrade {
		return invalid("Auto_upgrade must be true when release_channel %s is set.", channel)
	}
	return nil
}
