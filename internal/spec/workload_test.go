package spec

import (
	"slices"
	"strings"
	"testing"
)

func inShell(name string) (string, bool) { return "from the shell", name == "INHERITED" }

func TestEnvFilesAreReadAsPeopleWriteThem(t *testing.T) {
	text := `# A comment.

PLAIN=a=b#c
export EXPORTED=1
	SPACED = two words  # and a comment
EMPTY=
NOTHING= # only a comment
SINGLE='$HOME \" # kept'  # not kept
DOUBLE="say \"hi\" \\ \$x \n"
LINES="one
two"
INHERITED
export=also a name
LAST=no newline`
	want := []EnvVar{
		{"PLAIN", "a=b#c"}, {"EXPORTED", "1"}, {"SPACED", "two words"}, {"EMPTY", ""}, {"NOTHING", ""},
		{"SINGLE", `$HOME \" # kept`}, {"DOUBLE", `say "hi" \ $x \n`}, {"LINES", "one\ntwo"},
		{"INHERITED", "from the shell"}, {"export", "also a name"}, {"LAST", "no newline"},
	}
	if got, err := ParseEnvFile("f", text, inShell); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestEnvFileMistakesGiveTheLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"A='1\n2'\nB=\"secret":   "f:3: the quote",
		"A='secret' more":        "f:1: there is text after",
		"\nTOKEN: secret":        "f:2: a variable is NAME=VALUE",
		"=secret":                "f:1: a variable is NAME=VALUE",
		"MISSING":                "f:1: a variable is NAME=VALUE, or the NAME of one that is set",
		"KEY=begin\nsecret":      "f:2: a variable is NAME=VALUE",
		"A=secret\n\nexport A=2": "f:3: A is repeated; it is first on line 1",
		"A=secret\x00and after":  "f:1: the value of A",
	} {
		_, err := ParseEnvFile("f", text, inShell)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s...", text, err, want)
		}
	}
}

func TestExitCodes(t *testing.T) {
	if got, err := ParseExitCodes("1, 254-255,"); err != nil || !slices.Equal(got, []int32{1, 254, 255}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"0", "256", "5-3", "-1", "1-", "x"} {
		if got, err := ParseExitCodes(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestWorkloadMistakesNameTheirSetting(t *testing.T) {
	for i, c := range []struct {
		path   string
		change func(*Workload)
	}{
		{"", func(w *Workload) { w.Image = "localhost:5000/a/b_c:V1@sha256:" + strings.Repeat("0", 64) }},
		{"", func(w *Workload) { w.Type, w.Nodes = "l4-1", 2000 }},
		{"workload", func(w *Workload) { w.Name = "Train" }},
		{"pool.type", func(w *Workload) { w.Type = "v6e-48" }},
		{"pool.type", func(w *Workload) { w.Type, w.Pathways = "l4-1", &Pathways{} }},
		{"pool.nodes", func(w *Workload) { w.Nodes = 2 }},
		{"pool.slices", func(w *Workload) { w.Type, w.Slices = "l4-1", 2 }},
		{"command", func(w *Workload) { w.Command = " " }},
		{"command", func(w *Workload) { w.Command = "echo \xff" }},
		{"command", func(w *Workload) { w.Command = strings.Repeat("x", 128<<10) }},
		{"docker-image", func(w *Workload) { w.Image = "https://gcr.io/p/i" }},
		{"docker-image", func(w *Workload) { w.Image = "gcr.io/p/Trainer" }},
		{"docker-name", func(w *Workload) { w.Container = "my_job" }},
		{"debug-dump-gcs", func(w *Workload) { w.DebugDump = "/tmp" }},
		{"debug-dump-gcs", func(w *Workload) { w.DebugDump, w.Env = "gs://b", []EnvVar{{"XLA_FLAGS", ""}} }},
		{"mtc-enabled", func(w *Workload) { w.MultiTier = true }},
		{"require-topology", func(w *Workload) { w.RequireTopology = "a rack" }},
		{"headless", func(w *Workload) { w.Pathways = &Pathways{Headless: true} }},
		{"elastic-slices", func(w *Workload) { w.Pathways = &Pathways{ElasticSlices: 2} }},
	} {
		w := Workload{Name: "train", Type: "v6e-16", Image: "python:3.12", Command: "true"}
		c.change(&w)
		var paths []string
		for _, p := range w.Validate() {
			paths = append(paths, p.Path)
		}
		if got := strings.Join(paths, " "); got != c.path {
			t.Errorf("case %d: problems at %q, want %q", i, got, c.path)
		}
	}
}
