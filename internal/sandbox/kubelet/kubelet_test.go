package kubelet

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/slipway-dev/slipway/internal/sandbox/nodes"
)

func TestACommandDecidesItsPodsResult(t *testing.T) {
	t.Setenv("OF_THE_DAEMON", "leaked")
	main := shell(`echo "$HOSTNAME $(A) $$A [$OF_THE_DAEMON]"; sleep 600 & echo oops >&2; exit 3`)
	main.Env = []corev1.EnvVar{{Name: "A", Value: "a"}}
	pod := newPod("Job", main, corev1.Container{Name: "helper", Image: "busybox"})
	pod.Spec.Hostname = "job-0"
	pod.Spec.InitContainers = []corev1.Container{
		{Name: "sidecar", Image: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
		{Name: "init", Image: "busybox", Command: []string{"false"}},
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
	n := startNode(t, Options{RunCommands: true}, pod)

	pod = n.awaitPhase(corev1.PodFailed)
	n.wantExit(pod.Status.ContainerStatuses[0], 3, "Error")
	for _, status := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses[1]) {
		n.wantExit(status, 0, "Completed")
	}
	if condition(pod, corev1.PodScheduled).Status != corev1.ConditionTrue || condition(pod, corev1.PodReady).Reason != "PodFailed" {
		t.Errorf("conditions: %v", pod.Status.Conditions)
	}
	n.wantLog("", "job-0 a a []\noops\n")
	n.wantLog("tailLines=1&follow=true", "oops\n")
	n.wantLog("limitBytes=3&sinceSeconds=3600", "job")
	n.wantLog("sinceTime=2999-01-01T00:00:00Z", "")
	if log, err := n.get(""); err == nil {
		t.Errorf("a client with no certificate read %q", log)
	}
}

func TestWithoutRunCommandsAJobIsSimulated(t *testing.T) {
	n := startNode(t, Options{}, newPod("Job", shell("exit 1")))
	n.awaitPhase(corev1.PodSucceeded)
	if log, err := n.get("", n.opts.Cert); err != nil || !strings.Contains(log, "simulated") {
		t.Errorf("log is %q, %v", log, err)
	}
}

func TestAPlainJobsCommandRunsOnlyIfItNamesAQueue(t *testing.T) {
	for queue, want := range map[string]corev1.PodPhase{"": corev1.PodSucceeded, "research": corev1.PodFailed} {
		pod := newPod("Job", shell("exit 1"))
		pod.Labels, pod.OwnerReferences[0].Name = nil, "job"
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "job", Labels: map[string]string{queueLabel: queue}}}
		startNode(t, Options{RunCommands: true}, pod, job).awaitPhase(want)
	}
}

func TestAMissingProgramIsAStartError(t *testing.T) {
	main := shell("true")
	main.Env = []corev1.EnvVar{{Name: "PATH", Value: t.TempDir()}}
	n := startNode(t, Options{RunCommands: true}, newPod("Job", main))
	n.wantExit(n.awaitPhase(corev1.PodFailed).Status.ContainerStatuses[0], 128, "StartError")
}

func TestOnFailureRestartsInPlace(t *testing.T) {
	main := shell(`test -e "$MARK" && { echo second; exit; }; touch "$MARK"; echo first; exit 1`)
	main.Env = []corev1.EnvVar{{Name: "MARK", Value: filepath.Join(t.TempDir(), "mark")}}
	pod := newPod("Job", main)
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	n := startNode(t, Options{RunCommands: true}, pod)

	status := n.awaitPhase(corev1.PodSucceeded).Status.ContainerStatuses[0]
	if last := status.LastTerminationState.Terminated; status.RestartCount != 1 || last == nil || last.ExitCode != 1 {
		t.Errorf("status: %v", &status)
	}
	n.wantLog("", "second\n")
	n.wantLog("previous=true", "first\n")
}

func TestDeletionIsGraceful(t *testing.T) {
	for name, tc := range map[string]struct {
		trap  string
		grace int64
		code  int32
	}{
		"the command hears SIGTERM": {"exit 7", 600, 7},
		"SIGKILL follows":           {"", 1, 137},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, Options{RunCommands: true}, newPod("Job", shell(`trap '`+tc.trap+`' TERM; echo up; sleep 600 & wait`)))
			pod := n.awaitPhase(corev1.PodRunning)
			n.wantLog("follow=true&limitBytes=3", "up\n")
			n.deleteWithGrace(pod, tc.grace)
			n.wantExit(n.awaitPhase(corev1.PodFailed).Status.ContainerStatuses[0], tc.code, "Error")
			n.awaitRemoval()
		})
	}
}

func TestALostNodeDisruptsItsPods(t *testing.T) {
	for reason, lose := range map[string]func(node){
		corev1.PodReasonTerminationByKubelet: func(n node) {
			n.must(n.core.Nodes().Update(n.Context(), &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: nodes.TerminationTaint}}},
			}, metav1.UpdateOptions{}))
		},
		"DeletionByPodGC": func(n node) { n.must(nil, n.core.Nodes().Delete(n.Context(), "n", metav1.DeleteOptions{})) },
	} {
		t.Run(reason, func(t *testing.T) {
			n := startNode(t, Options{}, newPod("Job", corev1.Container{Name: "main", Image: "server", Ports: []corev1.ContainerPort{{ContainerPort: 1}}}))
			n.awaitPhase(corev1.PodRunning)
			lose(n)
			pod := n.awaitPhase(corev1.PodFailed)
			n.wantExit(pod.Status.ContainerStatuses[0], 143, "Error")
			if got := condition(pod, corev1.DisruptionTarget).Reason; got != reason {
				t.Errorf("disrupted by %q", got)
			}
		})
	}
}

func TestAnInvalidImageNeverStarts(t *testing.T) {
	n := startNode(t, Options{}, newPod("Job", corev1.Container{Name: "main", Image: "Not An Image"}))
	pod := n.awaitWaiting("InvalidImageName")
	if pod.Status.Phase != corev1.PodPending {
		t.Errorf("phase is %s", pod.Status.Phase)
	}
	n.wantLog("", `container "main" in pod "pod" is waiting to start: InvalidImageName`+"\n")
	n.deleteWithGrace(pod, 30)
	n.wantExit(n.awaitRemoval().Status.ContainerStatuses[0], 137, "ContainerStatusUnknown")
}

func TestAJobWaitsForItsSecret(t *testing.T) {
	main := shell("true")
	main.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "s"}}}}
	n := startNode(t, Options{}, newPod("Job", main))
	n.awaitWaiting("CreateContainerConfigError")
	n.must(n.core.Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, metav1.CreateOptions{}))
	n.awaitPhase(corev1.PodSucceeded)
}

// shakyRuntime fails at its first start.
type shakyRuntime struct{ runs int }

func (*shakyRuntime) Claims(*corev1.Pod) bool { return true }

func (r *shakyRuntime) Run(ctx context.Context, _ *corev1.Pod, _ io.Writer, ready func()) error {
	if r.runs++; r.runs == 1 {
		return errors.New("no CRDs yet")
	}
	ready()
	<-ctx.Done()
	return ctx.Err()
}

func TestTheRuntimeIsRestartedUntilItsPodIsDeleted(t *testing.T) {
	n := startNode(t, Options{Runtime: &shakyRuntime{}}, newPod("ReplicaSet", shell("")))
	pod := n.await("ready", func(_ watch.EventType, pod *corev1.Pod) bool {
		return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
	})
	if got := pod.Status.ContainerStatuses[0].RestartCount; got != 1 {
		t.Errorf("ready after %d restarts, want 1", got)
	}
	n.wantLog("previous=true", "sandbox: no CRDs yet\n")
	n.deleteWithGrace(pod, 30)
	n.wantExit(n.awaitRemoval().Status.ContainerStatuses[0], 0, "Completed")
}
