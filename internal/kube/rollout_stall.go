package kube

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// examined bounds the requests of one look, however many objects are pending.
const examined = 8

// worst returns the pending object with the gravest holdup.
func (w *rollout) worst(ctx context.Context) (worst *unstructured.Unstructured, why Holdup) {
	w.mu.Lock()
	pending := maps.Clone(w.pending)
	w.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(pending))[:min(examined, len(pending))] {
		h := w.holdup(ctx, pending[key])
		if h.Text == "" {
			h.Text, _ = w.Pending(pending[key])
		}
		if worst == nil || h.Cause > why.Cause {
			worst, why = pending[key], h
		}
	}
	return worst, why
}

// holdup looks at a workload's pods. It only adds to a report, so what cannot be read is left out.
func (w *rollout) holdup(ctx context.Context, live *unstructured.Unstructured) Holdup {
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector  `json:"selector"`
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if !makesPods(live) || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &workload) != nil {
		return Holdup{}
	}
	for _, c := range workload.Status.Conditions {
		if c.Type == "ReplicaFailure" && c.Status == metav1.ConditionTrue {
			return Holdup{Cause: Refused, Text: "its pod is refused: " + c.Message}
		}
	}
	q := Core("pods", live.GetNamespace())
	if workload.Spec.Selector == nil {
		q = q.Named(live.GetName())
	} else {
		q.Labels = metav1.FormatLabelSelector(workload.Spec.Selector)
	}
	// Only the newest revision's pods count, since the rollout is there to replace the others.
	var newest *corev1.Pod
	worst := map[string]Holdup{}
	_ = Each(ctx, w.client, q, func(pod *corev1.Pod) {
		if pod.DeletionTimestamp != nil {
			return
		}
		h, before := PodHoldup(pod), worst[revisionOf(pod)]
		faulty := h.Text != "" && !h.mended(workload.Spec.Template.Spec)
		// Times are in whole seconds, so revisions can tie.
		if newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp) || faulty && newest.CreationTimestamp.Equal(&pod.CreationTimestamp) {
			newest = pod
		}
		if faulty && (before.Text == "" || h.Cause > before.Cause) {
			worst[revisionOf(pod)] = h
		}
	})
	if newest == nil {
		if text, _ := w.client.lastEvent(ctx, q.Namespace, live.GetUID(), "reason", "FailedCreate"); text != "" {
			return Holdup{Cause: Refused, Text: "its pod is refused: " + text}
		}
		return Holdup{}
	}
	h, _ := w.client.Weigh(ctx, worst[revisionOf(newest)])
	return h
}

func revisionOf(pod *corev1.Pod) string {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
}

// mended reports whether a pod cannot pull an image that the template no longer names. Its successor may not exist yet.
func (h Holdup) mended(template corev1.PodSpec) bool {
	if h.Cause != Hopeless && h.Cause != Unpullable || len(template.Containers) == 0 {
		return false
	}
	image := func(spec corev1.PodSpec) string {
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			if c.Name == h.Container {
				return c.Image
			}
		}
		return ""
	}
	return image(h.Pod.Spec) != image(template)
}
