package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func mustVars(t testing.TB, pairs ...string) Vars {
	t.Helper()
	vars, err := ParseVars(pairs)
	if err != nil {
		t.Fatal(err)
	}
	return vars
}

func TestTemplatesRenderAsInTerraform(t *testing.T) {
	templates, err := filepath.Glob(filepath.Join(testkit.Reference(t, "templates"), "*", "template.yaml.tftpl"))
	if err != nil || len(templates) == 0 {
		t.Fatalf("found no templates: %v", err)
	}
	for _, path := range templates {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			read := func(name string) string {
				data, err := os.ReadFile(filepath.Join(filepath.Dir(path), name))
				if err != nil {
					t.Fatal(err)
				}
				return string(data)
			}
			var values map[string]any
			if err := json.Unmarshal([]byte(read("vars.json")), &values); err != nil {
				t.Fatal(err)
			}
			vars, err := VarsFrom(values)
			if err != nil {
				t.Fatal(err)
			}
			clean := read("template.yaml.tftpl")
			for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
				got, err := Render(path, []byte(text), vars)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(read("rendered.yaml"), string(got)); diff != "" {
					t.Errorf("(-terraform +ours):\n%s", diff)
				}
			}
		})
	}
}

func TestRender(t *testing.T) {
	vars := mustVars(t, "nodes=3", "nodes=4", "cohort=a=b, c", "spot=true")
	for template, want := range map[string]string{
		"":                                "",
		"${nodes * 8}":                    "32",
		"${cohort} $${HOME} %%{x} $HOME":  "a=b, c ${HOME} %{x} $HOME",
		"%{ if spot ~}\nyes\n%{~ endif }": "yes",
		"%{ for i in range(nodes) }${i}%{ endfor }":    "0123",
		`${try([for x in nodes.y : "${x}!"], "none")}`: "none",
	} {
		if got, err := Render("t", []byte(template), vars); err != nil || string(got) != want {
			t.Errorf("%q gives %q, %v; want %q", template, got, err, want)
		}
	}
}

func TestRenderNamesTheLineAndTheCause(t *testing.T) {
	const loop, end = "%{ for i in range(1000) }", "%{ endfor }"
	vars := mustVars(t, "cohort=lab")
	for _, tc := range []struct{ claim, template, want string }{
		{"every unset variable, once", "a\n${cohrot}\n${cohrot}\n%{ if false }${HOME}%{ endif }", `t:2: the template variable "cohrot" is not set; did you mean "cohort"?
t:4: the template variable "HOME" is not set; give it a value, or write $${ to keep a ${ as it is`},
		{"a misspelt function", "\n${uper(cohort)}", `t:2: Call to unknown function: There is no function named "uper". Did you mean "upper"?`},
		{"a mistake in a loop, once", loop + "${null}." + end, "t:1: Invalid template interpolation value: The expression result is null. Cannot include a null value in a string template."},
		{"a block left open", "%{ if true }\n", "t:2: Unexpected end of template: The if directive at t:1,1-13 is missing its corresponding endif directive."},
		{"a result that is not text", "${[1]}", "t: the template does not give text; use yamlencode or jsonencode"},
		{"endless loops", loop + loop + loop + end + end + end, "t:1: loops take more than the limit of 100000 turns"},
		{"endless loops that are tried", "${try([for a in range(999) : [for b in range(999) : 1]], 1)}", "t:1: loops take more than the limit of 100000 turns"},
		{"endless output", loop + strings.Repeat("x", 200_000) + end, "t:1: the template gives more than the limit of 16 MiB"},
		{"output just too large", loop + strings.Repeat("x", 17_000) + end, "t:1: the template gives more than the limit of 16 MiB"},
		{"a list of one list many times", "${jsonencode([for s in [range(999)] : [for a in s : s]])}", "t:1: the template gives more than the limit of 16 MiB"},
		{"an endless number", "${1e-999999}", "t:1: a number has more than the limit of about 330 digits; if it is text, put it in quotes"},
		{"deep brackets", "${" + strings.Repeat("(", 1000), "t:1: nests deeper than the limit of 100 levels"},
		{"deep blocks", strings.Repeat("%{ if true }", 1000), "t:1: nests deeper than the limit of 100 levels"},
		{"a long expression", "${" + strings.Repeat("!", 10_000), "t:1: the expression is longer than the limit of 5000 tokens"},
		{"a long template", strings.Repeat("\n", MaxTemplateParts+1), "t: has more than the limit of 20000 lines and placeholders for a template; split it"},
		{"a large template", strings.Repeat("x", MaxTemplateSize+1), "t: is larger than the limit of 1 MiB for a template"},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			if _, err := Render("t", []byte(tc.template), vars); err == nil || err.Error() != tc.want {
				t.Errorf("got:\n%v\nwant:\n%s", err, tc.want)
			}
		})
	}
}

func TestBadVariablesAreRefused(t *testing.T) {
	for _, pair := range []string{"cohort", "=lab"} {
		if _, err := ParseVars([]string{pair}); err == nil {
			t.Errorf("%q was accepted", pair)
		}
	}
	if _, err := Render("t", nil, mustVars(t, "a.b=c")); err == nil {
		t.Error("a.b was accepted as a name")
	}
}

func BenchmarkRenderAndDecode500Flavors(b *testing.B) {
	template := []byte(`%{ for i in range(500) ~}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: ${prefix}-${i}
spec:
  nodeLabels:
    cloud.google.com/gke-nodepool: ${prefix}-${i}
%{ endfor ~}
`)
	vars := mustVars(b, "prefix=pool")
	for b.Loop() {
		if objects, err := decodeSource("t.tftpl", template, vars); len(objects) != 500 {
			b.Fatal(len(objects), err)
		}
	}
}
