package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

// Cause is a kind of reason why a workload's pods are not ready.
type Cause int

// The causes. Starting is the only one that is no fault.
const (
	Starting Cause = iota
	Refused
	Unschedulable
	Unpullable
	Crashing
	// Hopeless is a fault that no wait can mend.
	Hopeless
)

// Patience is how long a cause may last before it is taken to be for good.
func (c Cause) Patience() time.Duration {
	switch c {
	case Hopeless:
		return 0
	case Unschedulable:
		return 45 * time.Second // The cluster autoscaler looks at waiting pods every ten.
	case Refused, Unpullable, Crashing:
		return 90 * time.Second
	default:
		return 10 * time.Minute
	}
}

// A container may exit once or twice while what it depends on appears.
const tolerableRestarts = 2

// Holdup is why a workload's pods are not ready.
type Holdup struct {
	Cause Cause
	Text  string
	// Pod is the one that Text is about, if any, and Container the one at fault in it.
	Pod       *corev1.Pod
	Container string
}

// PodHoldup says why a pod is not ready, from its status alone. The Text is empty for one that is.
func PodHoldup(pod *corev1.Pod) Holdup {
	holdup := func(cause Cause, container, format string, args ...any) Holdup {
		return Holdup{cause, "pod " + pod.Namespace + "/" + pod.Name + " " + fmt.Sprintf(format, args...), pod, container}
	}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			return holdup(Unschedulable, "", "is unschedulable: %s", c.Message)
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue, pod.Status.Phase == corev1.PodSucceeded:
			return Holdup{}
		}
	}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := s.State.Waiting, s.State.Terminated
		if ended == nil && s.RestartCount > tolerableRestarts && !s.Ready {
			ended = s.LastTerminationState.Terminated
		}
		switch {
		case waiting != nil && strings.Contains(waiting.Reason, "Image"):
			h := holdup(Unpullable, s.Name, "cannot pull %s: %s", s.Image, waiting.Message)
			if waiting.Reason == "InvalidImageName" {
				h.Cause = Hopeless
			}
			return h
		case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
			return holdup(Refused, s.Name, "cannot start container %s: %s", s.Name, waiting.Message)
		case ended == nil || s.State.Terminated != nil && ended.ExitCode == 0:
		case pod.Status.Phase == corev1.PodFailed:
			return holdup(Crashing, s.Name, "failed (%s, exit code %d)", ended.Reason, ended.ExitCode)
		case s.RestartCount > tolerableRestarts:
			return holdup(Crashing, s.Name, "keeps crashing (%s, exit code %d)", ended.Reason, ended.ExitCode)
		}
	}
	return holdup(Starting, "", "is not ready yet")
}

// Weigh adds what a pod's events say to a holdup. An unschedulable pod that a node is coming for is only starting.
func (c *Client) Weigh(ctx context.Context, h Holdup) (Holdup, error) {
	switch {
	case h.Pod == nil:
	case h.Cause == Unschedulable:
		text, err := c.lastEvent(ctx, h.Pod.Namespace, h.Pod.UID, "reason", "TriggeredScaleUp")
		if text != "" {
			h = Holdup{Text: "waiting for the autoscaler to add a node for pod " + h.Pod.Name}
		}
		return h, err
	case h.Cause == Starting:
		text, err := c.lastEvent(ctx, h.Pod.Namespace, h.Pod.UID, "type", corev1.EventTypeWarning)
		if text != "" {
			h.Text += "; its last warning was: " + text
		}
		return h, err
	}
	return h, nil
}

// lastEvent returns the message of an object's latest event that has a field at a value.
func (c *Client) lastEvent(ctx context.Context, namespace string, uid types.UID, field, value string) (string, error) {
	q := Core("events", namespace)
	q.Fields = fields.Set{"involvedObject.uid": string(uid), field: value}.String()
	events, err := List[corev1.Event](ctx, c, q)
	if len(events) == 0 {
		return "", err
	}
	return slices.MaxFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message, err
}
