package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/words"
)

// Objects are removed in the order of their ranks. All but the first take other things with them.
const (
	rankPlain = iota
	rankVolume
	rankDefinition
	rankNamespace
	ranks
)

func rankOf(obj *unstructured.Unstructured) int {
	switch obj.GroupVersionKind().GroupKind().String() {
	case "PersistentVolumeClaim", "PersistentVolume":
		return rankVolume
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return rankDefinition
	case "Namespace":
		return rankNamespace
	}
	return rankPlain
}

func guarded(obj *unstructured.Unstructured) bool { return rankOf(obj) != rankPlain }

// holds says what would be lost with a namespace or a CRD, other than what is to be
// overlooked. It is empty if that is nothing, and for any other kind.
func holds(ctx context.Context, c *kube.Client, live *unstructured.Unstructured, overlook func(*unstructured.Unstructured) bool) (string, error) {
	queries, err := contentsOf(c, live)
	if err != nil {
		return "", err
	}
	var (
		mu   sync.Mutex
		held []string
	)
	lists, ctx := errgroup.WithContext(ctx)
	for kind, q := range queries {
		lists.Go(func() error {
			q.MetadataOnly = true
			err := kube.Each(ctx, c, q, func(found *metav1.PartialObjectMetadata) {
				obj := kube.Object(found)
				obj.SetGroupVersionKind(kind)
				if found.DeletionTimestamp == nil && (q.Namespace == "" || !furniture(obj)) && !overlook(obj) {
					mu.Lock()
					defer mu.Unlock()
					held = append(held, title(obj))
				}
			})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	if err := lists.Wait(); err != nil || len(held) == 0 {
		return "", err
	}
	if len(held) > 1 {
		return fmt.Sprintf("it holds %s and %s", slices.Min(held), words.Count(len(held)-1, "other object")), nil
	}
	return "it holds " + held[0], nil
}

func contentsOf(c *kube.Client, live *unstructured.Unstructured) (map[schema.GroupVersionKind]kube.Query, error) {
	queries := map[schema.GroupVersionKind]kube.Query{}
	switch rankOf(live) {
	case rankDefinition:
		kind, _ := kube.Defines(live)
		plural, _, _ := strings.Cut(live.GetName(), ".")
		if versions := servedVersions(live); len(versions) > 0 {
			queries[kind.WithVersion(versions[0])] = kube.Query{Resource: schema.GroupVersionResource{Group: kind.Group, Version: versions[0], Resource: plural}}
		}
	case rankNamespace:
		// Metrics and Kueue's visibility API are often down, and store nothing. Any other group that does not answer may hold data.
		groups, err := c.Core.Discovery().ServerPreferredNamespacedResources()
		silent, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
		maps.DeleteFunc(silent, func(gv schema.GroupVersion, _ error) bool {
			return strings.HasSuffix(gv.Group, "metrics.k8s.io") || gv.Group == "visibility."+kube.KueueGroup
		})
		if err != nil && (!partial || len(silent) > 0) {
			return nil, fmt.Errorf("ask cluster %s for its kinds: %w", c.Name, err)
		}
		for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
			gv, err := schema.ParseGroupVersion(group.GroupVersion)
			if err != nil {
				return nil, err
			}
			for _, r := range group.APIResources {
				if !slices.Contains([]string{"Event", "Endpoints", "Lease"}, r.Kind) {
					queries[gv.WithKind(r.Kind)] = kube.Query{Resource: gv.WithResource(r.Name), Namespace: live.GetName()}
				}
			}
		}
	}
	return queries, nil
}

// furniture reports whether an object came with its namespace or with another object, and is nobody's data.
func furniture(obj *unstructured.Unstructured) bool {
	switch obj.GetKind() + "/" + obj.GetName() {
	case "ServiceAccount/default", "ConfigMap/kube-root-ca.crt", "ResourceQuota/gke-resource-quotas":
		return true
	}
	return !guarded(obj) && (len(obj.GetOwnerReferences()) > 0 || obj.GetAnnotations()["helm.sh/hook"] != "")
}
