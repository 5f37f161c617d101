package clusterfile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/manifest"
)

// scalar goes by the spelling and not by YAML's type, so quotes make no
// difference: "2" is a number where one is wanted, and 1.30 is text where that is.
func (d *decoder) scalar(n *manifest.Node, v reflect.Value, path string, tag reflect.StructTag) {
	text := strings.TrimSpace(n.Text)
	found := strconv.Quote(n.Text)
	if !isScalar(n) {
		found = n.Describe()
	}
	switch {
	case tag.Get("list") == "true":
		d.commaList(n, v, path, tag)
	case v.Kind() == reflect.String && isScalar(n):
		v.SetString(d.text(n.Text, tag))
	case v.Kind() == reflect.String:
		d.failf(path, "this must be text, but is %s", found)
	case v.Kind() == reflect.Bool:
		on, ok := manifest.ParseBool(text)
		if v.SetBool(on); !ok {
			d.failf(path, "this must be true or false, but is %s", found)
		}
	case v.CanInt():
		// Base 10 whatever the spelling: nobody means eight slices by 010.
		i, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSuffix(text, ".0"), "_", ""), 10, v.Type().Bits())
		if v.SetInt(i); err != nil {
			v.SetZero()
			d.failf(path, "this must be a whole number, but is %s", found)
		} else if i == 0 && tag.Get("nonzero") == "true" {
			d.failf(path, "this must be at least 1, or be left out")
		}
	default:
		if json.Unmarshal([]byte(text), v.Addr().Interface()) != nil {
			d.failf(path, "this must be a number, but is %s", found)
		}
	}
}

// commaList reads one value or a list of them, which the spec holds with commas between them, as a flag gives them.
func (d *decoder) commaList(n *manifest.Node, v reflect.Value, path string, tag reflect.StructTag) {
	entries := []*manifest.Node{n}
	if _, isList := n.Value.([]any); isList {
		entries = n.Children
	}
	var items []string
	for _, entry := range entries {
		if !isScalar(entry) {
			d.failf(path, "this must be text or a list of texts, but has %s", entry.Describe())
			return
		}
		for item := range strings.SplitSeq(entry.Text, ",") {
			items = append(items, d.text(strings.TrimSpace(item), tag))
		}
	}
	v.SetString(strings.Join(items, ","))
}

func isScalar(n *manifest.Node) bool {
	switch n.Value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// text applies the tags that the package's comment lists.
func (d *decoder) text(s string, tag reflect.StructTag) string {
	switch {
	case s == "":
	case tag.Get("path") == "true" && d.folder != "." && !manifest.IsURL(s) && !filepath.IsAbs(s):
		return filepath.Join(d.folder, s)
	case tag.Get("release") == "true":
		if number := strings.TrimLeft(strings.TrimSpace(s), "vV"); number != "" && '0' <= number[0] && number[0] <= '9' {
			return "v" + number
		}
	case tag.Get("enum") != "":
		for value := range strings.SplitSeq(tag.Get("enum"), ",") {
			if fold(value) == fold(s) {
				return value
			}
		}
	}
	return s
}

// fold drops what differs between spellings of one word: On_Demand is on-demand.
func fold(word string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(word))
}

// custom reads a type that has a JSON form of its own.
func (d *decoder) custom(n *manifest.Node, target json.Unmarshaler, path string) {
	data, err := json.Marshal(n.Value)
	if err == nil {
		err = target.UnmarshalJSON(data)
	}
	if _, quantity := target.(*resource.Quantity); err != nil && quantity {
		d.failf(path, "this must be an amount as Kubernetes writes one, such as 112, 500m or 192Gi")
	} else if err != nil {
		d.failf(path, "%v", err)
	}
}

// untyped returns a value as Helm and kubectl read it. A template pastes its
// variables into text, so there a scalar that would be respelt, such as the
// image tag 1.10 or the country code NO, stays text.
func untyped(n *manifest.Node, keepSpelling bool) any {
	if !keepSpelling {
		return n.Value
	}
	switch value := n.Value.(type) {
	case map[string]any:
		for _, child := range n.Children {
			value[child.Key] = untyped(child, true)
		}
	case []any:
		for i, child := range n.Children {
			value[i] = untyped(child, true)
		}
	case float64:
		if strconv.FormatFloat(value, 'f', -1, 64) != n.Text {
			return n.Text
		}
	case int64, bool:
		if !strings.EqualFold(fmt.Sprint(value), n.Text) {
			return n.Text
		}
	}
	return n.Value
}
