package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/image"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// fileKind is a kind of file that users write.
type fileKind struct {
	name, clean string
	// shows is part of the result of the clean file.
	shows string
	yaml  bool
	// respelt are replacements, as old and new, that must not change the result.
	respelt []string
	read    func(t *testing.T, path string) (string, error)
}

// readWith reads a file with a command, in whose words and input FILE stands for its path.
func readWith(line, input string) func(*testing.T, string) (string, error) {
	return func(t *testing.T, path string) (string, error) {
		cmd := exec.Command("slipway", strings.Fields(strings.ReplaceAll(line, "FILE", path))...)
		cmd.Env = append(environment(t, filepath.Dir(path)), "SLIPWAY_HOME="+filepath.Dir(path))
		cmd.Stdin = strings.NewReader("apiVersion: slipway/v1\n" + strings.ReplaceAll(input, "FILE", path))
		out, err := cmd.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return string(out), nil
	}
}

const offlineJob = "workload create w --tpu-type v6e-4 --docker-image i --command true --dry-run --offline "

func fileKinds() []fileKind {
	const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations: {a: größe, b: größe}\nspec:\n  replicas: 2\n  paused: false\n"
	deploymentRespelt := []string{"2", `"2"`, "false", `"false"`, "a: größe, b: größe", "a: &x größe, b: *x"}
	return []fileKind{{
		name: "cluster.yaml", yaml: true, shows: "nominalQuota: \"32\"", read: readWith("render -f FILE", ""),
		clean:   "apiVersion: slipway/v1\nzone: us-east5-b\npools:\n  - {name: a, type: v6e-16, slices: 2, capacity: spot}\nkueue:\n  version: v0.17.8\n",
		respelt: []string{"slices: 2", `slices: "2"`, "spot", "Spot", "v0.17.8", "0.17.8", "name: a,", "<<: &x {name: a},"},
	}, {
		name: "manifest.yaml", yaml: true, clean: deployment, respelt: deploymentRespelt, shows: "b: größe",
		read: readWith("render -f -", "apply_manifests: [{source: FILE}]"),
	}, {
		name: "template.tftpl", yaml: true, clean: strings.Replace(deployment, "web", "${name}", 1), respelt: deploymentRespelt, shows: "name: web",
		read: readWith("render -f -", "apply_manifests: [{source: FILE, template_vars: {name: web}}]"),
	}, {
		name: "queues.yaml", yaml: true, shows: "value: 5000", read: readWith("render -f -", "kueue: {config_path: FILE}"),
		clean:   "apiVersion: kueue.x-k8s.io/v1beta2\nkind: WorkloadPriorityClass\nmetadata:\n  name: urgent\nvalue: 5000\ndescription: urgent\n",
		respelt: []string{"5000", `"5000"`, "name: urgent", "name: &x urgent", "description: urgent", "description: *x"},
	}, {
		name: "patch.yaml", yaml: true, shows: "terminationGracePeriodSeconds: 61", read: readWith(offlineJob+"--patch FILE", ""),
		clean:   "metadata:\n  annotations: {a: größe}\nspec:\n  terminationGracePeriodSeconds: 61\n  nodeSelector: {$patch: replace, disk: ssd}\n",
		respelt: []string{"61", `"61"`, "{a: größe}", "{<<: &x {a: other}, a: größe}"},
	}, {
		name: "blueprint.yaml", yaml: true, shows: "slices: 2", read: readWith("import FILE", ""),
		clean: `blueprint_name: b
vars:
  {project_id: demo-project, deployment_name: b, region: us-east5, zone: us-east5-b}
deployment_groups:
- group: primary
  modules:
  - {id: gke, source: modules/scheduler/gke-cluster}
  - {id: pool, source: modules/compute/gke-node-pool, use: [gke], settings: {machine_type: ct6e-standard-4t, num_slices: 2, placement_policy: {tpu_topology: 4x4}}}
  - {id: k, source: modules/management/kubectl-apply, use: [gke], settings: {kueue: {install: true, version: v0.17.8}}}
`,
		respelt: []string{"slices: 2", `slices: "2"`, "v0.17.8", "0.17.8", "id: gke", "id: &x gke", "[gke]", "[*x]"},
	}, {
		name: "config.yaml", yaml: true, shows: "us-east5-b", read: readWith("config get zone", ""),
		clean: "version: v1\nconfigs:\n  zone: us-east5-b\n", respelt: []string{"zone: us-east5-b", `<<: &x {zone: "us-east5-b"}`},
	}, {
		name: "values.yaml", yaml: true, shows: "b:größe",
		clean: "image:\n  a: größe\n  b: größe\n", respelt: []string{"a: größe", "a: &x größe", "b: größe", "b: *x"},
		read: func(_ *testing.T, path string) (string, error) {
			values, err := helm.ReadValues(path)
			if err != nil {
				return "", err
			}
			return fmt.Sprint(values), nil
		},
	}, {
		name: "vars.env", shows: "value: größe 日本", read: readWith(offlineJob+"--env-file FILE", ""),
		clean: "A=1\nB=größe 日本\n", respelt: []string{"A=1", `export A="1" # one`, "B=größe 日本", "\tB = 'größe 日本'"},
	}, {
		name: ".dockerignore", shows: "2 files", clean: "größe\n*.log\n!keep.log\n",
		read: func(t *testing.T, path string) (string, error) {
			for _, name := range []string{"größe", "a.log", "keep.log"} {
				check(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), nil, 0o600))
			}
			folder, err := image.Scan(t.Context(), filepath.Dir(path), nil)
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%d files", folder.Files), nil
		},
	}}
}

// Batch scripts and storage manifests are read only with a cluster at hand, so their own packages do the same for them.
func TestEveryKindOfFileAsPeopleSaveIt(t *testing.T) {
	for _, kind := range fileKinds() {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), kind.name)
			read := func(text string) (string, error) {
				check(t, os.WriteFile(path, []byte(text), 0o600))
				return kind.read(t, path)
			}
			want, err := read(kind.clean)
			if err != nil || !strings.Contains(want, kind.shows) {
				t.Fatalf("the clean file gives %v, and no %q in:\n%s", err, kind.shows, want)
			}

			same := testkit.Saved(kind.clean)
			if kind.respelt != nil {
				same["respelt"] = strings.NewReplacer(kind.respelt...).Replace(kind.clean)
			}
			first, rest, _ := strings.Cut(kind.clean, "\n")
			next := strings.Count(kind.clean, "\n") + 1
			// Each is the file, and what is said of it after its name.
			refused := map[string]string{
				kind.clean + "# gr\xf6\xdfe\n":                     fmt.Sprintf(":%d: this is not UTF-8", next),
				kind.clean + strings.Repeat("#", manifest.MaxSize): ": is larger than the limit of 16 MiB",
			}
			if kind.yaml {
				same["markers"] = "---\n" + kind.clean + "---\n"
				key, _, _ := strings.Cut(first, ":")
				maps.Copy(refused, map[string]string{
					kind.clean + key + ": again\n":                fmt.Sprintf(`:%d(:1)?: the key "%s" is repeated; it is first on line 1`, next, key),
					kind.clean + "x:\n\ty: 1\n":                   fmt.Sprintf(":%d(:1)?: the line is indented with a tab", next+1),
					kind.clean + "x: *hunter2\n":                  fmt.Sprintf(`:%d(:4)?: a value that starts with \*`, next),
					kind.clean + "x: " + strings.Repeat("[", 101): fmt.Sprintf(`:%d(:\d+)?: exceeded max depth of 100`, next),
					kind.clean + "x: &a [" + strings.Repeat("1,", 999) + "]\nz: [" + strings.Repeat("*a,", 999) + "]": fmt.Sprintf(":%d: aliases expand past the limit", next+1),
				})
			} else if kind.name == "vars.env" {
				refused[first+"\n"+first+"\n"+rest] = ":2: A is repeated; it is first on line 1"
			}

			for change, text := range same {
				if got, err := read(text); got != want {
					t.Errorf("%s gives %v and:\n%s\nwant:\n%s", change, err, got, want)
				}
			}
			for text, message := range refused {
				if _, err := read(text); !regexp.MustCompile(kind.name+message).MatchString(fmt.Sprint(err)) || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got %v, want %s", err, message)
				}
			}
		})
	}
}
