package blueprint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustImport(t *testing.T, in Input) *Result {
	t.Helper()
	result, err := Import(in)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// printed is the cluster file, with FOLDER for the blueprint's.
func printed(t *testing.T, path string) string {
	t.Helper()
	text, err := mustImport(t, Input{Blueprint: path}).File()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := clusterfile.Load("-", bytes.NewReader(text), nil); err != nil {
		t.Fatalf("the result does not load: %v", err)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), folder, "FOLDER")
}

// small writes a blueprint with more variables, and with modules after a cluster called gke. Both are in YAML's flow style.
func small(t *testing.T, vars string, modules ...string) string {
	t.Helper()
	return write(t, "blueprint.yaml", fmt.Sprintf(`blueprint_name: small
vars: {project_id: p1, deployment_name: small, region: us-east5, zone: us-east5-b, %s}
deployment_groups:
- group: primary
  modules:
  - {id: gke, source: modules/scheduler/gke-cluster}
%s`, vars, strings.Join(modules, "")))
}

func entry(id, kind, use, settings string) string {
	return fmt.Sprintf("  - {id: %s, source: modules/%s, use: [%s], settings: {%s}}\n", id, kind, use, settings)
}

func pool(settings string) string { return entry("pool", nodePoolModule, "gke", settings) }

func paths(r *Result) []string {
	var all []string
	for _, l := range r.LeftBehind {
		all = append(all, l.Path)
	}
	return all
}

func TestBlueprintsComeToTheirClusterFiles(t *testing.T) {
	for _, name := range []string{"tpu", "gpu", "existing"} {
		t.Run(name, func(t *testing.T) {
			testkit.Golden(t, name+".golden", []byte(printed(t, "testdata/"+name+".yaml")))
		})
	}
}

func TestABlueprintAsPeopleSaveItGivesTheSameFile(t *testing.T) {
	clean, err := os.ReadFile("testdata/tpu.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := printed(t, write(t, "clean.yaml", string(clean)))
	for name, change := range map[string]func(string) string{
		"CRLF and a mark": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"quoted numbers": func(s string) string {
			return regexp.MustCompile(`(?m): (\d+|true|false)$`).ReplaceAllString(s, `: "$1"`)
		},
		"other switches": strings.NewReplacer(": true", ": Yes", ": false", ": FALSE").Replace,
		"letter case":    strings.NewReplacer("SPECIFIC_RESERVATION", "specific_reservation", "tpu7x-standard-4t", "TPU7x-standard-4t").Replace,
		"anchors":        strings.NewReplacer("use: [cluster]", "use: [*id]", "id: cluster", "id: &id cluster", "jobset: {install: true}", "jobset: {<<: {install: true}}").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, printed(t, write(t, "saved.yaml", change(string(clean))))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFlagsBeatTheDeploymentFileWhichBeatsTheBlueprint(t *testing.T) {
	c := mustImport(t, Input{
		Blueprint:  small(t, "machine_type: n2-standard-4, static_node_count: 1, spot: true, labels: {a: b}", pool("")),
		Deployment: write(t, "deployment.yaml", "vars: {deployment_name: filed, static_node_count: 2, spot: , labels: {c: d}}"),
		Vars:       []string{"static_node_count=9", "static_node_count=3"},
	}).Cluster
	if p := c.Pools[0]; c.Name != "filed" || p.Type != "n2-standard-4-3" || p.Capacity != spec.Spot {
		t.Errorf("cluster %s has %s %s", c.Name, p.Capacity, p.Type)
	}
	if diff := cmp.Diff(fields{"c": "d"}, c.Raw["resourceLabels"]); diff != "" {
		t.Errorf("a variable is replaced whole: %s", diff)
	}
}

func TestAnInputIsTheSettingThenAUsedOutputThenTheVariable(t *testing.T) {
	policy := func(id, topology string) string {
		return entry(id, policyModule, "", "name: "+id+", workload_policy: {type: HIGH_THROUGHPUT, accelerator_topology: "+topology+"}")
	}
	for _, c := range []struct{ use, settings, want string }{
		{"gke, a, b", "placement_policy: {tpu_topology: 8x8}", "v6e-64"},
		{"gke, a, b", "", "v6e-16"},
		{"gke, b, a", "", "v6e-32"},
		{"gke", "", "v6e-8"},
		{"gke, a", "placement_policy: null", "v6e-4"},
	} {
		path := small(t, "machine_type: ct6e-standard-4t, placement_policy: {tpu_topology: 2x4}", policy("a", "4x4"), policy("b", "4x8"), entry("pool", nodePoolModule, c.use, c.settings))
		if got := mustImport(t, Input{Blueprint: path}).Cluster.Pools[0].Type; got != c.want {
			t.Errorf("use [%s] and settings {%s} give %s, want %s", c.use, c.settings, got, c.want)
		}
	}
}

func TestEveryUsedModuleAddsToAListWithTheLastInFront(t *testing.T) {
	network := func(id string) string {
		return entry(id, multiVPCModule, "", "network_count: 1, network_name_prefix: "+id)
	}
	c := mustImport(t, Input{Blueprint: small(t, "", network("a"), network("b"), entry("pool", nodePoolModule, "gke, a, b", ""))}).Cluster
	want := []spec.Attachment{{Network: "b-0", Subnetwork: "b-0-subnet"}, {Network: "a-0", Subnetwork: "a-0-subnet"}}
	if diff := cmp.Diff(want, c.Pools[0].AdditionalNetworks); diff != "" {
		t.Error(diff)
	}
}

func TestPathwaysIsOnWhereverItIsAskedFor(t *testing.T) {
	tpus := pool("machine_type: ct6e-standard-4t")
	for name, path := range map[string]string{
		"a variable":       small(t, "enable_pathways_for_tpus: true", tpus),
		"kubectl-apply":    small(t, "", tpus, entry("k", kubectlApplyModule, "gke", "enable_pathways_for_tpus: true")),
		"its kueue":        small(t, "", tpus, entry("k", kubectlApplyModule, "gke", "kueue: {install: true, enable_pathways_for_tpus: true}")),
		"only the cluster": small(t, "enable_pathways_for_tpus: true", tpus, entry("k", kubectlApplyModule, "gke", "enable_pathways_for_tpus: false")),
	} {
		if r := mustImport(t, Input{Blueprint: path}); !spec.On(r.Cluster.Pathways) || len(r.LeftBehind) > 0 {
			t.Errorf("%s: pathways is %v, and %v is left behind", name, r.Cluster.Pathways, r.LeftBehind)
		}
	}
}

func TestWhatIsLeftBehindIsListedAndStopsNothing(t *testing.T) {
	bucket := entry("bucket", "file-system/cloud-storage-bucket", "", `a: "$(vars.blank)", b: "$(1 +)", c: "$(no.such)"`)
	for name, c := range map[string]struct {
		vars    string
		modules []string
		want    []string
	}{
		"a module with mistakes": {"blank: ", []string{bucket}, []string{"bucket"}},
		"a setting with them":    {"blank: ", []string{pool(`timeout_create: "$(vars.blank)", auto_repair: "$(vars.blank)"`)}, []string{"pool.timeout_create", "pool.auto_repair"}},
		"part of a variable":     {"policy: {type: COMPACT, extra: 1}", []string{pool(`placement_policy: "$(vars.policy)"`)}, []string{"pool.placement_policy.extra"}},
		"an implicit input":      {"timeout_create: 1h", []string{pool("")}, []string{"vars.timeout_create"}},
		"an unknown machine":     {"blank: ", []string{pool(`machine_type: z9-huge-1, static_node_count: "$(vars.blank)"`)}, []string{"pool"}},
		"an empty pool":          {"", []string{pool("static_node_count: 0")}, []string{"pool"}},
		"a size from Terraform":  {"", []string{bucket, pool(`static_node_count: "$(bucket.size)"`)}, []string{"bucket", "pool"}},
		"a second zone":          {"", []string{pool("zones: [us-east5-b, us-east5-c]")}, []string{"pool.zones[1]"}},
		"Pathways with no TPU":   {"enable_pathways_for_tpus: true", []string{pool("")}, []string{"gke.enable_pathways_for_tpus"}},
		"queues that need an output": {
			"", []string{bucket, entry("k", kubectlApplyModule, "gke", `kueue: {install: true, config_path: q.tftpl, config_template_vars: {a: "$(bucket.name)"}}`)},
			[]string{"bucket", "k.kueue.config_path", "k.kueue.config_template_vars"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := paths(mustImport(t, Input{Blueprint: small(t, c.vars, c.modules...)})); !slices.Equal(got, c.want) {
				t.Errorf("left behind %q, want %q", got, c.want)
			}
		})
	}
}

func TestANameCannotBreakOutOfTheComment(t *testing.T) {
	text := printed(t, small(t, "", entry(`"x\nteams: [{name: t, share: 1}]\u2028\e[2J"`, "other/thing", "", "")))
	if want := "#   x teams: [{name: t, share: 1}] [2J: the whole module"; !strings.Contains(text, want) {
		t.Errorf("no %q in\n%s", want, text)
	}
}

func TestMistakesNameTheirCauseAndPlace(t *testing.T) {
	for name, c := range map[string]struct {
		in   Input
		want string
	}{
		"empty variables": {
			Input{Blueprint: small(t, "machine_type: , held: , unneeded: , where: <your-zone>", pool(`zones: ["$(vars.where)"], disk_type: "a-$(vars.held)"`))},
			`^these variables need a value: held, machine_type, where\n.*--vars held=\.\.\.,machine_type=\.\.\.,where=\.\.\.$`,
		},
		"several at once": {
			Input{Blueprint: small(t, "", pool("spot: maybe, static_node_count: -1, zones: us-east5-b"))},
			`(?s)blueprint.yaml:7:\d+: pool.spot: this must be true or false.*pool.static_node_count: this must be a whole number.*pool.zones: this must be a list$`,
		},
		"two capacities":    {Input{Blueprint: small(t, "", pool("spot: true, enable_flex_start: true"))}, `pool: the pool asks for both spot and flex`},
		"another region":    {Input{Blueprint: small(t, "", pool("zones: [us-west1-a]"))}, `us-west1-a, is not in us-east5$`},
		"a misspelt use":    {Input{Blueprint: small(t, "", entry("pool", nodePoolModule, "gek", ""))}, `use\[0\]: there is no module "gek"; did you mean "gke"`},
		"a repeated id":     {Input{Blueprint: small(t, "", pool(""), pool(""))}, `:8:\d+: .*two modules have the id "pool"`},
		"an invalid result": {Input{Blueprint: small(t, "", pool("name: Big_Pool"))}, `:7:\d+: pool, as the cluster file's pools\[0\].name: "Big_Pool" is not a valid name`},
		"a bare pair":       {Input{Blueprint: small(t, ""), Vars: []string{"zone"}}, `--vars takes NAME=VALUE`},
		"a misspelt key":    {Input{Blueprint: small(t, ""), Deployment: write(t, "d.yaml", "var: {}")}, `d.yaml:1:1: var: unknown key; did you mean "vars"`},
		"a deployment file": {Input{Blueprint: write(t, "d.yaml", "vars: {}")}, `not a blueprint.*after -d`},
		"an empty file":     {Input{Blueprint: write(t, "d.yaml", "")}, `not a blueprint`},
		"no GKE":            {Input{Blueprint: write(t, "b.yaml", "blueprint_name: slurm")}, `has no GKE cluster`},
		"no file":           {Input{Blueprint: "missing.yaml"}, `^missing.yaml: no such file`},
		"a huge file":       {Input{Blueprint: write(t, "b.yaml", strings.Repeat("#", 2<<20))}, `limit of 1 MiB`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Import(c.in)
			if !errors.As(err, new(spec.Problems)) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
				t.Errorf("got %v\nwant %s", err, c.want)
			}
		})
	}
}
