package apijson

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// Difference is a stated field that a live resource has another value for.
type Difference struct {
	Path       string
	Live, Want any
}

// Under reports whether the field is, or is inside, the one at a path.
func (d Difference) Under(path string) bool { return strings.HasPrefix(d.Path+".", path+".") }

// Diff compares only the fields that want states. Absent, false, 0 and empty are equal,
// and the order of a list means nothing, since GKE keeps neither.
func Diff(want, live Tree) []Difference {
	var out []Difference
	for _, key := range slices.Sorted(maps.Keys(want)) {
		inner, isObject := want[key].(Tree)
		if !isObject {
			if !same(key, want[key], live[key]) {
				out = append(out, Difference{key, live[key], want[key]})
			}
			continue
		}
		have, _ := live[key].(Tree)
		for _, d := range Diff(inner, have) {
			d.Path = key + "." + d.Path
			out = append(out, d)
		}
	}
	return out
}

func same(key string, want, live any) bool {
	switch key {
	case "createSubnetwork", "subnetworkName", "nodeIpv4CidrBlock", "createPodRange":
		return true // These are instructions for a creation, which a read need not repeat.
	}
	switch want := want.(type) {
	case Tree:
		have, _ := live.(Tree)
		return len(Diff(want, have)) == 0
	case []any:
		have, _ := live.([]any)
		have = slices.Clone(have)
		for _, item := range want {
			i := slices.IndexFunc(have, func(other any) bool { return same(key, item, other) })
			if i < 0 {
				return false
			}
			have = slices.Delete(have, i, i+1)
		}
		return len(have) == 0
	case string:
		have, _ := live.(string)
		return sameText(key, want, have) || isZero(want) && isZero(live)
	}
	return want == live || isZero(want) && isZero(live)
}

// sameText knows the fields that GKE gives back in another form.
func sameText(key, want, live string) bool {
	switch {
	case key == "network", key == "subnetwork", key == "privateEndpointSubnetwork":
		return path.Base(want) == path.Base(live)
	case key == "imageType":
		return strings.EqualFold(want, live)
	case key == "channel" && live == "":
		return want == "UNSPECIFIED"
	case strings.HasSuffix(key, "CidrBlock") && strings.HasPrefix(want, "/"):
		return strings.HasSuffix(live, want)
	}
	return want == live
}

// Text shows a value in a plan. It is empty for one that is absent.
func Text(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	data, _ := json.Marshal(value)
	return string(data)
}
