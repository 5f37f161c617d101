package manifest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// value builds the JSON value of a node and notes its lines in at. Each alias
// gets a copy of its own, so that changing one object never changes another.
func (d *decoder) value(n *yaml.Node, at *place, depth int) any {
	if !d.withinLimits(n, depth) {
		return nil
	}
	if d.settings {
		at.node = n
	}
	switch n.Kind {
	case yaml.AliasNode:
		outer := d.aliasLine
		d.aliasLine = cmp.Or(outer, n.Line)
		value := d.value(n.Alias, at, depth)
		d.aliasLine = outer
		return value
	case yaml.MappingNode:
		return d.mapping(n, at, depth)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		at.children = make([]place, len(n.Content))
		for i, item := range n.Content {
			at.children[i].line = item.Line
			items[i] = d.value(item, &at.children[i], depth+1)
		}
		return items
	default:
		return d.scalar(n)
	}
}

func (d *decoder) withinLimits(n *yaml.Node, depth int) bool {
	if d.aliasLine != 0 {
		d.aliased++
		d.aliasedBytes += len(n.Value)
	}
	switch {
	case d.stopped:
	case depth > MaxDepth:
		d.stop(cmp.Or(d.aliasLine, n.Line), "nests deeper than the limit of %d levels", MaxDepth)
	case d.aliased > MaxAliased || d.aliasedBytes > MaxSize:
		d.stop(d.aliasLine, "aliases expand past the limit of %d values or %d MiB", MaxAliased, MaxSize>>20)
	}
	return !d.stopped
}

func (d *decoder) mapping(n *yaml.Node, at *place, depth int) map[string]any {
	fields := make(map[string]any, len(n.Content)/2)
	at.children = make([]place, 0, len(n.Content)/2)
	var merges []*yaml.Node
	for i := 0; i < len(n.Content) && !d.stopped; i += 2 {
		keyNode, valueNode := n.Content[i], n.Content[i+1]
		if keyNode.Value == "<<" && keyNode.Tag == "!!merge" {
			merges = append(merges, valueNode)
			continue
		}
		key := d.key(keyNode, depth)
		// An anchor's own mistakes were reported where it was written.
		if _, repeated := fields[key]; repeated && d.aliasLine == 0 {
			d.problemAt(keyNode.Line, keyNode.Column, "the key %q is repeated; it is first on line %d", key, at.child(key).line)
		}
		at.children = append(at.children, place{key: key, line: keyNode.Line})
		child := &at.children[len(at.children)-1]
		if d.settings {
			child.keyNode = keyNode
		}
		fields[key] = d.value(valueNode, child, depth+1)
	}
	for _, m := range merges {
		from := &place{line: m.Line}
		d.merge(fields, at, d.value(m, from, depth+1), from)
	}
	return fields
}

// merge adds the keys that fields lacks from a mapping, or from each of a list.
func (d *decoder) merge(fields map[string]any, at *place, source any, from *place) {
	switch source := source.(type) {
	case []any:
		for i, item := range source {
			d.merge(fields, at, item, from.child(i))
		}
	case map[string]any:
		for _, child := range from.children {
			if _, set := fields[child.key]; !set {
				fields[child.key] = source[child.key]
				at.children = append(at.children, child)
			}
		}
	default:
		d.problem(from.line, "<< takes a mapping or a list of them, but this is %s", describe(source))
	}
}

func (d *decoder) key(n *yaml.Node, depth int) string {
	var at place
	switch key := d.value(n, &at, depth+1).(type) {
	case string:
		return key
	case bool, int64, float64:
		if d.settings {
			return at.node.Value
		}
		return fmt.Sprint(key)
	case map[string]any:
		d.problem(n.Line, "a key must be text, but this is a mapping; put {{ }} in quotes, or fill it in first")
	default:
		d.problem(n.Line, "a key must be text, but this is %s", describe(key))
	}
	return n.Value
}

func (d *decoder) scalar(n *yaml.Node) any {
	if n.Style&yaml.TaggedStyle == 0 && n.Style != 0 {
		return n.Value // quoted, or a block
	}
	if n.Style&yaml.TaggedStyle != 0 {
		switch n.Tag {
		case "!!bool", "!!int", "!!float", "!!null":
		case "!!binary":
			data, err := base64.StdEncoding.DecodeString(n.Value)
			if err != nil {
				d.problem(n.Line, "the !!binary value is not base64")
			}
			return strings.ToValidUTF8(string(data), "\uFFFD")
		default:
			return n.Value
		}
	}
	value := plain(n.Value)
	if f, ok := value.(float64); ok && math.IsNaN(f) {
		d.problem(n.Line, "Kubernetes has no such number as %s; put it in quotes if it is text", n.Value)
	}
	return value
}

// plain reads an unquoted scalar as kubectl does: by YAML 1.1, less timestamps
// and base 60, and then through JSON, which makes 1.0 an integer. Numbers that
// JSON lacks come back as NaN.
func plain(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return math.NaN()
	}
	if !strings.ContainsAny(text[:1], "0123456789+-.") {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return i
	}
	f, err := strconv.ParseFloat(digits, 64)
	// ParseFloat also takes -inf and hexadecimal, which YAML leaves as text.
	if err != nil || strings.Trim(digits, "0123456789+-.eE") != "" {
		return text
	}
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}
