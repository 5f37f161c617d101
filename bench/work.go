package main

import (
	"time"

	"github.com/slipway-dev/slipway/bench/generate"
	"github.com/slipway-dev/slipway/bench/site"
)

type tool string

const slipway, kubectl, xpk, gcluster tool = "slipway", "kubectl", "xpk", "gcluster"

func (t tool) isRival() bool { return t == xpk || t == gcluster }

// work is one row of the report.
type work struct {
	name string
	// lines are each tool's arguments. "#" stands for the number of the run.
	lines map[tool]string
	// single is for work that changes what a second run would find.
	single       bool
	criticalPath time.Duration
}

func do(name, line string) work { return work{name: name, lines: map[tool]string{slipway: line}} }

// command is work that is named by its first words.
func command(words, rest string) work { return do(words, words+" "+rest) }

func (w work) with(t tool, line string) work {
	w.lines[t] = line
	return w
}

func (w work) onlyOnce() work {
	w.single = true
	return w
}

// andJSON follows each piece of work with the same under -o json.
func andJSON(all ...work) (both []work) {
	for _, w := range all {
		both = append(both, w, do(w.name+" -o json", w.lines[slipway]+" -o json"))
	}
	return both
}

// The work that targets name.
const (
	help           = "--help"
	completion     = "completion bash"
	completeWord   = "completing a word"
	listWorkloads  = "workload list"
	listClusters   = "cluster list"
	describe       = "cluster describe"
	info           = "info"
	why            = "workload why"
	submit         = "workload create"
	createFresh    = "cluster create, from nothing"
	createAgain    = "cluster create, no change"
	applyFresh     = "apply, from nothing"
	applyAgain     = "apply, no change"
	createSlices   = "cluster create, 64 slices"
	createH200Pool = "cluster create, H200"
)

const (
	at       = " --cluster " + site.Cluster + " --zone " + site.Zone
	inKube   = " --context " + site.Context
	fromFile = " -f " + site.File
	// Without the number, xpk asks Resource Manager over gRPC, which no setting aims at the sandbox.
	xpkAt = at + " --project demo-project --project-number 1 --skip-validation"
	job   = " --tpu-type " + generate.JobType + " --docker-image python:3.12"

	submitBatch = "batch " + scriptFile + " --docker-image python:3.12" + at
	createSmall = "cluster create --tpu-type v6e-16 --num-slices 2 --spot"
	smallFile   = "apiVersion: slipway/v1\nname: " + site.Cluster + "\nzone: " + site.Zone + "\npools:\n  - {name: v6e, type: v6e-16, slices: 2, capacity: spot}\n"
)

// offlineWork needs no cluster.
func offlineWork() []work {
	return append([]work{
		do(help, help).with(kubectl, help).with(xpk, help).with(gcluster, help),
		do(completion, completion).with(kubectl, completion),
		do(completeWord, "__complete workload li").with(kubectl, "__complete rollout st"),
		command("version", ""),
		command("config set", "zone "+site.Zone),
		command("config get", "zone"),
		command("schema", ""),
		command("init", "-"),
		command("render", fromFile),
		command("import", blueprintFile),
		do("workload create --dry-run --offline", "workload create job --command true --dry-run --offline"+job),
	}, andJSON(command("accelerators", ""))...)
}

func listWork() work {
	return command(listWorkloads, "-A"+at).with(kubectl, "get workloads -A"+inKube).with(xpk, "workload list"+xpkAt).
		with(gcluster, "job list --cluster "+site.Cluster+" --location us-east5 --project demo-project")
}

func whyWork(jobs generate.Sample) work { return command(why, jobs.Waiting+" -n "+jobs.Namespace+at) }

// submitWork makes the jobs PREFIX-0, PREFIX-1 and so on.
func submitWork(prefix string, jobs generate.Sample) work {
	return command(submit, prefix+"-# --command true -n "+jobs.Namespace+job+at)
}

// everydayWork runs on a cluster of any size. Each row finds what those before it left.
func everydayWork(jobs generate.Sample) []work {
	in := " -n " + jobs.Namespace
	return append(andJSON(
		listWork(),
		command(listClusters, "").with(xpk, "cluster list --zone "+site.Zone+" --project demo-project --skip-validation"),
		command(describe, at).with(kubectl, "get nodes"+inKube).with(xpk, "cluster describe"+xpkAt),
		command(info, at).with(kubectl, "get clusterqueues,localqueues -A"+inKube),
		whyWork(jobs),
	),
		do("workload list, one namespace", "workload list"+in+at),
		command("workload describe", jobs.Running+in+at).with(kubectl, "describe jobset "+jobs.Running+in+inKube),
		command("workload wait", jobs.Succeeded+in+at),
		command("top", at),
		command("cluster export", at),
		command("cluster credentials", at),
		command("storage list", at),
		command("job ls", in+at),
		submitWork("job", jobs),
		command("workload delete", "job-0"+in+at).onlyOnce(),
	)
}

// fileWork runs on a cluster that its file made.
func fileWork() []work {
	return append(andJSON(command("plan", fromFile)), do(applyAgain, "apply"+fromFile))
}

// liveWork needs controllers and a kubelet.
func liveWork(jobs generate.Sample, batchJob string) []work {
	return []work{
		command("workload logs", jobs.Running+at).with(kubectl, "logs -l jobset.sigs.k8s.io/jobset-name="+jobs.Running+inKube),
		command("workload suspend", jobs.Waiting+at).onlyOnce(),
		command("workload resume", jobs.Waiting+at).onlyOnce(),
		command("inspector", at),
		do("batch", submitBatch),
		command("job info", batchJob+at),
		command("job cancel", batchJob+at).onlyOnce(),
		command("storage create", "home --size 1024 --mount-point /home"+at).onlyOnce(),
		command("storage detach", "home --yes"+at).onlyOnce(),
	}
}

const blueprintFile, scriptFile = "blueprint.yaml", "script.sh"

// inputs are the files that work names.
func inputs() map[string]string {
	return map[string]string{
		site.File:  smallFile,
		scriptFile: "#!/bin/bash\n#SBATCH --ntasks=1\nhostname\n",
		blueprintFile: `blueprint_name: c1
vars: {deployment_name: c1, project_id: demo-project, region: us-east5, zone: us-east5-b}
deployment_groups:
- group: primary
  modules:
  - {id: net, source: modules/network/pre-existing-vpc}
  - {id: cluster, source: modules/scheduler/gke-cluster, use: [net]}
  - {id: pool, source: modules/compute/gke-node-pool, use: [cluster], settings: {machine_type: g2-standard-12, static_node_count: 2, zones: [us-east5-b]}}
`,
	}
}
