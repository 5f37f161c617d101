package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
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

// EachNode visits every node.
func (c *Client) EachNode(ctx context.Context, visit func(*corev1.Node)) error {
	return eachBuiltIn(ctx, c, "nodes", "", c.Core.CoreV1().Nodes().List, visit)
}

// NodeReady reports whether a node's kubelet is healthy.
func NodeReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// EachPod visits the pods that match a field selector, in one namespace or, if that is empty, in all.
func (c *Client) EachPod(ctx context.Context, namespace, fields string, visit func(*corev1.Pod)) error {
	return eachBuiltIn(ctx, c, "pods", fields, c.Core.CoreV1().Pods(namespace).List, visit)
}

// eachBuiltIn reads protobuf, which is several times faster than JSON, in pages that bound the memory.
func eachBuiltIn[T, L runtime.Object](ctx context.Context, c *Client, resource, fields string,
	list func(context.Context, metav1.ListOptions) (L, error), visit func(T),
) error {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return list(ctx, o) })
	pages.PageSize, pages.PageBufferSize = 1000, 1
	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: fields}, func(obj runtime.Object) error {
		visit(obj.(T))
		return nil
	})
	if err != nil {
		return fmt.Errorf("list %s in cluster %s: %w", resource, c.Name, err)
	}
	return nil
}
