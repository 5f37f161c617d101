package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Want is an object as it should be, and how firmly.
type Want struct {
	*unstructured.Unstructured
	// Defaults lists the fields that are only slipway's defaults, as dotted paths
	// such as ".spec.preemption"; "." is the whole object. Where someone else has set
	// such a field, theirs stays. Any other field is taken back.
	Defaults []string
	// Manager is who applies the object, where that is not slipway's usual name.
	Manager string
	// Replaceable has Diff plan a Replace, and not fail, where a field cannot change. Whoever
	// sets it must delete the object before applying it.
	Replaceable bool
}

func (w Want) manager() string { return cmp.Or(w.Manager, Manager) }

// Stated wants every field of obj, whoever changed it.
func Stated(obj *unstructured.Unstructured) Want { return Want{Unstructured: obj} }

// Default wants the fields of obj that nobody else has set.
func Default(obj *unstructured.Unstructured) Want {
	return Want{Unstructured: obj, Defaults: []string{"."}}
}

func (w Want) yields(path string) bool {
	return slices.ContainsFunc(w.Defaults, func(prefix string) bool { return within(path, prefix) })
}

// Object converts a typed object, whose TypeMeta must be set, for applying or printing.
// It leaves out the status and the nulls, which Go's zero values add.
func Object(typed any) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		panic(fmt.Sprintf("%T is not a pointer to an API type: %v", typed, err))
	}
	delete(content, "status")
	dropNulls(content)
	return &unstructured.Unstructured{Object: content}
}

// Named is an object with only its identity, which is enough to read or delete it.
func Named(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func dropNulls(v any) {
	switch v := v.(type) {
	case map[string]any:
		for key, child := range v {
			if child == nil {
				delete(v, key)
			}
			dropNulls(child)
		}
	case []any:
		for _, child := range v {
			dropNulls(child)
		}
	}
}

// Name is "namespace/name", or the bare name of an object with no namespace.
func Name(obj *unstructured.Unstructured) string {
	return strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
}

// Key identifies an object across API versions, as in "Deployment.apps kube-system/kube-dns".
func Key(obj *unstructured.Unstructured) string {
	return obj.GroupVersionKind().GroupKind().String() + " " + Name(obj)
}
