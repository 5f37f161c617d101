package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/plan"
)

// longestValue keeps a changed script or schema from flooding a plan.
const longestValue = 120

// changedFields lists what differs between two versions of an object. A Secret's values are masked.
func changedFields(before, after *unstructured.Unstructured) []plan.Field {
	var fields []plan.Field
	var walk func(path string, a, b any)
	walk = func(path string, a, b any) {
		if reflect.DeepEqual(a, b) || bookkeeping(path) {
			return
		}
		aMap, aIsMap := a.(map[string]any)
		bMap, bIsMap := b.(map[string]any)
		aList, _ := a.([]any)
		bList, _ := b.([]any)
		switch {
		case (aIsMap || a == nil) && (bIsMap || b == nil) && len(aMap)+len(bMap) > 0:
			keys := slices.AppendSeq(slices.Collect(maps.Keys(aMap)), maps.Keys(bMap))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				walk(path+"."+key, aMap[key], bMap[key])
			}
		case len(aList) > 0 && len(bList) > 0:
			aNames, bNames := itemNames(aList), itemNames(bList)
			if aNames == nil || bNames == nil {
				for i := range max(len(aList), len(bList)) {
					walk(fmt.Sprintf("%s[%d]", path, i), at(aList, i), at(bList, i))
				}
				return
			}
			// By position, one insertion would read as a change to every item after it.
			for _, name := range append(without(aNames, bNames), bNames...) {
				walk(fmt.Sprintf("%s[name=%q]", path, name), at(aList, slices.Index(aNames, name)), at(bList, slices.Index(bNames, name)))
			}
			if from, to := without(aNames, without(aNames, bNames)), without(bNames, without(bNames, aNames)); !slices.Equal(from, to) {
				fields = append(fields, plan.Field{Path: path[1:] + "[order]", From: show(from, false), To: show(to, false)})
			}
		default:
			secret := before.GetKind() == "Secret" && !strings.HasPrefix(path, ".metadata.labels")
			fields = append(fields, plan.Field{Path: path[1:], From: show(a, secret), To: show(b, secret)})
		}
	}
	walk("", before.Object, after.Object)
	return fields
}

func bookkeeping(path string) bool {
	return slices.Contains([]string{
		".status", ".metadata.managedFields", ".metadata.resourceVersion", ".metadata.generation",
		".metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
	}, path)
}

func at(list []any, i int) any {
	if i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}

// itemNames is nil unless every item has a name of its own.
func itemNames(list []any) []string {
	names := make([]string, len(list))
	for i, item := range list {
		fields, _ := item.(map[string]any)
		if names[i], _ = fields["name"].(string); names[i] == "" || slices.Contains(names[:i], names[i]) {
			return nil
		}
	}
	return names
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func show(v any, secret bool) string {
	switch {
	case v == nil:
		return ""
	case secret:
		return Hidden
	}
	text, _ := json.Marshal(v) // It came from JSON.
	if runes := []rune(string(text)); len(runes) > longestValue {
		return string(runes[:longestValue]) + "…"
	}
	return string(text)
}

// attribute names the present owner of each changed field, and makes taking it a risk.
func attribute(change *plan.Change, owners map[string]string) {
	var others []string
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		// Only lists keyed by name are spelt alike in both kinds of path; others are matched as a whole.
		prefix := path
		if !slices.ContainsFunc(change.Fields, func(f plan.Field) bool { return within("."+f.Path, path) }) {
			prefix = path[:max(strings.LastIndex(path, "["), 0)]
		}
		for i, f := range change.Fields {
			if prefix != "" && within("."+f.Path, prefix) {
				change.Fields[i].Owner = owners[path]
				others = append(others, owners[path])
			}
		}
	}
	if slices.Sort(others); len(others) > 0 {
		change.Risk = "overrides what " + strings.Join(slices.Compact(others), " and ") + " set"
	}
}

// within reports whether path is the field at prefix, or lies inside it.
func within(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (prefix == "." || rest == "" || rest[0] == '.' || rest[0] == '[')
}
