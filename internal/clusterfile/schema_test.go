package clusterfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
	"github.com/slipway-dev/slipway/schema"
)

// The generator is a test so that its library stays out of the product.
func TestTheSchemaAndTheKeyReferenceAreCurrent(t *testing.T) {
	s := generateSchema(t)
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	const root = "../../.." // from testdata
	testkit.Golden(t, filepath.Join(root, "schema", schema.FileName), append(text, '\n'))

	const page, mark = "docs/cluster-file.md", "<!-- The rest is generated from the schema. -->\n"
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(manual), mark)
	testkit.Golden(t, filepath.Join(root, page), []byte(prose+mark+"\n| key | type | meaning |\n| --- | --- | --- |\n"+keyRows(s, "")))
}

func generateSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	r := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: func(t reflect.Type) *jsonschema.Schema {
		if t == reflect.TypeFor[resource.Quantity]() || t == reflect.TypeFor[spec.Timeout]() {
			return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}}}
		}
		return nil
	}}
	if err := r.AddGoComments(reflect.TypeFor[File]().PkgPath(), "../spec"); err != nil {
		t.Fatal(err)
	}
	s := r.Reflect(document{})
	refine(s, reflect.TypeFor[document]())
	// Editors support this draft best, and nothing here needs a later one.
	s.Version, s.Title = "http://json-schema.org/draft-07/schema#", "slipway cluster file"

	version := s.Properties.Value("apiVersion")
	version.Description, version.Enum = "The version of the file's format.", []any{APIVersion}
	s.Properties.Value("cluster_id").Description = "projects/P/locations/L/clusters/C, in place of name, project and zone. The cluster must already exist."
	pool := s.Properties.Value("pools").Items
	pool.Required = append(pool.Required, "name")
	// Examples are offered as completions. An enum would flag the other spellings of a type.
	for _, e := range catalog.All() {
		if e.Chips() <= 256 && e.Kind != catalog.CPU {
			types := pool.Properties.Value("type")
			types.Examples = append(types.Examples, e.Name)
		}
	}
	addToolkitKeys(s)
	return s
}

// refine adds what the spec's tags say, and words the Go comments for people who write the file.
func refine(s *jsonschema.Schema, t reflect.Type) {
	switch {
	case t.Kind() == reflect.Pointer:
		refine(s, t.Elem())
	case t.Kind() == reflect.Slice && s.Items != nil:
		refine(s.Items, t.Elem())
	case t.Kind() == reflect.Map && s.AdditionalProperties != nil:
		refine(s.AdditionalProperties, t.Elem())
	case t.Kind() == reflect.Struct && s.Properties != nil:
		for _, f := range fieldsOf(t) {
			p := s.Properties.Value(f.key)
			p.Description = reword(p.Description, f)
			if values := f.Tag.Get("enum"); values != "" {
				for value := range strings.SplitSeq(values, ",") {
					p.Enum = append(p.Enum, value)
				}
			}
			if f.Tag.Get("list") != "" {
				one := &jsonschema.Schema{Type: p.Type, Enum: p.Enum}
				p.Type, p.Enum, p.AnyOf = "", nil, []*jsonschema.Schema{one, {Type: "array", Items: one}}
			}
			if f.Tag.Get("nonzero") == "true" {
				p.Minimum = "1"
			}
			if !strings.Contains(f.Tag.Get("json"), ",omit") && f.Type.Kind() != reflect.Bool {
				s.Required = append(s.Required, f.key)
			}
			refine(p, f.Type)
		}
	}
}

// reword turns "Type is a name" into "A name", and "CPULimit caps" into "Caps".
func reword(comment string, f field) string {
	comment = strings.Join(strings.Fields(comment), " ")
	rest, named := strings.CutPrefix(comment, f.Name+" ")
	if !named {
		return comment
	}
	if verb, after, _ := strings.Cut(rest, " "); verb == "is" || verb == "are" {
		rest = after
	} else if !strings.HasSuffix(verb, "s") {
		rest = "these " + rest
	}
	if word, _, _ := strings.Cut(rest, " "); strings.ContainsAny(word, "_-/") {
		return rest // It is a value, which keeps its case.
	}
	return strings.ToUpper(rest[:1]) + rest[1:]
}

// addToolkitKeys adds the keys of Cluster Toolkit that are accepted.
func addToolkitKeys(root *jsonschema.Schema) {
	for _, k := range toolkitKeys() {
		for _, path := range k.paths {
			parent, key := root, path
			if outer, inner, nested := strings.Cut(path, "."); nested {
				parent, key = root.Properties.Value(outer), inner
			}
			switch {
			case parent.Properties.Value(key) != nil:
			case key == "project_id":
				parent.Properties.Set(key, &jsonschema.Schema{Type: "string", Description: k.meaning})
			case k.meaning != "":
				parent.Properties.Set(key, &jsonschema.Schema{Type: "boolean", Description: k.meaning})
			case k.harmless != nil:
				parent.Properties.Set(key, &jsonschema.Schema{Type: "boolean", Enum: []any{*k.harmless}, Description: "Only as shown: " + k.refusal + "."})
			}
		}
	}
}

// keyRows lists the keys under s as rows of a Markdown table.
func keyRows(s *jsonschema.Schema, path string) string {
	switch {
	case s.Items != nil:
		return keyRows(s.Items, path+"[]")
	case s.Properties == nil && s.AdditionalProperties != nil:
		return keyRows(s.AdditionalProperties, path+".NAME")
	}
	var rows strings.Builder
	for key, p := range s.Properties.FromOldest() {
		kind := map[string]string{"": "text or number", "string": "text", "integer": "number", "number": "number", "boolean": "true or false", "array": "list", "object": "mapping"}[p.Type]
		one, orList := p, ""
		if len(p.AnyOf) > 0 && p.AnyOf[1].Type == "array" {
			one, kind, orList = p.AnyOf[0], "text", ", or a list"
		}
		if one.Enum != nil {
			kind = "`" + strings.ReplaceAll(strings.Trim(fmt.Sprint(one.Enum), "[]"), " ", "`, `") + "`"
		}
		kind += orList
		if slices.Contains(s.Required, key) {
			kind += ", required"
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s |\n%s", join(path, key), kind, strings.ReplaceAll(p.Description, "|", `\|`), keyRows(p, join(path, key)))
	}
	return rows.String()
}
