package blueprint

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/slipway-dev/slipway/internal/manifest"
)

// The readers here return the zero value, or the default, for what is not set or
// has failed. They record the failure, so that one run finds every mistake.

// need evaluates v, and reports whether there is a value.
func (v *value) need() (cty.Value, bool) {
	result, err := v.eval()
	if err == nil {
		return result, !result.IsNull()
	}
	v.im.fail(err)
	if output, ok := errors.AsType[unknowable](err); ok {
		v.leave("%v", output)
	}
	return result, false
}

// known reports whether v is set and can be evaluated whole.
func (v *value) known() bool {
	_, ok := v.need()
	return ok
}

func (v *value) text() string { return v.textOr("") }

func (v *value) textOr(otherwise string) string {
	result, ok := v.need()
	if v.used = true; !ok {
		return otherwise
	}
	text, err := convert.Convert(result, cty.String)
	if err != nil {
		v.failf("this must be a single value, but is a list or a mapping")
		return otherwise
	}
	return text.AsString()
}

// word reads one of an API's constants, in any letter case.
func (v *value) word() string { return strings.ToUpper(strings.TrimSpace(v.text())) }

func (v *value) number(otherwise int) int {
	text := strings.TrimSpace(v.textOr(strconv.Itoa(otherwise)))
	n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSuffix(text, ".0"), "_", ""), 10, 31)
	if err != nil && text != strconv.Itoa(otherwise) {
		v.failf("this must be a whole number, 0 or more, but is %q", text)
	}
	if err != nil {
		return otherwise
	}
	return int(n)
}

func (v *value) on() bool { return v.onOr(false) }

func (v *value) onOr(otherwise bool) bool {
	if on := v.toggle(); on != nil {
		return *on
	}
	return otherwise
}

// toggle is nil for a switch that is not set.
func (v *value) toggle() *bool {
	text := strings.TrimSpace(v.text())
	on, ok := manifest.ParseBool(text)
	if ok {
		return &on
	}
	if text != "" {
		v.failf("this must be true or false, but is %q", text)
	}
	return nil
}

func (v *value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// location reads a URL or a path. A path becomes absolute, so that the cluster file works from anywhere.
func (v *value) location() string {
	if text := v.text(); text == "" || manifest.IsURL(text) {
		return text
	}
	return v.im.absolute(v.text())
}

func (im *importer) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(im.folder, path)
}

// mapping reads keys and values of any shape.
func (v *value) mapping() map[string]any {
	result, ok := v.need()
	if v.used = true; !ok || len(v.fields()) == 0 {
		return nil
	}
	var plain map[string]any
	data, err := ctyjson.SimpleJSONValue{Value: result}.MarshalJSON()
	if err == nil {
		// Numbers keep their digits, which a float64 would not.
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.UseNumber()
		err = decoder.Decode(&plain)
	}
	if err != nil {
		v.failf("%v", err)
	}
	return plain
}

// agrees accounts for a setting if it is what slipway does anyway. Nothing carries
// over, so one that cannot be evaluated is left behind and is no mistake.
func (v *value) agrees(want any) bool {
	var same bool
	err := v.im.attempt(func() {
		switch want := want.(type) {
		case bool:
			same = v.onOr(want) == want
		case int:
			same = v.number(want) == want
		case string:
			same = strings.EqualFold(v.textOr(want), want)
		}
	})
	v.used = same && err == nil
	return v.used
}

// attempt returns the failures of some reads, and does not record them.
func (im *importer) attempt(read func()) error {
	before := len(im.failures)
	read()
	err := join(im.failures[before:]...)
	im.failures = im.failures[:before]
	return err
}

// get returns a mapping's value for a key, which may not be set.
func (v *value) get(key string) *value {
	fields := v.fields()
	if i := slices.IndexFunc(fields, func(f *value) bool { return f.key == key }); i >= 0 {
		return fields[i]
	}
	return v.child(key, 0)
}

func (v *value) fields() []*value { return v.open(false, "this must hold keys and values") }

func (v *value) items() []*value { return v.open(true, "this must be a list") }

// open returns the children. Those that are spelt out in YAML stay unevaluated.
func (v *value) open(list bool, mismatch string) []*value {
	if v.node != nil {
		_, isList := v.node.Value.([]any)
		if _, isMapping := v.node.Value.(map[string]any); list && isList || !list && isMapping {
			v.opened = true
			return v.written()
		}
	}
	result, ok := v.need()
	if !ok {
		v.opened = true
		return nil
	}
	if keyed := result.Type().IsObjectType() || result.Type().IsMapType(); !result.CanIterateElements() || keyed == list {
		v.failf("%s", mismatch)
		return nil
	}
	if !v.opened {
		for key, element := range result.Elements() {
			child := v.child("", len(v.children))
			if !list {
				child = v.child(key.AsString(), 0)
			}
			if !element.IsNull() {
				child.compute = func() (cty.Value, error) { return element, nil }
			}
			v.children = append(v.children, child)
		}
	}
	v.opened = true
	return v.children
}
