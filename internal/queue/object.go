package queue

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Users' objects stay untyped throughout, so that fields newer than our API types survive.
type object = unstructured.Unstructured

const (
	kindClusterQueue  = "ClusterQueue"
	kindLocalQueue    = "LocalQueue"
	kindFlavor        = "ResourceFlavor"
	kindCheck         = "AdmissionCheck"
	kindConfig        = "ProvisioningRequestConfig"
	kindTopology      = "Topology"
	kindCohort        = "Cohort"
	kindPriorityClass = "PriorityClass"
)

// index holds objects in order, and finds them by kind and name.
type index struct {
	all   []*object
	byKey map[[2]string]*object
}

func newIndex(objects []*object) *index {
	x := &index{byKey: map[[2]string]*object{}}
	for _, o := range objects {
		x.add(o)
	}
	return x
}

func (x *index) add(o *object) {
	x.all = append(x.all, o)
	x.byKey[[2]string{o.GetKind(), kube.Name(o)}] = o
}

// get takes a name as kube.Name gives it, and returns nil if there is no such object.
func (x *index) get(kind, name string) *object { return x.byKey[[2]string{kind, name}] }

func (x *index) like(o *object) *object { return x.get(o.GetKind(), kube.Name(o)) }

func (x *index) ofKind(kind string) []*object {
	return slices.DeleteFunc(slices.Clone(x.all), func(o *object) bool { return o.GetKind() != kind })
}

func isKueue(o *object) bool { return o.GroupVersionKind().Group == kube.KueueGroup }

func generated(o *object) bool {
	return field[string](o, "metadata", "labels", LabelGenerated) == "true"
}

// field returns the value at a path, uncopied, or the zero value. The object may be nil.
func field[T any](o *object, path ...string) T {
	var value any
	if o != nil {
		value, _, _ = unstructured.NestedFieldNoCopy(o.Object, path...)
	}
	return as[T](value)
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// each returns the items of a list as Ts.
func each[T any](list any) []T {
	var items []T
	for _, item := range as[[]any](list) {
		items = append(items, as[T](item))
	}
	return items
}

func untyped[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// set writes a value, making or replacing what lies on the way to it.
func set(o *object, value any, path ...string) {
	fields := o.Object
	for _, key := range path[:len(path)-1] {
		if as[map[string]any](fields[key]) == nil {
			fields[key] = map[string]any{}
		}
		fields = as[map[string]any](fields[key])
	}
	fields[path[len(path)-1]] = value
}

// underlay gives theirs each field of ours that it lacks, and returns the paths of those fields.
func underlay(theirs, ours map[string]any, path string) (added []string) {
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		a, b := as[map[string]any](theirs[key]), as[map[string]any](ours[key])
		switch {
		case theirs[key] == nil:
			theirs[key] = runtime.DeepCopyJSONValue(ours[key])
			added = append(added, path+"."+key)
		case a != nil && b != nil && key != "namespaceSelector" && key != "nodeLabels": // Half of a selector is another selector.
			added = append(added, underlay(a, b, path+"."+key)...)
		}
	}
	return added
}
