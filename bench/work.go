package main

import "strings"

// work is one row of the report.
type work struct {
	name string
	// args follow the program's name. "#" stands for the number of the run.
	args []string
	// once is for work that changes what a second run would find.
	once bool
}

// everydayWork is in an order in which each row finds what it needs.
func everydayWork() []work {
	const cluster = " --cluster c1 --zone us-east5-b"
	const create = "cluster create --tpu-type v6e-16 --num-slices 2 --spot" + cluster
	const submit = "workload create job-# --tpu-type v6e-16 --docker-image python:3.12 --command true"
	row := func(name, line string) work { return work{name: name, args: strings.Fields(line)} }
	once := func(name, line string) work { return work{name: name, args: strings.Fields(line), once: true} }
	return []work{
		row("--help", "--help"),
		row("accelerators", "accelerators"),
		row("workload create --dry-run --offline", submit+" --dry-run --offline"),
		once("cluster create, from nothing", create),
		row("cluster create, no change", create),
		row("cluster list", "cluster list"),
		row("cluster describe", "cluster describe"+cluster),
		row("cluster describe -o json", "cluster describe -o json"+cluster),
		row("cluster credentials", "cluster credentials"+cluster),
		row("info", "info"+cluster),
		row("workload create", submit+cluster),
		once("workload wait, until it has run", "workload wait job-0"+cluster),
		row("workload wait, finished", "workload wait job-0"+cluster),
		row("workload list", "workload list"+cluster),
		row("workload list -o json", "workload list -o json"+cluster),
		row("workload why", "workload why job-0"+cluster),
		row("workload logs", "workload logs job-0"+cluster),
		row("workload delete", "workload delete job-#"+cluster),
		once("cluster delete", "cluster delete --yes"+cluster),
	}
}
