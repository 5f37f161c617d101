package apijson

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// Normalize checks the user's fields against the resource T, and spells their values as the API
// does, so that 32 and "32" are the same. The paths of its problems start with key.
func Normalize[T any](raw Tree, key string) (Tree, spec.Problems) {
	if len(raw) == 0 {
		return nil, nil
	}
	var n normalizer
	tree, _ := n.value(plain(raw), reflect.TypeFor[T](), "", key).(Tree)
	data, _ := json.Marshal(tree)
	if err := json.Unmarshal(data, new(T)); err != nil && len(n.problems) == 0 {
		n.problems.Addf(key, "%v", err)
	}
	return tree, n.problems
}

type normalizer struct{ problems spec.Problems }

func (n *normalizer) value(v any, t reflect.Type, tag reflect.StructTag, path string) any {
	switch t.Kind() {
	case reflect.Pointer:
		return n.value(v, t.Elem(), tag, path)
	case reflect.Struct, reflect.Map:
		return n.object(v, t, path)
	case reflect.Slice:
		list, ok := v.([]any)
		if !ok {
			n.problems.Addf(path, "this must be a list")
		}
		for i, item := range list {
			list[i] = n.value(item, t.Elem(), tag, fmt.Sprintf("%s[%d]", path, i))
		}
		return list
	}
	return n.scalar(v, t.Kind(), tag, path)
}

func (n *normalizer) object(v any, t reflect.Type, path string) Tree {
	tree, ok := v.(Tree)
	if !ok {
		n.problems.Addf(path, "this must hold keys and values")
	}
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		at := path + "." + key
		if t.Kind() == reflect.Map {
			tree[key] = n.value(tree[key], t.Elem(), "", at)
			continue
		}
		fields := fieldsOf(t)
		f, known := fields[key]
		if !known {
			n.problems.Addf(at, "GKE's %s has no field %q%s", t.Name(), key, suggest.Hint(key, slices.Sorted(maps.Keys(fields))))
			continue
		}
		tree[key] = n.value(tree[key], f.Type, f.Tag, at)
		if text, ok := tree[key].(string); ok && choices(t.Name(), key) != nil {
			if tree[key] = strings.ToUpper(text); !slices.Contains(choices(t.Name(), key), strings.ToUpper(text)) {
				n.problems.Addf(at, "%q is not one of %s", text, strings.Join(choices(t.Name(), key), ", "))
			}
		}
	}
	return tree
}

// choices lists the values of the enums that people set most. The generated types
// do not hold them, and GKE would refuse a wrong one only once the cluster exists.
func choices(message, field string) []string {
	switch message + "." + field {
	case "GPUDriverInstallationConfig.gpuDriverVersion":
		return []string{"DEFAULT", "LATEST", "INSTALLATION_DISABLED"}
	case "NodeTaint.effect":
		return []string{"NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"}
	case "WorkloadMetadataConfig.mode":
		return []string{"GCE_METADATA", "GKE_METADATA"}
	case "NodePoolAutoscaling.locationPolicy":
		return []string{"BALANCED", "ANY"}
	case "ReleaseChannel.channel":
		return []string{"RAPID", "REGULAR", "STABLE", "EXTENDED", "UNSPECIFIED"}
	}
	return nil
}

func (n *normalizer) scalar(v any, kind reflect.Kind, tag reflect.StructTag, path string) any {
	var text string
	switch v := v.(type) {
	case string:
		text = v
	case bool:
		text = strconv.FormatBool(v)
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		n.problems.Addf(path, "this must be a single value")
		return nil
	}
	switch kind {
	case reflect.String:
		return text
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			n.problems.Addf(path, "this must be true or false, but is %q", text)
		}
		return on
	case reflect.Int64:
		whole, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			n.problems.Addf(path, "this must be a whole number, but is %q", text)
		}
		if strings.HasSuffix(tag.Get("json"), ",string") {
			return strconv.FormatInt(whole, 10)
		}
		return float64(whole)
	}
	var number float64
	if json.Unmarshal([]byte(text), &number) != nil {
		n.problems.Addf(path, "this must be a number, but is %q", text)
	}
	return number
}
