package queue

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/kube"
)

// The limits of Kueue's CRDs and webhooks.
const (
	maxGroups       = 16
	maxPerGroup     = 64 // flavors, and resources
	maxPerOldGroup  = 16
	maxPerQueue     = 256
	maxCells        = 512 // in a group
	maxFlavorFields = 8
	maxLevels       = 16
)

// rules reports what Kueue's CRDs and webhooks would refuse in an object of the right form.
func (k checker) rules(o *object, r Release) {
	if !isKueue(o) {
		return
	}
	switch o.GetKind() {
	case kindClusterQueue:
		k.policies(o)
		k.checks(o, k.groups(o, r, field[string](o, "spec", "cohortName") != ""))
	case kindCohort:
		k.groups(o, r, field[string](o, "spec", "parentName") != "")
	case kindLocalQueue:
		if kube.Name(o) != defaultLocalQueue { // That one is pointed at the pools' queue.
			k.required(o, "clusterQueue")
		}
		k.oneOf(o, "stopPolicy", "None", "Hold", "HoldAndDrain")
		if len(o.GetName()) > validation.LabelValueMaxLength {
			k.mistake([]any{"metadata", "name"}, "jobs name their queue in a label, which holds %d characters", validation.LabelValueMaxLength)
		}
	case kindCheck:
		k.required(o, "controllerName")
	case kindConfig:
		k.required(o, "provisioningClassName")
	case kindFlavor:
		k.flavor(o)
	case kindTopology:
		levels := Levels(o)
		if n := len(levels); n == 0 || n > maxLevels || sets.New(levels...).Len() < n || slices.Contains(levels[:n-1], corev1.LabelHostname) {
			k.mistake([]any{"spec", "levels"}, "give 1 to %d different levels, with %s only as the last", maxLevels, corev1.LabelHostname)
		}
	}
}

// Levels returns the node labels of a Topology, widest first.
func Levels(topology *object) (labels []string) {
	for _, level := range each[map[string]any](field[any](topology, "spec", "levels")) {
		labels = append(labels, as[string](level["nodeLabel"]))
	}
	return labels
}

func (k checker) required(o *object, key string) {
	if field[string](o, "spec", key) == "" {
		k.mistake([]any{"spec", key}, "spec.%s is required", key)
	}
}

func (k checker) oneOf(o *object, path string, allowed ...string) string {
	steps := strings.Split("spec."+path, ".")
	value := field[string](o, steps...)
	if value != "" && !slices.Contains(allowed, value) {
		k.mistake(untyped(steps), "spec.%s is %q; use one of %s", path, value, strings.Join(allowed, ", "))
	}
	return value
}

func (k checker) policies(o *object) {
	k.oneOf(o, "queueingStrategy", "BestEffortFIFO", "StrictFIFO")
	k.oneOf(o, "stopPolicy", "None", "Hold", "HoldAndDrain")
	k.oneOf(o, "preemption.withinClusterQueue", "Never", "LowerPriority", "LowerOrNewerEqualPriority")
	reclaim := k.oneOf(o, "preemption.reclaimWithinCohort", "Never", "LowerPriority", "Any")
	if k.oneOf(o, "preemption.borrowWithinCohort.policy", "Never", "LowerPriority") == "LowerPriority" && (reclaim == "" || reclaim == "Never") {
		k.mistake([]any{"spec", "preemption", "borrowWithinCohort"}, "borrowWithinCohort needs reclaimWithinCohort to be LowerPriority or Any")
	}
	for _, f := range fungibility {
		k.oneOf(o, "flavorFungibility."+f[0], "MayStopSearch", "TryNextFlavor")
	}
	k.oneOf(o, "flavorFungibility.preference", "BorrowingOverPreemption", "PreemptionOverBorrowing")
}

func (k checker) flavor(o *object) {
	labels := field[map[string]any](o, "spec", "nodeLabels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if reasons := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(as[string](labels[key]))...); len(reasons) > 0 {
			k.mistake([]any{"spec", "nodeLabels", key}, "%s is not a valid label: %s", key, reasons[0])
		}
	}
	if max(len(labels), len(field[[]any](o, "spec", "nodeTaints")), len(field[[]any](o, "spec", "tolerations"))) > maxFlavorFields {
		k.mistake([]any{"spec"}, "a flavor has at most %d each of nodeLabels, nodeTaints and tolerations", maxFlavorFields)
	}
	if topologyOf(o) != "" && len(labels) == 0 {
		k.mistake([]any{"spec", "topologyName"}, "a flavor with a topology needs at least one of nodeLabels")
	}
}

// groups returns the names of the flavors.
func (k checker) groups(o *object, r Release, shares bool) sets.Set[string] {
	limit := maxPerGroup
	if r < withLargeGroups {
		limit = maxPerOldGroup
	}
	resources, flavors := sets.New[string](), sets.New[string]()
	top := []any{"spec", "resourceGroups"}
	groups := each[map[string]any](field[any](o, "spec", "resourceGroups"))
	for i, g := range groups {
		covered, listed := each[string](g["coveredResources"]), each[map[string]any](g["flavors"])
		if min(len(covered), len(listed)) == 0 || max(len(covered), len(listed)) > limit || len(covered)*len(listed) > maxCells {
			k.mistake(below(top, i), "a resource group has %d resources and %d flavors; Kueue %s takes 1 to %d of each, and %d pairs",
				len(covered), len(listed), r, limit, maxCells)
		}
		for j, name := range covered {
			if resources.Has(name) {
				k.mistake(below(top, i, "coveredResources", j), "%s is covered twice; a resource may be in only one group", name)
			} else if len(validation.IsQualifiedName(name)) > 0 {
				k.mistake(below(top, i, "coveredResources", j), "%q is not the name of a resource", name)
			}
			resources.Insert(name)
		}
		for j, f := range listed {
			name, path := as[string](f["name"]), below(top, i, "flavors", j)
			if flavors.Has(name) {
				k.mistake(path, "flavor %s is listed twice; a flavor may be in only one group", name)
			} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
				k.mistake(path, "%q is not the name of a flavor", name)
			}
			flavors.Insert(name)
			k.quotas(f, covered, shares, path)
		}
	}
	if len(groups) > maxGroups || max(len(resources), len(flavors)) > maxPerQueue {
		k.mistake(top, "Kueue takes at most %d resource groups, with %d flavors and %[2]d resources in all", maxGroups, maxPerQueue)
	}
	return flavors
}

func (k checker) quotas(flavor map[string]any, covered []string, shares bool, path []any) {
	var names []string
	for i, fields := range each[map[string]any](flavor["resources"]) {
		names = append(names, as[string](fields["name"]))
		lending, lends := fields["lendingLimit"]
		switch {
		case fields[nominalQuota] == nil:
			k.mistake(below(path, "resources", i), "%s of flavor %s needs a nominalQuota", names[i], flavor["name"])
		case !shares && (lends || fields["borrowingLimit"] != nil):
			k.mistake(below(path, "resources", i), "borrowingLimit and lendingLimit need a cohort")
		case lends && new(amount(lending)).Cmp(amount(fields[nominalQuota])) > 0:
			k.mistake(below(path, "resources", i, "lendingLimit"), "the lendingLimit of %s is above its nominalQuota", names[i])
		}
	}
	if !slices.Equal(names, covered) {
		k.mistake(below(path, "resources"), "flavor %s lists [%s], and must list its group's coveredResources in their order: [%s]",
			flavor["name"], strings.Join(names, ", "), strings.Join(covered, ", "))
	}
}

func (k checker) checks(o *object, flavors sets.Set[string]) {
	for i, r := range rulesOf(o) {
		for j, name := range r.flavors {
			if !flavors.Has(name) {
				k.mistake([]any{"spec", "admissionChecksStrategy", "admissionChecks", i, "onFlavors", j}, "check %s is on flavor %s, which the queue does not list", r.check, name)
			}
		}
	}
}
