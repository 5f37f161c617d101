package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
)

// The codes of a job, or a worker, that has ended.
const (
	Succeeded    Code = "succeeded"
	WorkerFailed Code = "worker-failed"
	OutOfMemory  Code = "out-of-memory"
	TimeLimit    Code = "time-limit"
	SpotLost     Code = "spot-node-lost"
	NodeLost     Code = "node-lost"
	PodEvicted   Code = "pod-evicted"
	Failed       Code = "failed"
)

func endRules() []rule {
	return []rule{(*Snapshot).succeeded, (*Snapshot).workerFailed, (*Snapshot).failed}
}

// Culprit is a worker that has failed.
type Culprit struct {
	Worker
	// Container is empty, and Exit nil, where the pod was lost with no word from its containers.
	Container string
	Exit      *corev1.ContainerStateTerminated
	// Earlier says that the container has been started again since.
	Earlier bool

	disruption *corev1.PodCondition
	when       time.Time
	// bystander says that it was most likely stopped because of another.
	bystander bool
}

// FirstFailure returns the worker whose failure came first, or nil.
func FirstFailure(workers []Worker) *Culprit {
	var first *Culprit
	for _, w := range workers {
		for _, c := range failuresOf(w) {
			if first == nil || first.bystander && !c.bystander || first.bystander == c.bystander && c.when.Before(first.when) {
				first = &c
			}
		}
	}
	return first
}

func failuresOf(w Worker) []Culprit {
	const terminated = 143
	var (
		found      []Culprit
		disruption *corev1.PodCondition
		status     = w.Pod.Status
	)
	for i, c := range status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && status.Phase != corev1.PodSucceeded {
			disruption = &status.Conditions[i]
		}
	}
	for i, c := range slices.Concat(status.ContainerStatuses, status.InitContainerStatuses) {
		exit := c.State.Terminated
		if exit == nil && kube.PodHoldup(w.Pod).Cause == kube.Crashing {
			exit = c.LastTerminationState.Terminated
		}
		// Sidecars are killed when the work has ended, so an init container counts only if the pod got no further.
		if exit == nil || exit.ExitCode == 0 || i >= len(status.ContainerStatuses) && slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.ContainerID != "" }) {
			continue
		}
		stopped := exit.ExitCode == terminated || w.Pod.DeletionTimestamp != nil || exit.Reason == "ContainerStatusUnknown"
		found = append(found, Culprit{w, c.Name, exit, c.State.Terminated == nil, disruption, exit.FinishedAt.Time, stopped && disruption == nil && !outOfTime(w.Pod)})
	}
	if found == nil && disruption != nil {
		found = []Culprit{{Worker: w, disruption: disruption, when: disruption.LastTransitionTime.Time}}
	}
	// A time limit may also pass before any container has started.
	if found == nil && outOfTime(w.Pod) && status.StartTime != nil && w.Pod.Spec.ActiveDeadlineSeconds != nil {
		found = []Culprit{{Worker: w, when: status.StartTime.Add(timeLimit(w.Pod))}}
	}
	return found
}

// outOfTime reports whether the kubelet ended a pod at its activeDeadlineSeconds.
func outOfTime(pod *corev1.Pod) bool { return pod.Status.Reason == "DeadlineExceeded" }

func timeLimit(pod *corev1.Pod) time.Duration {
	return time.Duration(*cmp.Or(pod.Spec.ActiveDeadlineSeconds, new(int64(0)))) * time.Second
}

func (c *Culprit) String() string {
	if outOfTime(c.Pod) {
		return "worker " + c.Name + " reached its time limit"
	}
	if c.Exit == nil {
		return "worker " + c.Name + " was lost"
	}
	text := fmt.Sprintf("worker %s exited with code %d", c.Name, c.Exit.ExitCode)
	if reason := c.Exit.Reason; reason != "" && reason != "Error" {
		text += " (" + reason + ")"
	}
	return text
}

// Disrupted reports whether Kubernetes stopped the worker, which takes its node to explain.
func (c *Culprit) Disrupted() bool { return c.disruption != nil }

func (s *Snapshot) succeeded() *Explanation {
	if !s.Job.Succeeded {
		return nil
	}
	return s.restarted(because(Succeeded, "It has succeeded"))
}

func (s *Snapshot) workerFailed() *Explanation {
	c := FirstFailure(s.Workers)
	if c == nil || c.bystander && s.Job.Failure == "" {
		return nil
	}
	var e *Explanation
	switch {
	case c.Exit != nil && c.Exit.Reason == "OOMKilled", c.Pod.Status.Reason == "Evicted" && mentions(c.Pod.Status.Message, "memory"):
		e = outOfMemory(c)
	case outOfTime(c.Pod):
		setting := "activeDeadlineSeconds in its pod's spec"
		if s.Job.Batch {
			setting = "--time"
		}
		e = because(TimeLimit, "It was stopped at its time limit of %s", timeLimit(c.Pod)).
			fix("Submit it again with a longer %s. The limit includes the image's download", setting)
	case c.Disrupted():
		e = s.disrupted(c)
	case c.bystander:
		e = because(Failed, "Its workers were stopped, and the one that failed first has gone or none did").quote("Its controller", s.Job.Failure).
			fix("On GKE, Cloud Logging keeps the output of pods that have gone")
	default:
		read := "kubectl logs -n " + c.Pod.Namespace + " " + c.Pod.Name
		if s.Job.Kind == "JobSet" {
			read = s.Command("logs") + " --worker " + c.Name
		} else if s.Job.Batch {
			read = s.Command("logs")
		}
		e = because(WorkerFailed, "Worker %s failed first, with exit code %d", c.Name, c.Exit.ExitCode).
			fix("Read all its output with `%s`, mend the cause and submit it again", read)
	}
	e.note("Pod %s ended %s ago on node %s: %s", c.Pod.Name, s.since(c.when), c.Pod.Spec.NodeName, c)
	if s.Job.Failure == "" {
		e.note("The job has not ended, and may start the worker again")
	}
	if e.Log = s.Log; c.Exit != nil && c.Exit.Message != "" {
		e.Log = slices.Concat(s.Log, strings.Split(strings.TrimSpace(c.Exit.Message), "\n"))
	}
	return s.restarted(e)
}

func outOfMemory(c *Culprit) *Explanation {
	e := because(OutOfMemory, "Worker %s ran out of memory, and was killed", c.Name).quote("The kubelet", c.Pod.Status.Message)
	for _, container := range slices.Concat(c.Pod.Spec.Containers, c.Pod.Spec.InitContainers) {
		if limit, ok := container.Resources.Limits[corev1.ResourceMemory]; ok && container.Name == c.Container {
			return e.note("Container %s has a memory limit of %s", c.Container, &limit).fix("Raise that limit with a --patch, or use less of the host's memory")
		}
	}
	return e.note("It has no memory limit, so it was the machine's memory that ran out, not the accelerator's").
		fix("Use less of the host's memory, as with fewer data-loading workers or smaller buffers, or use larger machines")
}

func (s *Snapshot) disrupted(c *Culprit) *Explanation {
	const restarts = "Submit it with --max-restarts, and have it resume from a checkpoint"
	e := because(PodEvicted, "Kubernetes evicted worker %s (%s)", c.Name, c.disruption.Reason).fix(restarts)
	lost := slices.Contains([]string{corev1.PodReasonTerminationByKubelet, "DeletionByPodGC", "DeletionByTaintManager"}, c.disruption.Reason)
	if lost && c.Pod.Status.Reason != "Evicted" {
		e = because(NodeLost, "Worker %s lost its node", c.Name).fix(restarts)
		node := Find(s.Nodes, c.Pod.Spec.NodeName)
		if c.Pod.Spec.NodeSelector[catalog.LabelSpot] == "true" || node != nil && node.Labels[catalog.LabelSpot] == "true" {
			e = because(SpotLost, "Worker %s lost its Spot node, which Google Cloud may take back at any time", c.Name).fix(restarts + ", or use reserved or flex-start machines")
		}
	}
	return e.quote("Kubernetes", cmp.Or(c.disruption.Message, c.Pod.Status.Message))
}

func (s *Snapshot) failed() *Explanation {
	return s.restarted(because(Failed, "It has failed, and no pod is left that shows why").quote("Its controller", s.Job.Failure)).
		fix("On GKE, Cloud Logging keeps the output of pods that have gone")
}
