package addon

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

func TestDiagnoseGivesThePodsReason(t *testing.T) {
	const crashed = "lastState: {terminated: {reason: OOMKilled, exitCode: 137}}"
	for status, want := range map[string]kube.Holdup{
		"{phase: Pending}": {Cause: kube.Starting, Text: "not ready yet"},
		"{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 6 Insufficient cpu}]}": {Cause: kube.Unschedulable, Text: "6 Insufficient cpu"},
		"{containerStatuses: [{image: kueue, state: {waiting: {reason: ImagePullBackOff, message: not found}}}]}":   {Cause: kube.Unpullable, Text: "cannot pull kueue: not found"},
		"{containerStatuses: [{restartCount: 1, " + crashed + "}]}":                                                 {Cause: kube.Starting, Text: "not ready yet"},
		"{containerStatuses: [{restartCount: 3, " + crashed + "}]}":                                                 {Cause: kube.Crashing, Text: "OOMKilled, exit code 137"},
		"{conditions: [{type: Ready, status: 'True'}], containerStatuses: [{restartCount: 3, " + crashed + "}]}":    {Cause: kube.Starting, Text: "webhook"},
	} {
		old := parse[corev1.Pod](t, "{metadata: {creationTimestamp: '2025-01-01T00:00:00Z'}, status: {conditions: [{type: Ready, status: 'True'}]}}")
		pod := parse[corev1.Pod](t, "{metadata: {creationTimestamp: '2025-01-02T00:00:00Z'}, status: "+status+"}")
		if got := diagnose(deploymentOf("kueue"), []corev1.Pod{pod, old}); got.Cause != want.Cause || !strings.Contains(got.Text, want.Text) {
			t.Errorf("%s: got cause %d, %q; want cause %d, %q", status, got.Cause, got.Text, want.Cause, want.Text)
		}
	}
}
