package clusterfile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/testkit"
	"github.com/slipway-dev/slipway/schema"
)

// An editor and slipway must agree about the files that people start from.
func TestTheSchemaAgreesWithLoad(t *testing.T) {
	document, err := validator.UnmarshalJSON(strings.NewReader(schema.Cluster))
	if err != nil {
		t.Fatal(err)
	}
	compiler := validator.NewCompiler()
	if err := compiler.AddResource(schema.FileName, document); err != nil {
		t.Fatal(err)
	}
	editor := compiler.MustCompile(schema.FileName)

	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	_, manual, _ := strings.Cut(read(filepath.Join(testkit.Root(), "docs", "cluster-file.md")), "```yaml\n")
	manual, _, _ = strings.Cut(manual, "```")
	valid := map[string]bool{
		manual:                   true,
		Starter(schema.FileName): true,
		regexp.MustCompile(`(?m)^# ( |\w+:)`).ReplaceAllString(starter, "$1"): true, // with its suggestions taken up
		header + "project_id: p\nkueue: {wait: true}\ncpu_limit: 8":           true,
		"name: a":                         false,
		header + "pool: []":               false,
		header + "kueue: {wait: false}":   false,
		header + "pools: [{type: v6e-4}]": false,
		header + "pools: [{name: a, type: v6e-4, capacity: cheap}]": false,
	}
	examples, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "*.yaml"))
	for _, path := range examples {
		valid[read(path)] = true
	}
	for text, want := range valid {
		root, err := manifest.Parse("file", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		_, loadErr := load(text)
		if schemaErr := editor.Validate(root.Value); (loadErr == nil) != want || (schemaErr == nil) != want {
			t.Errorf("want valid = %t\nLoad: %v\nschema: %v\n%s", want, loadErr, schemaErr, text)
		}
	}
}
