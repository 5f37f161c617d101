package addon

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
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
			want, err := c.wantWebhooks(obj)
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
