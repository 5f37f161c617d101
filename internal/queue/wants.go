package queue

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
)

func newObject(apiVersion, kind, name string) *object {
	return &object{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}

// kueueObject takes a pointer to a v1beta2 spec.
func kueueObject(kind, name string, spec any) *object {
	o := newObject(kueue.GroupVersion.String(), kind, name)
	o.Object["spec"] = kube.Object(spec).Object
	return o
}

func localQueue(namespace, clusterQueue string) *object {
	o := kueueObject(kindLocalQueue, LocalQueueName, &kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(clusterQueue)})
	o.SetNamespace(namespace)
	return o
}

// want adds an object of ours, under the user's own of that name if they have one.
func (b *builder) want(ours *object) *kube.Want {
	w := kube.Default(ours)
	if theirs := b.file.like(ours); theirs != nil {
		w = kube.Want{Unstructured: theirs.DeepCopy()}
		if w.Defaults = underlay(w.Object, ours.Object, ""); b.Recalled {
			w.Defaults = []string{"."}
		}
	} else if live := b.live.like(ours); isKueue(ours) && (live == nil || generated(live)) {
		set(ours, "true", "metadata", "labels", LabelGenerated)
	}
	b.wanted.add(w.Unstructured)
	b.result.Wants = append(b.result.Wants, w)
	return &b.result.Wants[len(b.result.Wants)-1]
}

// wantUnlessTheirs leaves alone a live object of that name that someone else made, and then returns nil.
func (b *builder) wantUnlessTheirs(ours *object) *kube.Want {
	if live := b.live.like(ours); b.wanted.like(ours) == nil && (live == nil || generated(live) || b.file.like(ours) != nil) {
		return b.want(ours)
	}
	return nil
}

// insist makes some fields of a spec more than defaults, so that they are taken back from whoever changed them.
func insist(w *kube.Want, keys ...string) {
	if slices.Contains(w.Defaults, ".") || slices.Contains(w.Defaults, ".spec") {
		w.Defaults = slices.DeleteFunc(w.Defaults, func(path string) bool { return path == ".spec" })
		if i := slices.Index(w.Defaults, "."); i >= 0 {
			w.Defaults[i] = ".metadata"
		}
		for _, key := range slices.Sorted(maps.Keys(field[map[string]any](w.Unstructured, "spec"))) {
			w.Defaults = append(w.Defaults, ".spec."+key)
		}
	}
	w.Defaults = slices.DeleteFunc(w.Defaults, func(path string) bool { return slices.Contains(keys, strings.TrimPrefix(path, ".spec.")) })
}

func (b *builder) wantQueue(d *draft, defaults *object) {
	w := b.want(defaults)
	insist(w, "resourceGroups", "admissionChecksStrategy") // In these, what others did has already been kept.
	d.finish(w.Unstructured, field[string](w.Unstructured, "spec", "cohortName") != "" || b.cohortOf(d.name) != "")
	b.reviewQueue(d)
}

// wantTheRest adds what the queues refer to, and the rest of the user's file.
func (b *builder) wantTheRest() {
	for _, queue := range b.wanted.ofKind(kindClusterQueue) {
		for _, name := range flavorsOf(queue) {
			if ours := b.ours.get(kindFlavor, name); ours != nil {
				// The quota is that of the nodes with these labels. Under a topology, labels cannot change.
				if w := b.wantUnlessTheirs(ours); w != nil && labelsOf(b.file.like(ours)) == nil && topologyOf(b.live.like(ours)) == "" {
					insist(w, "nodeLabels")
				}
			}
			if topology := topologyOf(b.flavor(name)); slices.Contains([]string{TopologyName, sliceTopology, nodeTopology, cubeTopology}, topology) || strings.HasPrefix(topology, subSliceTopology) {
				b.wantUnlessTheirs(topologyObject(topology))
			}
		}
	}
	b.wantProvisioning()
	b.wantJoining()
	for _, p := range Priorities() {
		class := newObject("scheduling.k8s.io/v1", kindPriorityClass, p.Name)
		class.Object["value"] = int64(p.Value)
		if b.live.like(class) == nil || b.file.like(class) != nil {
			b.want(class)
		}
	}
	for _, theirs := range b.file.all {
		if b.wanted.like(theirs) == nil || !Merged(theirs) {
			b.want(theirs)
		}
	}
	if locals := b.file.ofKind(kindLocalQueue); len(locals) == 1 {
		set(b.wanted.like(locals[0]), "true", "metadata", "labels", LabelDefaultQueue)
	}
	for _, local := range b.wanted.ofKind(kindLocalQueue) {
		if namespace := newObject("v1", "Namespace", local.GetNamespace()); namespace.GetName() != Namespace && b.wanted.like(namespace) == nil {
			b.want(namespace)
		}
	}
}

func flavorsOf(queue *object) (names []string) {
	for _, g := range each[map[string]any](field[any](queue, "spec", "resourceGroups")) {
		for _, flavor := range each[map[string]any](g["flavors"]) {
			names = append(names, as[string](flavor["name"]))
		}
	}
	return names
}

// translate puts the wants in the release's API versions, and says what that did to the user's objects.
func (b *builder) translate() {
	var wants []kube.Want
	for _, w := range b.result.Wants {
		if !isKueue(w.Unstructured) {
			wants = append(wants, w)
			continue
		}
		if len(field[map[string]any](w.Unstructured, "spec")) == 0 {
			unstructured.RemoveNestedField(w.Object, "spec")
		}
		kind, theirs := w.GetKind(), b.file.like(w.Unstructured)
		version := b.Release.Version(kind)
		if version == "" {
			b.notef("Kueue %s has no kind %s, so %s is left out", b.Release, kind, w.GetName())
			continue
		}
		if was := w.GroupVersionKind().Version; theirs != nil && was != version && !b.Recalled {
			b.notef("your %s objects are translated to %s for Kueue %s", was, version, b.Release)
		}
		for _, path := range b.Release.translate(&w, slices.Contains(b.plainChecks, w.GetName())) {
			if theirs != nil && field[any](theirs, append([]string{"spec"}, strings.Split(path, ".")...)...) != nil {
				b.notef("Kueue %s has no spec.%s, so it is left out of %s %s", b.Release, path, kind, w.GetName())
			}
		}
		wants = append(wants, w)
	}
	b.result.Wants = wants
}
