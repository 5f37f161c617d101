package kube

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Managers returns the field managers of obj that hold the field at path, spelt as in Want.Defaults, or one inside it.
func Managers(obj metav1.Object, path string) []string {
	var names []string
	for _, entry := range obj.GetManagedFields() {
		fieldsOf(entry).Iterate(func(p fieldpath.Path) {
			if within(p.String(), path) && !slices.Contains(names, entry.Manager) {
				names = append(names, entry.Manager)
			}
		})
	}
	return names
}

// OthersFields gives, for each manager of obj but slipway, the fields that it holds outside the status, spelt as in Want.Defaults.
func OthersFields(obj metav1.Object) map[string][]string {
	fields := map[string][]string{}
	for _, entry := range obj.GetManagedFields() {
		fieldsOf(entry).Leaves().Iterate(func(p fieldpath.Path) {
			if path := p.String(); entry.Manager != Manager && !within(path, ".status") && !bookkeeping(path) {
				fields[entry.Manager] = append(fields[entry.Manager], path)
			}
		})
	}
	return fields
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	var set fieldpath.Set
	if entry.FieldsV1 == nil || set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
		return &fieldpath.Set{}
	}
	return &set
}

// Adopt makes the fields that some managers hold in the cluster's copy of obj ours, without changing
// their values. The next Apply then removes those that it does not state, as if we had written them.
func (c *Client) Adopt(ctx context.Context, obj *unstructured.Unstructured, managers []string) error {
	return c.Edit(ctx, obj, func(live *unstructured.Unstructured) (bool, error) {
		ours, found := &fieldpath.Set{}, false
		entries := slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			theirs := slices.Contains(managers, e.Manager)
			if e.Subresource != "" || !theirs && e.Manager != Manager {
				return false
			}
			ours, found = ours.Union(fieldsOf(e)), found || theirs
			return true
		})
		fields, err := ours.ToJSON()
		live.SetManagedFields(append(entries, metav1.ManagedFieldsEntry{
			Manager: Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion(),
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(fields)),
		}))
		return found, err
	})
}

// Edit reads the cluster's copy of obj, and writes it back if change says to. It starts again
// if someone else wrote in between. An object that is not there is left so.
func (c *Client) Edit(ctx context.Context, obj *unstructured.Unstructured, change func(live *unstructured.Unstructured) (write bool, err error)) error {
	return describe(obj, Retry(ctx, func() error {
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			live, err := c.Live(ctx, obj)
			if live == nil || err != nil {
				return err
			}
			if write, err := change(live); !write || err != nil {
				return err
			}
			q, err := c.Locate(ctx, live)
			if err == nil {
				_, err = c.Dynamic.Resource(q.Resource).Namespace(q.Namespace).Update(ctx, live, metav1.UpdateOptions{FieldManager: Manager})
			}
			return err
		})
	}))
}
