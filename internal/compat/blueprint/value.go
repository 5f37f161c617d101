package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// value is a variable, a setting or a module's output, or a part of one.
// One that has neither a node nor a computation is not set.
type value struct {
	im   *importer
	file string
	at   manifest.Position
	// path is what messages call it, as in "pool.placement_policy.type"; key is its last part.
	path, key string

	node    *manifest.Node
	compute func() (cty.Value, error)

	started, done bool
	result        cty.Value
	err           error

	// children are made when the value is first read as a list or a mapping.
	children []*value
	opened   bool
	// used says that the value is accounted for in the cluster. reason says why one is not.
	used   bool
	reason string
}

// emptyVar is the name of a variable that is needed and has no value.
type emptyVar string

func (e emptyVar) Error() string { return fmt.Sprintf("the variable %s has no value", string(e)) }

// unknowable is an output, as in "bucket.gcs_bucket_name", that the import cannot work out.
// It is no mistake: what needs it is left behind.
type unknowable string

func (u unknowable) Error() string {
	return fmt.Sprintf("it needs %s, which only Terraform can work out", string(u))
}

// fail records why a read failed, each cause by itself.
func (im *importer) fail(err error) {
	im.failures = append(im.failures, causes(err)...)
}

func causes(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{err}
}

// join is errors.Join, flat and with no cause twice, so that it stays small however references fan out.
func join(errs ...error) error {
	var all []error
	seen := map[string]bool{}
	for _, err := range errs {
		for _, cause := range causes(err) {
			if cause != nil && !seen[cause.Error()] && len(all) < maxCauses {
				seen[cause.Error()], all = true, append(all, cause)
			}
		}
	}
	return errors.Join(all...)
}

const maxCauses = 50

func (v *value) where() string {
	where := manifest.Origin{File: v.file, Line: v.at.Line}.String()
	if v.at.Column > 0 {
		where += fmt.Sprintf(":%d", v.at.Column)
	}
	return strings.TrimSuffix(where+": "+v.path, ": ")
}

func (v *value) errorf(format string, args ...any) error {
	return spec.Problems{{Where: v.where(), Message: fmt.Sprintf(format, args...)}}
}

func (v *value) failf(format string, args ...any) { v.im.fail(v.errorf(format, args...)) }

// leave puts the value on the list of what is left behind, whatever has read it.
func (v *value) leave(format string, args ...any) {
	v.reason = cmp.Or(v.reason, fmt.Sprintf(format, args...))
}

// given reports whether anything is written here, without evaluating it.
func (v *value) given() bool { return v.compute != nil || v.node != nil && v.node.Value != nil }

// eval returns the whole value, and records nothing.
func (v *value) eval() (cty.Value, error) {
	switch {
	case v.done:
		return v.result, v.err
	case v.started:
		return cty.NilVal, v.errorf("this refers to itself, directly or through others")
	case v.im.depth > 2*manifest.MaxDepth:
		return cty.NilVal, v.errorf("references nest deeper than the limit of %d levels", manifest.MaxDepth)
	}
	v.started = true
	v.im.depth++
	v.result, v.err = v.evaluate()
	v.im.depth--
	v.done = true
	return v.result, v.err
}

func (v *value) evaluate() (cty.Value, error) {
	switch {
	case v.compute != nil:
		return v.compute()
	case !v.given():
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	switch literal := v.node.Value.(type) {
	case string:
		return v.expand(literal)
	case bool:
		// The Toolkit reads YAML 1.2, where no and on are text.
		if strings.EqualFold(v.node.Text, strconv.FormatBool(literal)) {
			return cty.BoolVal(literal), nil
		}
	case int64, float64:
		// A number that would be respelt, such as the version 1.30, stays text. Arithmetic takes either.
		if number, err := cty.ParseNumberVal(v.node.Text); err == nil && number.AsBigFloat().Text('f', -1) == v.node.Text {
			return number, nil
		}
	default:
		return v.evaluateChildren()
	}
	return cty.StringVal(v.node.Text), nil
}

func (v *value) evaluateChildren() (cty.Value, error) {
	var items []cty.Value
	var errs []error
	fields := map[string]cty.Value{}
	for _, child := range v.written() {
		item, err := child.eval()
		items, errs, fields[child.key] = append(items, item), append(errs, err), item
	}
	if err := join(errs...); err != nil {
		return cty.NilVal, err
	}
	if _, isList := v.node.Value.([]any); isList {
		return cty.TupleVal(items), nil
	}
	return cty.ObjectVal(fields), nil
}

// written returns the children of a list or a mapping that is spelt out in YAML.
func (v *value) written() []*value {
	if v.children == nil {
		for i, node := range v.node.Children {
			child := v.child(node.Key, i)
			child.node = node
			if v.at.Line > 0 {
				child.at = cmp.Or(node.KeyAt, node.At)
			}
			v.children = append(v.children, child)
		}
	}
	return v.children
}

// child makes the value under a key or, if that is empty, at an index.
func (v *value) child(key string, index int) *value {
	path := strings.TrimPrefix(v.path+"."+key, ".")
	if key == "" {
		path = fmt.Sprintf("%s[%d]", v.path, index)
	}
	return &value{im: v.im, file: v.file, at: v.at, path: path, key: key}
}
