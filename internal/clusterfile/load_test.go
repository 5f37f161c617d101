package clusterfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

const header = "apiVersion: slipway/v1\n"

func load(text string) (*File, error) { return Load("-", strings.NewReader(text), nil) }

func mustLoad(t *testing.T, text string) *spec.Cluster {
	t.Helper()
	f, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return f.Cluster
}

const clean = header + `name: research
project: demo-project
zone: us-east5-b
gke_version: "1.30"
pathways: true
pools:
  - {name: a, type: v6e-16, slices: 2, capacity: spot}
  - {name: b, type: v6e-16, slices: 2, capacity: on-demand}
  - {name: c, type: h100-80gb-8, nodes: 10, capacity: flex}
  - {name: d, type: v6e-8, capacity: reservation, reservation: mine, host_maintenance_interval: AS_NEEDED}
cpu_limit: 112
kueue:
  version: v0.17.8
  config_path: queues.yaml.tftpl
  config_template_vars: {owner: Zoë 研究, tag: "1.10", "n": 3, country: "NO", ratio: 0.5, fast: true}
`

func TestFilesAsPeopleSaveThemReadAsTheCleanOne(t *testing.T) {
	want := &spec.Cluster{
		Name: "research", Project: "demo-project", Zone: "us-east5-b", GKEVersion: "1.30", Pathways: new(true),
		Pools: []spec.Pool{
			{Name: "a", Type: "v6e-16", Slices: 2, Capacity: spec.Spot},
			{Name: "b", Type: "v6e-16", Slices: 2, Capacity: spec.OnDemand},
			{Name: "c", Type: "h100-80gb-8", Nodes: 10, Capacity: spec.Flex},
			{Name: "d", Type: "v6e-8", Capacity: spec.Reserved, Reservation: "mine", HostMaintenance: "AS_NEEDED"},
		},
		CPULimit: new(resource.MustParse("112")),
	}
	want.Kueue.Version, want.Kueue.ConfigPath = "v0.17.8", "queues.yaml.tftpl"
	want.Kueue.ConfigTemplateVars = map[string]any{"owner": "Zoë 研究", "tag": "1.10", "n": int64(3), "country": "NO", "ratio": 0.5, "fast": true}

	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":              clean,
		"CRLF":               edit("\n", "\r\n"),
		"byte-order mark":    "\ufeff" + clean,
		"trailing spaces":    edit("\n", " \t \n"),
		"comments":           edit("\n", " # für später\n# more\n"),
		"document marks":     "# ours\n---\n" + clean + "---\n",
		"no final newline":   strings.TrimSpace(clean),
		"anchors and merges": edit("{name: a,", "&a {name: a,", "{name: b, type: v6e-16, slices: 2,", "{<<: *a, name: b,"),
		"quoted":             edit("slices: 2", `slices: "2"`, "pathways: true", "pathways: 'True'", "112", `"112"`),
		"unquoted":           edit(`"`, ""),
		"other numbers":      edit("slices: 2", "slices: 2.0", "nodes: 10", "nodes: 010", "pathways: true", "pathways: yes"),
		"version without v":  edit("v0.17.8", "0.17.8"),
		"letter case":        edit("spot", "Spot", "v6e-16", "V6E-16", "AS_NEEDED", "as-needed", "v0.17.8", "V0.17.8"),
		"other spellings":    edit("on-demand", "ON_DEMAND", "flex", "flex-start", "capacity: reservation", "capacity: reserved"),
		"reservation alone":  edit("capacity: reservation, ", ""),
		"keys with no value": clean + "jobset:\nmemory_limit: null\n",
		"Toolkit's keys":     edit("project:", "project_id:", "pathways: true\n", "", "kueue:\n", "kueue:\n  enable_pathways_for_tpus: true\n  wait: true\n"),
		"Toolkit's defaults": clean + "gke_cluster_exists: false\nenable_pathways_for_tpus: true\naccess_token: null\nmodule_id: null\n",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAbsentIsNotEmpty(t *testing.T) {
	c := mustLoad(t, header+"teams: []\n")
	if c.Pools != nil || c.Teams == nil {
		t.Errorf("pools = %#v, teams = %#v; want nil and empty", c.Pools, c.Teams)
	}
}

func TestClusterID(t *testing.T) {
	for text, want := range map[string]spec.Cluster{
		"cluster_id: projects/p1/locations/us-east5/clusters/c":                   {Name: "c", Project: "p1", Zone: "us-east5", MustExist: true},
		"cluster_id: projects/p1/zones/us-east5-b/clusters/c\nproject: p2":        {Name: "c", Project: "p2", Zone: "us-east5-b", MustExist: true},
		"cluster_id: projects/p1/locations/us-east5/clusters/c\nproject_id: p2":   {Name: "c", Project: "p2", Zone: "us-east5", MustExist: true},
		"cluster_id: projects/p1/locations/us-east5/clusters/c\nproject_id: null": {Name: "c", Project: "p1", Zone: "us-east5", MustExist: true},
		"cluster_id: projects/p1/locations/us-east5/clusters/c\nzone: us-east5-b": {Name: "c", Project: "p1", Zone: "us-east5-b", MustExist: true},
		"name: c\ngke_cluster_exists: true":                                       {Name: "c", MustExist: true},
	} {
		if diff := cmp.Diff(&want, mustLoad(t, header+text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestPathsStartAtTheFile(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "cluster.yaml")
	for written, want := range map[string]string{
		"q.yaml":                     filepath.Join(dir, "q.yaml"),
		"../q.yaml":                  filepath.Join(filepath.Dir(dir), "q.yaml"),
		"/etc/q.yaml":                "/etc/q.yaml",
		"https://example.com/q.yaml": "https://example.com/q.yaml",
	} {
		if err := os.WriteFile(file, []byte(header+"kueue: {config_path: '"+written+"'}"), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Load(file, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Cluster.Kueue.ConfigPath; got != want {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	// Each line that is wanted is the start of a message, after the file's name.
	for _, tc := range []struct{ name, text, want string }{
		{"all at once, in order, and none that follows from another", header + `name: Research
pools:
  - {name: a, typ: v6e-16}
  - name: a
    type: v6e-48
  - {type: v6e-16, slices: two, capacity: cheap}
teams:
memory_limit: 192 GB
kueue: {instal: true, version: [1]}
name: Research
`, `4:15: pools[0].typ: unknown key; did you mean "type"?
5:11: pools[1].name: a is the name of pools[0] too
6:11: pools[1].type:
7:5: pools[2].name: a name is required
7:28: pools[2].slices: this must be a whole number, but is "two"
7:43: pools[2].capacity: "cheap" is not one of
8:1: teams: a list with no value is ambiguous; write ` + "`teams: []`" + `
9:15: memory_limit: this must be an amount
10:9: kueue.instal: unknown key; did you mean "install"?
10:23: kueue.version: this must be text, but is a list
11:1: the key "name" is repeated; it is first on line 2
11:7: name: "Research" is not a valid name`},
		{"a stray key hides nothing", header + "poolz: []\npools: [{name: a, type: v6e-48}]", "2:1: poolz: unknown key\n3:25: pools[0].type:"},
		{"nothing like a key", header + "system_pool: {colour: red}", "2:15: system_pool.colour: unknown key; the keys here are machine_type, nodes"},
		{"shapes", header + "pools: {name: a}\nteams: [vision, null]\npathways: maybe",
			"2:1: pools: this must be a list\n3:9: teams[0]: this must hold keys and values\n3:17: teams[1]: this entry of the list is empty\n4:11: pathways: this must be true or false"},
		{"none, which is not the default", header + "pools: [{name: a, type: v6e-4, slices: 0}]", "2:40: pools[0].slices: this must be at least 1"},
		{"fraction", header + "system_pool: {nodes: 2.5}", `2:22: system_pool.nodes: this must be a whole number, but is "2.5"`},
		{"empty", "# nothing\n", " the file is empty"},
		{"a list", "- name: a", "1:1: a cluster file holds keys and values"},
		{"no version", "name: a\nzone: mars", "1:1: apiVersion: this is required\n2:7: zone:"},
		{"newer version", "apiVersion: slipway/v2\nnovelty: 1", "1:13: apiVersion: this slipway reads slipway/v1, and the file is slipway/v2; upgrade"},
		{"other version", "apiVersion: v1", `1:13: apiVersion: "v1" is not slipway/v1`},
		{"manifest", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}", "1:13: this is a Kubernetes manifest"},
		{"blueprint", "blueprint_name: a\nvars: {}", "1:1: this is a Cluster Toolkit blueprint"},
		{"tab", header + "kueue:\n\tinstall: true", "3:1: the line is indented with a tab"},
		{"second document", header + "---\nname: b", "3:1: a second document starts here"},
		{"JSON", `{"apiVersion": "slipway/v1",` + "\n" + `"nmae": "a"}`, `2: nmae: unknown key; did you mean "name"?`},
		{"bare cluster_id", header + "cluster_id: research", `2:13: cluster_id: "research" is not of the form`},
		{"cluster_id as a link", header + "cluster_id: https://container.googleapis.com/v1/projects/p/locations/us-east5/clusters/c", "2:13: cluster_id:"},
		{"cluster_id with a gap", header + "cluster_id: projects/p/locations//clusters/c", `2:13: cluster_id: "" is not a zone`},
		{"contradictions", header + `cluster_id: projects/p/locations/us-east5/clusters/c
name: d
zone: us-west1-a
project: p
project_id: q
enable_pathways_for_tpus: true
kueue: {enable_pathways_for_tpus: false}`, `3:7: name: cluster_id names the cluster c
4:7: zone: cluster_id puts the cluster in us-east5
6:13: project_id: this contradicts project
8:35: kueue.enable_pathways_for_tpus: this contradicts enable_pathways_for_tpus, which is true`},
		{"a problem under another name", header + "project_id: My Project", `2:13: project: "My Project" is not a project ID`},
		{"Toolkit's other keys", header + "kueue: {wait: false}\naccess_token: hunter2",
			"2:9: kueue.wait: remove this setting of Cluster Toolkit: slipway always waits\n3:1: access_token: remove this setting"},
		{"aliases", header + laughs, "6: aliases expand past the limit"},
		{"an alias of itself", header + "a: &a [*a]", "2: nests deeper than the limit"},
		{"nesting", header + "a: " + strings.Repeat("[", 200), "2:"},
		{"size", header + strings.Repeat("#", manifest.MaxSize), " is larger than the limit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := load(tc.text)
			problems, _ := errors.AsType[spec.Problems](err)
			want := strings.Split(tc.want, "\n")
			if len(problems) != len(want) || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got:\n%v\nwant:\n%s", err, tc.want)
			}
			for i, p := range problems {
				if !strings.HasPrefix(p.String(), "<stdin>:"+want[i]) {
					t.Errorf("got  %s\nwant <stdin>:%s", p, want[i])
				}
			}
		})
	}
}

func TestALongListOfMistakesIsCut(t *testing.T) {
	for _, pool := range []string{"- {nmae: a}\n", "- {name: a, type: v6e-48}\n"} {
		_, err := load(header + "pools:\n" + strings.Repeat(pool, 5000))
		if problems, _ := errors.AsType[spec.Problems](err); len(problems) != maxMistakes+1 || !strings.HasSuffix(err.Error(), "stopped after 50 mistakes") {
			t.Errorf("got %d problems:\n%v", len(problems), err)
		}
	}
}

func TestExplainPlacesLaterProblems(t *testing.T) {
	f, err := load(clean)
	if err != nil {
		t.Fatal(err)
	}
	got := f.Explain(errors.Join(
		fmt.Errorf("planning: %w", spec.Problems{{Path: "pools[3].slices", Message: "too many"}, {Path: "pools[0].type", Message: "not in this zone"}}),
		manifest.Origin{File: "queues.yaml.tftpl", Line: 4}.Errorf("no such variable"),
	))
	want := "queues.yaml.tftpl:4: no such variable\n<stdin>:8:21: pools[0].type: not in this zone\n<stdin>:11:5: pools[3].slices: too many"
	if _, ok := errors.AsType[spec.Problems](got); !ok || got.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", got, want)
	}
	outage := errors.New("the cloud is down")
	if got := f.Explain(errors.Join(outage, spec.Invalidf("wrong"))); !errors.Is(got, outage) {
		t.Errorf("a failure that is not the file's became %v", got)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(clean)
	f.Add(header + "a: &a {<<: [{b: 1}], b: 2, b: 3}\nkueue: {<<: *a, ? [x] : y}\ncpu_limit: .nan")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := load(text)
		if _, ok := errors.AsType[spec.Problems](err); !ok && (err != nil || file == nil) {
			t.Errorf("got %v, %v; want a file or its problems", file, err)
		}
	})
}
