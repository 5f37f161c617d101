package addon

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
)

// The Kueue slice controller has no releases. This is a commit of the branch that xpk's guide installs from.
const (
	slicerManifest   = "https://raw.githubusercontent.com/AI-Hypercomputer/xpk/250d4b3cebf44fc6109a155862af5662d5686eee/slice/manifests.yaml"
	slicerNamespace  = "slice-controller-system"
	slicerDeployment = "slice-controller-controller-manager"
)

// SliceController returns the objects of the Kueue slice controller, or none if the cluster has one that is not ours.
// k is nil for a cluster that is yet to be made.
func SliceController(ctx context.Context, k *kube.Client, loader *manifest.Loader, ours func(metav1.Object) bool) ([]kube.Want, error) {
	if k != nil {
		deployments := kube.Query{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: slicerNamespace}
		if live, err := kube.Get[appsv1.Deployment](ctx, k, deployments, slicerDeployment); err != nil || live != nil && !ours(live) {
			return nil, err
		}
	}
	objects, err := loader.Upstream(ctx, slicerManifest)
	if err != nil {
		return nil, fmt.Errorf("download the Kueue slice controller: %w", err)
	}
	wants := make([]kube.Want, len(objects))
	for i, o := range objects {
		wants[i] = kube.Default(o.Unstructured)
	}
	return wants, nil
}
