package gcp

import (
	"cmp"
	"fmt"
	"strings"

	container "google.golang.org/api/container/v1beta1"
)

// progressOf says how far a GKE operation has come, in GKE's own words where it has any.
func progressOf(op *container.Operation) string {
	if op.Status == "PENDING" {
		return "GKE has queued it"
	}
	text := cmp.Or(strings.TrimRight(op.Detail, ". "), map[string]string{
		"CREATE_CLUSTER":   "GKE is starting the control plane",
		"CREATE_NODE_POOL": "GKE is finding and starting the machines",
		"DELETE_CLUSTER":   "GKE is removing the nodes and the control plane",
		"DELETE_NODE_POOL": "GKE is draining and removing the nodes",
		"UPGRADE_MASTER":   "GKE is upgrading the control plane",
		"UPGRADE_NODES":    "GKE is updating the nodes",
	}[op.OperationType], "GKE is making the change")
	if op.Progress == nil {
		return text
	}
	// The API's reference spells a metric as "nodes done", and its answers as NODES_DONE.
	metrics := map[string]int64{}
	for _, m := range op.Progress.Metrics {
		metrics[strings.ReplaceAll(strings.ToLower(m.Name), "_", " ")] = m.IntValue
	}
	if total := metrics["nodes total"]; total > 0 {
		return fmt.Sprintf("%s: %d of %d nodes done", text, metrics["nodes done"], total)
	}
	return text
}
