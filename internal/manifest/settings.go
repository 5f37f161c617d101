package manifest

import "strings"

// Position is a line and a column, each counted from 1. JSON has no columns.
type Position struct{ Line, Column int }

// Node is a value in a settings file, with aliases and merge keys resolved.
type Node struct {
	// Value is what kubectl would read: a map[string]any, an []any, a string,
	// a bool, an int64, a float64 or nil.
	Value any
	// Text is a scalar as it was spelt, so 1.30 where Value is 1.3.
	Text string
	At   Position
	// Key and KeyAt are set for a value in a mapping.
	Key   string
	KeyAt Position
	// Children are the entries of a list or a mapping, in the file's order.
	Children []*Node
}

// Describe names the type of the value and never the value, which may be secret.
func (n *Node) Describe() string { return describe(n.Value) }

// Parse reads a settings file: one YAML or JSON document that is not a
// Kubernetes object, under the limits of a manifest. Keys keep their spelling,
// so n is not false. After a mistake that leaves the document readable, such as
// a repeated key, it returns both. An empty file gives neither.
func Parse(name string, data []byte) (*Node, error) {
	d := decoder{file: name, settings: true}
	var root *Node
	seen := 0
	err := d.read(data, func(value any, at *place) {
		switch seen++; seen {
		case 1:
			root = at.tree(value)
		case 2:
			d.problemAt(at.node.Line, at.node.Column, "a second document starts here, and the file may hold only one; remove the --- above")
		}
	})
	if d.stopped {
		return nil, err
	}
	return root, err
}

func (p *place) tree(value any) *Node {
	n := &Node{Value: value, Text: p.node.Value, At: Position{p.node.Line, p.node.Column}, Key: p.key}
	if p.keyNode != nil {
		n.KeyAt = Position{p.keyNode.Line, p.keyNode.Column}
	}
	switch value := value.(type) {
	case string:
		n.Text = value
	case []any:
		for i, item := range value {
			n.Children = append(n.Children, p.children[i].tree(item))
		}
	case map[string]any:
		// Of a repeated key, only the last has its value.
		last := make(map[string]int, len(value))
		for i, child := range p.children {
			last[child.key] = i
		}
		for i, child := range p.children {
			if last[child.key] == i {
				n.Children = append(n.Children, child.tree(value[child.key]))
			}
		}
	}
	return n
}

// ParseBool reads a switch in any of its spellings.
func ParseBool(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, true
	case "false", "no", "n", "off":
		return false, true
	}
	return false, false
}
