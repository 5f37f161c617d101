package addon

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/slipway-dev/slipway/internal/kube"
)

// definition is a CustomResourceDefinition without its schemas, which are nearly all of it.
type definition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group string `json:"group"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Versions   []definedVersion `json:"versions"`
		Conversion struct {
			Strategy string `json:"strategy"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

type definedVersion struct {
	Name         string         `json:"name"`
	Served       bool           `json:"served"`
	Storage      bool           `json:"storage"`
	Schema       *openSchema    `json:"schema,omitempty"`
	Subresources map[string]any `json:"subresources,omitempty"`
}

// openSchema is all that a schema needs to take any object as it is.
type openSchema struct {
	Root struct {
		Type     string `json:"type"`
		Preserve bool   `json:"x-kubernetes-preserve-unknown-fields"`
	} `json:"openAPIV3Schema"`
}

func definitions() kube.Query {
	return kube.Query{Resource: schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}}
}

func (d *definition) storage() string {
	for _, v := range d.Spec.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

func (d *definition) has(version string) bool {
	return slices.ContainsFunc(d.Spec.Versions, func(v definedVersion) bool { return v.Name == version })
}

func (d *definition) resource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Spec.Group, Version: version, Resource: d.Spec.Names.Plural}
}

// awaitServed waits until discovery, which is what controllers go by, lists the kind.
func (d *definition) awaitServed(ctx context.Context, client *kube.Client, version string) error {
	var obj unstructured.Unstructured
	obj.SetGroupVersionKind(d.resource(version).GroupVersion().WithKind(d.Spec.Names.Kind))
	return kube.Retry(ctx, func() error {
		_, err := client.Locate(ctx, &obj)
		return err
	})
}

// crd is one of a release's definitions, and what the cluster has in its place.
type crd struct {
	object *unstructured.Unstructured
	want   *definition
	// live is nil if there is none.
	live *definition
}

func newCRD(obj *unstructured.Unstructured) (crd, error) {
	c := crd{object: obj}
	return c, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &c.want)
}

func readDefinitions(ctx context.Context, client *kube.Client, crds []crd) error {
	var reads errgroup.Group
	for i := range crds {
		reads.Go(func() (err error) {
			crds[i].live, err = kube.Get[definition](ctx, client, definitions(), crds[i].want.Name)
			return err
		})
	}
	return reads.Wait()
}

// stranded returns the versions that objects may be stored in and that the release drops.
// Kubernetes refuses the new definition while there are any.
func (c crd) stranded() []string {
	if c.live == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.live.Status.StoredVersions), c.want.has)
}

// bridge returns the version that stranded objects move to before the release's definition can be written.
func (c crd) bridge() (definedVersion, error) {
	oldest := slices.MinFunc(c.want.Spec.Versions, func(a, b definedVersion) int {
		return kubeversion.CompareKubeAwareVersionStrings(a.Name, b.Name)
	})
	for _, stored := range c.stranded() {
		if kubeversion.CompareKubeAwareVersionStrings(stored, oldest.Name) > 0 {
			return definedVersion{}, fmt.Errorf("%s are stored as %s, which only a newer release can read", c.want.Name, stored)
		}
	}
	if c.want.has(c.live.storage()) {
		return definedVersion{Name: c.live.storage()}, nil
	}
	if c.live.Spec.Conversion.Strategy == "Webhook" {
		return definedVersion{}, fmt.Errorf("%s are stored as %s, and only a release in between can convert them", c.want.Name, c.live.storage())
	}
	return oldest, nil
}

// stale reports whether objects may be stored in another version than the release stores.
func (c crd) stale() bool {
	return c.live != nil && !slices.Equal(c.live.Status.StoredVersions, []string{c.want.storage()})
}
