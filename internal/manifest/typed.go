package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/slipway-dev/slipway/internal/suggest"
)

// Unquote reads "2" as 2 and "true" as true, in place, wherever the API type t has a number or a switch.
func Unquote(fields map[string]any, t reflect.Type) {
	fit(fields, t, nil, func([]any, any, reflect.Type) {})
}

// Fit unquotes o, and reports at its line each field that the API type t lacks or cannot hold.
// It leaves alone the directives of a strategic merge patch, which start with $.
func (o Object) Fit(t reflect.Type) error {
	var problems []error
	fit(o.Object, t, nil, func(path []any, value any, t reflect.Type) {
		key, _ := path[len(path)-1].(string)
		if len(problems) == MaxProblems || strings.HasPrefix(key, "$") {
			return
		}
		if unknown, ok := value.(unknownKey); ok {
			problems = append(problems, o.At(path...).Errorf("there is no field %s%s", Dotted(path), suggest.Hint(key, slices.Sorted(maps.Keys(unknown)))))
			return
		}
		// The decoder's own message may quote the value.
		if text, _ := json.Marshal(value); json.Unmarshal(text, reflect.New(t).Interface()) != nil {
			problems = append(problems, o.At(path...).Errorf("%s must be %s, but is %s", Dotted(path), Expected(t), describe(value)))
		}
	})
	slices.SortStableFunc(problems, func(a, b error) int {
		first, _ := errors.AsType[*Error](a)
		second, _ := errors.AsType[*Error](b)
		return first.Origin.Line - second.Origin.Line
	})
	return errors.Join(problems...)
}

// unknownKey stands for the value of a key that is not among these fields.
type unknownKey map[string]reflect.Type

// fit returns value unquoted, and calls leaf for each part that it cannot open further.
func fit(value any, t reflect.Type, path []any, leaf func(path []any, value any, t reflect.Type)) any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case isMap && t.Kind() == reflect.Struct && !ownForm(t):
		types := Fields(t)
		for key, child := range fields {
			if known, ok := types[key]; ok {
				fields[key] = fit(child, known, append(path, key), leaf)
			} else {
				leaf(append(path, key), unknownKey(types), nil)
			}
		}
	case isMap && t.Kind() == reflect.Map:
		for key, child := range fields {
			fields[key] = fit(child, t.Elem(), append(path, key), leaf)
		}
	case isList && t.Kind() == reflect.Slice:
		for i, item := range items {
			items[i] = fit(item, t.Elem(), append(path, i), leaf)
		}
	default:
		value = unquoted(value, t.Kind())
		leaf(path, value, t)
	}
	return value
}

func ownForm(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func unquoted(value any, kind reflect.Kind) any {
	text, _ := value.(string)
	switch kind {
	case reflect.Bool:
		if on, ok := ParseBool(text); ok {
			return on
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		// "0644" may be meant in base 8 or 10, so it stays a mistake.
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return n
		}
	}
	return value
}

// structFields caches Fields: a file of many objects asks about the same few types.
var structFields sync.Map

// Fields returns the types of a struct's fields by their JSON keys.
func Fields(t reflect.Type) map[string]reflect.Type {
	if known, ok := structFields.Load(t); ok {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous && f.Type.Kind() == reflect.Struct {
			maps.Copy(fields, Fields(f.Type))
		}
	}
	structFields.Store(t, fields)
	return fields
}

// Expected names what a field of an API type holds.
func Expected(t reflect.Type) string {
	switch kind := t.Kind(); {
	case ownForm(t):
		return "a valid " + t.Name()
	case kind == reflect.String:
		return "text (quote it)"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct, kind == reflect.Map:
		return "a mapping"
	default:
		return "a whole number"
	}
}

// Dotted writes a path of keys and list positions as spec.ports[0].name.
func Dotted(path []any) string {
	var text strings.Builder
	for _, step := range path {
		if i, ok := step.(int); ok {
			fmt.Fprintf(&text, "[%d]", i)
		} else {
			fmt.Fprintf(&text, ".%s", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
