package e2e

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// why NAME CODE waits until `workload why` gives that code, and leaves its words in stdout.
func whyCommand(ts *testscript.TestScript, _ bool, args []string) {
	eventuallyCommand(ts, false, []string{`"code": "` + args[1] + `"`, "slipway", "workload", "why", args[0], "-o", "json"})
	ts.Check(ts.Exec("slipway", "workload", "why", args[0]))
}

// plainjob NAME QUEUE [CONTAINER [POD]] creates a Job as someone with only kubectl would. The last two are more of its fields, in YAML.
func plainJobCommand(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, "", "")
	labels := ""
	if args[1] != "" {
		labels = "kueue.x-k8s.io/queue-name: " + args[1]
	}
	job := fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, labels: {%s}}, spec: {suspend: true, backoffLimit: 0, template: {spec: {
		restartPolicy: Never, containers: [{name: main, image: i, command: [sleep, "600"], %s}], %s}}}}`, args[0], labels, args[2], args[3])
	ts.Check(ts.Exec("sh", "-c", `printf '%s\n' "$0" | kubectl create -f -`, "---\n"+strings.ReplaceAll(job, "\n\t\t", " ")))
}
