package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

func findHoldup(ctx context.Context, client *kube.Client, of metav1.ObjectMeta) (kube.Holdup, error) {
	d, err := kube.Get[appsv1.Deployment](ctx, client, deployments(of.Namespace), of.Name)
	if d == nil || err != nil {
		return kube.Holdup{Text: "there is no Deployment " + of.Name}, err
	}
	q := kube.Core("pods", d.Namespace)
	q.Labels = metav1.FormatLabelSelector(d.Spec.Selector)
	pods, err := kube.List[corev1.Pod](ctx, client, q)
	if err != nil {
		return kube.Holdup{}, err
	}
	return client.Weigh(ctx, diagnose(d, pods))
}

// diagnose goes by the newest pod, since an upgrade is there to replace the others.
func diagnose(d *appsv1.Deployment, pods []corev1.Pod) kube.Holdup {
	if *d.Spec.Replicas == 0 {
		return kube.Holdup{Cause: kube.Hopeless, Text: fmt.Sprintf("Deployment %s/%s is scaled to 0", d.Namespace, d.Name)}
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return kube.Holdup{Cause: kube.Refused, Text: "its pod is refused: " + c.Message}
		}
	}
	if len(pods) == 0 {
		return kube.Holdup{Text: "waiting for its pod to be made"}
	}
	pod := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	if h := kube.PodHoldup(&pod); h.Text != "" {
		return h
	}
	return kube.Holdup{Text: "waiting for a webhook to answer"}
}

// explainHoldup adds the evidence that is too costly to gather at every look. What cannot be read is left out.
func explainHoldup(ctx context.Context, client *kube.Client, h kube.Holdup) string {
	switch h.Cause {
	case kube.Crashing:
		options := &corev1.PodLogOptions{Container: h.Container, Previous: true, TailLines: new(int64(1)), LimitBytes: new(int64(1000))}
		if line, err := client.Core.CoreV1().Pods(h.Pod.Namespace).GetLogs(h.Pod.Name, options).DoRaw(ctx); err == nil && len(line) > 0 {
			return h.Text + "; its log ends: " + strings.TrimSpace(string(line))
		}
	case kube.Unschedulable:
		if room, err := describeRoom(ctx, client, h.Pod); err == nil {
			return h.Text + "\n" + room
		}
	}
	return h.Text
}
