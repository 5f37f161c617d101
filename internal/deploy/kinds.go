package deploy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-dev/slipway/internal/kube"
)

// kinds knows which kinds a cluster serves, and which of them live in namespaces.
// Without a cluster it goes by what Kubernetes has built in.
type kinds struct {
	client     *kube.Client
	namespaced map[schema.GroupKind]bool
	served     map[schema.GroupVersionKind]bool
}

func newKinds(client *kube.Client, crds []*unstructured.Unstructured) *kinds {
	k := &kinds{client: client, namespaced: map[schema.GroupKind]bool{}, served: map[schema.GroupVersionKind]bool{}}
	for _, crd := range crds {
		if kind, ok := kube.Defines(crd); ok {
			scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
			k.namespaced[kind] = scope != "Cluster"
		}
	}
	return k
}

// learn asks the cluster about the kinds of objs.
func (k *kinds) learn(ctx context.Context, objs []*unstructured.Unstructured) error {
	for _, obj := range objs {
		kind := obj.GroupVersionKind()
		if _, known := k.served[kind]; known || k.client == nil {
			continue
		}
		q, err := k.client.Locate(ctx, obj)
		if k.served[kind] = err == nil; err == nil {
			k.namespaced[kind.GroupKind()] = q.Namespace != ""
		} else if !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}

func (k *kinds) serves(obj *unstructured.Unstructured) bool {
	return k.served[obj.GroupVersionKind()] || k.client == nil && builtinKind(obj)
}

// place returns a copy of obj that names its namespace if its kind has one, and none otherwise.
// The copy shares everything but its top level and its metadata with obj.
func (k *kinds) place(obj *unstructured.Unstructured, fallback string) *unstructured.Unstructured {
	placed := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	if metadata, ok := obj.Object["metadata"].(map[string]any); ok {
		placed.Object["metadata"] = maps.Clone(metadata)
	}
	namespaced, known := k.namespaced[obj.GroupVersionKind().GroupKind()]
	if !known {
		namespaced = !clusterScoped(obj)
	}
	switch {
	case !namespaced:
		placed.SetNamespace("")
	case k.client != nil:
		placed.SetNamespace(cmp.Or(obj.GetNamespace(), fallback, k.client.Namespace))
	default:
		placed.SetNamespace(cmp.Or(obj.GetNamespace(), fallback, metav1.NamespaceDefault))
	}
	return placed
}

func builtinKind(obj *unstructured.Unstructured) bool {
	group := obj.GroupVersionKind().Group
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// clusterScoped knows the kinds of Kubernetes, Kueue and GKE that have no namespace.
func clusterScoped(obj *unstructured.Unstructured) bool {
	switch obj.GroupVersionKind().Group {
	case kube.KueueGroup:
		return obj.GetKind() != "LocalQueue" && obj.GetKind() != "Workload"
	case "networking.gke.io":
		return obj.GetKind() == "Network" || obj.GetKind() == "GKENetworkParamSet"
	case "admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io":
		return true
	}
	return builtinKind(obj) && (strings.HasPrefix(obj.GetKind(), "Cluster") || slices.Contains([]string{
		"APIService", "CertificateSigningRequest", "CSIDriver", "CSINode", "CustomResourceDefinition", "DeviceClass", "IngressClass",
		"IPAddress", "Namespace", "Node", "PersistentVolume", "PriorityClass", "ResourceSlice", "RuntimeClass", "ServiceCIDR",
		"StorageClass", "VolumeAttachment", "VolumeAttributesClass",
	}, obj.GetKind()))
}

// queued reports whether obj must not arrive before Kueue is there to hold it back.
func queued(obj *unstructured.Unstructured) bool {
	group := obj.GroupVersionKind().Group
	return group == kube.KueueGroup || group == "jobset.x-k8s.io" || obj.GetLabels()[kube.KueueGroup+"/queue-name"] != ""
}

// apisOf lists what CRDs serve, in the form of a chart's .Capabilities.APIVersions.
func apisOf(crds []*unstructured.Unstructured) []string {
	var apis []string
	for _, crd := range crds {
		kind, _ := kube.Defines(crd)
		for _, version := range servedVersions(crd) {
			apis = append(apis, kind.Group+"/"+version, kind.Group+"/"+version+"/"+kind.Kind)
		}
	}
	return apis
}

func servedVersions(crd *unstructured.Unstructured) []string {
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	var names []string
	for _, version := range versions {
		fields, _ := version.(map[string]any)
		if name, ok := fields["name"].(string); ok && fields["served"] == true {
			names = append(names, name)
		}
	}
	return names
}

func defines(objs []*unstructured.Unstructured, obj *unstructured.Unstructured) bool {
	kind := obj.GroupVersionKind().GroupKind()
	return slices.ContainsFunc(objs, func(crd *unstructured.Unstructured) bool {
		defined, ok := kube.Defines(crd)
		return ok && defined == kind
	})
}
