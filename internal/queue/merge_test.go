package queue

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func somePools(t *rapid.T) []Pool {
	var pools []Pool
	for _, candidate := range [][]Pool{
		slicesOf("v6e-16", 2, dense), slicesOf("v6e-16", 1, queued), slicesOf("v6e-8", 1, flex),
		slicesOf("l4-2", 3), slicesOf("b200-8", 2, dense), slicesOf("n2-standard-32-2", 1), withHeads(),
	} {
		if rapid.Bool().Draw(t, candidate[0].Name) {
			pools = append(pools, candidate...)
		}
	}
	return pools
}

// someQueue is a valid queue with any division of resources into groups, and flavors of every sort.
func someQueue(t *rapid.T) (name, text string) {
	name = rapid.SampledFrom([]string{ClusterQueueName, "dws-cluster-queue"}).Draw(t, "queue")
	resources := rapid.Permutation([]string{tpu, gpu, cpu, memory, pods, "example.com/seat"}).Draw(t, "resources")
	var tables []string
	for i := range rapid.IntRange(0, 3).Draw(t, "groups") {
		covered := resources[2*i : 2*i+rapid.IntRange(1, 2).Draw(t, "covered")]
		var flavors []string
		for j := range rapid.IntRange(1, 3).Draw(t, "flavors") {
			flavor := fmt.Sprintf("f%d%d", i, j)
			text += doc(kindFlavor, flavor, rapid.SampledFrom([]string{"", v6eLabel, cpuLabel, "nodeLabels: {rack: a}"}).Draw(t, "labels"))
			for range covered {
				flavor += " " + rapid.SampledFrom([]string{"0", "16", "'500'", "4Ti"}).Draw(t, "quota")
			}
			flavors = append(flavors, flavor)
		}
		tables = append(tables, table(strings.Join(covered, " "), flavors...))
	}
	rest := rapid.SliceOfDistinct(rapid.SampledFrom([]string{
		"cohortName: lab", "namespaceSelector: {matchLabels: {a: b}}", "preemption: {withinClusterQueue: Never}", "zzz: {future: [1]}", "admissionChecks: [dws-prov]",
	}), rapid.ID).Draw(t, "fields")
	text += strings.Replace(queueDoc(name, strings.Join(rest, ", "), tables...), "metadata: {", "metadata: {labels: {a: b}, annotations: {c: d}, ", 1)
	if slices.Contains(rest, "cohortName: lab") {
		text = strings.ReplaceAll(text, "nominalQuota: 16", "nominalQuota: 16, borrowingLimit: 8, lendingLimit: 4")
	}
	return name, text + doc(kindLocalQueue, LocalQueueName, "clusterQueue: "+name)
}

// lost names what was has and is lacks. Quotas are looked up by name, since groups may be joined.
func lost(was, is *object, quotas bool) string {
	if is == nil {
		return "the object"
	}
	have := is.DeepCopy()
	want := was.DeepCopy()
	for _, r := range groupsOf(was, found).rows() {
		kept := groupsOf(is, found).row(r.flavor)
		for resource, c := range r.cells {
			if kept == nil || kept.cells[resource] == nil || quotas && !reflect.DeepEqual(c.fields, kept.cells[resource].fields) {
				return r.flavor + " " + resource
			}
		}
	}
	for _, r := range rulesOf(was) {
		if len(groupsOf(was, found)) > 0 && !slices.ContainsFunc(rulesOf(is), func(kept rule) bool { return kept.check == r.check }) {
			return r.check
		}
	}
	delete(field[map[string]any](want, "spec"), "resourceGroups")
	delete(field[map[string]any](want, "spec"), "admissionChecksStrategy")
	if len(field[map[string]any](want, "spec")) == 0 {
		delete(want.Object, "spec")
	}
	if labels := labelsOf(have); labelsOf(was)[catalog.LabelTPUAccelerator] == nil && len(labelsOf(was)) > 0 {
		delete(labels, catalog.LabelTPUAccelerator) // It may have been added as a fence.
		delete(labels, catalog.LabelGPUAccelerator)
	}
	// Laying each under the other gives the same only if they agree wherever both have a field.
	underlay(want.Object, have.Object, "")
	if !reflect.DeepEqual(want.Object, have.Object) {
		return "a field"
	}
	return ""
}

// The user's queue is given in a file or is already in the cluster, and then the pools change.
// build adds the claims that the result is valid and that a second run changes nothing.
func TestMergeKeepsTheUsersFields(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		name, text := someQueue(t)
		theirs, in := parse(t, text), Input{}
		if rapid.Bool().Draw(t, "in a file") {
			in.Objects = theirs
		} else {
			in.Live = theirs
		}
		for range 2 {
			in.Pools = somePools(t)
			in.TopologyAware = rapid.Ptr(rapid.Bool(), true).Draw(t, "topology")
			in.Teams = twoTeams()[:rapid.SampledFrom([]int{0, 0, 2}).Draw(t, "teams")]
			_, after := build(t, in)
			for _, o := range theirs {
				if what := lost(o, after.like(o), len(in.Teams) == 0 || in.Objects == nil); what != "" {
					t.Fatalf("%s lost %s:\n%s\n%s", o.GetName(), what, text, yamlOf(t, after.all))
				}
			}
			gs := groupsOf(after.get(kindClusterQueue, name), found)
			for _, p := range in.Pools {
				for _, resource := range append([]string{p.resource()}, hostResources...) {
					if gs.covering(resource) == nil {
						t.Fatalf("%s is not covered:\n%s", resource, summary(after))
					}
				}
				// A pod that requests chips and cpu must not be given the labels of two kinds of node.
				for _, r := range gs.covering(cpu).rows {
					if gs.covering(cpu) != gs.covering(p.resource()) && len(labelsOf(after.get(kindFlavor, r.flavor))) > 0 {
						t.Fatalf("flavor %s would strand a pod:\n%s", r.flavor, summary(after))
					}
				}
			}
			in.Live = after.all
		}
	})
}

func TestEditsToOurQueueSurvive(t *testing.T) {
	_, before := build(t, Input{Pools: slicesOf("v6e-16", 1)})
	queue := before.get(kindClusterQueue, ClusterQueueName)
	edited := parse(t, strings.Replace(queueDoc(ClusterQueueName, "cohortName: lab, admissionChecks: [gate]",
		table("example.com/seat", "seats 3"),
		table(tpu+" cpu memory ephemeral-storage hugepages-2Mi", "spare 8 1 1 1 0", "v6e-16 16 1 1 1 1Gi")), "nominalQuota: 16", "nominalQuota: 16, borrowingLimit: 4", 1))[0]
	queue.Object["spec"] = edited.Object["spec"]
	delete(field[map[string]any](queue, "metadata", "labels"), LabelGenerated) // So that applied keeps the cohort.

	_, after := build(t, Input{Pools: slicesOf("v6e-16", 2), Live: before.all})
	want := `cluster-queue[0] seats seat=3 +gate
cluster-queue[1] spare tpu=8 cpu=1 memory=1 +gate
cluster-queue[1] v6e-16 tpu=32 cpu=1435840m memory=5724096Mi hugepages-2Mi=1Gi +gate
default/multislice-queue -> cluster-queue
`
	if got := summary(after); got != want || !strings.Contains(yamlOf(t, after.all), `borrowingLimit: "4"`) {
		t.Errorf("got\n%swant\n%sin\n%s", got, want, yamlOf(t, after.all))
	}
}

// Kueue allows 64 flavors in a group, so the 500 are in ten queues.
func BenchmarkRenderAndMerge500Flavors(b *testing.B) {
	template := []byte(`%{ for i in range(500) }` + doc(kindFlavor, `"f${i}"`, v6eLabel) + `%{ endfor }%{ for q in range(10) }` +
		queueDoc(`"q${q}"`, "", `{coveredResources: [google.com/tpu], flavors: [%{ for i in range(50) }{name: "f${q*50+i}", resources: [{name: google.com/tpu, nominalQuota: ${chips}}]},%{ endfor }]}`) + `%{ endfor }`)
	vars, _ := manifest.ParseVars([]string{"chips=16"})
	pools := withHeads(slicesOf("v6e-16", 2))
	for b.Loop() {
		text, err := manifest.Render("q.tftpl", template, vars)
		if err != nil {
			b.Fatal(err)
		}
		if result, err := Build(Input{Release: Known, Pools: pools, Objects: parse(b, string(text))}); err != nil || len(result.Wants) < 510 {
			b.Fatal(err)
		}
	}
}
