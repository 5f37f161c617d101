package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	queuedClass       = "queued-provisioning.gke.io"
	consumeAnnotation = "autoscaling.x-k8s.io/consume-provisioning-request"

	accepted       = "Accepted"
	provisioned    = "Provisioned"
	failed         = "Failed"
	bookingExpired = "BookingExpired"
)

func requestResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1", Resource: "provisioningrequests"}
}

// request is the part of a ProvisioningRequest that the autoscaler uses.
type request struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Class   string `json:"provisioningClassName"`
		PodSets []struct {
			Template corev1.LocalObjectReference `json:"podTemplateRef"`
			Count    int                         `json:"count"`
		} `json:"podSets"`
	} `json:"spec"`
}

type requestStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
	Details    map[string]string  `json:"provisioningClassDetails,omitempty"`
}

// queuedRequests returns the requests of GKE's class, oldest first.
func (f *Fleet) queuedRequests() ([]*request, error) {
	var requests []*request
	if err := convert(f.requests.List(), &requests); err != nil {
		return nil, err
	}
	requests = slices.DeleteFunc(requests, func(r *request) bool { return r.Spec.Class != queuedClass || r.DeletionTimestamp != nil })
	slices.SortFunc(requests, func(a, b *request) int { return byAge(&a.ObjectMeta, &b.ObjectMeta) })
	return requests, nil
}

// resizeName is the name by which the request's status and its nodes refer to each other.
func (r *request) resizeName() string {
	return fmt.Sprintf("gke-%s-%s-%s", clip(r.Namespace, 20), clip(r.Name, 20), digest(r.Namespace, r.Name, string(r.UID))[:16])
}

// podSets returns the request's pods as they will be once the API server has admitted them.
func (f *Fleet) podSets(ctx context.Context, r *request) ([]podSet, error) {
	var sets []podSet
	for _, set := range r.Spec.PodSets {
		template, err := f.client.CoreV1().PodTemplates(r.Namespace).Get(ctx, set.Template.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		pod := &corev1.Pod{ObjectMeta: template.Template.ObjectMeta, Spec: template.Template.Spec}
		pod.Namespace = r.Namespace
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration(queuedKey))
		for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				r := &containers[i].Resources
				requests := corev1.ResourceList{}
				maps.Copy(requests, r.Limits)
				maps.Copy(requests, r.Requests)
				r.Requests = requests
				for _, name := range []corev1.ResourceName{tpuResource, gpuResource} {
					if _, ok := requests[name]; ok {
						pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration(string(name)))
					}
				}
			}
		}
		sets = append(sets, podSet{pod, set.Count})
	}
	return sets, nil
}

func toleration(key string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

// tolerateQueue lets a request's pod onto queued nodes. GKE does so when the pod is created.
func (f *Fleet) tolerateQueue(ctx context.Context, pod *corev1.Pod) error {
	if !isUnschedulable(pod) || slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == queuedKey }) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration(queuedKey))
	_, err := f.client.CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{})
	// Either error means that the pod has changed, which starts another pass.
	return ignore(ignore(err, apierrors.IsConflict), apierrors.IsNotFound)
}

func (b *booking) set(condition string, status metav1.ConditionStatus, reason, message string) {
	if meta.SetStatusCondition(&b.status.Conditions, metav1.Condition{Type: condition, Status: status, Reason: reason, Message: message}) {
		b.unsent = true
	}
}

func (b *booking) is(condition string) bool {
	return meta.IsStatusConditionTrue(b.status.Conditions, condition)
}

func (f *Fleet) sendStatus(ctx context.Context, r *request, b *booking) error {
	if !b.unsent {
		return nil
	}
	patch, err := json.Marshal(map[string]requestStatus{"status": b.status})
	if err != nil {
		return err
	}
	_, err = f.dynamic.Resource(requestResource()).Namespace(r.Namespace).
		Patch(ctx, r.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	err = ignore(err, apierrors.IsNotFound)
	b.unsent = err != nil
	return err
}
