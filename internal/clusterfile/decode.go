package clusterfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// decoder fills in Go values from a file's tree. It goes on after a mistake.
type decoder struct {
	*File
	folder string
	// toolkit holds the keys of Cluster Toolkit that are folded in afterwards, by path.
	toolkit map[string]*manifest.Node
}

// decode sets v from n. The tag is that of the struct field that holds v.
func (d *decoder) decode(n *manifest.Node, v reflect.Value, path string, tag reflect.StructTag) {
	if len(d.mistakes) > maxMistakes {
		return
	}
	// A list or a mapping starts on the line after its key, which is what people look for.
	if d.places[path] = n.At; n.Key != "" && (n.Value == nil || n.Children != nil) {
		d.places[path] = n.KeyAt
	}
	if n.Value == nil {
		d.null(n, v, path)
		return
	}
	for v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		d.custom(n, custom, path)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		d.object(n, v, path)
	case reflect.Map:
		d.mapping(n, v, path, tag)
	case reflect.Slice:
		d.list(n, v, path, tag)
	case reflect.Interface:
		v.Set(reflect.ValueOf(untyped(n, strings.Contains(path, "template_vars"))))
	default:
		d.scalar(n, v, path, tag)
	}
}

// null leaves a key with no value unset, unless that could be meant two ways.
func (d *decoder) null(n *manifest.Node, v reflect.Value, path string) {
	switch {
	case v.Kind() == reflect.Interface:
	case n.Key == "":
		d.failf(path, "this entry of the list is empty; fill it in or remove it")
	case v.Kind() == reflect.Slice:
		d.failf(path, "a list with no value is ambiguous; write `%s: []` to have none, or remove the key to keep whatever is there", n.Key)
	}
}

func (d *decoder) failf(path, format string, args ...any) {
	d.addf(d.places[path], path, format, args...)
}

func (d *decoder) isMapping(n *manifest.Node, path string) bool {
	_, ok := n.Value.(map[string]any)
	if !ok {
		d.failf(path, "this must hold keys and values, but is %s", n.Describe())
	}
	return ok
}

func (d *decoder) object(n *manifest.Node, v reflect.Value, path string) {
	if !d.isMapping(n, path) {
		return
	}
	fields := fieldsOf(v.Type())
	for _, child := range n.Children {
		at := join(path, child.Key)
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == child.Key }); i >= 0 {
			d.decode(child, v.FieldByIndex(fields[i].Index), at, fields[i].Tag)
		} else if !d.toolkitKey(child, at) && len(d.mistakes) <= maxMistakes {
			d.unknown(child, n.Children, fields, path)
		}
	}
}

func (d *decoder) unknown(n *manifest.Node, siblings []*manifest.Node, fields []field, parent string) {
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	hint := "the keys here are " + strings.Join(keys, ", ")
	if near := suggest.Nearest(n.Key, append(keys, toolkitKeysUnder(parent)...), 1); len(near) > 0 {
		hint = fmt.Sprintf("did you mean %q?", near[0])
		if !slices.ContainsFunc(siblings, func(s *manifest.Node) bool { return s.Key == near[0] }) {
			d.unread[join(parent, near[0])] = true // It is not missing as well.
		}
	}
	d.addf(n.KeyAt, join(parent, n.Key), "unknown key; %s", hint)
}

func (d *decoder) mapping(n *manifest.Node, v reflect.Value, path string, tag reflect.StructTag) {
	if !d.isMapping(n, path) {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, child := range n.Children {
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(child, value, join(path, child.Key), tag)
		v.SetMapIndex(reflect.ValueOf(child.Key).Convert(v.Type().Key()), value)
	}
}

func (d *decoder) list(n *manifest.Node, v reflect.Value, path string, tag reflect.StructTag) {
	if _, ok := n.Value.([]any); !ok {
		d.failf(path, "this must be a list, but is %s; start each entry with `- `", n.Describe())
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Children), len(n.Children)))
	for i, child := range n.Children {
		d.decode(child, v.Index(i), fmt.Sprintf("%s[%d]", path, i), tag)
	}
}

// field is a struct field and its key in the file.
type field struct {
	reflect.StructField
	key string
}

// fieldsOf returns the fields that encoding/json would write, in order.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && key == "":
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case key != "" && key != "-":
			fields = append(fields, field{f, key})
		}
	}
	return fields
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
