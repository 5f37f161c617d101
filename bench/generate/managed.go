package generate

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// manage gives an object the record of its fields' owners, which is a third of a real one's size.
func manage(o object, apiVersion, author, reporter string) {
	o.SetManagedFields(nil)
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		panic(err) // API types always convert.
	}
	entry := func(manager, subresource string, part map[string]any) metav1.ManagedFieldsEntry {
		raw, _ := json.Marshal(fieldsOf(part))
		fields := &metav1.FieldsV1{}
		_ = fields.UnmarshalJSON(raw)
		return metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion,
			Time: new(o.GetCreationTimestamp()), FieldsType: "FieldsV1", FieldsV1: fields, Subresource: subresource,
		}
	}
	meta := tree["metadata"].(map[string]any)
	meta = map[string]any{"labels": meta["labels"], "annotations": meta["annotations"]}
	o.SetManagedFields([]metav1.ManagedFieldsEntry{
		entry(author, "", map[string]any{"metadata": meta, "spec": tree["spec"]}),
		entry(reporter, "status", map[string]any{"status": tree["status"]}),
	})
}

// fieldsOf is a value's field set. A list is taken as a whole unless its items have a usual key.
func fieldsOf(value any) map[string]any {
	set := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			set["."], set["f:"+name] = struct{}{}, fieldsOf(field)
		}
	case []any:
		for _, item := range value {
			item, _ := item.(map[string]any)
			for _, key := range []string{"mountPath", "name", "type"} {
				if id, ok := item[key].(string); ok {
					set[fmt.Sprintf("k:{%q:%q}", key, id)] = fieldsOf(item)
					break
				}
			}
		}
	}
	return set
}
