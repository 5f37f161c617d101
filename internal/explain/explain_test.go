package explain

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

// A job of one v6e-16 slice, in a queue with quota for one.
const base = `
Now: "2027-01-01T01:00:00Z"
Job:
  Kind: JobSet
  Name: train
  Namespace: default
  Queue: q
  Created: "2027-01-01T00:58:00Z"
  Pods: 4
  PodSets: [{Name: main, Count: 4, Pod: {nodeSelector: {kind: tpu}, containers: [{resources: {limits: {google.com/tpu: 4}}}]}}]
Queues:
  LocalQueues: [{metadata: {name: q, namespace: default}, spec: {clusterQueue: cq}}]
  ClusterQueues: [{metadata: {name: cq}, spec: {` + sixteenChips + `}}]
  Flavors: [{metadata: {name: v6e}, spec: {nodeLabels: {kind: tpu}}}]
`

const sixteenChips = "resourceGroups: [{coveredResources: [google.com/tpu], flavors: [{name: v6e, resources: [{name: google.com/tpu, nominalQuota: 16}]}]}]"

// snapshot lays pieces of YAML over the base.
func snapshot(t testing.TB, layers ...string) *Snapshot {
	t.Helper()
	s := &Snapshot{Command: func(verb string) string { return "slipway workload " + verb + " train" }}
	for _, layer := range append([]string{base}, layers...) {
		text, err := yaml.YAMLToJSON([]byte(layer))
		if err == nil {
			err = json.Unmarshal(text, s)
		}
		if err != nil {
			t.Fatalf("%v in %s", err, layer)
		}
	}
	if s.Workload != nil {
		s.Peers.All = append(s.Peers.All, s.Workload)
	}
	return s
}

// record is a Workload in queue q, made that many minutes after midnight. Its name is also its UID.
func record(name string, priority, minute int, status string) string {
	return fmt.Sprintf("{metadata: {name: %s, uid: %[1]s, namespace: default, creationTimestamp: %q}, spec: {queueName: q, priority: %d}, status: {%s}}",
		name, time.Date(2027, 1, 1, 0, minute, 0, 0, time.UTC).Format(time.RFC3339), priority, status)
}

func holding(queue string, chips, minute int) string {
	return fmt.Sprintf(`conditions: [{type: QuotaReserved, status: "True", lastTransitionTime: "2027-01-01T00:%02d:00Z"}], `+
		"admission: {clusterQueue: %s, podSetAssignments: [{name: main, count: 4, flavors: {google.com/tpu: v6e}, resourceUsage: {google.com/tpu: %d}}]}", minute, queue, chips)
}

func noQuota(message string) string {
	return fmt.Sprintf(`{type: QuotaReserved, status: "False", message: %q}`, message)
}

func evicted(reason, message string) string {
	return fmt.Sprintf(`{type: Evicted, status: "True", reason: %s, message: %q, lastTransitionTime: "2027-01-01T00:59:00Z"}`, reason, message)
}

func conditions(c ...string) string { return "conditions: [" + strings.Join(c, ", ") + "]" }

// waiting makes the job one that is held back, with a Workload in that status.
func waiting(status string) string {
	return "Job: {Suspended: true}\nWorkload: " + record("train", 500, 58, status)
}

func refused(clauses string) string {
	return waiting(conditions(noQuota("couldn't assign flavors to pod set main: " + clauses)))
}

func peers(records ...string) string { return "Peers: {All: [" + strings.Join(records, ", ") + "]}" }

func queueSpec(fields string) string {
	return "Queues: {ClusterQueues: [{spec: {" + fields + "}}]}"
}

const busy = "insufficient unused quota for google.com/tpu in flavor v6e, 16 more needed"

type example struct {
	code Code
	// words is a regular expression for all that the explanation says.
	words  string
	layers []string
}

func is(code Code, words string, layers ...string) example { return example{code, words, layers} }

func check(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, c := range examples {
		t.Run(name, func(t *testing.T) {
			e := Why(snapshot(t, c.layers...))
			said := fmt.Sprint(e.Cause, e.Evidence, e.Log, e.Conditions, e.Fix)
			if e.Code != c.code || !regexp.MustCompile(c.words).MatchString(said) || strings.Contains(said, "%!") {
				t.Errorf("got %s: %s\nwant %s: %s", e.Code, said, c.code, c.words)
			}
		})
	}
}

func TestWhatIsNotKnownIsShownRaw(t *testing.T) {
	check(t, map[string]example{
		"a new message": is(Unknown, "does not know.*QuotaReserved.*the moon is full", refused("the moon is full")),
		"no record":     is(Unknown, "could not be read", "Job: {Suspended: true}\nWorkloadUnread: true"),
		"a long start":  is(Unknown, "still not ready after 60m", `Job: {Created: "2027-01-01T00:00:00Z"}`),
	})
}

func BenchmarkWhyAmong1000(b *testing.B) {
	records := []string{record("first", 500, 0, holding("cq", 16, 1))}
	for i := range 1000 {
		records = append(records, record(fmt.Sprint("w", i), i%5*250, i%60, conditions(noQuota(busy))))
	}
	s := snapshot(b, refused(busy), peers(records...))
	for b.Loop() {
		if e := Why(s); e.Place.Of != 1001 {
			b.Fatal(e)
		}
	}
}
