package manifest

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"
)

func named(name string) string { return header + "metadata: {name: \"" + name + "\"}\n" }

func TestLoad(t *testing.T) {
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"script.yaml":          script,
		"plain.yaml":           named("${env}"),
		"loop.tftpl":           "%{ for n in [1, 2] ~}\n---\n" + named("n${n}") + "%{ endfor ~}\n",
		"all/a.yaml.tftpl":     named("${env}"),
		"all/b.YML":            named("${env}"),
		"all/c.json":           `{"apiVersion": "v1", "kind": "Secret"}`,
		"all/README.md":        "words",
		"all/._b.yaml":         "\x00",
		"all/deep.yaml/d.yaml": named("d"),
		"empty/README.md":      "words",
		"blank.yaml":           "\n",
		"bad/a.yaml":           "kind: A",
		"bad/b.yaml":           "apiVersion: v1",
	} {
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	vars := mustVars(t, "env=prod")
	for _, tc := range []struct {
		claim  string
		source Source
		want   string
	}{
		{"plain YAML is not a template", Source{Path: "script.yaml"}, "ConfigMap/boot script.yaml:3, ConfigMap/second script.yaml:14"},
		{"unless it is given variables", Source{Path: "plain.yaml", Vars: vars}, "ConfigMap/prod plain.yaml:1"},
		{"a template needs no variables", Source{Path: "loop.tftpl"}, "ConfigMap/n1 loop.tftpl (as rendered):2, ConfigMap/n2 loop.tftpl (as rendered):6"},
		{"content", Source{Content: named("${env}")}, "ConfigMap/${env} content:1"},
		{"content with variables", Source{Content: named("${env}"), Name: "entry 2", Vars: vars}, "ConfigMap/prod entry 2:1"},
		{"a folder renders only its templates", Source{Path: "all/", Vars: vars}, "ConfigMap/prod all/a.yaml.tftpl:1, ConfigMap/${env} all/b.YML:1, Secret/ all/c.json:1"},
		{"a folder with no manifests", Source{Path: "empty"}, "empty: the folder has no *.yaml, *.yml, *.json or *.tftpl file; folders inside it are not read"},
		{"the mistakes of every file", Source{Path: "bad"}, "bad/a.yaml:1: the object has no apiVersion\nbad/b.yaml:1: the object has no kind"},
		{"an empty file", Source{Path: "blank.yaml"}, "blank.yaml: is empty, as a failed export or download leaves a file; if it is meant to hold nothing, put a comment in it"},
		{"a missing file", Source{Path: "absent.yaml"}, "absent.yaml: no such file or directory"},
		{"both", Source{Path: "all", Content: "a"}, "give the content or a source, not both"},
		{"neither", Source{Name: "entry 2"}, "entry 2: give the content or a source"},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			if got := outcome(Loader{}.Load(t.Context(), tc.source)); got != tc.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, tc.want)
			}
		})
	}
	if _, err := ReadFile("absent.yaml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func outcome(objects []Object, err error) string {
	if err != nil {
		return err.Error()
	}
	return summary(objects)
}
