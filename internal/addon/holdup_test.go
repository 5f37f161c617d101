package addon

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDiagnoseGivesThePodsReason(t *testing.T) {
	const crashed = "lastState: {terminated: {reason: OOMKilled, exitCode: 137}}"
	for status, want := range map[string]holdup{
		"{phase: Pending}": {cause: starting, text: "to be ready"},
		"{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 6 Insufficient cpu}]}": {cause: unschedulable, text: "6 Insufficient cpu"},
		"{containerStatuses: [{image: kueue, state: {waiting: {reason: ImagePullBackOff, message: not found}}}]}":   {cause: unpullable, text: "cannot pull kueue: not found"},
		"{containerStatuses: [{restartCount: 1, " + crashed + "}]}":                                                 {cause: starting, text: "to be ready"},
		"{containerStatuses: [{restartCount: 3, " + crashed + "}]}":                                                 {cause: crashing, text: "OOMKilled, exit code 137"},
		"{conditions: [{type: Ready, status: 'True'}], containerStatuses: [{restartCount: 3, " + crashed + "}]}":    {cause: starting, text: "webhook"},
	} {
		old := parse[corev1.Pod](t, "{metadata: {creationTimestamp: '2025-01-01T00:00:00Z'}, status: {conditions: [{type: Ready, status: 'True'}]}}")
		pod := parse[corev1.Pod](t, "{metadata: {creationTimestamp: '2025-01-02T00:00:00Z'}, status: "+status+"}")
		if got := diagnose(deploymentOf("kueue"), []corev1.Pod{pod, old}); got.cause != want.cause || !strings.Contains(got.text, want.text) {
			t.Errorf("%s: got cause %d, %q; want cause %d, %q", status, got.cause, got.text, want.cause, want.text)
		}
	}
}
