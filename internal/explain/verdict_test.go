package explain

import (
	"strings"
	"testing"
)

func TestTheLineIsInKueuesOrder(t *testing.T) {
	s := snapshot(t, peers(
		record("low", 250, 0, ""), record("tie-b", 500, 5, ""), record("tie-a", 500, 5, ""), record("high", 750, 9, ""),
		record("retried", 500, 1, conditions(evicted("AdmissionCheck", ""))), record("preempted", 500, 2, conditions(evicted("Preempted", ""))),
		record("running", 999, 0, holding("cq", 16, 1)), record("done", 999, 0, `conditions: [{type: Finished, status: "True"}]`),
		"{spec: {queueName: q, active: false}, metadata: {namespace: default}}", "{spec: {queueName: q}, metadata: {namespace: elsewhere}}",
	))
	places := s.Peers.Places(s.Queues.LocalQueues)
	order := make([]string, len(places))
	for uid, place := range places {
		order[place.Position-1] = string(uid)
	}
	if got, want := strings.Join(order, " "), "high preempted tie-a tie-b retried low"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVerdicts(t *testing.T) {
	const (
		preempts = "preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}"
		cohort   = "Queues: {ClusterQueues: [{spec: {cohortName: lab, " + preempts + "}}, {metadata: {name: other}, spec: {cohort: lab, " + sixteenChips + "}}]}"
		half     = "Job: {PodSets: [{Count: 2}]}"
	)
	runs := func(name, queue string, priority, chips, minute int) string {
		return record(name, priority, 0, holding(queue, chips, minute))
	}
	waits := func(name string, priority int) string { return record(name, priority, 1, conditions(noQuota(busy))) }
	for name, c := range map[string]struct {
		want   string
		layers []string
	}{
		"an idle queue":            {"starts now.", nil},
		"a full one":               {"first in line", []string{peers(runs("a", "cq", 100, 16, 1))}},
		"a line":                   {"behind 1 other waiting job", []string{peers(runs("a", "cq", 500, 16, 1), waits("b", 500), waits("c", 250)), queueSpec(preempts)}},
		"past a job too large":     {"starts now", []string{half, peers(runs("a", "cq", 500, 8, 1), waits("b", 500))}},
		"but not in strict order":  {"waits its turn", []string{half, peers(runs("a", "cq", 500, 8, 1), waits("b", 500)), queueSpec("queueingStrategy: StrictFIFO")}},
		"nor past one not tried":   {"quota for it, unless that goes to 1 job", []string{peers(record("b", 500, 1, ""))}},
		"finished pods free quota": {"starts now", []string{half, peers(record("a", 500, 0, holding("cq", 16, 1)+", reclaimablePods: [{name: main, count: 2}]"))}},
		"the newest gives way":     {"preempt b to", []string{half, peers(runs("a", "cq", 100, 8, 1), runs("b", "cq", 100, 8, 2)), queueSpec(preempts)}},
		"no more than needed":      {"preempt big to", []string{half, peers(runs("small", "cq", 100, 4, 1), runs("big", "cq", 250, 12, 1)), queueSpec(preempts)}},
		"borrowing":                {"starts now", []string{cohort, peers(runs("a", "cq", 500, 16, 1))}},
		"taking a loan back":       {"preempt b to", []string{cohort, peers(runs("a", "other", 999, 16, 1), runs("b", "other", 999, 16, 2))}},
		"but not another's own":    {"first in line", []string{cohort, peers(runs("a", "other", 100, 16, 1), runs("b", "cq", 500, 16, 2))}},
		"flex-start":               {"when its machines come", []string{queueSpec("admissionChecksStrategy: {admissionChecks: [{name: dws, onFlavors: [v6e]}]}")}},
		"another flavor's check":   {"starts now.", []string{queueSpec("admissionChecksStrategy: {admissionChecks: [{name: dws, onFlavors: [l4]}]}")}},
	} {
		s := snapshot(t, c.layers...)
		job := Newcomer{Namespace: "default", Queue: &s.Queues.ClusterQueues[0], Priority: 500, PodSets: s.Job.PodSets}
		if got := Predict(job, s.Queues, s.Peers); !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %q, want %q", name, got.Text, c.want)
		}
	}
}
