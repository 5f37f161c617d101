package queue

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

const (
	v6eLabel = "nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}"
	cpuLabel = "nodeLabels: {cloud.google.com/gke-nodepool: cpu-np}"
)

func twoTeams() []spec.Team {
	return []spec.Team{{Name: "speech", Share: 40}, {Name: "vision", Share: 60}}
}

func TestObjectsForEachRelease(t *testing.T) {
	for _, r := range []Release{Oldest, 12, Known} {
		_, after := build(t, Input{Release: r, Pools: withHeads(slicesOf("v6e-16", 2), slicesOf("h200-141gb-8", 2, queued)), Settings: Settings{Teams: twoTeams()[:1]}})
		testkit.Golden(t, r.String()+".yaml", []byte(yamlOf(t, after.all)))
	}
}

func TestLayouts(t *testing.T) {
	v6e := slicesOf("v6e-16", 2)
	theirFlavor := doc(kindFlavor, "chips", v6eLabel)
	tpuOnly := table(tpu, "chips 32")
	xpk := doc(kindFlavor, "2xv6e-16", "nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}") +
		doc(kindFlavor, "cpu-user", cpuLabel) + doc(kindLocalQueue, LocalQueueName, "clusterQueue: cluster-queue") +
		queueDoc("cluster-queue", "", table(tpu, "2xv6e-16 32"), table("cpu memory", "cpu-user 480 2000G"))
	dws := doc(kindCheck, "order", "controllerName: kueue.x-k8s.io/provisioning-request") + theirFlavor +
		queueDoc("dws-cluster-queue", "admissionChecks: [order]", tpuOnly) + doc(kindLocalQueue, "dws", "clusterQueue: dws-cluster-queue")
	aware := Settings{TopologyAware: new(true)}
	var report strings.Builder
	for _, c := range []struct {
		name       string
		pools      []Pool
		settings   Settings
		file, live string
	}{
		{name: "no pools"},
		{name: "mixed types, and two topologies of one", pools: slices.Concat(slicesOf("v5p-512", 1), slicesOf("v5p-4x4x16", 2), slicesOf("l4-1", 3), slicesOf("n2-standard-32-2", 1), slicesOf("n2-standard-32-4", 1))},
		{name: "Pathways", pools: withHeads(v6e)},
		{name: "Pathways beside a CPU type", pools: withHeads(v6e, slicesOf("n2-standard-32-2", 1))},
		{name: "limits", pools: withHeads(v6e, slicesOf("l4-8", 1)), settings: Settings{CPULimit: new(amount(100)), MemoryLimit: new(amount("900Ti"))}},
		{name: "flex-start of both kinds beside standing pools", pools: withHeads(v6e, slicesOf("v6e-16", 1, queued), slicesOf("v5p-8", 2, flex))},
		{name: "topology by default", pools: slices.Concat(v6e, slicesOf("b200-8", 2, dense), slicesOf("h100-80gb-8", 2, dense))},
		{name: "topology turned off", pools: slicesOf("b200-8", 2, dense), settings: Settings{TopologyAware: new(false)}},
		{name: "topology asked for", pools: withHeads(slicesOf("v6e-16", 2, dense), slicesOf("l4-1", 1)), settings: aware},
		{name: "topology asked for, with a pool that grows from nothing", pools: withHeads(slicesOf("v6e-16", 2, dense), slicesOf("v5p-8", 2, flex, dense)), settings: aware},
		{name: "teams get whole slices", pools: withHeads(slicesOf("v6e-16", 3)), settings: Settings{Teams: twoTeams()}},
		{name: "teams of one slice get whole machines", pools: v6e[:1], settings: Settings{Teams: twoTeams()}},
		{name: "teams share the quota of the user's file", pools: v6e, settings: Settings{Teams: twoTeams()}, file: theirFlavor + queueDoc("q", "cohortName: lab", tpuOnly)},
		{name: "the user's queue has only TPUs, and too many", pools: withHeads(v6e), file: theirFlavor + queueDoc("mine", "", table(tpu, "chips 64"))},
		{name: "the user's queue has no spec", pools: v6e, file: "{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: cluster-queue}, spec: null}"},
		{name: "the user's queue names our flavor", pools: v6e, file: queueDoc("mine", "", table(tpu, "v6e-16 16"))},
		{name: "the user's queue names no flavor that exists", pools: v6e, file: queueDoc("mine", "admissionChecks: [absent]", tpuOnly)},
		{name: "the user's cpu is in a group of its own, for the Pathways pool", pools: withHeads(v6e), file: theirFlavor + doc(kindFlavor, "heads", cpuLabel) + queueDoc("mine", "", tpuOnly, table("cpu memory pods", "heads 480 2T 50"))},
		{name: "the user's cpu is in a group of its own, for any node", pools: withHeads(v6e), file: theirFlavor + doc(kindFlavor, "any", "") + queueDoc("mine", "", tpuOnly, table(cpu, "any 500"))},
		{name: "the user's cpu is too little for a head", pools: withHeads(v6e), file: theirFlavor + doc(kindFlavor, "any", "") + queueDoc("mine", "", tpuOnly, table(cpu, "any 10"))},
		{name: "the user's one flavor has everything", pools: withHeads(v6e), file: doc(kindFlavor, "any", "") + queueDoc("mine", "", table("cpu memory "+tpu, "any 100 1Ti 32"))},
		{name: "the user has a queue for each type", pools: withHeads(v6e, slicesOf("l4-1", 2)), file: theirFlavor + doc(kindFlavor, "l4", "") + queueDoc("gpus", "", table(gpu, "l4 2")) + queueDoc("tpus", "", tpuOnly) + queueDoc("licences", "", table("example.com/seat", "l4 3"))},
		{name: "the user's queue orders nodes", pools: withHeads(slicesOf("v6e-16", 2, queued)), file: dws},
		{name: "the user's queue orders nodes, and some are there already", pools: slices.Concat(v6e, slicesOf("v6e-16", 2, queued)), file: dws},
		{name: "the user's queue does not order the nodes of queued pools", pools: slicesOf("v6e-16", 2, queued), file: theirFlavor + queueDoc("mine", "", tpuOnly)},
		{name: "multislice-queue points at another queue", pools: withHeads(v6e), live: theirFlavor + queueDoc("team-cq", "", table(tpu, "chips 16")) + doc(kindLocalQueue, LocalQueueName, "clusterQueue: team-cq")},
		{name: "xpk made the queue, and a slice is added", pools: withHeads(slicesOf("v6e-16", 3)), live: xpk},
		{name: "xpk made the queue, and topology is asked for", pools: withHeads(slicesOf("v6e-16", 2, dense)), settings: aware, live: xpk},
		{name: "xpk made the queue, and the user brings another", pools: v6e, live: xpk, file: theirFlavor + queueDoc("mine", "", tpuOnly)},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, after := build(t, Input{Pools: c.pools, Settings: c.settings, Objects: parse(t, c.file), Live: parse(t, c.live)})
			fmt.Fprintf(&report, "# %s\n%s", c.name, summary(after))
			for _, note := range result.Notes {
				fmt.Fprintln(&report, "note:", note)
			}
			report.WriteString("\n")
			for _, flavor := range newIndex(parse(t, c.file+c.live)).ofKind(kindFlavor) {
				if diff := cmp.Diff(field[map[string]any](flavor, "spec"), field[map[string]any](after.like(flavor), "spec")); diff != "" && len(labelsOf(flavor)) > 0 {
					t.Errorf("flavor %s is not ours, and changed:\n%s", flavor.GetName(), diff)
				}
			}
		})
	}
	testkit.Golden(t, "layouts.txt", []byte(report.String()))
}

func TestToolkitQueuesGetWhatTheirJobsRequest(t *testing.T) {
	for template, pools := range map[string][]Pool{
		"01": withHeads(slicesOf("v6e-16", 2)), "02": slicesOf("b200-8", 2, dense), "03": slicesOf("gb200-4", 18, dense),
		"04": slicesOf("h200-141gb-8", 2, queued), "05": withHeads(slicesOf("tpu7x-2x2x2", 1, queued)), "06": withHeads(slicesOf("v6e-16", 2)),
		"07": withHeads(slicesOf("v6e-16", 2)), "08": withHeads(slicesOf("tpu7x-4x4x4", 4, dense)), "09": slicesOf("n2-standard-32-2", 1),
		"15": withHeads(slicesOf("v6e-16", 2)),
	} {
		paths, _ := filepath.Glob(filepath.Join(testkit.Reference(t, "templates"), template+"-*", "rendered.yaml"))
		text, err := manifest.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		result, after := build(t, Input{Pools: pools, Objects: parse(t, string(text))})
		if config, _ := parseText(string(text)); len(config.Dangling(result, nil)) > 0 {
			t.Errorf("template %s: %v", template, config.Dangling(result, nil))
		}
		queues := after.ofKind(kindClusterQueue)
		if gs := groupsOf(queues[0], found); len(queues) != 1 || len(gs) != 1 || gs.covering(pools[0].resource()) == nil || gs.covering(cpu) == nil || gs.covering(memory) == nil {
			t.Errorf("template %s does not come to one queue with one group:\n%s", template, summary(after))
		}
	}
}

func TestWhatIsNoLongerNeededGoes(t *testing.T) {
	_, before := build(t, Input{Pools: withHeads(slicesOf("v6e-16", 1), slicesOf("b200-8", 2, queued)), Settings: Settings{Teams: twoTeams()}})
	others := parse(t, queueDoc("other", "", table(cpu, "cpu-user 1")))
	result, after := build(t, Input{Pools: slicesOf("v6e-16", 1), Live: append(before.all, others...), Settings: Settings{Teams: twoTeams()[:1]}})
	var stale []string
	for _, o := range result.Stale {
		stale = append(stale, o.GetKind()+" "+kube.Name(o))
	}
	want := []string{
		"LocalQueue vision/multislice-queue", "ClusterQueue team-vision", "ResourceFlavor b200-8-queued-tas",
		"AdmissionCheck dws-prov", "ProvisioningRequestConfig dws-config", "Topology gke-default",
	}
	if diff := cmp.Diff(want, stale); diff != "" || strings.Contains(summary(after), "b200") {
		t.Errorf("%s\n%s", diff, summary(after))
	}
}

func TestTheUsersQueueTakesOverFromOurs(t *testing.T) {
	pools := slicesOf("v6e-16", 1)
	_, before := build(t, Input{Pools: pools})
	file := doc(kindFlavor, "chips", v6eLabel) + queueDoc("mine", "", table(tpu, "chips 16")) + doc(kindLocalQueue, "jobs", "clusterQueue: mine")
	result, after := build(t, Input{Pools: pools, Live: before.all, Objects: parse(t, file)})
	if len(result.Replaced) != 1 || target(after.get(kindLocalQueue, defaultLocalQueue)) != "mine" || len(after.ofKind(kindClusterQueue)) != 1 {
		t.Errorf("replaced %d objects, and left:\n%s", len(result.Replaced), summary(after))
	}
	if after.get(kindLocalQueue, "default/jobs").GetLabels()[LabelDefaultQueue] != "true" {
		t.Error("the user's only LocalQueue is not marked as the default")
	}
}

func TestTheUsersCheckOrdersEveryQueuedAccelerator(t *testing.T) {
	file := doc(kindCheck, "order", "controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: dws}") +
		doc(kindConfig, "dws", "provisioningClassName: c, managedResources: [google.com/tpu]") + doc(kindClusterQueue, ClusterQueueName, "admissionChecks: [order]")
	_, after := build(t, Input{Pools: slicesOf("l4-1", 2, queued), Objects: parse(t, file)})
	if got := each[string](field[any](after.get(kindConfig, "dws"), "spec", "managedResources")); !slices.Equal(got, []string{tpu, gpu}) {
		t.Errorf("the check manages %v", got)
	}
}

func TestOldReleasesGetTheirOwnSpelling(t *testing.T) {
	file := parse(t, doc(kindCohort, "lab", "parentName: all")+doc(kindCheck, "gate", "controllerName: example.com/gate")+
		doc(kindClusterQueue, ClusterQueueName, "cohortName: lab, admissionChecksStrategy: {admissionChecks: [{name: gate}]}, flavorFungibility: {whenCanBorrow: MayStopSearch}, admissionScope: {admissionMode: NoAdmissionFairSharing}"))
	live := parse(t, doc(kindClusterQueue, ClusterQueueName, ""))
	set(live[0], []any{"gate"}, "spec", "admissionChecks")
	result, err := Build(Input{Release: 9, Objects: file, Live: live})
	if err != nil {
		t.Fatal(err)
	}
	after := newIndex(applied(nil, result))
	text := yamlOf(t, []*object{after.get(kindCohort, "lab"), after.get(kindClusterQueue, ClusterQueueName)})
	testkit.Golden(t, "translated.yaml", []byte(text+"# "+strings.Join(result.Notes, "\n# ")+"\n"))
}

func TestBuildRefuses(t *testing.T) {
	var many []Pool
	for _, e := range catalog.All()[:17] {
		many = append(many, slicesOf(e.Name, 1)...)
	}
	const want = "17 flavors; Kueue v0.13 takes 1 to 16 of"
	if _, err := Build(Input{Release: 13, Pools: many}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestPoolsFromNodes(t *testing.T) {
	var nodes []corev1.Node
	add := func(n int, pool, machine string, labels map[string]string) {
		for range n {
			nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: union(labels, map[string]string{catalog.LabelNodePool: pool, catalog.LabelInstanceType: machine})}})
		}
	}
	want := withHeads(slicesOf("v6e-16", 1, dense), slicesOf("n2-standard-32-1", 1))
	want[0].Name, want[1].Name, want[1].Nodes = "a", "b", 3
	add(4, "a", want[0].MachineType, union(want[0].Shape.NodeLabels(), map[string]string{catalog.LabelTopologyHost: "h"}))
	add(3, "b", "n2-standard-32", nil)
	add(1, PathwaysPool, "n2-standard-64", nil)
	add(2, systemPool, "n2-standard-4", nil)
	add(2, "web", "e2-medium", nil)
	if diff := cmp.Diff(want, PoolsFromNodes(nodes)); diff != "" {
		t.Error(diff)
	}
}
