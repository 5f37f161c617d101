package queue

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Release is a line of Kueue releases: 17 stands for v0.17.x.
type Release int

// The releases at which something that matters here began.
const (
	Oldest             Release = 8
	WithTopology       Release = 9
	withSharedTAS      Release = 11 // with cohorts and preemption, and implied in a queue that has nothing else
	withProvisionedTAS Release = 12
	WithBetaCohort     Release = 13
	WithBetaTopology   Release = 14
	withLargeGroups    Release = 14
	WithV1beta2        Release = 15
	// Known is the release whose API types slipway is built with.
	Known Release = 17
)

// ParseRelease reads a version such as v0.17.8.
func ParseRelease(text string) (Release, bool) {
	v, err := version.ParseGeneric(text)
	if err != nil {
		return 0, false
	}
	return Release(v.Major()*100 + v.Minor()), true
}

func (r Release) String() string { return fmt.Sprintf("v%d.%d", r/100, r%100) }

// Version returns the newest API version in which the release serves a kind, or "" if it lacks the kind.
func (r Release) Version(kind string) string {
	switch {
	case r >= WithV1beta2:
		return "v1beta2"
	case r < WithTopology && (kind == kindTopology || kind == kindCohort):
		return ""
	case r < WithBetaTopology && kind == kindTopology, r < WithBetaCohort && kind == kindCohort,
		r == Oldest && strings.HasPrefix(kind, "MultiKueue"):
		return "v1alpha1"
	}
	return "v1beta1"
}

// laterField is a field of a spec that the oldest release lacks.
type laterField struct {
	kind, path string
	since      Release
}

var laterFields = []laterField{
	{kindFlavor, "topologyName", WithTopology},
	{kindConfig, "retryStrategy", 9},
	{kindConfig, "podSetUpdates", 12},
	{kindConfig, "podSetMergePolicy", 12},
	{kindCohort, "fairSharing", 11},
	{kindLocalQueue, "fairSharing", 12},
	{kindClusterQueue, "admissionScope", 12},
	{kindClusterQueue, "flavorFungibility.preference", WithV1beta2},
}

// fungibility pairs each policy with v1beta1's word for MayStopSearch.
var fungibility = [][2]string{{"whenCanBorrow", "Borrow"}, {"whenCanPreempt", "Preempt"}}

// respelling is a field of a spec that was written the old way, and what it became.
type respelling struct{ field, became string }

// modernize respells a Kueue object's fields as v1beta2 has them. The apiVersion stays.
func modernize(o *object) (changes []respelling) {
	spec := field[map[string]any](o, "spec")
	rename := func(from, to string, convert func(any) any) {
		if value, ok := spec[from]; ok && spec[to] == nil {
			delete(spec, from)
			if value = convert(value); value != nil {
				spec[to] = value
			}
			changes = append(changes, respelling{from, to})
		}
	}
	same := func(value any) any { return value }
	switch o.GetKind() {
	case kindCohort:
		rename("parent", "parentName", same)
	case kindCheck:
		rename("retryDelayMinutes", "nothing, since Kueue ignores it", func(any) any { return nil })
	case kindClusterQueue:
		rename("cohort", "cohortName", same)
		if names, ok := spec["admissionChecks"].([]any); ok {
			var rules []any
			for _, name := range names {
				rules = append(rules, map[string]any{"name": name})
			}
			if rules == nil {
				delete(spec, "admissionChecks")
			}
			rename("admissionChecks", "admissionChecksStrategy", func(any) any { return map[string]any{"admissionChecks": rules} })
		}
		for _, f := range fungibility {
			if policies := as[map[string]any](spec["flavorFungibility"]); policies[f[0]] == f[1] {
				policies[f[0]] = "MayStopSearch"
				changes = append(changes, respelling{"flavorFungibility", f[0] + ": MayStopSearch"})
			}
		}
	}
	return changes
}

// translate is the reverse of modernize, as far back as the release needs. It returns the fields that
// had to be left out. plainChecks says that the live queue has v1beta1's plain list of admission checks.
func (r Release) translate(w *kube.Want, plainChecks bool) (lost []string) {
	kind, spec := w.GetKind(), field[map[string]any](w.Unstructured, "spec")
	w.SetAPIVersion(kube.KueueGroup + "/" + r.Version(kind))
	for _, f := range laterFields {
		if path := strings.Split(f.path, "."); f.kind == kind && r < f.since {
			if _, found, _ := unstructured.NestedFieldNoCopy(spec, path...); found {
				unstructured.RemoveNestedField(spec, path...)
				lost = append(lost, f.path)
			}
		}
	}
	rename := func(from, to string) {
		if value, ok := spec[from]; ok {
			spec[to] = value
			delete(spec, from)
		}
		if slices.Contains(w.Defaults, ".spec."+from) {
			w.Defaults = append(w.Defaults, ".spec."+to)
		}
	}
	if kind == kindCohort && r < WithBetaCohort {
		rename("parentName", "parent")
	}
	if kind != kindClusterQueue || r >= WithV1beta2 {
		return lost
	}
	rename("cohortName", "cohort")
	for _, f := range fungibility {
		if policies := as[map[string]any](spec["flavorFungibility"]); policies[f[0]] == "MayStopSearch" {
			policies[f[0]] = f[1]
		}
	}
	if plainChecks {
		// Kueue refuses a queue with both lists, and leaving the plain one out would not remove it.
		names, rules := []any{}, rulesOf(w.Unstructured)
		if !slices.ContainsFunc(rules, func(r rule) bool { return r.flavors != nil }) {
			for _, rule := range rules {
				names = append(names, rule.check)
			}
			delete(spec, "admissionChecksStrategy")
		}
		set(w.Unstructured, names, "spec", "admissionChecks")
	}
	return lost
}
