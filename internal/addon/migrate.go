package addon

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

const (
	// migrator is not kube.Manager, so that moving a user's object does not make it ours.
	migrator = "slipway-upgrade"
	// rewriters leaves room for the controller, which shares the API server and converts each object.
	rewriters = 8
)

// cross moves a definition's objects out of the versions that the release drops. Upstream's way is to
// save them and delete the definition. Passing through a definition that has both versions removes
// nothing: each object keeps its UID and its finalizers, and any moment is a safe one to stop at.
func (c crd) cross(ctx context.Context, client *kube.Client, rename renamer) error {
	bridge, err := c.bridge()
	if err != nil {
		return err
	}
	// The new version prunes nothing, so that old fields survive until they are renamed.
	bridge.Served, bridge.Storage, bridge.Schema = true, true, &openSchema{}
	bridge.Schema.Root.Type, bridge.Schema.Root.Preserve = "object", true
	err = client.Edit(ctx, c.object, func(live *unstructured.Unstructured) (bool, error) {
		versions, _, err := unstructured.NestedSlice(live.Object, "spec", "versions")
		if err != nil || c.live.storage() == bridge.Name {
			return false, err
		}
		versions = slices.DeleteFunc(versions, func(v any) bool { return v.(section)["name"] == bridge.Name })
		for _, v := range versions {
			// The old controller carries on from its cache, and can no longer write the old fields back.
			v.(section)["served"], v.(section)["storage"] = false, false
		}
		return true, unstructured.SetNestedSlice(live.Object, append(versions, kube.Object(&bridge).Object), "spec", "versions")
	})
	if err != nil {
		return err
	}
	return c.store(ctx, client, bridge.Name, rename)
}

// store writes every object again, which is what puts it in the storage version, and then says that no other is in use.
func (c crd) store(ctx context.Context, client *kube.Client, version string, rename renamer) error {
	if err := c.want.awaitServed(ctx, client, version); err != nil {
		return err
	}
	resource := c.want.resource(version)
	patches := map[types.NamespacedName]section{}
	err := kube.Retry(ctx, func() error {
		return kube.Each(ctx, client, kube.Query{Resource: resource}, func(obj *unstructured.Unstructured) {
			patches[types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}] = c.patchFor(obj, rename)
		})
	})
	if err != nil {
		return err
	}
	plan.Waitf(ctx, "storing %d %s as %s", len(patches), resource.Resource, version)
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(rewriters)
	for name, patch := range patches {
		writes.Go(func() error {
			err := mergePatch(writing, client, kube.Query{Resource: resource, Namespace: name.Namespace}, name.Name, patch)
			// An object that has gone needs nothing. The other kind of 404 is from a server that lacks the version.
			if err == nil || apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
				return nil
			}
			return fmt.Errorf("store %s %s as %s: %w", c.want.Spec.Names.Kind, name.Name, version, err)
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	return mergePatch(ctx, client, definitions(), c.want.Name, section{"status": section{"storedVersions": []string{version}}}, "status")
}

// patchFor is empty for most objects; the write alone converts them.
func (c crd) patchFor(obj *unstructured.Unstructured, rename renamer) section {
	patch := section{}
	// Server-side apply fails for good on an object whose managers name a version that is no longer defined.
	entries := obj.GetManagedFields()
	for i, entry := range entries {
		if !c.want.has(path.Base(entry.APIVersion)) {
			entries[i].APIVersion = obj.GetAPIVersion()
			patch["metadata"] = section{"managedFields": entries}
		}
	}
	spec := section{}
	for from, to := range rename[obj.GetKind()] {
		if value, ok := at(obj.Object, "spec")[from]; ok {
			spec[from], spec[to], patch["spec"] = nil, value, spec
		}
	}
	return patch
}

// renamer gives, by kind, the fields of a spec that were renamed when a version was dropped.
type renamer map[string]map[string]string

func mergePatch(ctx context.Context, client *kube.Client, q kube.Query, name string, patch section, subresource ...string) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return kube.Retry(ctx, func() error {
		_, err := client.Dynamic.Resource(q.Resource).Namespace(q.Namespace).
			Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: migrator}, subresource...)
		return err
	})
}
