package kube

import (
	"context"
	"encoding/json"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"
)

// Version reads the version of Kubernetes.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	data, err := c.Core.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(data, &info)
	}
	if err != nil {
		return "", fmt.Errorf("reach cluster %s: %w", c.Name, err)
	}
	return info.GitVersion, nil
}

// Allowed asks whether the caller may do something. The answer covers both RBAC and, on GKE, IAM.
func (c *Client) Allowed(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	review, err := c.Core.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("ask cluster %s what you may do: %w", c.Name, err)
	}
	return review.Status.Allowed, nil
}

// ProbeOnce is Probe with no wait for a webhook that does not answer.
func (c *Client) ProbeOnce(ctx context.Context, obj *unstructured.Unstructured) error {
	_, err := c.patch(ctx, obj, patchOptions{force: true, dryRun: true})
	return err
}
