package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// listSlack is how many objects a list may hold for each one that is looked for, before single reads are the cheaper way.
const listSlack = 4

// LiveAll is Live for many objects, with the results in their order. A nil client has none of them.
func (c *Client) LiveAll(ctx context.Context, objs []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	lives := make([]*unstructured.Unstructured, len(objs))
	if c == nil {
		return lives, nil
	}
	byKind := map[schema.GroupVersionKind][]int{}
	for i, obj := range objs {
		byKind[obj.GroupVersionKind()] = append(byKind[obj.GroupVersionKind()], i)
	}
	kinds := make([][]int, 0, len(byKind))
	for _, indexes := range byKind {
		kinds = append(kinds, indexes)
	}
	return lives, forEach(ctx, len(kinds), func(ctx context.Context, k int) error {
		indexes := kinds[k]
		unread := make(map[types.NamespacedName][]int, len(indexes))
		var scope Query
		for n, i := range indexes {
			q, err := c.Locate(ctx, objs[i])
			if meta.IsNoMatchError(err) {
				return nil
			} else if err != nil {
				return err
			}
			name := types.NamespacedName{Namespace: q.Namespace, Name: objs[i].GetName()}
			unread[name] = append(unread[name], i)
			if n > 0 && q != scope {
				q.Namespace = ""
			}
			scope = q
		}
		if len(indexes) > few {
			list, err := c.Dynamic.Resource(scope.Resource).Namespace(scope.Namespace).List(ctx, metav1.ListOptions{Limit: int64(listSlack * len(indexes))})
			if err == nil {
				for n, item := range list.Items {
					for _, i := range unread[types.NamespacedName{Namespace: item.GetNamespace(), Name: item.GetName()}] {
						lives[i] = &list.Items[n]
					}
				}
				if list.GetContinue() == "" {
					return nil
				}
			} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("list %s in cluster %s: %w", scope.Resource.Resource, c.Name, err)
			}
		}
		return forEach(ctx, len(indexes), func(ctx context.Context, n int) (err error) {
			if i := indexes[n]; lives[i] == nil {
				lives[i], err = c.Live(ctx, objs[i])
			}
			return err
		})
	})
}

// Objects returns the objects of wants.
func Objects(wants []Want) []*unstructured.Unstructured {
	objs := make([]*unstructured.Unstructured, len(wants))
	for i, w := range wants {
		objs[i] = w.Unstructured
	}
	return objs
}

// Defines returns the kind that obj defines, if it is a CustomResourceDefinition.
func Defines(obj *unstructured.Unstructured) (schema.GroupKind, bool) {
	if obj.GetKind() != "CustomResourceDefinition" {
		return schema.GroupKind{}, false
	}
	group, _, _ := unstructured.NestedString(obj.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(obj.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}, true
}

func definedBy(wants []Want) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, w := range wants {
		if kind, ok := Defines(w.Unstructured); ok {
			kinds[kind] = true
		}
	}
	return kinds
}
