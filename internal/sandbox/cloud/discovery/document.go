// Package discovery routes and checks requests by Google's API discovery
// documents, so that the emulator accepts what the service documents and not
// what one client happens to send.
package discovery

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Document is one version of one API.
type Document struct {
	resource
	Version     string
	ServicePath string
	Parameters  map[string]*Schema
	Schemas     map[string]*Schema

	methods []*Method
}

type resource struct {
	Methods   map[string]*Method
	Resources map[string]resource
}

// Method is one call of an API.
type Method struct {
	// ID is the same in every version, such as "compute.reservations.get".
	ID         string
	HTTPMethod string
	Path       string
	FlatPath   string
	Parameters map[string]*Schema
	Request    *Schema
	Response   *Schema

	doc      *Document
	segments []string
}

// Schema describes a JSON value or a parameter.
type Schema struct {
	Ref                  string `json:"$ref"`
	Type                 string
	Format               string
	Enum                 []string
	Properties           map[string]*Schema
	AdditionalProperties *Schema
	Items                *Schema
	Location             string
	Required             bool
}

// Load reads the discovery document in a file.
func Load(path string) (*Document, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read discovery document: %w", err)
	}
	d := &Document{}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, fmt.Errorf("read discovery document %s: %w", path, err)
	}
	d.index(d.resource)
	return d, nil
}

func (d *Document) index(r resource) {
	for _, m := range r.Methods {
		// Only the flat path spells out the parts of a "{+name}".
		path := m.FlatPath
		if path == "" {
			path = m.Path
		}
		m.doc, m.segments = d, strings.Split(d.ServicePath+path, "/")
		d.methods = append(d.methods, m)
	}
	for _, child := range r.Resources {
		d.index(child)
	}
}

// Route returns the method that a request addresses, or nil, and the values of
// its path's variables in order. A literal segment wins over a variable.
func (d *Document) Route(httpMethod, path string) (best *Method, args []string) {
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for _, m := range d.methods {
		if m.HTTPMethod != httpMethod || len(m.segments) != len(segments) {
			continue
		}
		if values, ok := m.match(segments); ok && (best == nil || len(values) < len(args)) {
			best, args = m, values
		}
	}
	return best, args
}

func (m *Method) match(segments []string) (values []string, ok bool) {
	for i, want := range m.segments {
		_, verb, variable := strings.Cut(want, "}")
		if !variable {
			if segments[i] != want {
				return nil, false
			}
			continue
		}
		value, ok := strings.CutSuffix(segments[i], verb)
		if !ok || value == "" || strings.Contains(value, ":") {
			return nil, false
		}
		values = append(values, value)
	}
	return values, true
}

func (d *Document) resolve(s *Schema) *Schema {
	if s.Ref != "" {
		return d.Schemas[s.Ref]
	}
	return s
}

// member returns the schema of an object's key, or nil if it can have no such key.
func (s *Schema) member(key string) *Schema {
	if p := s.Properties[key]; p != nil {
		return p
	}
	return s.AdditionalProperties
}
