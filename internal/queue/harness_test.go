package queue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
)

// failer is what tests, benchmarks and rapid have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// slicesOf returns n pools of a type. For GPUs it is one pool of n nodes.
func slicesOf(name string, n int, options ...func(*Pool)) (pools []Pool) {
	shape, err := catalog.Parse(name)
	if err != nil {
		panic(err)
	}
	nodes := shape.VMsPerSlice
	if shape.Kind == catalog.GPU {
		nodes, n = n, 1
	}
	for i := range n {
		p := Pool{Shape: shape, MachineType: shape.MachineType, Nodes: nodes}
		for _, option := range options {
			option(&p)
		}
		p.Name = fmt.Sprintf("%s-%t-%d", name, p.Queued, i)
		pools = append(pools, p)
	}
	return pools
}

func dense(p *Pool)  { p.Dense = true }
func flex(p *Pool)   { p.Flex, p.Autoscales = true, true }
func queued(p *Pool) { p.Flex, p.Autoscales, p.Queued = true, true, true }

func withHeads(pools ...[]Pool) []Pool {
	return append(slices.Concat(pools...), Pool{Name: PathwaysPool, MachineType: "n2-standard-64", Nodes: 20, Pathways: true, Autoscales: true})
}

// doc writes a Kueue object on one line.
func doc(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

// table writes a resource group. Each flavor is its name and then its quotas, as in "f 16 200".
func table(resources string, flavors ...string) string {
	names := strings.Fields(resources)
	for i, flavor := range flavors {
		words := strings.Fields(flavor)
		for j, name := range names {
			words[j+1] = fmt.Sprintf("{name: %s, nominalQuota: %s}", name, words[j+1])
		}
		flavors[i] = fmt.Sprintf("{name: %s, resources: [%s]}", words[0], strings.Join(words[1:], ", "))
	}
	return fmt.Sprintf("{coveredResources: [%s], flavors: [%s]}", strings.Join(names, ", "), strings.Join(flavors, ", "))
}

func queueDoc(name, rest string, tables ...string) string {
	return doc(kindClusterQueue, name, "resourceGroups: ["+strings.Join(tables, ", ")+"], "+rest)
}

func parseText(text string) (*Config, error) {
	documents, err := manifest.Decode("q.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return Parse(documents)
}

func parse(t failer, text string) []*object {
	t.Helper()
	config, err := parseText(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return config.Objects
}

// build also checks what must hold of every result: Kueue would take it, and a second run would change nothing.
// It returns what the cluster would then hold.
func build(t failer, in Input) (*Result, *index) {
	t.Helper()
	if in.Release == 0 {
		in.Release = Known
	}
	once := func() (*Result, []*object) {
		result, err := Build(in)
		if err != nil {
			t.Fatalf("%v", err)
		}
		return result, applied(in.Live, result)
	}
	result, after := once()
	if _, err := parseText(yamlOf(t, after)); err != nil {
		t.Fatalf("Kueue would refuse the result: %v\n%s", err, yamlOf(t, after))
	}
	in.Live = after
	if _, again := once(); yamlOf(t, after) != yamlOf(t, again) {
		t.Fatalf("a second run changes the queues:\n%s", cmp.Diff(yamlOf(t, after), yamlOf(t, again)))
	}
	return result, newIndex(after)
}

// applied stands in for the API server. The fields of a live object that is not slipway's own survive an apply.
func applied(live []*object, result *Result) []*object {
	before, after := newIndex(live), newIndex(nil)
	for _, w := range result.Wants {
		o := w.DeepCopy()
		if was := before.like(o); was != nil && !generated(was) {
			was = was.DeepCopy()
			delete(field[map[string]any](was, "metadata", "annotations"), AnnotationWritten)
			spec := field[map[string]any](was, "spec")
			if delete(spec, "admissionChecksStrategy"); spec["cohortName"] == teamCohort {
				delete(spec, "cohortName")
			}
			underlay(o.Object, was.Object, "")
		}
		after.add(o)
	}
	for _, o := range live {
		if after.like(o) == nil && newIndex(result.Stale).like(o) == nil {
			after.add(o)
		}
	}
	return slices.SortedFunc(slices.Values(after.all), func(a, b *object) int { return strings.Compare(kube.Key(a), kube.Key(b)) })
}

func yamlOf(t failer, objects []*object) string {
	var text strings.Builder
	if err := manifest.Encode(&text, objects); err != nil {
		t.Fatalf("%v", err)
	}
	return text.String()
}

// summary is a line for each flavor of each queue, with its quotas other than 0 and storage, and its checks.
func summary(x *index) string {
	var lines []string
	for _, queue := range x.ofKind(kindClusterQueue) {
		for i, g := range groupsOf(queue, found) {
			for _, r := range g.rows {
				line := fmt.Sprintf("%s[%d] %s", queue.GetName(), i, r.flavor)
				for _, name := range g.resources {
					if r.cells[name].positive() && name != storage {
						line += fmt.Sprintf(" %s=%s", name[strings.LastIndex(name, "/")+1:], new(r.cells[name].quota()))
					}
				}
				for _, rule := range rulesOf(queue) {
					if rule.flavors == nil || slices.Contains(rule.flavors, r.flavor) {
						line += " +" + rule.check
					}
				}
				lines = append(lines, line)
			}
		}
	}
	for _, local := range x.ofKind(kindLocalQueue) {
		lines = append(lines, kube.Name(local)+" -> "+target(local))
	}
	return strings.Join(lines, "\n") + "\n"
}
