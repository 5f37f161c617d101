// Package manifest turns users' files, folders, URLs and templates into
// Kubernetes objects that remember where they were written.
package manifest

import (
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Origin is a place in a file. Line counts from 1, and is 0 for the whole file.
type Origin struct {
	File string
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Errorf returns an *Error at this place.
func (o Origin) Errorf(format string, args ...any) error {
	return &Error{Origin: o, Err: fmt.Errorf(format, args...)}
}

// Error is a mistake in the user's input, as opposed to a failed download.
// Several are reported together with errors.Join.
type Error struct {
	Origin Origin
	Err    error
	// Column counts from 1, and is 0 where it is not known.
	Column int
}

func (e *Error) Error() string {
	if e.Origin.File == "" {
		return e.Err.Error()
	}
	return e.Origin.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Object is a Kubernetes object and the place where it starts.
type Object struct {
	*unstructured.Unstructured
	Origin Origin

	place *place
}

// At returns where a field was written. The path is of keys (strings) and list
// positions (ints). For a field that is absent it gives the nearest that is there.
func (o Object) At(path ...any) Origin {
	origin := o.Origin
	for p := o.place; p != nil && len(path) > 0; path = path[1:] {
		if p = p.child(path[0]); p != nil {
			origin.Line = p.line
		}
	}
	return origin
}

// place is the line of a value and of all that it holds. It is a fraction of
// the size of the parser's tree, which can then be dropped.
type place struct {
	key      string
	line     int
	children []place

	keyNode, node *yaml.Node // only in a settings file
}

func (p *place) child(step any) *place {
	i := -1
	switch step := step.(type) {
	case int:
		i = step
	case string:
		i = slices.IndexFunc(p.children, func(c place) bool { return c.key == step })
	}
	if i < 0 || i >= len(p.children) {
		return nil
	}
	return &p.children[i]
}

// Encode writes objects, of type Object or *unstructured.Unstructured, as a
// YAML stream with sorted keys.
func Encode[T interface{ UnstructuredContent() map[string]any }](w io.Writer, objects []T) error {
	separator := ""
	for _, o := range objects {
		text, err := yaml.Dump(o.UnstructuredContent(), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteLegacy))
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s%s", separator, text); err != nil {
			return err
		}
		separator = "---\n"
	}
	return nil
}
