package explain

import (
	"fmt"
	"strings"
	"testing"
)

// workers names its pods 0-0, 0-1...
func workers(pods ...string) string {
	for i, pod := range pods {
		pods[i] = fmt.Sprintf("{Name: 0-%d, Pod: {metadata: {name: p%[1]d}, %s}}", i, pod)
	}
	return "Workers: [" + strings.Join(pods, ", ") + "]"
}

func event(about, reason, message string) string {
	return fmt.Sprintf("Events: [{involvedObject: {name: %s}, reason: %s, message: %q}]", about, reason, message)
}

func TestPodsThatDoNotStart(t *testing.T) {
	stuck := func(reason, message string) string {
		return workers(fmt.Sprintf("status: {phase: Pending, containerStatuses: [{name: main, image: trainer, state: {waiting: {reason: %s, message: %s}}}]}", reason, message))
	}
	check(t, map[string]example{
		"running":       is(Running, "restarted 2 times", "Job: {Ready: true, Restarts: 2}"),
		"starting":      is(Starting, "1 made and 0 ready", stuck("ContainerCreating", "x")),
		"no image":      is(ImagePull, "trainer cannot be pulled.*1 of its 4 pods.*403", stuck("ImagePullBackOff", "x"), event("p0", "Failed", "Failed to pull image: 403")),
		"a bad name":    is(ImagePull, "", stuck("InvalidImageName", "x")),
		"no Secret":     is(ContainerConfig, "no keys", stuck("CreateContainerConfigError", "no keys")),
		"no driver":     is(VolumeMount, "gcsfuse", stuck("ContainerCreating", "x"), event("p0", "FailedMount", "driver gcsfuse not found")),
		"gated":         is(PodsGated, "gate mine", workers("spec: {schedulingGates: [{name: mine}]}")),
		"over a quota":  is(PodsRefused, "exceeded quota", event("train-0", "FailedCreate", "exceeded quota")),
		"a dead hook":   is(WebhookDown, "mpod", event("train-0", "FailedCreate", "failed calling webhook mpod")),
		"the followers": is(Starting, "", event("train-0", "FailedCreate", "follower pod node selector for topology domain not found")),
		"JobSet down":   is(ControllerDown, "JobSet controller is down", "JobSet: {Name: JobSet, Deployment: {}}"),
	})
}

func TestPodsThatFindNoNode(t *testing.T) {
	pending := func(spec, message string) string {
		return fmt.Sprintf("spec: {%s}, status: {conditions: [{type: PodScheduled, reason: Unschedulable, message: %q}]}", spec, message)
	}
	const (
		tpu   = "nodeSelector: {cloud.google.com/gke-tpu-topology: 4x4}, containers: [{resources: {limits: {google.com/tpu: 4}}}]"
		claim = "volumes: [{persistentVolumeClaim: {claimName: data}}]"
		node  = `Nodes: [{metadata: {name: n1, labels: {cloud.google.com/gke-tpu-topology: 4x4}}, status: {allocatable: {google.com/tpu: 4}, conditions: [{type: Ready, status: "True"}]}}]`
	)
	pod := workers(pending(tpu, "1 Insufficient google.com/tpu. preemption: no use"))
	check(t, map[string]example{
		"no nodes":      is(NodesMissing, "0 of 0 nodes have .*=4x4", pod, "Nodes: []"),
		"too few":       is(NodesMissing, "too few", workers("spec: {nodeName: n1}", pending(tpu, "")), node),
		"on their way":  is(NodesComing, "", pod, event("p0", "TriggeredScaleUp", "pod triggered scale-up")),
		"a selector":    is(SelectorMismatch, "0 of 1 node have disk=fast", pod, node, "Workers: [{Pod: {spec: {nodeSelector: {disk: fast}}}}]"),
		"not ready":     is(NodesUnhealthy, `n1 \(not ready\)`, pod, node, "Nodes: [{status: {conditions: [{status: Unknown}]}}]"),
		"tainted":       is(NodesTainted, "mine:NoSchedule", pod, node, "Nodes: [{spec: {taints: [{key: mine, effect: NoSchedule}]}}]"),
		"no chips":      is(NodesTooSmall, "requests 4, and the largest node offers 0", pod, node, "Nodes: [{status: {allocatable: {google.com/tpu: 0}}}]"),
		"full":          is(NodesFull, `Insufficient google.com/tpu\.\]`, pod, node),
		"nodes unread":  is(Unschedulable, "Insufficient", pod),
		"no claim":      is(VolumeUnbound, "data does not exist", workers(pending(claim, `persistentvolumeclaim "data" not found`)), "Claims: []"),
		"pending claim": is(VolumeUnbound, "no such class", workers(pending(claim, "unbound immediate PersistentVolumeClaims")), "Claims: [{metadata: {name: data}}]", event("data", "ProvisioningFailed", "no such class")),
	})
}

func TestJobsThatHaveEnded(t *testing.T) {
	const (
		failed   = "Job: {Failure: out of restarts}"
		shutdown = `, conditions: [{type: DisruptionTarget, status: "True", reason: TerminationByKubelet}]`
	)
	exit := func(code int, reason string, minute int, more string) string {
		return fmt.Sprintf(`spec: {nodeName: n1}, status: {phase: Failed, containerStatuses: [{name: main, containerID: x, state: {terminated: {exitCode: %d, reason: %s, finishedAt: "2027-01-01T00:%02d:00Z"}}}]%s}`, code, reason, minute, more)
	}
	check(t, map[string]example{
		"succeeded": is(Succeeded, "", "Job: {Succeeded: true}"),
		"the first of several": is(WorkerFailed, "Worker 0-2 failed first, with exit code 7.*NaN.*logs train --worker 0-2", failed, "Log: [NaN]",
			workers(exit(143, "Error", 1, ""), exit(1, "Error", 3, ""), exit(7, "Error", 2, ""))),
		"a sidecar that was killed": is(WorkerFailed, "code 7", failed, workers(exit(7, "Error", 2, ", initContainerStatuses: [{state: {terminated: {exitCode: 137}}}]"))),
		"an init container":         is(WorkerFailed, "code 3", failed, workers("status: {initContainerStatuses: [{state: {terminated: {exitCode: 3}}}]}")),
		"a crash loop": is(WorkerFailed, "code 2.*has not ended",
			workers("status: {containerStatuses: [{restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 2}}}]}")),
		"the machine's memory": is(OutOfMemory, "no memory limit", failed, workers(exit(137, "OOMKilled", 1, ""))),
		"its own limit": is(OutOfMemory, "limit of 1Gi", failed, workers(exit(137, "OOMKilled", 1, "")),
			"Workers: [{Pod: {spec: {containers: [{name: main, resources: {limits: {memory: 1Gi}}}]}}}]"),
		"evicted for memory": is(OutOfMemory, "low on memory", failed, workers(exit(137, "Error", 1, shutdown+", reason: Evicted, message: low on memory"))),
		"evicted for disk":   is(PodEvicted, "low on disk", failed, workers(exit(137, "Error", 1, shutdown+", reason: Evicted, message: low on disk"))),
		"a Spot node, and then the others": is(SpotLost, "Worker 0-1", failed, workers(exit(1, "Error", 2, ""), exit(143, "Error", 1, shutdown)),
			`Nodes: [{metadata: {name: n1, labels: {cloud.google.com/gke-spot: "true"}}}]`),
		"a script's time limit": is(TimeLimit, "limit of 1m30s.*longer --time", failed, "Job: {Batch: true}", workers(exit(143, "Error", 1, ", reason: DeadlineExceeded")),
			"Workers: [{Pod: {spec: {activeDeadlineSeconds: 90}}}]"),
		"a limit that passed in the download": is(TimeLimit, "limit of 5s.*activeDeadlineSeconds", failed,
			workers(`spec: {activeDeadlineSeconds: 5}, status: {phase: Failed, reason: DeadlineExceeded, startTime: "2027-01-01T00:58:00Z"}`)),
		"another's Job": is(WorkerFailed, "kubectl logs", failed, "Job: {Kind: Job}", workers(exit(1, "Error", 1, ""))),
		"a script":      is(WorkerFailed, "`slipway .* logs train`", failed, "Job: {Kind: Job, Batch: true}", workers(exit(1, "Error", 1, ""))),
		"another node":  is(NodeLost, "", failed, workers(exit(143, "Error", 1, shutdown))),
		"all stopped":   is(Failed, "were stopped", failed, workers(exit(143, "Error", 1, ""))),
		"no pod left":   is(Failed, "out of restarts", failed),
	})
}
