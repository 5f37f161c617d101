package kube

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Core is the query for a resource of the core API group.
func Core(resource, namespace string) Query {
	return Query{Resource: corev1.SchemeGroupVersion.WithResource(resource), Namespace: namespace}
}

// LastSeen is when an event last happened, in either of Kubernetes' event APIs.
func LastSeen(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time)
}

// The numbers of the protobuf fields that are most of a node or a pod, and of those that lead to them.
const (
	fieldMetadata, fieldSpec, fieldStatus = 1, 2, 3

	fieldManagedFields                      = 17
	fieldImages                             = 8
	fieldContainers, fieldContainerStatuses = 2, 8
	fieldCommand, fieldArgs, fieldEnv       = 3, 4, 7
)

// EachNode visits every node. It leaves out the managed fields and the images.
func (c *Client) EachNode(ctx context.Context, visit func(*corev1.Node)) error {
	return eachBuiltIn(ctx, c, Core("nodes", ""), omitted{fieldMetadata: {fieldManagedFields: nil}, fieldStatus: {fieldImages: nil}}, visit)
}

// NodeReady reports whether a node's kubelet is healthy.
func NodeReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// EachPod visits the pods that match a field selector, in one namespace or, if that is empty, in all.
// It leaves out the managed fields, and the containers' commands, environments and statuses.
func (c *Client) EachPod(ctx context.Context, namespace, fields string, visit func(*corev1.Pod)) error {
	q := Core("pods", namespace)
	q.Fields = fields
	return eachBuiltIn(ctx, c, q, omitted{
		fieldMetadata: {fieldManagedFields: nil},
		fieldSpec:     {fieldContainers: {fieldCommand: nil, fieldArgs: nil, fieldEnv: nil}},
		fieldStatus:   {fieldContainerStatuses: nil},
	}, visit)
}
