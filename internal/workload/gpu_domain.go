package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
)

// domainClaim is the pod's name for its channel into a compute domain.
const domainClaim = "compute-domain-channel"

var computeDomains = schema.GroupVersionResource{Group: "resource.nvidia.com", Version: "v1beta1", Resource: "computedomains"}

// computeDomain lets the GPUs of several hosts share memory over NVLink. NVIDIA's DRA driver makes the claim template that it names.
type computeDomain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Nodes   int `json:"numNodes"`
		Channel struct {
			Template corev1.LocalObjectReference `json:"resourceClaimTemplate"`
		} `json:"channel"`
	} `json:"spec"`
}

func channelOf(job string) string { return job + "-" + domainClaim }

func (j job) joinDomain(pod *corev1.PodSpec) {
	pod.ResourceClaims = append(pod.ResourceClaims, corev1.PodResourceClaim{Name: domainClaim, ResourceClaimTemplateName: new(channelOf(j.Name))})
	main := &pod.Containers[0].Resources
	main.Claims = append(main.Claims, corev1.ResourceClaim{Name: domainClaim})
}

// domain returns the compute domain that the job's pods claim, or nil.
func (sub *Submission) domain() *computeDomain {
	js := sub.JobSet
	rj := &js.Spec.ReplicatedJobs[0]
	if !slices.ContainsFunc(rj.Template.Spec.Template.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool {
		return c.ResourceClaimTemplateName != nil && *c.ResourceClaimTemplateName == channelOf(js.Name)
	}) {
		return nil
	}
	d := &computeDomain{
		TypeMeta:   domainKind(),
		ObjectMeta: metav1.ObjectMeta{Name: js.Name, Namespace: js.Namespace, Labels: map[string]string{labelWorkload: js.Name}},
	}
	d.Spec.Nodes, d.Spec.Channel.Template.Name = podsPerJob(rj), channelOf(js.Name)
	return d
}

// Objects is the JobSet, and what is made along with it.
func (sub *Submission) Objects() []*unstructured.Unstructured {
	if d := sub.domain(); d != nil {
		return []*unstructured.Unstructured{sub.Object(), kube.Object(d)}
	}
	return []*unstructured.Unstructured{sub.Object()}
}

// createDomain makes the job's compute domain, if it has one, to go when the JobSet goes.
// If it cannot, it takes the JobSet back, whose pods would hold their quota and never start.
func (sub *Submission) createDomain(ctx context.Context, c *kube.Client, owner types.UID) error {
	d, js := sub.domain(), sub.Object()
	if d == nil {
		return nil
	}
	js.SetUID(owner)
	d.OwnerReferences = []metav1.OwnerReference{{APIVersion: js.GetAPIVersion(), Kind: js.GetKind(), Name: js.GetName(), UID: owner}}
	q := kube.Query{Resource: computeDomains, Namespace: d.Namespace}
	old, err := kube.Get[unstructured.Unstructured](ctx, c, q, d.Name)
	if old != nil && old.GetLabels()[labelWorkload] == d.Name {
		// That of an earlier job of this name may still be going.
		if err = c.Delete(ctx, old); err == nil {
			err = c.AwaitGone(ctx, []*unstructured.Unstructured{old})
		}
	}
	if err == nil {
		_, err = kube.Create[metav1.PartialObjectMetadata](ctx, c, q, kube.Object(d), metav1.CreateOptions{})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("workload %s was not submitted: create its compute domain: %w", d.Name, err), c.Delete(context.WithoutCancel(ctx), js))
	}
	return nil
}

// spansNVLink reports whether a type's hosts are joined by NVLink, as GB200's are.
func spansNVLink(shape catalog.Shape) bool { return shape.Kind == catalog.GPU && shape.NeedsPolicy }

// servesDomains reports whether the cluster has NVIDIA's DRA driver.
func servesDomains(ctx context.Context, c *kube.Client) (bool, error) {
	_, err := c.Locate(ctx, kube.Object(&computeDomain{TypeMeta: domainKind()}))
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

func domainKind() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: computeDomains.GroupVersion().String(), Kind: "ComputeDomain"}
}
