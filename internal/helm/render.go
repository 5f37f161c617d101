package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Release is a release as it should be.
type Release struct {
	Ref
	Chart  *Chart
	Values Values
	// Labels go on the release's record, and not on its objects.
	Labels map[string]string
}

// Rendered is what a release comes to.
type Rendered struct {
	// CRDs are those of the chart's crds folder, which Helm never upgrades or removes.
	CRDs    []*unstructured.Unstructured
	Objects []*unstructured.Unstructured
	Hooks   []*unstructured.Unstructured
}

// Render only reads the cluster, and a nil client stands for one that does not exist yet.
// coming lists the APIs that the cluster will serve by the time of the install, as group/version[/Kind].
func (r Release) Render(ctx context.Context, c *kube.Client, upgrade bool, coming []string) (Rendered, error) {
	out, err := r.render(ctx, c, upgrade, coming)
	return out, kube.Redact(err, r.Values.Secrets())
}

func (r Release) render(ctx context.Context, c *kube.Client, upgrade bool, coming []string) (out Rendered, err error) {
	loaded, err := r.Chart.load()
	if err != nil {
		return out, err
	}
	cfg, strategy := action.NewConfiguration(), action.DryRunClient
	if c != nil {
		if cfg, err = configure(ctx, c, r.Namespace); err != nil {
			return out, err
		}
		if cfg.Capabilities, err = capabilities(cfg, coming); err != nil {
			return out, err
		}
		// Templates may look things up in the cluster, but their kinds need not be served yet.
		cfg.KubeClient, strategy = &kubefake.PrintingKubeClient{Out: io.Discard}, action.DryRunServer
	}
	install := action.NewInstall(cfg)
	install.ReleaseName, install.Namespace = r.Name, r.Namespace
	install.DryRunStrategy, install.IsUpgrade, install.APIVersions = strategy, upgrade, coming
	result, err := install.RunWithContext(ctx, loaded, r.Values)
	if err != nil {
		return out, err
	}
	rendered := result.(*release.Release)
	var crds, hooks []string
	for _, crd := range loaded.CRDObjects() {
		crds = append(crds, string(crd.File.Data))
	}
	for _, hook := range rendered.Hooks {
		hooks = append(hooks, hook.Manifest)
	}
	var errs [3]error
	out.CRDs, errs[0] = decode(crds...)
	out.Objects, errs[1] = decode(rendered.Manifest)
	out.Hooks, errs[2] = decode(hooks...)
	return out, errors.Join(errs[:]...)
}

func capabilities(cfg *action.Configuration, coming []string) (*common.Capabilities, error) {
	client, err := cfg.RESTClientGetter.ToDiscoveryClient()
	if err != nil {
		return nil, err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	served, err := action.GetVersionSet(client)
	return &common.Capabilities{
		KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		APIVersions: slices.Concat(served, coming),
		HelmVersion: common.DefaultCapabilities.HelmVersion,
	}, err
}

// decode reads what Helm rendered as leniently as Helm does: charts in wide use repeat keys.
func decode(texts ...string) ([]*unstructured.Unstructured, error) {
	var objs []*unstructured.Unstructured
	for dec := yaml.NewYAMLToJSONDecoder(strings.NewReader(strings.Join(texts, "\n---\n"))); ; {
		var obj *unstructured.Unstructured
		switch err := dec.Decode(&obj); {
		case errors.Is(err, io.EOF):
			return objs, nil
		case err != nil:
			// The decoder's own message would quote the document.
			return nil, fmt.Errorf("document %d of the chart's output is not a Kubernetes object with an apiVersion and a kind", len(objs)+1)
		case obj == nil:
		case obj.IsList():
			list, err := obj.ToList()
			if err != nil {
				return nil, err
			}
			for i := range list.Items {
				objs = append(objs, &list.Items[i])
			}
		default:
			objs = append(objs, obj)
		}
	}
}

// Mark adds to obj what Helm adds to each object of a release, and knows them by.
func (r Ref) Mark(obj *unstructured.Unstructured) {
	with := func(have, more map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, have)
		maps.Copy(all, more)
		return all
	}
	obj.SetLabels(with(obj.GetLabels(), map[string]string{"app.kubernetes.io/managed-by": "Helm"}))
	obj.SetAnnotations(with(obj.GetAnnotations(), map[string]string{nameAnnotation: r.Name, namespaceAnnotation: r.Namespace}))
}

// Owns reports whether a live object has the release's mark.
func (r Ref) Owns(live *unstructured.Unstructured) bool {
	return live != nil && live.GetAnnotations()[nameAnnotation] == r.Name && live.GetAnnotations()[namespaceAnnotation] == r.Namespace
}

// Records reports whether obj is one of the Secrets that hold the release's history.
func (r Ref) Records(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == "Secret" && obj.GetNamespace() == r.Namespace && obj.GetLabels()["owner"] == "helm" && obj.GetLabels()["name"] == r.Name
}

// Keeps reports whether a chart asks for an object to outlive its release.
func Keeps(obj *unstructured.Unstructured) bool {
	return obj.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}

const (
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)
