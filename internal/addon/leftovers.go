package addon

import (
	"context"
	"slices"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/kube"
)

// findLeftovers returns the objects of an old release that would do harm beside the new one.
// Roles and Services that it no longer has do none, and users may have come to rely on them.
func (c controller) findLeftovers(ctx context.Context, client *kube.Client, r *release, from string) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	// An APIService that nothing serves breaks discovery, and with it the deletion of every namespace.
	services := kube.Query{Resource: schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}}
	err := kube.Each(ctx, client, services, func(item *section) {
		obj := &unstructured.Unstructured{Object: *item}
		obj.SetGroupVersionKind(services.Resource.GroupVersion().WithKind("APIService"))
		if at(*item, "spec", "service")["namespace"] == c.namespace() && strings.HasSuffix(obj.GetName(), "."+c.key+".x-k8s.io") &&
			!slices.ContainsFunc(r.hooks, func(w kube.Want) bool { return kube.Key(w.Unstructured) == kube.Key(obj) }) {
			found = append(found, obj)
		}
	})
	// Later releases offer the same flow-control objects apart, so there they are the user's choice.
	if err != nil || from != shipsFlowControl {
		return found, err
	}
	for _, kind := range []string{"FlowSchema", "PriorityLevelConfiguration"} {
		q := kube.Query{Resource: flowcontrolv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s"), Labels: labels.Set{nameLabel: c.key}.String()}
		err := kube.Each(ctx, client, q, func(item *section) {
			obj := &unstructured.Unstructured{Object: *item}
			obj.SetGroupVersionKind(flowcontrolv1.SchemeGroupVersion.WithKind(kind))
			found = append(found, obj)
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
