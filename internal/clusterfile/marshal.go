package clusterfile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Document returns a value whose JSON is the file for a cluster.
func Document(c *spec.Cluster) any {
	doc := struct {
		document
		Exists bool `json:"gke_cluster_exists,omitempty"`
	}{document{APIVersion: APIVersion, Cluster: *c}, c.MustExist}
	if c.MustExist && c.Name != "" && c.Project != "" && c.Zone != "" {
		doc.ClusterID = fmt.Sprintf("projects/%s/locations/%s/clusters/%s", c.Project, c.Zone, c.Name)
		doc.Name, doc.Project, doc.Zone, doc.Exists = "", "", "", false
	}
	return doc
}

// Marshal returns the file for a cluster, with keys in the order of the spec's fields.
func Marshal(c *spec.Cluster) ([]byte, error) {
	data, err := json.Marshal(Document(c))
	if err != nil {
		return nil, err
	}
	root, err := manifest.Parse("the cluster file", data)
	if err != nil {
		return nil, err
	}
	return yaml.Dump(yamlNode(root), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

func yamlNode(n *manifest.Node) *yaml.Node {
	switch value := n.Value.(type) {
	case map[string]any:
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for _, child := range n.Children {
			mapping.Content = append(mapping.Content, textNode(child.Key), yamlNode(child))
		}
		return mapping
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, child := range n.Children {
			list.Content = append(list.Content, yamlNode(child))
		}
		return list
	case string:
		return textNode(value)
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(value, 'f', -1, 64)}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	}
}

// textNode quotes whatever a reader of YAML 1.1, as slipway and kubectl are,
// might not take as text. The encoder sees to the rest of the syntax.
func textNode(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	_, isSwitch := manifest.ParseBool(s)
	switch {
	case strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }):
		n.Style = yaml.DoubleQuotedStyle
	case strings.Contains(strings.TrimSpace(s), "\n") && !unicode.IsSpace(rune(s[0])):
		n.Style = yaml.LiteralStyle
	case isSwitch, s == "<<", strings.Contains(s, "\n"), strings.Trim(s, "0123456789+-._abcdefxoABCDEFXO") == "" && strings.ContainsAny(s, "0123456789"):
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
