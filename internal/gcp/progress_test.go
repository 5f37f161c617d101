package gcp

import (
	"encoding/json"
	"testing"

	container "google.golang.org/api/container/v1beta1"
)

func TestProgressSaysWhatGKEIsDoing(t *testing.T) {
	for reply, want := range map[string]string{
		`{"operationType": "CREATE_NODE_POOL", "status": "PENDING"}`:                    "GKE has queued it",
		`{"operationType": "CREATE_CLUSTER"}`:                                           "GKE is starting the control plane",
		`{"operationType": "CREATE_CLUSTER", "detail": "Cluster is being deployed..."}`: "Cluster is being deployed",
		`{"operationType": "SET_LABELS", "progress": {}}`:                               "GKE is making the change",
		`{"operationType": "UPGRADE_NODES", "progress": {"metrics": [
			{"name": "NODES_TOTAL", "intValue": "32"}, {"name": "nodes done", "intValue": "15"}]}}`: "GKE is updating the nodes: 15 of 32 nodes done",
	} {
		var op container.Operation
		if err := json.Unmarshal([]byte(reply), &op); err != nil {
			t.Fatal(err)
		}
		if got := progressOf(&op); got != want {
			t.Errorf("%s: got %q, want %q", reply, got, want)
		}
	}
}
