package queue

import (
	"cmp"
	"fmt"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// reference is a name that an object gives of another, and the path of the field that holds it.
type reference struct {
	kind, name string
	path       []any
}

// mention is a reference in the user's file.
type mention struct {
	reference
	from  *object
	where manifest.Origin
}

func references(o *object) (refs []reference) {
	add := func(kind, name string, path ...any) {
		if name != "" {
			refs = append(refs, reference{kind, name, path})
		}
	}
	add(kindClusterQueue, target(o), "spec", "clusterQueue")
	add(kindTopology, topologyOf(o), "spec", "topologyName")
	if field[string](o, "spec", "controllerName") == kueue.ProvisioningRequestControllerName {
		add(kindConfig, field[string](o, "spec", "parameters", "name"), "spec", "parameters", "name")
	}
	for i, g := range each[map[string]any](field[any](o, "spec", "resourceGroups")) {
		for j, flavor := range each[map[string]any](g["flavors"]) {
			add(kindFlavor, as[string](flavor["name"]), "spec", "resourceGroups", i, "flavors", j, "name")
		}
	}
	for i, r := range rulesOf(o) {
		add(kindCheck, r.check, "spec", "admissionChecksStrategy", "admissionChecks", i)
	}
	return refs
}

// Dangling finds the names in the file that will stand for nothing, each of which stops a whole queue, since
// Kueue does not check them on write. others are what the cluster will hold besides the result.
func (c *Config) Dangling(result *Result, others []*object) (problems spec.Problems) {
	defined := newIndex(where(slices.Concat(c.Objects, others), isKueue))
	hasQueues := slices.ContainsFunc(c.Objects, func(o *object) bool { return o.GetKind() == kindClusterQueue })
	for _, w := range result.Wants {
		// Build makes whatever ClusterQueue a lone LocalQueue names, which beside a ClusterQueue of the file is a slip.
		slip := hasQueues && w.GetKind() == kindClusterQueue && w.GetName() != ClusterQueueName && w.GetLabels()[LabelTeam] == ""
		if !slip {
			defined.add(w.Unstructured)
		}
	}
	for _, name := range []string{TopologyName, sliceTopology, nodeTopology} {
		defined.add(topologyObject(name)) // Each is made once a queue needs it.
	}
	for _, m := range c.mentions {
		if defined.get(m.kind, m.name) != nil {
			continue
		}
		var names []string
		for _, o := range defined.ofKind(m.kind) {
			names = append(names, o.GetName())
		}
		problems = append(problems, spec.Problem{Where: m.where.String(), Message: fmt.Sprintf("%s %s: there is no %s %s in this file or in the cluster%s",
			m.from.GetKind(), m.from.GetName(), m.kind, m.name, cmp.Or(suggest.Hint(m.name, names), "; define it, or correct the name"))})
	}
	return problems
}
