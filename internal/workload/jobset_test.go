package workload

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// train fills in what a test does not care about.
func train(w spec.Workload) *spec.Workload {
	if w.Name == "" {
		w.Name = "train"
	}
	if w.Type == "" {
		w.Type = "v6e-16"
	}
	if w.Command == "" && !w.Headless() {
		w.Command = "python3 train.py"
	}
	if !w.Headless() {
		w.Image = "python:3.12"
	}
	w.GracePeriod = spec.DefaultGracePeriod
	return &w
}

func build(t testing.TB, w spec.Workload, facts Facts) *jobset.JobSet {
	t.Helper()
	js, err := JobSet(train(w), facts)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

func firstPod(js *jobset.JobSet) *corev1.PodSpec {
	return &js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec
}

func wantError(t *testing.T, err error, pattern string) {
	t.Helper()
	if (err == nil) != (pattern == "") || err != nil && !regexp.MustCompile("(?s)"+pattern).MatchString(err.Error()) {
		t.Errorf("got error %v, want %q", err, pattern)
	}
}

// X11, X25: a Pathways job keeps its restarts, time to live, pull secret and priority, and a RAM disk goes with stack traces.
func TestJobSets(t *testing.T) {
	options := spec.Workload{
		Type: "tpu7x-16", Slices: 2, Capacity: spec.Reserved, Reservation: "projects/p/reservations/r",
		Container: "main", PullSecret: "pull", Priority: "high", Queue: "mine", Scheduler: "gke.io/high-throughput-scheduler",
		Env: []spec.EnvVar{{Name: "TPU_MIN_LOG_LEVEL", Value: "$(2)"}}, MaxRestarts: 3, RestartOn: []int32{1, 42}, TTL: new(time.Minute),
		DebugLogs: true, DebugDump: "gs://b/dumps/", StackTraces: true, Ramdisk: "cache", MultiTier: true,
	}
	pathways := options
	pathways.Pathways = &spec.Pathways{
		Scratch: "gs://b/tmp", ElasticSlices: 1, MaxSliceRestarts: 5, ProxyImage: "proxy", ServerImage: "server", SidecarImage: "sidecar",
		ProxyArgs: []string{"--p"}, ServerArgs: []string{"--s"}, WorkerArgs: []string{"--w=$(x)"},
	}
	for name, w := range map[string]spec.Workload{
		"tpu":      {Slices: 2},
		"options":  options,
		"gpu":      {Type: "gb200-4", Nodes: 2, Capacity: spec.Spot, Scheduler: gatedScheduler, Env: []spec.EnvVar{{Name: "JAX_COORDINATOR_PORT", Value: "7001"}}},
		"cpu":      {Type: "n2-standard-32-2", Slices: 3, Capacity: spec.OnDemand},
		"pathways": pathways,
		"headless": {Capacity: spec.Flex, Pathways: &spec.Pathways{Headless: true, Scratch: "gs://b/tmp"}},
	} {
		t.Run(name, func(t *testing.T) {
			if ps := train(w).Validate(); len(ps) > 0 {
				t.Fatal(ps)
			}
			var text bytes.Buffer
			if err := manifest.Encode(&text, []*unstructured.Unstructured{kube.Object(build(t, w, Facts{Namespace: "default"}))}); err != nil {
				t.Fatal(err)
			}
			signals := regexp.MustCompile(`- 127\n(?: *- \d+\n){127} *- 255\n`)
			testkit.Golden(t, name+".yaml", signals.ReplaceAll(text.Bytes(), []byte("- 127 # and so on, to 255\n")))
		})
	}
}

func TestEveryTypeAsksForItsWholeSlice(t *testing.T) {
	for _, e := range catalog.All() {
		js := build(t, spec.Workload{Type: e.Name}, Facts{})
		got := explain.PodSet{Count: int64(podsPerJob(&js.Spec.ReplicatedJobs[0])), Pod: firstPod(js)}.Requests(&explain.ClusterQueue{})
		chips, want := got[e.Resource()], int64(e.Chips())
		if len(got) != 1 || e.Kind != catalog.CPU && chips.Value() != want || chips.Value() > want || chips.Value() < want*8/10 {
			t.Errorf("%s has %d chips, and its job requests %v", e.Name, want, got)
		}
	}
}

// F27: the limit follows the names of the Jobs, and the digits of their indexes.
func TestTheLimitOnANameFollowsItsPods(t *testing.T) {
	for limit, w := range map[int]spec.Workload{
		43: {},
		40: {Type: "v6e-256", Slices: 101},
		39: {Pathways: &spec.Pathways{}},
	} {
		w.Name = strings.Repeat("a", limit)
		build(t, w, Facts{})
		w.Name += "a"
		_, err := JobSet(train(w), Facts{})
		wantError(t, err, "the limit here is "+strconv.Itoa(limit))
	}
}

func TestPatches(t *testing.T) {
	pod := firstPod(build(t, spec.Workload{Patch: []byte(`{"spec": {"hostNetwork": null, "containers": [{"name": "jax-tpu", "resources": {"requests": {"cpu": 2}}}]}}`)}, Facts{}))
	if got := slices.Sorted(maps.Keys((explain.PodSet{Count: 1, Pod: pod}).Requests(&explain.ClusterQueue{}))); pod.HostNetwork || len(pod.Containers) != 1 || len(got) != 2 {
		t.Errorf("the patch gave %+v", pod)
	}
	for patch, want := range map[string]string{
		`{"spec": {"containers": [{"name": "main", "tty": true}]}}`: `"main" has no image.*jax-tpu`,
		`{"spec": {"hostnetwork": true}}`:                           `unknown field "spec.hostnetwork"`,
		`{"spec": {"template": {}}}`:                                `metadata or spec at the top`,
		`{"spec": {"containers": null}}`:                            `no container`,
	} {
		_, err := JobSet(train(spec.Workload{Patch: []byte(patch)}), Facts{})
		wantError(t, err, want)
	}
}

func TestClashesWithThePodsOwnNamesAreRefused(t *testing.T) {
	_, err := JobSet(train(spec.Workload{Container: "pathways-rm", Pathways: &spec.Pathways{}}), Facts{})
	wantError(t, err, "another container called pathways-rm")
	_, err = JobSet(train(spec.Workload{Ramdisk: "/dev/shm"}), Facts{})
	wantError(t, err, "another volume at /dev/shm")
}

func TestTopologyRequestsKeepSlicesWhole(t *testing.T) {
	const block, pool, subblock, host = catalog.LabelTopologyBlock, catalog.LabelNodePool, catalog.LabelTopologySubblock, catalog.LabelTopologyHost
	gke, pools := []string{block, subblock, host, corev1.LabelHostname}, []string{block, pool, subblock, host, corev1.LabelHostname}
	short := strings.NewReplacer("kueue.x-k8s.io/podset-", "", "cloud.google.com/", "", "gce-topology-", "", "-topology", "")
	for _, c := range []struct {
		w      spec.Workload
		levels []string
		want   string
	}{
		{spec.Workload{Slices: 2}, nil, ""},
		{spec.Workload{Slices: 2}, pools, "preferred=gke-nodepool slice-required=gke-nodepool slice-size=4"},
		{spec.Workload{Slices: 2, PreferTopology: "host"}, pools, "preferred=gke-nodepool slice-required=gke-nodepool slice-size=4"},
		{spec.Workload{Slices: 2, RequireTopology: "block"}, pools, "required=block slice-required=gke-nodepool slice-size=4"},
		{spec.Workload{Slices: 2, RequireTopology: "subblock"}, pools, "refused"},
		{spec.Workload{RequireTopology: "subblock"}, pools, "required=subblock slice-required=subblock slice-size=4"},
		{spec.Workload{RequireTopology: "host"}, gke, "refused"},
		{spec.Workload{Slices: 2}, gke, "preferred=subblock slice-required=subblock slice-size=4"},
		{spec.Workload{Type: "tpu7x-4x4x8"}, gke, "preferred=block slice-required=block slice-size=32"},
		{spec.Workload{Type: "l4-1", Nodes: 2}, gke, "preferred=kubernetes.io/hostname"},
		{spec.Workload{Type: "l4-1", Nodes: 2, RequireTopology: "host"}, gke, "required=host"},
		{spec.Workload{Type: "l4-1", RequireTopology: "example.com/rack"}, nil, "required=example.com/rack"},
	} {
		got := []string{"refused"}
		if js, err := JobSet(train(c.w), Facts{Levels: map[string][]string{sliceJob: c.levels}}); err == nil {
			got = nil
			for key, value := range js.Spec.ReplicatedJobs[0].Template.Spec.Template.Annotations {
				got = append(got, short.Replace(key+"="+value))
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, want %q", c.w, got, c.want)
		}
	}
}
