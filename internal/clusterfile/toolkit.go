package clusterfile

import (
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// toolkitKey is an input of Cluster Toolkit's kubectl-apply module that is not
// a field of the spec. None is ignored: it is honoured, or refused with the reason.
type toolkitKey struct {
	paths []string
	// meaning describes a key that is folded into the spec.
	meaning string
	// refusal is why any other key is refused, unless its value is harmless.
	refusal string
	// harmless is the one setting of a switch that says what slipway does anyway.
	harmless *bool
}

func toolkitKeys() []toolkitKey {
	return []toolkitKey{
		{paths: []string{"project_id"}, meaning: "The same as project."},
		{paths: []string{"gke_cluster_exists"}, meaning: "If true, the cluster must already exist, as with cluster_id."},
		{paths: []string{"enable_pathways_for_tpus", "kueue.enable_pathways_for_tpus"}, meaning: "The same as pathways."},
		{paths: []string{"kueue.wait"}, harmless: new(true), refusal: "slipway always waits for Kueue, since its queues cannot be made before"},
		{paths: []string{"kueue.server_side_apply"}, harmless: new(true), refusal: "slipway always applies Kueue server-side"},
		{paths: []string{"kueue.enable_dynamic_slicing_for_tpus"}, harmless: new(false), refusal: "slipway sets up dynamic slicing from the pools, so give the pool super_slicing: true"},
		{
			paths: []string{
				"kueue.accelerator_topology_mode", "kueue.machine_type", "kueue.slice_controller_cpu_request", "kueue.slice_controller_cpu_limit",
				"kueue.slice_controller_memory_request", "kueue.slice_controller_memory_limit",
			},
			refusal: "it is for dynamic slicing, which slipway does not set up",
		},
		{
			paths:   []string{"kueue.controller_cpu", "kueue.controller_memory", "kueue.controller_replicas", "jobset.controller_cpu", "jobset.controller_memory"},
			refusal: "slipway sizes the controller for the cluster, and keeps a size that you set with kubectl",
		},
		{paths: []string{"module_id"}, refusal: "it names a Helm release, and slipway applies manifests as plain objects"},
		{paths: []string{"system_node_pool_id"}, refusal: "it only orders Terraform's graph"},
		{
			paths:   []string{"cluster_endpoint", "cluster_ca_certificate", "access_token"},
			refusal: "slipway looks the cluster up with your Google credentials, or takes it from your kubeconfig with --context",
		},
	}
}

// toolkitKeysUnder returns the honoured keys of one mapping, for suggestions.
func toolkitKeysUnder(parent string) []string {
	var keys []string
	for _, k := range toolkitKeys() {
		for _, path := range k.paths {
			if key := path[strings.LastIndex(path, ".")+1:]; k.meaning != "" && join(parent, key) == path {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// toolkitKey takes a key that the spec lacks, and reports whether it is the Toolkit's.
func (d *decoder) toolkitKey(n *manifest.Node, path string) bool {
	keys := toolkitKeys()
	i := slices.IndexFunc(keys, func(k toolkitKey) bool { return slices.Contains(k.paths, path) })
	if i < 0 {
		return false
	}
	on, isSwitch := manifest.ParseBool(n.Text)
	switch k := keys[i]; {
	case k.meaning != "":
		d.toolkit[path] = n
	case n.Value == nil, !isScalar(n) && len(n.Children) == 0: // The module's defaults, which ask for nothing.
	case k.harmless == nil || !isSwitch || on != *k.harmless:
		d.addf(n.KeyAt, path, "remove this setting of Cluster Toolkit: %s", k.refusal)
	}
	return true
}

func (d *decoder) foldToolkitKeys(c *spec.Cluster) {
	// The module's default is false even for a cluster that exists, so false says nothing.
	if exists := toolkitValue[bool](d, "gke_cluster_exists"); exists != nil {
		c.MustExist = *exists
	}
	if project := toolkitValue[string](d, "project_id"); project != nil {
		if c.Project != "" && c.Project != *project {
			d.failf("project_id", "this contradicts project, which is %s; keep one of the two", c.Project)
		}
		c.Project = *project
		d.standsFor("project_id", "project")
	}
	setBy := "pathways"
	for _, path := range []string{"enable_pathways_for_tpus", "kueue.enable_pathways_for_tpus"} {
		switch on := toolkitValue[bool](d, path); {
		case on == nil:
		case c.Pathways == nil:
			c.Pathways, setBy = on, path
			d.standsFor(path, "pathways")
		case *c.Pathways != *on:
			d.failf(path, "this contradicts %s, which is %t; keep one of the two", setBy, *c.Pathways)
		}
	}
}

// toolkitValue returns nil for a key that is absent, null or wrong.
func toolkitValue[T any](d *decoder, path string) (value *T) {
	if n := d.toolkit[path]; n != nil {
		d.decode(n, reflect.ValueOf(&value).Elem(), path, "")
	}
	if d.unread[path] {
		return nil
	}
	return value
}
