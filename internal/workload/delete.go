package workload

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Delete asks for workloads to be deleted. One that has since been made again under the same name is left alone.
func Delete(ctx context.Context, c *kube.Client, workloads ...Status) error {
	objects := make([]*unstructured.Unstructured, len(workloads))
	for i, w := range workloads {
		objects[i] = w.root()
	}
	return c.Delete(ctx, objects...)
}

// root is the object to delete. An older xpk submits a PathwaysJob, whose operator would make the JobSet again.
func (s Status) root() *unstructured.Unstructured {
	ref := metav1.OwnerReference{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet", Name: s.Name, UID: s.uid}
	if i := slices.IndexFunc(s.owners, func(o metav1.OwnerReference) bool { return o.Kind == "PathwaysJob" }); i >= 0 {
		ref = s.owners[i]
	}
	return kube.Object(&metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: ref.Name, Namespace: s.Namespace, UID: ref.UID},
	})
}

// Vacate deletes a workload and waits until its pods have gone, since a new one of that name would reuse their names.
func Vacate(ctx context.Context, c *kube.Client, old Status) error {
	root := old.root()
	q, err := c.Locate(ctx, root)
	if err == nil {
		err = c.Dynamic.Resource(q.Resource).Namespace(q.Namespace).Delete(ctx, root.GetName(), metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationForeground), Preconditions: metav1.NewUIDPreconditions(string(root.GetUID())),
		})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete workload %s: %w", old.Name, err)
	}
	return kube.Watch(ctx, c, jobSets(old.Namespace).Named(old.Name), func(live []*metav1.PartialObjectMetadata) (bool, error) {
		return len(live) == 0 || live[0].UID != old.uid, nil
	})
}
