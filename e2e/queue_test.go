package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// submit NAME VERB FLAGS... submits to cluster c1 a job that runs until the file NAME.done exists.
func submitCommand(ts *testscript.TestScript, _ bool, args []string) {
	command := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.2; done", ts.MkAbs(args[0]+".done"))
	ts.Check(ts.Exec("slipway", slices.Concat([]string{"workload"}, args[1:],
		[]string{"--cluster", "c1", "--workload", args[0], "--docker-image", "python:3.12", "--command", command})...))
}

// runs [NAMESPACE/]NAME CLUSTERQUEUE PODS waits until that many pods of a submitted job run, checks that
// the queue admitted it and that each pod is on the right kind of node, and lets it run to the end.
func runsCommand(ts *testscript.TestScript, _ bool, args []string) {
	namespace, name, found := strings.Cut(args[0], "/")
	if !found {
		namespace, name = "default", args[0]
	}
	// get returns the words that a JSONPath template prints.
	get := func(until, template string, args ...string) []string {
		eventuallyCommand(ts, false, slices.Concat([]string{until, "kubectl", "get", "-n", namespace, "-o", "jsonpath=" + template}, args))
		return strings.Fields(ts.ReadFile("stdout"))
	}
	pods := get(`\A(\S+ ){`+args[2]+`}\z`, `{range .items[*]}{.metadata.labels.job-name},{.spec.nodeName} {end}`,
		"pods", "-l", "jobset.sigs.k8s.io/jobset-name="+name, "--field-selector", "status.phase=Running")
	nodes := get(".", `{range .items[*]}{.metadata.name} {.metadata.labels.cloud\.google\.com/gke-nodepool} {end}`, "nodes")
	poolOfJob := map[string]string{}
	for _, pod := range pods {
		job, node, _ := strings.Cut(pod, ",")
		pool := nodes[slices.Index(nodes, node)+1]
		if head := strings.Contains(job, "-pathways-head-"); head != (pool == "cpu-np") || pool == "default-pool" {
			ts.Fatalf("a pod of %s is on pool %s", job, pool)
		}
		if other := poolOfJob[job]; other != "" && other != pool {
			ts.Fatalf("%s is spread over pools %s and %s", job, other, pool)
		}
		poolOfJob[job] = pool
	}
	if queue := get(".", `{.items[?(@.metadata.ownerReferences[0].name=="`+name+`")].status.admission.clusterQueue}`, "workloads"); queue[0] != args[1] {
		ts.Fatalf("%s was admitted by %s, want %s", name, queue[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(name+".done"), nil, 0o600))
	ts.Check(ts.Exec("slipway", "workload", "wait", name, "--cluster", "c1", "--namespace", namespace, "--timeout", "2m"))
}

// threejobs PREFIX CLUSTERQUEUE runs, on slices of v6e-16, a plain job, one that also requests cpu, and a Pathways job.
func threeJobsCommand(ts *testscript.TestScript, _ bool, args []string) {
	patch := ts.MkAbs("requests.yaml")
	ts.Check(os.WriteFile(patch, []byte("spec: {containers: [{name: jax-tpu, resources: {requests: {cpu: '8', memory: 16Gi, ephemeral-storage: 1Gi}}}]}"), 0o600))
	submitCommand(ts, false, []string{args[0] + "-plain", "create", "--tpu-type", "v6e-16"})
	submitCommand(ts, false, []string{args[0] + "-cpu", "create", "--tpu-type", "v6e-16", "--patch", patch})
	runsCommand(ts, false, []string{args[0] + "-plain", args[1], "4"})
	submitCommand(ts, false, []string{args[0] + "-pw", "create-pathways", "--tpu-type", "v6e-16", "--pathways-gcs-location", "gs://scratch/tmp"})
	runsCommand(ts, false, []string{args[0] + "-cpu", args[1], "4"})
	runsCommand(ts, false, []string{args[0] + "-pw", args[1], "5"})
}
