// Package apijson holds parts of Google's API resources as JSON, which unlike
// the generated structs can tell a field that is false from one that is not stated.
package apijson

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Tree is a JSON object.
type Tree = map[string]any

// Of returns the fields that a resource would be sent with.
func Of(resource any) Tree {
	tree, _ := plain(resource).(Tree)
	return tree
}

// plain returns a copy of v in JSON's own types.
func plain(v any) (out any) {
	data, _ := json.Marshal(v) // Every value here came from JSON or is meant for it.
	_ = json.Unmarshal(data, &out)
	return out
}

// At returns a tree with one value, at a path such as "config.diskType".
func At(path string, value any) Tree {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		return Tree{key: At(rest, value)}
	}
	return Tree{key: plain(value)}
}

// Get returns the value at a path, or nil.
func Get(tree Tree, path string) any {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return tree[key]
	}
	inner, _ := tree[key].(Tree)
	return Get(inner, rest)
}

// Merge lays each tree over those before it, and changes none. Objects merge, and all else replaces.
func Merge(trees ...Tree) Tree {
	out := Tree{}
	for _, tree := range trees {
		for key, value := range tree {
			if over, ok := value.(Tree); ok {
				under, _ := out[key].(Tree)
				value = Merge(under, over)
			}
			out[key] = value
		}
	}
	return out
}

// Decode returns the resource that sends exactly the trees' fields, false and empty ones too.
// A tree of the user's must have been through Normalize.
func Decode[T any](trees ...Tree) *T {
	tree, resource := Merge(trees...), new(T)
	data, _ := json.Marshal(tree)
	_ = json.Unmarshal(data, resource)
	forceZeros(reflect.ValueOf(resource), tree)
	return resource
}

func forceZeros(v reflect.Value, value any) {
	v = reflect.Indirect(v)
	if list, ok := value.([]any); ok && v.Kind() == reflect.Slice {
		for i, item := range list {
			forceZeros(v.Index(i), item)
		}
	}
	tree, ok := value.(Tree)
	if !ok || v.Kind() != reflect.Struct {
		return
	}
	var zeros []string
	for key, f := range fieldsOf(v.Type()) {
		if child, stated := tree[key]; stated {
			if forceZeros(v.FieldByIndex(f.Index), child); isZero(child) {
				zeros = append(zeros, f.Name)
			}
		}
	}
	slices.Sort(zeros)
	v.FieldByName("ForceSendFields").Set(reflect.ValueOf(zeros))
}

// fieldsOf returns a generated struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for f := range t.Fields() {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = f
		}
	}
	return fields
}

// isZero reports whether a server would leave the value out. A 64-bit number travels as text.
func isZero(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == nil || value == false || value == 0.0 || value == "" || value == "0"
}
