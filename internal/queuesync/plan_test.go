package queuesync

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

const labFile = `apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: my-tpu}
spec: {nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: lab-q}
spec:
  cohort: lab
  resourceGroups:
  - coveredResources: [google.com/tpu, cpu]
    flavors:
    - name: my-tpu
      resources: [{name: google.com/tpu, nominalQuota: 16}, {name: cpu, nominalQuota: 500}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: lab}
spec: {clusterQueue: lab-q}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onePool() []queue.Pool {
	shape := must(catalog.Parse("v6e-16"))
	return []queue.Pool{{Name: "a", Shape: shape, MachineType: shape.MachineType, Nodes: 4, Dense: true}}
}

// after returns the state that a first run leaves, for a next run that is given nothing.
func after(t *testing.T, first Request) *State {
	t.Helper()
	first.Cluster = &kube.Handle{}
	w := must((&State{request: first}).work(t.Context(), onePool(), queue.Known))
	s := &State{request: Request{Cluster: first.Cluster, Spec: &spec.Cluster{}}, live: kube.Objects(w.Wants)}
	if w.record != nil {
		text, _, _ := unstructured.NestedString(w.record.Object, "data", "record")
		must(0, json.Unmarshal([]byte(text), &s.record))
	}
	return s
}

func (s *State) find(kind, name string) *unstructured.Unstructured {
	return s.live[slices.IndexFunc(s.live, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })]
}

func setBy(o *unstructured.Unstructured, manager, fields string) {
	o.SetManagedFields(append(o.GetManagedFields(), metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)}))
}

func TestATakeoverAsksBeforeItLosesAnything(t *testing.T) {
	const finalizer = `{"f:metadata":{"f:finalizers":{".":{},"v:\"kueue.x-k8s.io/resource-in-use\"":{}}},"f:status":{"f:conditions":{}}}`
	for _, c := range []struct {
		name     string
		topology *bool
		edit     func(*State)
		want     string
	}{
		{name: "untouched", edit: func(s *State) {
			setBy(s.find("ClusterQueue", "cluster-queue"), kube.Manager, `{"f:spec":{"f:preemption":{}}}`)
			setBy(s.find("ResourceFlavor", "v6e-16"), "manager", finalizer)
		}},
		{name: "a patched queue", edit: func(s *State) {
			setBy(s.find("ClusterQueue", "cluster-queue"), "kubectl-patch", `{"f:metadata":{"f:labels":{"f:owner":{}}},"f:spec":{"f:cohortName":{},"f:queueingStrategy":{}}}`)
		}, want: "cluster-queue: loses what kubectl-patch set: metadata.labels.owner, spec.cohortName, spec.queueingStrategy"},
		{name: "a replaced LocalQueue", edit: func(s *State) {
			setBy(s.find("LocalQueue", "multislice-queue"), "kubectl-edit", `{"f:spec":{"f:stopPolicy":{}}}`)
		}, want: "default/multislice-queue: loses what kubectl-edit set: spec.stopPolicy"},
		{name: "a list that we have written again since", edit: func(s *State) {
			must(0, unstructured.SetNestedSlice(s.find("ClusterQueue", "cluster-queue").Object, []any{map[string]any{"name": "gate"}}, "spec", "admissionChecksStrategy", "admissionChecks"))
		}, want: "cluster-queue: loses what was added to its lists: check gate"},
		{
			name: "topology", topology: new(true), edit: func(*State) {},
			want: "v6e-16-tas: its pools are no longer scheduled by network topology, since the flavor that takes its place has no topologyName",
		},
	} {
		s := after(t, Request{Spec: &spec.Cluster{TopologyAware: c.topology}})
		c.edit(s)
		s.request.Config = must(load(t, labFile))
		p := must(s.Plan(t.Context(), onePool(), onePool))
		var risks []string
		for _, change := range p.Changes() {
			if change.Risk != "" {
				risks = append(risks, change.Name+": "+change.Risk)
			}
		}
		if got := strings.Join(risks, "\n"); got != c.want || !strings.Contains(fmt.Sprint(p.Notes), "lab-q takes over from cluster-queue, and in it a higher priority does not preempt") {
			t.Errorf("%s: got %q, want %q; notes %q", c.name, got, c.want, p.Notes)
		}
	}
}

func TestAnEditMadeAfterThePlanIsNotLost(t *testing.T) {
	flavor := after(t, Request{Spec: &spec.Cluster{}}).find("ResourceFlavor", "v6e-16")
	setBy(flavor, "kubectl-edit", `{"f:spec":{"f:tolerations":{}}}`)
	for risk, wantRemoved := range map[string]int{"": 0, "asked": 1} {
		shown := kube.ChangeOf(plan.Delete, flavor)
		shown.Risk = risk
		w := &work{Result: &queue.Result{}, removed: []*unstructured.Unstructured{flavor}}
		if err := w.spareUnconfirmed(t.Context(), []plan.Change{shown}); err != nil || len(w.removed) != wantRemoved {
			t.Errorf("risk %q: %d removed, %v", risk, len(w.removed), err)
		}
	}
}

func TestPlanRefusesWhatCannotHold(t *testing.T) {
	other := must(load(t, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spare}}")).Objects
	const flavor = "- name: my-tpu"
	for _, c := range []struct {
		old, new        string
		live, manifests []*unstructured.Unstructured
		limit           string
		want            string
	}{
		{old: flavor, new: "- name: my-tpo", want: `queues.yaml:14: ClusterQueue lab-q: there is no ResourceFlavor my-tpo in this file or in the cluster; did you mean "my-tpu"?`},
		{old: flavor, new: "- name: v6e-16"},
		{old: flavor, new: "- name: spare", want: "define it, or correct the name"},
		{old: flavor, new: "- name: spare", live: other},
		{old: flavor, new: "- name: spare", manifests: other},
		{old: "cohort: lab", new: "admissionChecks: [budget]", want: "queues.yaml:10: ClusterQueue lab-q: there is no AdmissionCheck budget"},
		{old: "cohort: lab", new: "admissionChecks: [dws-prov]"},
		{old: "slice}", new: "slice}, topologyName: gke-defualt", want: `queues.yaml:4: ResourceFlavor my-tpu: there is no Topology gke-defualt in this file or in the cluster; did you mean "gke-default"?`},
		{old: "slice}", new: "slice}, topologyName: gke-default"},
		{old: "clusterQueue: lab-q", new: "clusterQueue: lab-z", want: `queues.yaml:20: LocalQueue lab: there is no ClusterQueue lab-z in this file or in the cluster; did you mean "lab-q"?`},
		{old: "clusterQueue: lab-q", new: "clusterQueue: cluster-queue"},
		{old: labFile[:strings.LastIndex(labFile, "---")]},
		{limit: "100", want: "cpu_limit: the cpu limit of 100 cannot hold, because your ClusterQueue lab-q has its own cpu quota of 500"},
		{limit: "500"},
	} {
		r := Request{Cluster: &kube.Handle{}, Spec: &spec.Cluster{}, Config: must(load(t, strings.Replace(labFile, c.old, c.new, 1))), Manifests: c.manifests}
		if c.limit != "" {
			r.Spec.CPULimit = new(resource.MustParse(c.limit))
		}
		_, err := (&State{request: r, live: c.live}).Plan(t.Context(), onePool(), onePool)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %s: got %v, want %q", c.new, c.limit, err, c.want)
		}
	}
}

func TestARunWithoutTheFileLeavesItsObjectsAsTheyAre(t *testing.T) {
	file := strings.Replace(labFile, "{name: lab}", "{name: lab, namespace: lab}", 1) + `---
{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {tier: gold}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: lab}, stringData: {token: hunter2}}`
	s := after(t, Request{Spec: &spec.Cluster{}, Config: must(load(t, file))})
	w := must(s.work(t.Context(), onePool(), queue.Known))
	if len(w.removed) > 0 || w.record != nil || !s.HasOwnQueues() {
		t.Errorf("it removes %v, and records %v", w.removed, w.record)
	}
	for _, want := range w.Wants {
		if was := s.find(want.GetKind(), want.GetName()); encode(want.Unstructured) != encode(was) {
			t.Errorf("%s\nbecomes\n%s", encode(was), encode(want.Unstructured))
		}
	}
}
