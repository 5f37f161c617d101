package addon

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
)

// release is a release manifest, sorted by when each part is written.
type release struct {
	version    string
	home       kube.Want
	crds       []crd
	config     *unstructured.Unstructured
	deployment *appsv1.Deployment
	// hooks send the API server's traffic to the Deployment, and break it while nothing answers.
	hooks []kube.Want
	rest  []kube.Want
}

func (c controller) download(ctx context.Context, loader *manifest.Loader, version string) (*release, error) {
	objects, err := loader.Upstream(ctx, c.manifestURL(version))
	if err != nil {
		return nil, fmt.Errorf("download %s %s: %w", c.Name, version, err)
	}
	r, err := c.sort(version, objects)
	if err != nil {
		return nil, fmt.Errorf("the manifest of %s %s: %w", c.Name, version, err)
	}
	return r, nil
}

func (c controller) sort(version string, objects []manifest.Object) (*release, error) {
	r := &release{version: version}
	for _, o := range objects {
		obj := o.Unstructured
		switch kind := obj.GetKind(); {
		case kind == "Namespace":
			r.home = kube.Default(obj)
		case kind == "CustomResourceDefinition":
			definition, err := newCRD(obj)
			if err != nil {
				return nil, err
			}
			r.crds = append(r.crds, definition)
		case kind == "ConfigMap" && obj.GetName() == c.configName():
			r.config = obj
		case kind == "Deployment" && obj.GetName() == c.deploymentName():
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &r.deployment); err != nil {
				return nil, err
			}
		case isWebhookConfiguration(obj):
			want, err := exempt(obj, namespaceOf(c.peer))
			if err != nil {
				return nil, err
			}
			r.hooks = append(r.hooks, want)
		case kind == "APIService":
			r.hooks = append(r.hooks, kube.Stated(obj))
		case obj.GroupVersionKind().Group == flowcontrolv1.GroupName: // See shipsFlowControl.
		default:
			r.rest = append(r.rest, kube.Stated(obj))
		}
	}
	if r.home.Unstructured == nil || r.config == nil || r.deployment == nil || len(r.deployment.Spec.Template.Spec.Containers) == 0 {
		return nil, fmt.Errorf("it lacks Namespace %s, ConfigMap %s or Deployment %s", c.namespace(), c.configName(), c.deploymentName())
	}
	return r, nil
}

func isWebhookConfiguration(obj *unstructured.Unstructured) bool {
	return slices.Contains([]string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}, obj.GetKind())
}

// webhooks reads either kind of webhook configuration. A mutating webhook has every field of a validating one.
func webhooks(obj *unstructured.Unstructured) (*admissionv1.MutatingWebhookConfiguration, error) {
	var config admissionv1.MutatingWebhookConfiguration
	return &config, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &config)
}

// exempt keeps a configuration's webhooks out of a namespace. Kueue's see every pod and Deployment,
// and fail closed, so the other controller could otherwise start only once this one had.
func exempt(obj *unstructured.Unstructured, namespace string) (kube.Want, error) {
	config, err := webhooks(obj)
	if err != nil {
		return kube.Want{}, err
	}
	var defaults []string
	for i := range config.Webhooks {
		hook := &config.Webhooks[i]
		if hook.NamespaceSelector == nil {
			hook.NamespaceSelector = &metav1.LabelSelector{}
		}
		hook.NamespaceSelector.MatchExpressions = append(hook.NamespaceSelector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}})
		for _, field := range []string{"namespaceSelector", "objectSelector", "failurePolicy"} {
			defaults = append(defaults, fmt.Sprintf(".webhooks[name=%q].%s", hook.Name, field))
		}
	}
	return kube.Want{Unstructured: kube.Object(config), Defaults: defaults}, nil
}
