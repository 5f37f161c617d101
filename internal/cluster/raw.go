package cluster

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	container "google.golang.org/api/container/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
)

// checkRaw finds the raw fields that GKE lacks, and those that have a key of their own. Quota,
// selectors and names are worked out from those keys, and would not match what was made.
func checkRaw(c *spec.Cluster) spec.Problems {
	ps := checkFields[container.Cluster](c.Raw, "raw", map[string]string{
		"name": "name", "locations": "zone", "initialClusterVersion": "gke_version", "network": "network", "subnetwork": "subnetwork",
		"nodePools": "pools", "nodeConfig": "system_pool.raw", "initialNodeCount": "system_pool.nodes",
	})
	ps = append(ps, checkFields[container.NodePool](c.SystemPool.Raw, "system_pool.raw", map[string]string{
		"name": "pools", "config.machineType": "system_pool.machine_type", "initialNodeCount": "system_pool.nodes", "version": "gke_version",
	})...)
	for i, p := range c.Pools {
		ps = append(ps, checkFields[container.NodePool](p.Raw, fmt.Sprintf("pools[%d].raw", i), map[string]string{
			"name": "name", "locations": "zone", "version": "gke_version", "initialNodeCount": "nodes", "config.machineType": "type",
			"config.spot": "capacity", "config.preemptible": "capacity", "config.flexStart": "capacity",
			"config.reservationAffinity.values": "reservation", "queuedProvisioning": "queued_provisioning",
			"placementPolicy": "compact or placement_policy", "networkConfig.additionalNodeNetworkConfigs": "additional_networks",
			"autoscaling.enabled": "min_nodes", "autoscaling.minNodeCount": "min_nodes", "autoscaling.totalMinNodeCount": "min_nodes",
			"autoscaling.maxNodeCount": "nodes", "autoscaling.totalMaxNodeCount": "nodes",
		})...)
	}
	return ps
}

func checkFields[T any](raw spec.Raw, key string, ownKeys map[string]string) spec.Problems {
	fields, ps := apijson.Normalize[T](raw, key)
	ps = append(ps, checkLabels(fields, key)...)
	for _, field := range slices.Sorted(maps.Keys(ownKeys)) {
		if apijson.Get(raw, field) != nil {
			ps.Addf(key+"."+field, "slipway sets this field itself; use the key %s", ownKeys[field])
		}
	}
	return ps
}

// resourceLabel matches KEY=VALUE as Google Cloud takes it, which includes letters of scripts that have no case.
var resourceLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}=[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
})

// checkLabels finds the labels that GKE would refuse only once other steps had run.
func checkLabels(fields apijson.Tree, key string) (ps spec.Problems) {
	for _, field := range []string{"resourceLabels", "config.resourceLabels", "config.labels"} {
		labels, _ := apijson.Get(fields, field).(apijson.Tree)
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			value, _ := labels[name].(string)
			label := name + "=" + value
			if field != "config.labels" {
				if !resourceLabel().MatchString(label) {
					ps.Addf(key+"."+field, "%q is not a Google Cloud label: a key or value has at most 63 lower-case letters, digits, _ and -, and a key starts with a letter", label)
				}
			} else if len(validation.IsQualifiedName(name))+len(validation.IsValidLabelValue(value)) > 0 {
				ps.Addf(key+"."+field, "%q is not a node label: a name or value has at most 63 letters, digits, -, _ and ., with a letter or digit at each end", label)
			}
		}
	}
	return ps
}

// poolFields spells a pool's raw fields, which checkRaw has passed, as the API does.
func poolFields(raw spec.Raw) apijson.Tree {
	fields, _ := apijson.Normalize[container.NodePool](raw, "")
	return fields
}
