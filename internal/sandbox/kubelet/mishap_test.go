package kubelet

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnImageFromARegistryThatCannotExistIsNotPulled(t *testing.T) {
	main := shell("true")
	main.Image = "registry.invalid:5000/trainer:1"
	pod := startNode(t, Options{}, newPod("Job", main)).awaitWaiting("ImagePullBackOff")
	if got := pod.Status.ContainerStatuses[0].State.Waiting.Message; pod.Status.Phase != corev1.PodPending || !strings.Contains(got, "lookup registry.invalid: no such host") {
		t.Errorf("the pod is %s: %s", pod.Status.Phase, got)
	}
}

func TestACommandThatRunsOutOfMemoryIsKilled(t *testing.T) {
	main := shell(`trap "" TERM; sleep 600`)
	main.Env = []corev1.EnvVar{{Name: outOfMemoryVariable, Value: "0.01"}}
	n := startNode(t, Options{RunCommands: true}, newPod("Job", main))
	n.wantExit(n.awaitPhase(corev1.PodFailed).Status.ContainerStatuses[0], 137, "OOMKilled")
}
