package discovery

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Selection is the part of a response that the "fields" parameter asks for:
// the wanted keys, each with the part wanted of it. Nil selects everything.
type Selection map[string]Selection

// Select parses a partial-response expression such as "items(name,zone),a/b"
// and checks it against the method's response.
func (m *Method) Select(fields string) (Selection, error) {
	if fields == "" || m.Response == nil {
		return nil, nil
	}
	selection := Selection{}
	rest, ok := selection.parseList(strings.ReplaceAll(fields, " ", ""))
	if !ok || rest != "" || !m.doc.offers(m.Response, selection) {
		return nil, fmt.Errorf("invalid field selection %s", fields)
	}
	return selection, nil
}

func (s Selection) parseList(text string) (rest string, ok bool) {
	for more := true; more; {
		if text, ok = s.parseItem(text); !ok {
			return "", false
		}
		text, more = strings.CutPrefix(text, ",")
	}
	return text, true
}

func (s Selection) parseItem(text string) (rest string, ok bool) {
	end := strings.IndexAny(text+",", ",/.()")
	name, rest := text[:end], text[end:]
	if rest == "" || rest[0] == ',' || rest[0] == ')' {
		s[name] = nil
		return rest, name != ""
	}
	child, named := s[name]
	if child == nil {
		child = Selection{}
	}
	if !named { // a key that is already selected whole stays whole
		s[name] = child
	}
	if rest[0] != '(' {
		return child.parseItem(rest[1:])
	}
	if rest, ok = child.parseList(rest[1:]); !ok {
		return "", false
	}
	return strings.CutPrefix(rest, ")")
}

func (d *Document) offers(s *Schema, selection Selection) bool {
	s = d.resolve(s)
	if s.Items != nil {
		return d.offers(s.Items, selection)
	}
	for key, part := range selection {
		if key == "*" {
			continue
		}
		if member := s.member(key); member == nil || !d.offers(member, part) {
			return false
		}
	}
	return true
}

// Render cuts a response down to the selection, and to the fields that this
// version of the API has. That lets one state serve several versions.
func (m *Method) Render(response []byte, selection Selection) ([]byte, error) {
	value, err := decode(response)
	if err != nil {
		return nil, err
	}
	m.doc.trim(m.Response, value, selection)
	return json.Marshal(value)
}

func (d *Document) trim(s *Schema, value any, selection Selection) {
	s = d.resolve(s)
	if s.Type == "any" {
		return
	}
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			d.trim(s.Items, item, selection)
		}
	case map[string]any:
		for key, item := range v {
			part, wanted := selection[key]
			if !wanted {
				part, wanted = selection["*"]
			}
			if member := s.member(key); member != nil && (wanted || selection == nil) {
				d.trim(member, item, part)
			} else {
				delete(v, key)
			}
		}
	}
}
