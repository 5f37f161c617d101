package blueprint

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/testkit"
)

// evaluated returns, as JSON, what a manifest's template variable comes to. Its YAML is on a line of its own.
func evaluated(t *testing.T, vars, yaml string) (string, error) {
	t.Helper()
	path := small(t, vars, entry("tpu-pool", nodePoolModule, "gke", "machine_type: ct6e-standard-4t, placement_policy: {tpu_topology: 4x4}"), `  - id: k
    source: modules/management/kubectl-apply
    use: [gke]
    settings:
      apply_manifests:
      - source: a.tftpl
        template_vars:
          x: `+yaml)
	result, err := Import(Input{Blueprint: path})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(result.Cluster.ApplyManifests[0].TemplateVars["x"])
	return strings.ReplaceAll(string(text), filepath.Dir(path), "FOLDER"), err
}

func TestExpressions(t *testing.T) {
	const vars = `n: 2, quoted: "3", tag: 1.10, code: NO, list: [a, b], nested: {k: [1, "$(vars.n)"]}, early: "$(vars.late)-x", late: "$(vars.n + 1)"`
	for yaml, want := range map[string]string{
		`plain $ (text) ${HOME}`:                      `"plain $ (text) ${HOME}"`,
		`$(vars.n)`:                                   `2`,
		`$(vars.list)`:                                `["a","b"]`,
		`n$(vars.n)`:                                  `"n2"`,
		`$(vars.n)$(vars.n)`:                          `"22"`,
		`$(vars.quoted * vars.n)`:                     `6`,
		`$(vars.tag)`:                                 `"1.10"`,
		`$(vars.code)`:                                `"NO"`,
		`9007199254740993`:                            `9007199254740993`,
		`$(vars.nested.k[1])`:                         `2`,
		`$(vars.early)`:                               `"3-x"`,
		`$(upper("a)b")) (c)`:                         `"A)B (c)"`,
		`$(concat(vars.list, ["c"]))`:                 `["a","b","c"]`,
		`'$([for s in vars.list: upper(s)])'`:         `["A","B"]`,
		`$(merge({a=1}, {b=vars.n}))`:                 `{"a":1,"b":2}`,
		`\$(vars.n)`:                                  `"$(vars.n)"`,
		`\\$(vars.n)`:                                 `"\\2"`,
		`\\\$(vars.n)`:                                `"\\$(vars.n)"`,
		`a\\b`:                                        `"a\\\\b"`,
		`((var.n * 4))`:                               `8`,
		`((module.tpu-pool.tpu_topology))`:            `"4x4"`,
		`\((var.n))`:                                  `"((var.n))"`,
		`a ((var.n))`:                                 `"a ((var.n))"`,
		`$(gke.cluster_id)`:                           `"projects/p1/locations/us-east5/clusters/small"`,
		`$(tpu-pool.node_count_static)`:               `4`,
		`$(tpu-pool.static_gpu_count)`:                `0`,
		`$(ghpc_stage("./a/../b.yaml"))`:              `"FOLDER/b.yaml"`,
		`$(ghpc_stage("dir"))/c.yaml`:                 `"FOLDER/dir/c.yaml"`,
		"|\n            a $(vars.n)\n            b\n": `"a 2\nb\n"`,
	} {
		if got, err := evaluated(t, vars, yaml); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", yaml, got, err, want)
		}
	}
}

func TestBadExpressions(t *testing.T) {
	vars := `count: 2, list: [a], loop: "$(vars.back)", back: "$(vars.loop)", v0: x, l0: [x]`
	for i := range 300 {
		vars += fmt.Sprintf(`, v%d: "$(vars.v%[2]d)$(vars.v%[2]d)", l%[1]d: ["$(vars.l%[2]d)", "$(vars.l%[2]d)"]`, i+1, i)
	}
	for yaml, want := range map[string]string{
		`$(vars.cuont)`:   `template_vars.x: there is no variable "cuont"; did you mean "count"?`,
		`$(tpu-pol.name)`: `did you mean "tpu-pool"?`,
		`$(date)`:         `$( is written \$(`,
		`$(vars.count`:    `there is no ) to end it`,
		`$(1 +)`:          `cannot read the $(...)`,
		`((vars.count))`:  `neither var.NAME nor module.ID.OUTPUT`,
		`a $(vars.list)`:  `must give text`,
		`$(vars.loop)`:    `refers to itself`,
		`$(file("/x"))`:   `depends on the machine`,
		`$(vars.v40)`:     `limit of 4 MiB`,
		`$(vars.l40)`:     `limit of 4 MiB`,
		`$(vars.v300)`:    `nest deeper than the limit`,
		`'$([for a in range(999): [for b in range(999): b]])'`: `loops take more than the limit`,
		"$(" + strings.Repeat("[", 5000) + ")":                 `nests deeper than the limit`,
	} {
		if _, err := evaluated(t, vars, yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %.300v; want %s", yaml, err, want)
		}
	}
}

func TestEscapedTextStaysText(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.StringMatching(`[a-z${}()% ]{0,6}`)).Draw(t, "parts")
		for i := range parts {
			parts[i] = strings.ReplaceAll(parts[i], "$(", "$ (")
		}
		got, err := (&value{im: &importer{}}).expand("." + strings.Join(parts, `\$(`))
		if want := "." + strings.Join(parts, "$("); err != nil || got.AsString() != want {
			t.Fatalf("got %#v, %v; want %q", got, err, want)
		}
	})
}
