package explain

import (
	"strings"
	"testing"
)

func TestJobsThatKueueIsNotTrying(t *testing.T) {
	const (
		held     = "Job: {Suspended: true}"
		inactive = "Workload: {spec: {active: false}}"
		kueueIs  = "Kueue: {Name: Kueue, Namespace: kueue-system, Deployment: {metadata: {name: manager}, spec: {replicas: "
	)
	check(t, map[string]example{
		"no queue":           is(NotQueued, "kubectl label jobset train", `Job: {Suspended: true, Queue: ""}`),
		"suspended":          is(Suspended, "workload resume train", waiting(conditions(evicted("Deactivated", ""))), inactive),
		"out of time":        is(Deactivated, "too long", waiting(conditions(evicted("DeactivatedDueToMaximumExecutionTimeExceeded", "too long"))), inactive),
		"just submitted":     is(NoWorkload, "2m ago", held),
		"no integration":     is(IntegrationMissing, "jobset.x-k8s.io/jobset.*It has batch/job", held, "Frameworks: [batch/job]"),
		"a Job's is there":   is(NoWorkload, "", "Job: {Suspended: true, Kind: Job}", "Frameworks: [batch/job]"),
		"Kueue scaled to 0":  is(ControllerDown, "scaled to 0", refused(busy), kueueIs+"0}}}"),
		"Kueue with no pod":  is(ControllerDown, "has no pod", held, kueueIs+"1}}}"),
		"one replica serves": is(NoWorkload, "", held, kueueIs+`2}}, Pods: [{}, {status: {conditions: [{type: Ready, status: "True"}]}}]}`),
	})
}

func TestQueuesThatAdmitNothing(t *testing.T) {
	const unread = "Queues: null"
	says := func(message string) string { return waiting(conditions(noQuota(message))) }
	check(t, map[string]example{
		"no LocalQueue":          is(QueueMissing, "queue other does not exist.*there: q", waiting(""), "Workload: {spec: {queueName: other}}"),
		"no ClusterQueue":        is(QueueMissing, "ClusterQueue cq, which", waiting(""), "Queues: {ClusterQueues: []}"),
		"a stopped LocalQueue":   is(QueueStopped, "patch localqueue q -n default", waiting(""), "Queues: {LocalQueues: [{spec: {stopPolicy: Hold}}]}"),
		"a stopped ClusterQueue": is(QueueStopped, "HoldAndDrain.*patch clusterqueue cq", says("ClusterQueue cq is inactive"), queueSpec("stopPolicy: HoldAndDrain")),
		"an inactive one": is(QueueInactive, "FlavorNotFound.*gone", waiting(""),
			`Queues: {ClusterQueues: [{status: {conditions: [{type: Active, status: "False", reason: FlavorNotFound, message: gone}]}}]}`),
		"another namespace's":  is(NamespaceExcluded, "team=a", says("Workload namespace doesn't match ClusterQueue selector"), queueSpec("namespaceSelector: {matchLabels: {team: a}}")),
		"missing, and unread":  is(QueueMissing, "", says("LocalQueue q doesn't exist"), unread),
		"inactive, and unread": is(QueueInactive, "", says("ClusterQueue cq is inactive"), unread),
		"full, and unread":     is(WaitingForQuota, "short of google.com/tpu by 16", refused(busy), unread),
	})
}

func TestJobsThatHaveHadQuota(t *testing.T) {
	const (
		dws     = "Checks: [{metadata: {name: dws}, spec: {controllerName: kueue.x-k8s.io/provisioning-request}}]"
		pending = ", admissionChecks: [{name: dws, state: Pending, message: about an hour}]"
		message = "Preempted to accommodate a workload (UID: urgent, JobUID: x) due to prioritization in the ClusterQueue; preemptor path: /cq"
	)
	preempted := waiting(conditions(evicted("Preempted", message), noQuota(busy)))
	check(t, map[string]example{
		"preempted": is(Preempted, "by urgent.*priority 750, and this one 500.*60s ago, due to prioritization in the ClusterQueue\\..*number 1 of 1",
			preempted, peers(record("urgent", 750, 59, holding("cq", 16, 59)))),
		"by a job that has gone": is(Preempted, "has gone", preempted),
		"flex-start waiting":     is(Provisioning, "about an hour", waiting(holding("cq", 16, 59)+pending), dws),
		"another check":          is(AdmissionCheck, "describe admissioncheck dws", waiting(holding("cq", 16, 59)+pending)),
		"flex-start retrying": is(ProvisioningFailed, "no capacity.*next try is due in 2m", dws, "Events: [{reason: AdmissionCheckUpdated, message: no capacity}]",
			waiting(conditions(evicted("AdmissionCheck", ""))+pending+`, requeueState: {count: 2, requeueAt: "2027-01-01T01:02:00Z"}`)),
		"before the eviction": is(ProvisioningFailed, "no capacity", dws, waiting(holding("cq", 16, 59)+", admissionChecks: [{name: dws, state: Retry, message: no capacity}]")),
		"flex-start given up": is(ProvisioningFailed, "stopped asking.*resume", dws,
			waiting(conditions(evicted("DeactivatedDueToAdmissionCheck", ""))+pending), "Workload: {spec: {active: false}}"),
		"too slow to start": is(Evicted, "waitForPodsReady", waiting(conditions(evicted("PodsReadyTimeout", "")))),
		"back in line":      is(WaitingForQuota, "", waiting(conditions(evicted("PodsReadyTimeout", ""), `{type: Requeued, status: "True"}`, noQuota(busy)))),
		"just admitted":     is(Starting, "has its quota", waiting(holding("cq", 16, 59))),
	})
}

// F02: nodes that lack a label of their Topology are counted, and a pool with no nodes is not blamed for it.
func TestJobsThatKueueHasRefused(t *testing.T) {
	const (
		beyond   = "insufficient quota for google.com/tpu in flavor v6e, previously considered podsets requests (0) + current podset request (32) > maximum capacity (16)"
		noChips  = "insufficient quota for google.com/tpu in flavor cpu, previously considered podsets requests (0) + current podset request (16) > maximum capacity (0)"
		mismatch = "flavor v6e doesn't match node affinity"
		racks    = "Queues: {Flavors: [{spec: {topologyName: t}}], Topologies: [{metadata: {name: t}, spec: {levels: [{nodeLabel: block}, {nodeLabel: example.com/subblock}]}}]}"
		node     = "{metadata: {labels: {kind: tpu, block: b}}}"
	)
	others := peers(record("first", 500, 0, holding("cq", 16, 30)), record("older", 500, 1, ""), record("lower", 250, 0, ""))
	check(t, map[string]example{
		"quota in use": is(WaitingForQuota, `needs 16; ClusterQueue cq has 16 .* jobs hold 16.*first \(16 at priority 500, for 30m\).*number 2 of 3 .* behind older\.`,
			refused(noChips+", "+busy), others),
		"other namespaces unseen": is(WaitingForQuota, "jobs hold 16.*not counted", refused(busy), "Peers: {Partial: true}",
			"Queues: {ClusterQueues: [{status: {flavorsReservation: [{name: v6e, resources: [{name: google.com/tpu, total: 16}]}]}}]}"),
		"too large":                    is(ExceedsQuota, "needs 32; ClusterQueue cq has 16", refused(noChips+", "+beyond), "Job: {PodSets: [{Count: 8}]}"),
		"too large, and cpu is in use": is(ExceedsQuota, "", refused(beyond+", insufficient unused quota for cpu in flavor v6e, 1 more needed")),
		"too large for an old Kueue":   is(ExceedsQuota, "", refused("insufficient quota for google.com/tpu in flavor v6e in ClusterQueue")),
		"no quota at all":              is(ExceedsQuota, "", refused(noChips)),
		"not covered": is(ResourceNotCovered, "requests cpu, memory.*covers google.com/tpu", refused("resource memory unavailable in ClusterQueue"),
			"Workload: {status: {resourceRequests: [{resources: {cpu: 1, memory: 1Gi}}]}}"),
		"no flavor":       is(NoMatchingFlavor, "select kind=gpu.*v6e is for nodes labelled kind=tpu", refused(mismatch+", "+noChips), "Job: {PodSets: [{Pod: {nodeSelector: {kind: gpu}}}]}"),
		"no room":         is(TopologyNoRoom, "only 2 out of 4", refused(`topology "t" allows to fit only 2 out of 4 pod(s)`)),
		"a missing label": is(TopologyLabelMissing, "0 of 2 matching nodes carry example.com/subblock", refused("no topology domains at level: block"), racks, "Nodes: ["+node+", "+node+"]"),
		"only a later flavor is named": is(TopologyNoRoom, "Flavor v6e suits it", refused("flavor other doesn't match node affinity"), racks, "Nodes: []",
			queueSpec(strings.Replace(sixteenChips, "]}]}]", "]}, {name: other}]}]", 1))),
		"a pool of none": is(TopologyNoNodes, "", refused("no topology domains at level: block"), racks, "Nodes: []"),
		"preempting":     is(WaitingForPreemption, "", refused(busy+". Pending the preemption of 1 workload(s)")),
		"out of range":   is(InvalidResources, "limitrange", waiting(conditions(noQuota("resources didn't satisfy LimitRange constraints")))),
		"not tried yet":  is(WaitingInLine, "not tried", waiting("")),
		"behind a job that preempts": is(WaitingForQuota, "number 2 of 2 .* behind lower", refused(busy),
			peers(record("lower", 250, 0, conditions(noQuota(busy+". Pending the preemption of 1 workload(s)"))))),
		"fair sharing": is(WaitingForQuota, "number 1 of 1 .* leaves out 1 waiting job of other LocalQueues.*cannot be known", refused(busy),
			peers(strings.Replace(record("older", 500, 1, ""), "queueName: q", "queueName: r", 1)),
			"Queues: {LocalQueues: [{status: {fairSharing: {admissionFairSharingStatus: {}}}}, {metadata: {name: r, namespace: default}, spec: {clusterQueue: cq}}]}"),
		"a cohort": is(WaitingForQuota, "leaves out 3 waiting jobs of other queues in its cohort", refused(busy),
			"Queues: {ClusterQueues: [{spec: {cohortName: lab}}, {metadata: {name: theirs}, spec: {cohortName: lab}, status: {pendingWorkloads: 3}}]}"),
		"strictly in line": is(WaitingInLine, "older at the head", waiting(""), others, queueSpec("queueingStrategy: StrictFIFO")),
	})
}
