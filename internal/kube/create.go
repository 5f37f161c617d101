package kube

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/slipway-dev/slipway/internal/plan"
)

// annotationRequest stands in for the request ID that Kubernetes lacks.
const annotationRequest = "slipway.dev/request-id"

// doubtLimit is how long Create tries to learn what became of a request.
const doubtLimit = 2 * time.Minute

// Create makes an object exactly once, and returns it as the cluster has it. If the reply is lost,
// it looks whether the object is there, and tells its own from another's of the same name.
func Create[T any](ctx context.Context, c *Client, q Query, obj *unstructured.Unstructured, options metav1.CreateOptions) (*T, error) {
	id, obj := string(uuid.NewUUID()), obj.DeepCopy()
	if err := unstructured.SetNestedField(obj.Object, id, "metadata", "annotations", annotationRequest); err != nil {
		return nil, err
	}
	options.FieldManager = Manager
	resource := c.Dynamic.Resource(q.Resource).Namespace(q.Namespace)
	unknown := func(err error) bool { return unreachable(err) || transient(err) && !WebhookDown(err) }
	live, err := resource.Create(ctx, obj, options)
	if unknown(err) {
		ctx, cancel := context.WithTimeout(plan.Patient(ctx), doubtLimit)
		defer cancel()
		for outage := new(plan.Outage); unknown(err); {
			if !outage.Endure(ctx, 0) {
				return nil, fmt.Errorf("the cluster did not answer, so it may or may not have been made; look before you try again: %w", err)
			}
			// Any refusal, even a webhook's or a quota's, may be the echo of an earlier attempt.
			if live, err = resource.Create(ctx, obj, options); err != nil && !unknown(err) {
				switch found, readErr := resource.Get(ctx, obj.GetName(), metav1.GetOptions{}); {
				case readErr == nil && found.GetAnnotations()[annotationRequest] == id:
					live, err = found, nil
				case readErr != nil && !apierrors.IsNotFound(readErr):
					err = fmt.Errorf("look whether it was made: %w", readErr)
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, typed)
}
