package queue

import (
	"strings"
	"testing"
)

func TestParseNamesTheLineAndTheReason(t *testing.T) {
	const queue = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: q}\nspec:\n"
	groups := func(tables ...string) string {
		return queue + "  resourceGroups:\n  - " + strings.Join(tables, "\n  - ")
	}
	for _, c := range []struct{ text, want string }{
		{groups(table(cpu, "a 1"), table("memory cpu", "b 1 1")), "q.yaml:7: ClusterQueue q: cpu is covered twice"},
		{groups(table(cpu, "a 1"), table(memory, "a 1")), "q.yaml:7: ClusterQueue q: flavor a is listed twice"},
		{groups(table(cpu, "a -1")), "q.yaml:6: ClusterQueue q: spec.resourceGroups[0].flavors[0].resources[0].nominalQuota is -1"},
		{groups(table(cpu, "a lots")), "is lots; give an amount"},
		{groups(table(cpu, "a null")), "cpu of flavor a needs a nominalQuota"},
		{groups(table(cpu, "a 1,borrowingLimit:")), ""},
		{groups(strings.Replace(table(cpu, "a 1"), "1}", "1, borrowingLimit: 1}", 1)), "need a cohort"},
		{groups(strings.Replace(table(cpu, "a 1"), "1}", "1, lendingLimit: 2}", 1)) + "\n  cohort: c", "above its nominalQuota"},
		{groups(strings.Replace(table("cpu memory", "a 1 1"), "cpu, memory", "memory, cpu", 1)), "flavor a lists [cpu, memory]"},
		{groups("{coveredResources: [cpu]}"), "has 1 resources and 0 flavors"},
		{groups("null"), "spec.resourceGroups[0] must be a mapping"},
		{queue + "  resourceGroups: cpu", "q.yaml:5: ClusterQueue q: spec.resourceGroups must be a list"},
		{queue + "  stopPolicy: None\n  resourceGroup: []", `q.yaml:6: ClusterQueue q: Kueue v0.17 has no field spec.resourceGroup; did you mean "resourceGroups"?`},
		{queue + "  queueingStrategy: FIFO", "use one of BestEffortFIFO, StrictFIFO"},
		{queue + "  preemption: {borrowWithinCohort: {policy: LowerPriority}}", "needs reclaimWithinCohort"},
		{queue + "  cohort: a\n  cohortName: b", "q.yaml:5: ClusterQueue q: spec.cohort cannot be used"},
		{queue + "  admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [f]}]}", "check c is on flavor f, which the queue does not list"},
		{queue + "---\n" + queue, "q.yaml:6: ClusterQueue q: it is already defined at q.yaml:1"},
		{strings.Replace(queue, "v1beta2", "v1", 1), "q.yaml:1: ClusterQueue q: Kueue has no version v1"},
		{doc("ClusterQeue", "q", ""), `did you mean "ClusterQueue"?`},
		{doc(kindLocalQueue, "q", ""), "spec.clusterQueue is required"},
		{doc(kindFlavor, "null", ""), "q.yaml:2: ResourceFlavor: metadata.name is missing"},
		{"apiVersion: v1\nkind: Secret\nmetadata:", "q.yaml:3: Secret: metadata.name is missing"},
		{doc(kindFlavor, "Big", ""), "only lower-case letters"},
		{doc(kindFlavor, "f", "nodeLabels: {spot: true}"), "spec.nodeLabels.spot must be text"},
		{doc(kindFlavor, "f", "topologyName: t"), "needs at least one of nodeLabels"},
		{doc(kindTopology, "t", "levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: rack}]"), "only as the last"},
		{"---\n# nothing\n---\n" + queue + "---\n", ""},
	} {
		_, err := parseText(c.text)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v, want %q", c.text, err, c.want)
		}
	}
}

func TestParseRespellsAndKeepsWhatItDoesNotKnow(t *testing.T) {
	config, err := parseText(doc(kindClusterQueue, "q", "cohort: lab, admissionChecks: [dws-prov], concurrentAdmissionPolicy: {migration: {mode: Always}}"))
	if err != nil {
		t.Fatal(err)
	}
	q := config.Objects[0]
	if field[string](q, "spec", "cohortName") != "lab" || !WantsProvisioning(config.Objects) || field[any](q, "spec", "concurrentAdmissionPolicy") == nil {
		t.Error(yamlOf(t, config.Objects))
	}
	if len(config.Notes) != 2 || len(config.Unknown) != 1 {
		t.Errorf("notes %q, unknown fields %v", config.Notes, config.Unknown)
	}
}

func TestANamelessQueueIsTheDefaultOne(t *testing.T) {
	const head = "---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: "
	for _, rest := range []string{"", "metadata:\n", "metadata: {}\nspec:\n", "metadata: {name: null}\n"} {
		file := head + "ClusterQueue\n" + rest + head + "LocalQueue\n" + rest
		_, got := build(t, Input{Pools: slicesOf("v6e-16", 1), Objects: parse(t, file)})
		if _, want := build(t, Input{Pools: slicesOf("v6e-16", 1)}); summary(got) != summary(want) {
			t.Errorf("%s\ncomes to\n%s", file, summary(got))
		}
	}
}
