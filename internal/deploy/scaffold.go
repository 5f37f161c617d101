package deploy

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// scaffold returns what a release needs around it, which is made only where it is missing.
func (r *release) scaffold() []*unstructured.Unstructured {
	objs := []*unstructured.Unstructured{namespaceNamed(r.Namespace)}
	if r.critical {
		objs = append(objs, criticalQuota(r.Namespace, r.Name+"-quota"))
	}
	for _, obj := range objs {
		obj.SetLabels(map[string]string{keyMark: r.key})
	}
	return objs
}

// criticalQuota lets a namespace run pods of the system priority classes, which GKE otherwise admits
// only in kube-system. The limit is out of reach, since these charts run several pods on every node.
func criticalQuota(namespace, name string) *unstructured.Unstructured {
	return kube.Object(&corev1.ResourceQuota{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ResourceQuota"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.ResourceQuotaSpec{
			Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1G")},
			ScopeSelector: &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{
				ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn,
				Values: []string{"system-node-critical", "system-cluster-critical"},
			}}},
		},
	})
}

// readScaffolds returns what slipway has made for releases.
func readScaffolds(ctx context.Context, c *kube.Client) ([]*unstructured.Unstructured, error) {
	var objs []*unstructured.Unstructured
	for _, kind := range []string{"Namespace", "ResourceQuota"} {
		q := kube.Core(strings.ToLower(kind)+"s", "").Labelled(keyMark).Metadata()
		err := kube.Each(ctx, c, q, func(found *metav1.PartialObjectMetadata) {
			found.APIVersion, found.Kind = "v1", kind
			objs = append(objs, kube.Object(found))
		})
		if err != nil {
			return nil, err
		}
	}
	return objs, nil
}

// scaffoldFor reports whether a wanted release needs obj.
func (p *planner) scaffoldFor(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(p.set.releases, func(r *release) bool {
		return slices.ContainsFunc(r.scaffold(), func(s *unstructured.Unstructured) bool { return kube.Key(s) == kube.Key(obj) })
	})
}

// missing returns those of objs that the cluster lacks.
func missing(ctx context.Context, c *kube.Client, objs []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	lives, err := c.LiveAll(ctx, objs)
	var lacking []*unstructured.Unstructured
	for i, live := range lives {
		if live == nil && (objs[i].GetKind() != "Namespace" || !systemNamespace(objs[i].GetName())) {
			lacking = append(lacking, objs[i])
		}
	}
	return lacking, err
}

// erect makes what is missing of a release's scaffold and CRDs, and waits until the CRDs are served.
func (r *releasePlan) erect(ctx context.Context, c *kube.Client, wait kube.Rollout) error {
	lacking, err := missing(ctx, c, r.ground)
	if err != nil {
		return err
	}
	wants := make([]kube.Want, len(lacking))
	for i, obj := range lacking {
		wants[i] = kube.Stated(obj)
	}
	if err := c.Apply(ctx, wants); err != nil {
		return err
	}
	return c.Await(ctx, lacking, wait)
}

// clear removes what a failed install or upgrade made and Helm leaves: hooks, CRDs, and
// the scaffold. fresh is what was missing at the start.
func (r *releasePlan) clear(ctx context.Context, c *kube.Client, fresh []*unstructured.Unstructured, install bool) error {
	// Releases that share a new namespace or CRD leave it to the last one to fail.
	shared := make([]bool, len(r.ground))
	for i, obj := range r.ground {
		shared[i] = r.tenants[kube.Key(obj)].Add(-1) > 0
	}
	wasMissing := func(live *unstructured.Unstructured) bool {
		return slices.ContainsFunc(fresh, func(obj *unstructured.Unstructured) bool { return kube.Key(obj) == kube.Key(live) })
	}
	lives, err := c.LiveAll(ctx, slices.Concat(r.ground, r.Hooks, r.Objects))
	if err != nil {
		return err
	}
	extras := len(r.ground) + len(r.Hooks)
	for rank := range ranks {
		var doomed []*unstructured.Unstructured
		for i, live := range lives {
			if live == nil || rankOf(live) != rank || i < len(shared) && shared[i] {
				continue
			}
			ours := wasMissing(live) && (i < extras || r.Owns(live))
			if i < len(r.ground) && rank != rankDefinition {
				// The scaffold goes by its label, since an install that was killed may have put it up.
				ours = install && live.GetLabels()[keyMark] != ""
			}
			if !ours {
				continue
			}
			why, err := holds(ctx, c, live, func(obj *unstructured.Unstructured) bool { return wasMissing(live) && !handMade(obj) })
			if err != nil {
				return err
			}
			if why == "" {
				doomed = append(doomed, live)
			} else {
				plan.Warnf(ctx, "%s is kept: %s", title(live), why)
			}
		}
		if err := remove(ctx, c, doomed); err != nil {
			return err
		}
	}
	return nil
}

// handMade tells what a person put in a new namespace from what the release's own pods left there.
func handMade(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return slices.ContainsFunc([]string{"kubectl", "helm", "terraform", kube.Manager}, func(tool string) bool {
			return strings.HasPrefix(strings.ToLower(e.Manager), tool)
		})
	})
}
