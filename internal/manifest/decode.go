package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/suggest"
)

// Decode reads a stream of YAML or JSON documents, with the meaning that kubectl
// gives them. Lists are opened, empty documents skipped, and a null metadata or
// spec dropped. The error holds every mistake up to the first one of syntax.
func Decode(name string, data []byte) ([]Object, error) {
	d := decoder{file: name}
	if err := d.read(data, d.collect); err != nil {
		return nil, err
	}
	return d.objects, nil
}

// Mappings is Decode for documents that need not be whole objects, such as a patch or a chart's values.
func Mappings(name string, data []byte) ([]Object, error) {
	d := decoder{file: name}
	err := d.read(data, func(value any, at *place) {
		if fields, ok := value.(map[string]any); ok {
			d.objects = append(d.objects, d.object(fields, at))
		} else {
			d.problem(at.line, "expected keys and values, but found %s", describe(value))
		}
	})
	if err != nil {
		return nil, err
	}
	return d.objects, nil
}

// decoder gathers the objects and the mistakes of one file.
type decoder struct {
	file     string
	objects  []Object
	problems []error
	stopped  bool // by a limit
	settings bool // The file is not a manifest; see Parse.

	aliasLine    int // of the outermost alias being expanded, or 0
	aliased      int
	aliasedBytes int
}

// read calls take for each document that is not empty, and returns the mistakes of the whole file.
func (d *decoder) read(data []byte, take func(value any, at *place)) error {
	text, err := Text(d.file, data)
	if err != nil {
		return err
	}
	for node, err := range documents(d.file, text) {
		if err != nil {
			d.problems = append(d.problems, err)
			break
		}
		at := &place{line: node.Line}
		if value := d.value(node, at, 0); value != nil && !d.stopped {
			take(value, at)
		}
		if d.stopped {
			break
		}
	}
	return errors.Join(d.problems...)
}

func (d *decoder) object(fields map[string]any, at *place) Object {
	return Object{&unstructured.Unstructured{Object: fields}, Origin{d.file, at.line}, at}
}

func (d *decoder) problem(line int, format string, args ...any) {
	d.problemAt(line, 0, format, args...)
}

func (d *decoder) problemAt(line, column int, format string, args ...any) {
	switch {
	case d.stopped:
	case len(d.problems) == MaxProblems:
		d.stop(line, "stopped after %d mistakes", MaxProblems)
	default:
		d.problems = append(d.problems, &Error{Origin: Origin{d.file, line}, Err: fmt.Errorf(format, args...), Column: column})
	}
}

func (d *decoder) stop(line int, format string, args ...any) {
	d.problems = append(d.problems, Origin{d.file, line}.Errorf(format, args...))
	d.stopped = true
}

// collect takes a document, or an item of a List, as an object.
func (d *decoder) collect(value any, at *place) {
	if value == nil || d.stopped {
		return
	}
	fields, ok := value.(map[string]any)
	if !ok {
		d.problem(at.line, "expected a Kubernetes object, with apiVersion and kind, but found %s", describe(value))
		return
	}
	o := d.object(fields, at)
	if kind := o.GetKind(); kind == "List" || strings.HasSuffix(kind, "List") && o.IsList() {
		d.collectItems(o)
		return
	}
	d.checkType(o)
	dropNull(fields, "metadata", "spec")
	d.checkMetadata(o)
	d.objects = append(d.objects, o)
}

func (d *decoder) collectItems(list Object) {
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		d.problem(list.At("items").Line, "items must be a list, but is %s", describe(list.Object["items"]))
	}
	kind := strings.TrimSuffix(list.GetKind(), "List")
	for i, item := range items {
		// The API server leaves the type off the items of a PodList and the like.
		if fields, ok := item.(map[string]any); ok && kind != "" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), kind
		}
		d.collect(item, list.place.child("items").child(i))
	}
}

func (d *decoder) checkType(o Object) {
	for _, key := range []string{"apiVersion", "kind"} {
		if value := o.Object[key]; value != nil && value != "" {
			d.checkText(o, value, key)
			continue
		}
		message := "the object has no " + key
		if near := suggest.Nearest(key, slices.Sorted(maps.Keys(o.Object)), 1); len(near) > 0 && near[0] != key {
			message += fmt.Sprintf("; is %q misspelt?", near[0])
		}
		d.problem(o.At(key).Line, "%s", message)
	}
	if _, err := schema.ParseGroupVersion(o.GetAPIVersion()); err != nil {
		d.problem(o.At("apiVersion").Line, "apiVersion %q is not of the form group/version", o.GetAPIVersion())
	}
}

// checkMetadata refuses what Unstructured's getters would silently read as
// empty: one label that is a number would lose all the labels.
func (d *decoder) checkMetadata(o Object) {
	metadata := d.checkMapping(o, o.Object["metadata"], "metadata")
	dropNull(metadata, "labels", "annotations")
	for _, key := range []string{"name", "namespace"} {
		d.checkText(o, metadata[key], "metadata", key)
	}
	for _, key := range []string{"labels", "annotations"} {
		pairs := d.checkMapping(o, metadata[key], "metadata", key)
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			d.checkText(o, pairs[name], "metadata", key, name)
		}
	}
}

func (d *decoder) checkMapping(o Object, value any, path ...any) map[string]any {
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		d.problem(o.At(path...).Line, "%q must hold keys and values, but is %s", path[len(path)-1], describe(value))
	}
	return fields
}

func (d *decoder) checkText(o Object, value any, path ...any) {
	if _, ok := value.(string); !ok && value != nil && !d.stopped {
		d.problem(o.At(path...).Line, "%q must be text, but is %s; put it in quotes", path[len(path)-1], describe(value))
	}
}

func dropNull(fields map[string]any, keys ...string) {
	for _, key := range keys {
		if fields[key] == nil {
			delete(fields, key)
		}
	}
}

// describe names the type of a value and never the value, which may be secret.
func describe(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a mapping"
	case []any:
		return "a list"
	case string:
		return "text"
	case bool:
		return "a boolean"
	case nil:
		return "null"
	default:
		return "a number"
	}
}
