package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/slipway-dev/slipway/internal/kube"
)

// cause is a kind of reason why a controller is not up.
type cause int

const (
	starting cause = iota
	scaledToZero
	refused
	unschedulable
	unpullable
	crashing
)

// patience is how long a cause may last before it is taken to be for good.
func (c cause) patience() time.Duration {
	switch c {
	case scaledToZero:
		return 0
	case unschedulable:
		return 45 * time.Second // The cluster autoscaler looks at waiting pods every ten.
	case refused, unpullable, crashing:
		return 90 * time.Second
	default:
		return 10 * time.Minute
	}
}

// A controller may exit once or twice while its CRDs and certificate appear.
const tolerableRestarts = 2

// holdup is why a controller is not up.
type holdup struct {
	cause cause
	text  string
	pod   *corev1.Pod
	// container is the one that crashes.
	container string
}

func findHoldup(ctx context.Context, client *kube.Client, of metav1.ObjectMeta) (holdup, error) {
	d, err := kube.Get[appsv1.Deployment](ctx, client, deployments(of.Namespace), of.Name)
	if d == nil || err != nil {
		return holdup{text: "there is no Deployment " + of.Name}, err
	}
	q := core("pods", d.Namespace)
	q.Labels = metav1.FormatLabelSelector(d.Spec.Selector)
	pods, err := kube.List[corev1.Pod](ctx, client, q)
	if err != nil {
		return holdup{}, err
	}
	h := diagnose(d, pods)
	if h.cause != unschedulable {
		return h, nil
	}
	q = core("events", d.Namespace)
	q.Fields = fields.Set{"involvedObject.uid": string(h.pod.UID), "reason": "TriggeredScaleUp"}.String()
	events, err := kube.List[struct{}](ctx, client, q)
	if len(events) > 0 {
		h = holdup{text: "waiting for the autoscaler to add a node for pod " + h.pod.Name}
	}
	return h, err
}

// diagnose goes by the newest pod, since an upgrade is there to replace the others.
func diagnose(d *appsv1.Deployment, pods []corev1.Pod) holdup {
	if *d.Spec.Replicas == 0 {
		return holdup{cause: scaledToZero, text: fmt.Sprintf("Deployment %s/%s is scaled to 0", d.Namespace, d.Name)}
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return holdup{cause: refused, text: "its pod is refused: " + c.Message}
		}
	}
	if len(pods) == 0 {
		return holdup{text: "waiting for its pod to be made"}
	}
	pod := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	name := pod.Namespace + "/" + pod.Name
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			return holdup{cause: unschedulable, pod: &pod, text: fmt.Sprintf("pod %s is unschedulable: %s", name, c.Message)}
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			return holdup{text: "waiting for a webhook to answer"}
		}
	}
	for _, s := range pod.Status.ContainerStatuses {
		if w := s.State.Waiting; w != nil && strings.Contains(w.Reason, "Image") {
			return holdup{cause: unpullable, text: fmt.Sprintf("pod %s cannot pull %s: %s", name, s.Image, w.Message)}
		}
		if last := s.LastTerminationState.Terminated; last != nil && s.RestartCount > tolerableRestarts {
			return holdup{cause: crashing, pod: &pod, container: s.Name,
				text: fmt.Sprintf("pod %s keeps crashing (%s, exit code %d)", name, last.Reason, last.ExitCode)}
		}
	}
	return holdup{text: "waiting for its pod to be ready"}
}

// explain adds the evidence that is too costly to gather at every look. What cannot be read is left out.
func (h holdup) explain(ctx context.Context, client *kube.Client) string {
	switch h.cause {
	case crashing:
		options := &corev1.PodLogOptions{Container: h.container, Previous: true, TailLines: new(int64(1)), LimitBytes: new(int64(1000))}
		if line, err := client.Core.CoreV1().Pods(h.pod.Namespace).GetLogs(h.pod.Name, options).DoRaw(ctx); err == nil && len(line) > 0 {
			return h.text + "; its log ends: " + strings.TrimSpace(string(line))
		}
	case unschedulable:
		if room, err := describeRoom(ctx, client, h.pod); err == nil {
			return h.text + "\n" + room
		}
	}
	return h.text
}
