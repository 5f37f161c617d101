package workload

import (
	"cmp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/explain"
)

// F21, X09: a status comes from which conditions are true, whatever their order or wording.
func TestStatuses(t *testing.T) {
	const (
		suspended = "spec: {suspend: true}"
		twoJobs   = "spec: {replicatedJobs: [{name: a, replicas: 2}]}\n"
		completed = `{type: Completed, status: "True"}`
		resumed   = `{type: Suspended, status: "False"}`
		noQuota   = `{type: QuotaReserved, status: "False", message: "flavor a doesn't match node affinity, insufficient unused quota for cpu in flavor b"}`
	)
	conditions := func(c ...string) string { return "status: {conditions: [" + strings.Join(c, ", ") + "]}" }
	for _, c := range []struct{ jobSet, record, want string }{
		{conditions(completed, resumed), "", "Succeeded: "},
		{conditions(resumed, completed), "", "Succeeded: "},
		{conditions(`{type: Failed, status: "True", reason: ReachedMaxRestarts}`, resumed), "", "Failed: a worker was stopped"},
		{twoJobs + conditions(`{type: Failed, status: "False"}`), "", "Starting: waiting for its pods"},
		{twoJobs + "status: {replicatedJobsStatus: [{ready: 1, succeeded: 1}]}", "", "Running: "},
		{suspended, "", "Queued: Kueue has not reported"},
		{suspended, conditions(noQuota), "Queued: waiting for quota"},
		{suspended, conditions(`{type: Evicted, status: "True", reason: Preempted}`, noQuota), "Preempted: "},
		{suspended, conditions(`{type: Evicted, status: "False", reason: QuotaReserved}`, `{type: Admitted, status: "True"}`), "Starting: admitted"},
		{suspended, conditions(`{type: Evicted, status: "True", reason: PodsReadyTimeout, message: too slow}`), "Queued: evicted: too slow"},
		{suspended, "spec: {active: false}", "Suspended: waits to be resumed"},
		{suspended, "spec: {active: false}\n" + conditions(`{type: Evicted, status: "True", reason: DeactivatedDueToAdmissionCheck}`), "Suspended: Kueue gave up"},
		{suspended + "\nmetadata: {labels: null}", "", "Suspended: in no queue"},
		{suspended, conditions(`{type: QuotaReserved, status: "False", message: "flavor b doesn't match node affinity"}`), "Queued: waiting for room in the topology, unless"},
		{suspended, conditions(`{type: Finished, status: "True", reason: FailedToStart, message: a clash}`), "Failed: a clash"},
		{
			suspended, `status: {conditions: [{type: QuotaReserved, status: "True"}], admissionChecks: [{name: dws, state: Pending}]}`,
			"Queued: waiting for dws",
		},
	} {
		js := &liveJobSet{Metadata: objectMeta{Labels: map[string]string{labelQueue: "q"}}}
		var record *explain.Workload
		if err := cmp.Or(yaml.Unmarshal([]byte(c.jobSet), js), yaml.Unmarshal([]byte(c.record), &record)); err != nil {
			t.Fatal(err)
		}
		if s := status(js, record); !strings.HasPrefix(string(s.State)+": "+s.Reason, c.want) {
			t.Errorf("%s with %s: got %s: %s, want %s", c.jobSet, c.record, s.State, s.Reason, c.want)
		}
	}
}
