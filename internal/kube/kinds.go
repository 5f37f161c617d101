package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kindCache maps kinds to resources. It asks about one API group at a time, and
// remembers only what it found, since a missing kind may be installed at any moment.
type kindCache struct {
	found   sync.Map // schema.GroupVersionKind to metav1.APIResource
	reading singleflight.Group
}

// Locate returns the query that reaches obj. If the cluster does not serve its kind, meta.IsNoMatchError holds.
func (c *Client) Locate(ctx context.Context, obj *unstructured.Unstructured) (Query, error) {
	kind := obj.GroupVersionKind()
	resource, ok := c.kinds.found.Load(kind)
	if !ok {
		resource, ok = standardResource(kind)
	}
	if !ok {
		if _, err, _ := c.kinds.reading.Do(kind.GroupVersion().String(), func() (any, error) {
			return nil, c.discover(ctx, kind.GroupVersion())
		}); err != nil {
			return Query{}, err
		}
		if resource, ok = c.kinds.found.Load(kind); !ok {
			return Query{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
		}
	}
	r := resource.(metav1.APIResource)
	q := Query{Resource: kind.GroupVersion().WithResource(r.Name)}
	if r.Namespaced {
		q.Namespace = cmp.Or(obj.GetNamespace(), c.Namespace)
	}
	return q, nil
}

// standardResource knows the kinds that slipway itself writes and that every cluster serves, which saves asking.
func standardResource(kind schema.GroupVersionKind) (r metav1.APIResource, ok bool) {
	switch kind.GroupVersion().String() + " " + kind.Kind {
	case "v1 ConfigMap", "v1 Secret", "v1 Service", "v1 ServiceAccount", "v1 PersistentVolumeClaim", "apps/v1 Deployment", "apps/v1 DaemonSet",
		"batch/v1 Job", "policy/v1 PodDisruptionBudget", "rbac.authorization.k8s.io/v1 Role", "rbac.authorization.k8s.io/v1 RoleBinding":
		r.Namespaced = true
	case "v1 Namespace", "v1 PersistentVolume", "scheduling.k8s.io/v1 PriorityClass", "apiextensions.k8s.io/v1 CustomResourceDefinition",
		"rbac.authorization.k8s.io/v1 ClusterRole", "rbac.authorization.k8s.io/v1 ClusterRoleBinding":
	default:
		return r, false
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind) // The guess is right for these kinds.
	r.Name = plural.Resource
	return r, true
}

func (c *Client) discover(ctx context.Context, gv schema.GroupVersion) error {
	var list metav1.APIResourceList
	err := c.Core.Discovery().RESTClient().Get().AbsPath(apiPath(gv)).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("ask cluster %s about %s: %w", c.Name, gv, err)
	}
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			c.kinds.found.Store(gv.WithKind(r.Kind), r)
		}
	}
	return nil
}
