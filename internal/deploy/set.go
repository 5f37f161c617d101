// Package deploy keeps a cluster file's manifests and Helm charts in a cluster:
// it compares them with what is there, applies them, awaits them and prunes them.
package deploy

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Set is manifests and charts, read and ready to plan. The zero value manages nothing.
type Set struct {
	groups   []*group
	releases []*release
	// chartKeys are the keys of the file whose releases are managed, even where they have none.
	chartKeys []string
	notes     []string
	// left are the keys of built-in manifests that this run has no say in.
	left []string
}

// group is the objects under one key of the file. They share an inventory.
type group struct {
	key   string
	items []item
	// builtin is set for slipway's own manifests.
	builtin *Builtin
}

// item is an object, and what its entry says about it.
type item struct {
	kube.Want
	// path is the entry's key in the cluster file, and where is the object's own file and line.
	path, where string
	// namespace is for an object that names none.
	namespace string
	noWait    bool
	timeout   spec.Timeout
	// implied marks a namespace that no manifest defines, which is made only if it is missing.
	implied bool
}

// release is a Helm release under a key of the file.
type release struct {
	helm.Ref
	key, path string
	// The chart is either local, or at source.
	local  *helm.Chart
	source helm.Source
	values helm.Values
	// critical says that its pods have a system priority class.
	critical bool
	noWait   bool
	timeout  spec.Timeout
}

// Builtin is manifests that are slipway's own and not the user's.
type Builtin struct {
	// Key names their inventory, in lower-case letters, digits and underscores. It must never change.
	Key string
	// Wants may be empty, which prunes what was applied under Key. An object that the user's manifests define is left to those.
	Wants []kube.Want
	// Needs must succeed before the objects are applied, and WaitNeeds before they can be expected to be ready.
	Needs, WaitNeeds []plan.ID
	NoWait           bool
}

// Add has built-in manifests compared, applied, awaited and pruned as the user's are.
func (s *Set) Add(b Builtin) {
	g := &group{key: b.Key, builtin: &b}
	for _, w := range b.Wants {
		g.items = append(g.items, item{Want: w, path: b.Key, noWait: b.NoWait})
	}
	s.groups = append(s.groups, g)
}

// Leave keeps what was applied under a built-in key as it is, without a note.
func (s *Set) Leave(key string) { s.left = append(s.left, key) }

// Steps returns the steps after which the objects under a key are applied and ready.
func Steps(key string) []plan.ID { return []plan.ID{applyID(key), lateID(key), readyID(key)} }

func applyID(key string) plan.ID { return plan.ID("deploy/" + key) }
func lateID(key string) plan.ID  { return applyID(key) + "/late" }
func readyID(key string) plan.ID { return applyID(key) + "/ready" }

// Objects returns what the manifests come to. Charts are left out.
func (s *Set) Objects() []*unstructured.Unstructured {
	var objs []*unstructured.Unstructured
	kinds := newKinds(nil, s.definitions())
	for _, g := range s.groups {
		for _, it := range g.items {
			if it.namespace == "" {
				objs = append(objs, it.Unstructured)
			} else {
				objs = append(objs, kinds.place(it.Unstructured, it.namespace))
			}
		}
	}
	return objs
}

// definitions returns the CRDs among the manifests.
func (s *Set) definitions() []*unstructured.Unstructured {
	var crds []*unstructured.Unstructured
	for _, g := range s.groups {
		for _, it := range g.items {
			if _, ok := kube.Defines(it.Unstructured); ok {
				crds = append(crds, it.Unstructured)
			}
		}
	}
	return crds
}

// Manages reports whether the set says all that there is to be under a key.
func (s *Set) Manages(key string) bool {
	return slices.Contains(s.chartKeys, key) || slices.ContainsFunc(s.groups, func(g *group) bool { return g.key == key })
}

// owners maps the kube.Key of each wanted object to whatever defines it.
type owners map[string]item

// add refuses an object that something else defines.
func (o owners) add(it item, ps *spec.Problems) {
	first, taken := o[kube.Key(it.Unstructured)]
	if !taken {
		o[kube.Key(it.Unstructured)] = it
		return
	}
	at := cmp.Or(first.where, first.path)
	if first.where == it.where && first.path != it.path {
		at = first.path
	}
	it.problemf(ps, "%s is already defined by %s; keep one of the two", title(it.Unstructured), at)
}

func (o owners) has(obj *unstructured.Unstructured) bool {
	_, ok := o[kube.Key(obj)]
	return ok
}

func (it item) problemf(ps *spec.Problems, format string, args ...any) {
	ps.Addf(it.path, format, args...)
	(*ps)[len(*ps)-1].Where = it.where
}

func title(obj *unstructured.Unstructured) string { return obj.GetKind() + " " + kube.Name(obj) }

func stubOf(obj *unstructured.Unstructured) *unstructured.Unstructured {
	return kube.Named(obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName())
}

func namespaceNamed(name string) *unstructured.Unstructured {
	return kube.Named("v1", "Namespace", "", name)
}
