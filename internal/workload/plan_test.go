package workload

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// cluster has a queue whose ClusterQueue has the given spec, and anything else after it.
func cluster(t *testing.T, queueSpec, more string) *Snapshot {
	t.Helper()
	text := `
Cluster: c1
Namespace: default
Priorities: [{metadata: {name: medium}}]
LocalQueues: [{metadata: {name: multislice-queue}, spec: {clusterQueue: team-cq}}]
Topologies: [{metadata: {name: gke}, spec: {levels: [{nodeLabel: cloud.google.com/gce-topology-block}]}}]
Flavors:
- {metadata: {name: plain}}
- {metadata: {name: head}, spec: {nodeLabels: {cloud.google.com/gke-nodepool: cpu-np}}}
- {metadata: {name: tainted}, spec: {nodeTaints: [{key: mine, effect: NoSchedule}]}}
- {metadata: {name: tas}, spec: {topologyName: gke, nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}}}
- {metadata: {name: v6e}, spec: {nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}}}
ClusterQueues:
- {metadata: {name: team-cq}, spec: {namespaceSelector: {}, ` + queueSpec + "}}\n" + more
	var s Snapshot
	if err := yaml.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func chips(flavor, quota string) string {
	return fmt.Sprintf("{coveredResources: [google.com/tpu], flavors: [{name: %s, resources: [{name: google.com/tpu, nominalQuota: %s}]}]}", flavor, quota)
}

func cpus(flavor string) string {
	return "{coveredResources: [cpu, memory], flavors: [{name: " + flavor + ", resources: [{name: cpu, nominalQuota: 480}, {name: memory, nominalQuota: 2000G}]}]}"
}

func groups(g ...string) string { return "resourceGroups: [" + strings.Join(g, ", ") + "]" }

// F01, X05: a job is refused if its queue lacks a resource of any of its pods, or no pool has its topology.
func TestJobsThatCanNeverRunAreRefused(t *testing.T) {
	var (
		one      = groups(chips("v6e", "16"))
		pathways = spec.Workload{Pathways: &spec.Pathways{}}
		two      = spec.Workload{Slices: 2}
		withCPU  = spec.Workload{Patch: []byte(`{"spec": {"containers": [{"name": "jax-tpu", "resources": {"requests": {"cpu": 1}}}]}}`)}
		spotPool = "Pools: [{Name: np-0, MachineType: ct6e-standard-4t, Topology: 4x4, Capacity: spot}]"
	)
	lender := func(cohort, quota string) string {
		return "- {metadata: {name: other}, spec: {" + cohort + ", " + groups(chips("v6e", quota)) + "}}\n"
	}
	for name, c := range map[string]struct {
		w           spec.Workload
		queue, more string
		want        string
	}{
		"a job that fills the quota":    {spec.Workload{}, one, spotPool, ""},
		"no such queue":                 {spec.Workload{Queue: "q"}, one, "", "no queue q; it has multislice-queue"},
		"no such team":                  {spec.Workload{Team: "t"}, one, "", "no team t; it has none"},
		"no such priority":              {spec.Workload{Priority: "top"}, one, "", "no priority class top; it has medium"},
		"a missing flavor":              {spec.Workload{}, groups(chips("gone", "16")), "", "flavor gone does not exist"},
		"another topology":              {spec.Workload{Type: "v6e-8"}, one, "", "no flavor for a v6e-8 job: v6e is for v6e-16"},
		"a taint":                       {spec.Workload{}, groups(chips("tainted", "16")), "", "the taint mine"},
		"another kind of chip":          {spec.Workload{Type: "l4-1"}, one, "", "no quota for nvidia.com/gpu"},
		"a head with no quota":          {pathways, one, "", "team-cq has no quota for cpu, memory.*--enable-pathways"},
		"a head with quota":             {pathways, groups(chips("v6e", "16"), cpus("head")), "", ""},
		"a head on the TPUs' flavor":    {pathways, groups(chips("v6e", "16"), cpus("v6e")), "", "no flavor for the Pathways head"},
		"a head with no pool":           {pathways, groups(chips("v6e", "16"), cpus("plain")), spotPool, "no node pool cpu-np"},
		"cpu from the heads' pool":      {withCPU, groups(chips("v6e", "16"), cpus("head")), "", "tie it to node pool cpu-np"},
		"cpu from anywhere":             {withCPU, groups(chips("v6e", "16"), cpus("plain")), "", ""},
		"topology across two groups":    {withCPU, groups(chips("tas", "16"), cpus("plain")), "", "one resource group"},
		"a CPU job on the heads' quota": {spec.Workload{Type: "n2-standard-32-1"}, groups(cpus("head")), "", "no flavor"},
		"more than the quota":           {two, one, lender("cohortName: lab", "16"), "needs 32 of google.com/tpu and the quota is 16\\."},
		"borrowing":                     {two, "cohortName: lab, " + one, lender("cohortName: lab", "16"), ""},
		"borrowing in v1beta1":          {two, "cohort: lab, " + one, lender("cohort: lab", "16"), ""},
		"a lending limit":               {two, "cohort: lab, " + one, lender("cohort: lab", "16, lendingLimit: 8"), "16 with 8 more"},
		"a borrowing limit":             {two, "cohort: lab, " + groups(chips("v6e", "16, borrowingLimit: 4")), lender("cohort: lab", "16"), "16 with 4 more"},
		"a parent cohort's quota": {
			two, "cohortName: lab, " + one,
			"Cohorts: [{metadata: {name: lab}, spec: {parentName: org}}, {metadata: {name: org}, spec: {" + one + "}}]", "",
		},
		"quota with no slices behind it":  {two, groups(chips("v6e", "32")), spotPool, "needs 2 slices of v6e-16, and cluster c1 has 1"},
		"a flavor that fits any topology": {spec.Workload{Type: "v6e-8"}, groups(chips("plain", "16")), spotPool, `no v6e-8 machines; it has v6e-16 \(spot\)`},
		"another capacity":                {spec.Workload{Capacity: spec.OnDemand}, one, spotPool, "on-demand: .*bought this way"},
		"a level on a plain flavor":       {spec.Workload{RequireTopology: "block"}, one, "", "--topology-aware"},
		"a level that is not there":       {spec.Workload{PreferTopology: "host"}, groups(chips("tas", "16")), "", "no level host. Use one of .*block"},
		"a level that is":                 {spec.Workload{RequireTopology: "block"}, groups(chips("tas", "16")), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Plan(train(c.w), cluster(t, c.queue, c.more))
			if _, ok := errors.AsType[spec.Problems](err); err != nil && !ok {
				t.Errorf("%v is not bad input", err)
			}
			wantError(t, err, c.want)
		})
	}
}

func TestANamespaceThatTheQueueShutsOutIsRefused(t *testing.T) {
	s := cluster(t, groups(chips("v6e", "16")), "")
	s.ClusterQueues[0].Spec.NamespaceSelector.MatchLabels = map[string]string{"team": "vision"}
	_, err := Plan(train(spec.Workload{}), s)
	wantError(t, err, "does not admit jobs from namespace default")
}

func TestThePlanFollowsTheCluster(t *testing.T) {
	s := cluster(t, "stopPolicy: Hold, "+groups(chips("plain", "64")),
		"Pools: [{Name: np-0, MachineType: tpu7x-standard-4t, Policy: c1-placement-policy, Nodes: 2}]")
	s.LocalQueues[0].Name, s.LocalQueues[0].Labels = "mine", map[string]string{"slipway.dev/default-queue": "true"}
	sub, err := Plan(train(spec.Workload{Type: "tpu7x-16"}), s)
	if err != nil {
		t.Fatal(err)
	}
	if got := firstPod(sub.JobSet).NodeSelector[catalog.LabelPlacementPolicy]; got != "c1-placement-policy" {
		t.Errorf("the pods select policy %q", got)
	}
	if got := sub.JobSet.Labels[labelQueue]; got != "mine" || !strings.Contains(fmt.Sprint(sub.Warnings), "mine is stopped") {
		t.Errorf("the queue is %q, with warnings %q", got, sub.Warnings)
	}
}

func TestAUserWhoCannotReadTheQueuesMayStillSubmit(t *testing.T) {
	sub, err := Plan(train(spec.Workload{}), &Snapshot{Namespace: "vision", Denied: errors.New("forbidden")})
	if err != nil || sub.Queue != "multislice-queue" || len(sub.Warnings) != 1 {
		t.Errorf("got %+v, %v", sub, err)
	}
}
