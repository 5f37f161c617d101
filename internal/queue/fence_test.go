package queue

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestCPUJobsCannotOverflowOntoTheUsersAcceleratorFlavor(t *testing.T) {
	v6e, cpus := slicesOf("v6e-16", 2, queued), slicesOf("n2-standard-32-2", 1)
	bare, tpus := doc(kindFlavor, "any", ""), queueDoc("mine", "", table(tpu, "any 32"))
	const labelled, warned = `{"nodeLabels":{"cloud.google.com/gke-tpu-accelerator":"tpu-v6e-slice"}}`, "has no accelerator label"
	for _, c := range []struct {
		name             string
		pools            []Pool
		teams            int
		file, live       string
		wantSpec, wantIn string
	}{
		{name: "no CPU work", pools: v6e, file: bare + tpus, wantSpec: "null"},
		{name: "a CPU type", pools: slices.Concat(v6e, cpus), file: bare + tpus, wantSpec: labelled, wantIn: "gets the node label"},
		{name: "heads, in teams", pools: withHeads(v6e), teams: 2, file: bare + tpus, wantSpec: labelled},
		{name: "other labels", pools: withHeads(v6e), file: doc(kindFlavor, "any", "nodeLabels: {rack: a}") + tpus, wantSpec: strings.Replace(labelled, "}}", `,"rack":"a"}}`, 1)},
		{
			name: "two generations", pools: withHeads(v6e, slicesOf("v5p-8", 1, queued)), file: bare + tpus,
			wantSpec: `{"nodeTaints":[{"effect":"NoSchedule","key":"google.com/tpu","value":"present"}]}`, wantIn: "must tolerate it",
		},
		{name: "no pool of its accelerator", pools: cpus, file: bare + tpus + doc(kindLocalQueue, "l", "clusterQueue: mine"), wantSpec: "null", wantIn: "any tpu=32\n"},
		{name: "the user gave it cpu", pools: withHeads(v6e), file: bare + queueDoc("mine", "", table("cpu "+tpu, "any 9 32")), wantSpec: "null", wantIn: warned},
		{name: "another queue uses it", pools: withHeads(v6e), file: bare + tpus, live: queueDoc("web", "", table(cpu, "any 9")), wantSpec: "null", wantIn: warned},
		{name: "it is not in the file", pools: withHeads(v6e), live: bare + tpus, wantSpec: "null", wantIn: warned},
	} {
		result, after := build(t, Input{Pools: c.pools, Settings: Settings{Teams: twoTeams()[:c.teams]}, Objects: parse(t, c.file), Live: parse(t, c.live)})
		flavor, _ := json.Marshal(field[any](after.get(kindFlavor, "any"), "spec"))
		report := summary(after) + strings.Join(result.Notes, "\n")
		if strings.Replace(string(flavor), "{}", "null", 1) != c.wantSpec || !strings.Contains(report, c.wantIn) {
			t.Errorf("%s: the flavor is %s, with\n%s", c.name, flavor, report)
		}
	}
}

func TestOurFlavorsLabelsAreMoreThanDefaults(t *testing.T) {
	for _, c := range []struct {
		file     string
		recalled bool
	}{{}, {file: doc(kindFlavor, "v6e-16", "")}, {file: doc(kindFlavor, "v6e-16", ""), recalled: true}} {
		result, _ := build(t, Input{Pools: slicesOf("v6e-16", 1), Objects: parse(t, c.file), Recalled: c.recalled})
		for _, w := range result.Wants {
			field := ".spec.nodeLabels"
			covers := func(path string) bool { return strings.HasPrefix(field, path) }
			if w.GetKind() == kindFlavor && slices.ContainsFunc(w.Defaults, covers) {
				t.Errorf("%+v: the defaults are %v", c, w.Defaults)
			}
		}
	}
}
