package queue

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"sync"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// checker reports what is wrong with one object. A path is of keys and list positions.
type checker struct {
	mistake, unknown func(path []any, format string, args ...any)
}

var apiTypes = sync.OnceValue(func() map[string]any {
	return map[string]any{
		kindClusterQueue: kueue.ClusterQueue{}, kindLocalQueue: kueue.LocalQueue{}, kindFlavor: kueue.ResourceFlavor{},
		kindCheck: kueue.AdmissionCheck{}, kindConfig: kueue.ProvisioningRequestConfig{}, kindTopology: kueue.Topology{},
		kindCohort: kueue.Cohort{}, "WorkloadPriorityClass": kueue.WorkloadPriorityClass{}, "Workload": kueue.Workload{},
		"MultiKueueCluster": kueue.MultiKueueCluster{}, "MultiKueueConfig": kueue.MultiKueueConfig{},
	}
})

// form compares an object with its API type. It also drops nulls and what the server
// fills in, and writes quantities as Kueue does, so that a second run finds no difference.
func (k checker) form(o *object) {
	if !Merged(o) {
		return
	}
	typed, known := apiTypes()[o.GetKind()]
	switch gvk := o.GroupVersionKind(); {
	case gvk.Group != kube.KueueGroup:
		typed = schedulingv1.PriorityClass{}
	case !known:
		k.mistake([]any{"kind"}, "Kueue has no such kind%s", suggest.Hint(gvk.Kind, slices.Sorted(maps.Keys(apiTypes()))))
		return
	case !slices.Contains([]string{"v1alpha1", "v1beta1", "v1beta2"}, gvk.Version):
		k.mistake([]any{"apiVersion"}, "Kueue has no version %s; use v1beta2", gvk.Version)
	}
	if len(validation.IsDNS1123Subdomain(o.GetName())) > 0 {
		k.mistake([]any{"metadata", "name"}, "a name has only lower-case letters, digits, hyphens and dots")
	}
	delete(o.Object, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(field[map[string]any](o, "metadata"), key)
	}
	manifest.Unquote(o.Object, reflect.TypeOf(typed))
	k.value(o.Object, reflect.TypeOf(typed), nil)
}

func (k checker) value(v any, t reflect.Type, path []any) any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMap := v.(map[string]any)
	items, isList := v.([]any)
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		q, err := quantity(v)
		if err != nil || q.Sign() < 0 {
			k.mistake(path, "%s is %v; give an amount of 0 or more, such as 16 or 512Gi", manifest.Dotted(path), v)
		}
		return q.String()
	case isMap && t.Kind() == reflect.Struct:
		k.fields(fields, t, path)
	case isMap && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			fields[key] = k.value(fields[key], t.Elem(), below(path, key))
		}
	case isList && t.Kind() == reflect.Slice:
		for i := range items {
			items[i] = k.value(items[i], t.Elem(), below(path, i))
		}
	case as[string](v) != "" && t.Kind() == reflect.String:
	default:
		if text, _ := json.Marshal(v); v == nil || json.Unmarshal(text, reflect.New(t).Interface()) != nil {
			k.mistake(path, "%s must be %s, and is %.60s", manifest.Dotted(path), manifest.Expected(t), text)
		}
	}
	return v
}

func (k checker) fields(fields map[string]any, t reflect.Type, path []any) {
	types := manifest.Fields(t)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch f, known := types[key]; {
		case fields[key] == nil:
			delete(fields, key)
		case known:
			fields[key] = k.value(fields[key], f, below(path, key))
		case slices.Contains([]string{"spec.cohort", "spec.admissionChecks", "spec.parent"}, manifest.Dotted(below(path, key))):
			k.mistake(below(path, key), "spec.%s cannot be used here, or together with the field that replaced it", key)
		default:
			report, hint := k.unknown, suggest.Hint(key, slices.Sorted(maps.Keys(types)))
			if hint != "" {
				report = k.mistake
			}
			report(below(path, key), "Kueue %s has no field %s%s", Known, manifest.Dotted(below(path, key)), hint)
		}
	}
}

func below(path []any, steps ...any) []any { return slices.Concat(path, steps) }
