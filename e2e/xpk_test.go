package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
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
