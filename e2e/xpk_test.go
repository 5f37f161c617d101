package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-dev/slipway/internal/testkit"
)

// xpk TEXT [ARGUMENT...] runs, through a shell and with only the program's name changed,
// the one line of xpk's documented command lines that holds TEXT.
func xpkCommand(ts *testscript.TestScript, _ bool, args []string) {
	data, err := os.ReadFile(filepath.Join(ts.Getenv("REFERENCE"), "xpk-command-lines.txt"))
	ts.Check(err)
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.Contains(line, args[0]) })
	if len(lines) != 1 {
		ts.Fatalf("%d command lines hold %q", len(lines), args[0])
	}
	ts.Check(ts.Exec("sh", append([]string{"-c", "slipway" + strings.TrimPrefix(lines[0], "xpk") + ` "$@"`, "sh"}, args[1:]...)...))
}

// TestEveryXPKLineAboutJobsIsRun fails for a line that no script runs, or that one runs only as a dry run.
func TestEveryXPKLineAboutJobsIsRun(t *testing.T) {
	data, err := os.ReadFile(testkit.Reference(t, "xpk-command-lines.txt"))
	check(t, err)
	scripts, err := filepath.Glob("testdata/*.txtar")
	check(t, err)
	lines := regexp.MustCompile(`(?m)^xpk (workload|batch|run|shell|job|info|inspector)\b.*`).FindAllString(string(data), -1)
	if len(lines) == 0 {
		t.Fatal("there is no line about jobs")
	}
	step := regexp.MustCompile(`(?m)^(?:\[reference\] )?xpk '([^']+)'(.*)`)
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		check(t, err)
		for _, m := range step.FindAllStringSubmatch(string(text), -1) {
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, m[1]) && !strings.Contains(m[2], "--dry-run") })
		}
	}
	for _, line := range lines {
		t.Errorf("no script runs: %s", line)
	}
}
