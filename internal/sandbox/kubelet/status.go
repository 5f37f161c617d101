package kubelet

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// report writes the pod's status after each change, until it has written the last.
func (w *worker) report() {
	sent := corev1.PodStatus{}
	for finished := false; !finished; {
		<-w.dirty
		w.retry("report status", func() error {
			w.k.writes <- struct{}{}
			defer func() { <-w.k.writes }()
			w.mu.Lock()
			status := w.status(sent, metav1.Now())
			finished = w.finished
			w.mu.Unlock()
			err := w.patchStatus(sent, status)
			if err == nil {
				sent = status
			}
			return err
		})
		finished = finished || w.gone.fired()
	}
}

// patchStatus sends a difference, which leaves the conditions of the scheduler
// and others alone. The UID keeps it from a new pod of the same name.
func (w *worker) patchStatus(from, to corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(from, to) {
		return nil
	}
	before, err := json.Marshal(corev1.Pod{Status: from})
	if err != nil {
		return err
	}
	after, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: w.pod.UID}, Status: to})
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Pod{})
	if err != nil {
		return err
	}
	_, err = w.k.client.CoreV1().Pods(w.pod.Namespace).Patch(w.life, w.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// status returns the kubelet's part of the pod's status, keeping the times in last that still hold.
func (w *worker) status(last corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	podIP, hostIP := w.pod.Status.PodIP, w.pod.Status.HostIP
	status := corev1.PodStatus{
		Phase: w.phase(), StartTime: last.StartTime,
		PodIP: podIP, PodIPs: []corev1.PodIP{{IP: podIP}},
		HostIP: hostIP, HostIPs: []corev1.HostIP{{IP: hostIP}},
	}
	if status.StartTime == nil {
		status.StartTime = &now
	}
	var incomplete, unready []string
	for _, c := range w.inits {
		status.InitContainerStatuses = append(status.InitContainerStatuses, c.status)
		if !c.status.Ready {
			incomplete = append(incomplete, c.spec.Name)
		}
	}
	for _, c := range w.mains {
		status.ContainerStatuses = append(status.ContainerStatuses, c.status)
		if !c.status.Ready {
			unready = append(unready, c.spec.Name)
		}
	}

	add := func(kind corev1.PodConditionType, holds bool, reason, message string) {
		c := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: now}
		if holds {
			c.Status = corev1.ConditionTrue
		}
		if i := slices.IndexFunc(last.Conditions, func(old corev1.PodCondition) bool { return old.Type == kind && old.Status == c.Status }); i >= 0 {
			c.LastTransitionTime = last.Conditions[i].LastTransitionTime
		}
		status.Conditions = append(status.Conditions, c)
	}
	add(corev1.PodReadyToStartContainers, !w.finished, "", "")
	switch {
	case status.Phase == corev1.PodSucceeded:
		add(corev1.PodInitialized, true, "PodCompleted", "")
	case w.initialized:
		add(corev1.PodInitialized, true, "", "")
	default:
		add(corev1.PodInitialized, false, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %s", incomplete))
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		switch {
		case status.Phase == corev1.PodSucceeded:
			add(kind, false, "PodCompleted", "")
		case status.Phase == corev1.PodFailed:
			add(kind, false, "PodFailed", "")
		case len(unready) > 0:
			add(kind, false, "ContainersNotReady", fmt.Sprintf("containers with unready status: %s", unready))
		default:
			add(kind, true, "", "")
		}
	}
	if why := w.ending; why != nil && w.finished {
		status.Reason, status.Message = why.reason, why.message
		if why.disruption != "" {
			add(corev1.DisruptionTarget, true, why.disruption, why.message)
		}
	}
	return status
}

// phase is terminal only once every container, sidecars too, has stopped.
func (w *worker) phase() corev1.PodPhase {
	if !w.finished {
		if slices.ContainsFunc(w.mains, func(c *container) bool { return c.log == nil }) {
			return corev1.PodPending
		}
		return corev1.PodRunning
	}
	if w.ending != nil && !w.ending.maySucceed ||
		slices.ContainsFunc(w.mains, func(c *container) bool { return c.status.State.Terminated.ExitCode != 0 }) {
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}
