package kube

import (
	"bytes"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// ownership is what a live object's managed fields say about a wanted one.
type ownership struct {
	// want is the wanted object, less the defaults that someone else has set.
	want *unstructured.Unstructured
	// owners maps each field that applying would take to whoever holds it now.
	owners map[string]string
	// settled proves, with no request, that applying would change nothing. Where it is
	// false only the server can tell, since it fills in defaults and normalises values.
	settled bool
}

func compareOwnership(w Want, live *unstructured.Unstructured) ownership {
	o := ownership{want: w.DeepCopy(), owners: map[string]string{}, settled: true}
	var ours []fieldpath.Path
	for _, entry := range live.GetManagedFields() {
		var set fieldpath.Set
		if entry.FieldsV1 == nil || entry.Subresource == "status" || set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		set.Leaves().Iterate(func(path fieldpath.Path) {
			if entry.Manager == w.manager() {
				ours = append(ours, path.Copy())
				return
			}
			wanted, stated := lookup(o.want.Object, path)
			if actual, _ := lookup(live.Object, path); !stated || reflect.DeepEqual(wanted, actual) {
				return
			}
			if w.yields(path.String()) {
				remove(o.want.Object, path)
				return
			}
			o.owners[path.String()], o.settled = entry.Manager, false
		})
	}
	o.settled = o.settled && contains(live.Object, o.want.Object) && !slices.ContainsFunc(ours, func(path fieldpath.Path) bool {
		wanted, _ := lookup(o.want.Object, path)
		actual, _ := lookup(live.Object, path)
		return !reflect.DeepEqual(wanted, actual)
	})
	return o
}

// contains reports whether live has everything that want has.
func contains(live, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		have, ok := live.(map[string]any)
		for key, child := range want {
			ok = ok && contains(have[key], child)
		}
		return ok
	case []any:
		have, _ := live.([]any)
		return slices.EqualFunc(have, want, contains)
	}
	return live == want
}

func lookup(node any, path fieldpath.Path) (any, bool) {
	for _, step := range path {
		var ok bool
		if step.FieldName != nil {
			fields, _ := node.(map[string]any)
			node, ok = fields[*step.FieldName]
		} else {
			items, _ := node.([]any)
			if i := indexOf(items, step); i >= 0 {
				node, ok = items[i], true
			}
		}
		if !ok {
			return nil, false
		}
	}
	return node, true
}

func indexOf(items []any, step fieldpath.PathElement) int {
	return slices.IndexFunc(items, func(item any) bool {
		if step.Key == nil {
			return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(item))
		}
		fields, _ := item.(map[string]any)
		// A part of the key may be left to its default, as a port's protocol is.
		return !slices.ContainsFunc(*step.Key, func(f value.Field) bool {
			v, set := fields[f.Name]
			return set && !value.Equals(f.Value, value.NewValueInterface(v))
		})
	})
}

// remove deletes a field. An item of a list stays, because only its own fields can conflict.
func remove(root map[string]any, path fieldpath.Path) {
	parent, _ := lookup(root, path[:len(path)-1])
	if fields, ok := parent.(map[string]any); ok && path[len(path)-1].FieldName != nil {
		delete(fields, *path[len(path)-1].FieldName)
	}
}
