package cluster

import (
	"maps"
	"reflect"
	"slices"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Check returns the mistakes that show without any I/O. byContext says that there will be no cloud call.
func Check(c *spec.Cluster, byContext bool) spec.Problems {
	ps := append(c.Validate(), addon.Check(c.Kueue.Controller, c.JobSet.Controller)...)
	ps = append(ps, checkRaw(c)...)
	if !byContext {
		return ps
	}
	ps = slices.DeleteFunc(ps, func(p spec.Problem) bool { return p.Path == "name" || p.Path == "project" || p.Path == "zone" })
	for _, key := range cloudKeys(c) {
		ps.Addf(key, "this is a setting of the cloud, which --context never calls; name the cluster with --cluster")
	}
	return ps
}

// cloudKeys lists the keys that are set and that only the cloud can honour.
func cloudKeys(c *spec.Cluster) []string {
	keys := setKeys(map[string]bool{
		"networks":              c.Networks != nil,
		"cloud_nat":             c.CloudNAT != nil,
		"tensorboard":           c.TensorBoard != nil,
		"pools":                 needsCloud(c),
		"workload_identity":     c.WorkloadIdentity != nil,
		"ray":                   c.Ray != nil,
		"checkpointing":         c.Checkpointing != nil,
		"gke_version":           c.GKEVersion != "",
		"system_pool":           !reflect.ValueOf(c.SystemPool).IsZero(),
		"pathways_machine_type": c.PathwaysMachineType != "",
	})
	for _, s := range settingsOf(c) {
		keys = append(keys, s.key)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// queueKeys lists the keys that are set and that need Kueue.
func queueKeys(c *spec.Cluster) []string {
	return setKeys(map[string]bool{
		"kueue.config_path": c.Kueue.ConfigPath != "",
		"teams":             len(c.Teams) > 0,
		"topology_aware":    spec.On(c.TopologyAware),
		"cpu_limit":         c.CPULimit != nil,
		"memory_limit":      c.MemoryLimit != nil,
	})
}

func setKeys(isSet map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(isSet)), func(key string) bool { return !isSet[key] })
}

// checkPathways refuses Pathways where no pool has TPUs. Flags name one pool, so only now is that known.
func checkPathways(c *spec.Cluster, pools []nodePool) error {
	if c.Partial && spec.On(c.Pathways) && !slices.ContainsFunc(pools, func(p nodePool) bool { return p.shape.Kind == catalog.TPU }) {
		return spec.Problems{{Path: "pathways", Message: spec.NoTPUsForPathways}}
	}
	return nil
}
