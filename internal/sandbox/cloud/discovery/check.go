package discovery

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CheckQuery refuses query parameters that are unknown, malformed or missing.
func (m *Method) CheckQuery(query url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		p := m.Parameters[name]
		if p == nil {
			p = m.doc.Parameters[name]
		}
		if p == nil || p.Location != "query" {
			return fmt.Errorf("unknown name %q: cannot bind query parameter", name)
		}
		for _, text := range query[name] {
			if !p.accepts(text) {
				return p.invalid(name, text)
			}
		}
	}
	for name, p := range m.Parameters {
		if p.Required && p.Location == "query" && query.Get(name) == "" {
			return fmt.Errorf("required parameter: %s", name)
		}
	}
	return nil
}

// CheckBody refuses a body with an unknown field, or a value of the wrong type,
// format or enumeration. An empty body is an empty message.
func (m *Method) CheckBody(body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	value, err := decode(body)
	if err != nil {
		return err
	}
	schema := m.Request
	if schema == nil {
		schema = &Schema{Type: "object"}
	}
	return m.doc.check(schema, value, "")
}

func decode(data []byte) (value any, err error) {
	if !json.Valid(data) {
		return nil, errors.New("the body is not JSON")
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	err = d.Decode(&value)
	return value, err
}

func (d *Document) check(s *Schema, value any, path string) error {
	s = d.resolve(s)
	if value == nil || s.Type == "any" {
		return nil
	}
	var ok bool
	switch v := value.(type) {
	case map[string]any:
		if s.Type == "object" {
			return d.checkObject(s, v, path)
		}
	case []any:
		if s.Type == "array" {
			return d.checkArray(s, v, path)
		}
	case string:
		ok = s.Type == "string" && s.accepts(v)
	case json.Number:
		ok = (s.Type == "integer" || s.Type == "number") && s.accepts(v.String())
	case bool:
		ok = s.Type == "boolean"
	}
	if !ok {
		return s.invalid(path, value)
	}
	return nil
}

func (d *Document) checkObject(s *Schema, object map[string]any, path string) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		member := s.member(key)
		if member == nil {
			return fmt.Errorf("unknown name %q at '%s': cannot find field", key, path)
		}
		if err := d.check(member, object[key], strings.TrimPrefix(path+"."+key, ".")); err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) checkArray(s *Schema, items []any, path string) error {
	for i, item := range items {
		at := fmt.Sprintf("%s[%d]", path, i)
		if item == nil {
			return fmt.Errorf("invalid value at '%s': a list cannot hold null", at)
		}
		if err := d.check(s.Items, item, at); err != nil {
			return err
		}
	}
	return nil
}

// accepts reports whether text is a scalar of the schema's enumeration or format.
func (s *Schema) accepts(text string) bool {
	if len(s.Enum) > 0 {
		return slices.Contains(s.Enum, text)
	}
	if s.Type == "boolean" {
		return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	}
	var err error
	switch s.Format {
	case "int32":
		_, err = strconv.ParseInt(text, 10, 32)
	case "uint32":
		_, err = strconv.ParseUint(text, 10, 32)
	case "int64":
		_, err = strconv.ParseInt(text, 10, 64)
	case "uint64":
		_, err = strconv.ParseUint(text, 10, 64)
	case "google-datetime", "date-time":
		_, err = time.Parse(time.RFC3339Nano, text)
	case "google-duration":
		seconds, ok := strings.CutSuffix(text, "s")
		_, err = strconv.ParseFloat(seconds, 64)
		return ok && err == nil
	}
	return err == nil
}

func (s *Schema) invalid(path string, value any) error {
	want := s.Type
	switch {
	case len(s.Enum) > 0:
		want = "one of " + strings.Join(s.Enum, ", ")
	case s.Format != "":
		want = s.Format + " as " + s.Type
	}
	got, _ := json.Marshal(value) // it came from JSON
	return fmt.Errorf("invalid value at '%s' (%s), %s", path, want, got)
}
