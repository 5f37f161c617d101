package e2e

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-dev/slipway/internal/testkit"
)

// manual PAGE TEXT runs the one block of shell on a page of docs that has TEXT in it, as a reader who says yes would.
func manualCommand(ts *testscript.TestScript, _ bool, args []string) {
	var blocks []string
	for _, m := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(ts.ReadFile(filepath.Join(testkit.Root(), "docs", args[0])), -1) {
		if strings.Contains(m[1], args[1]) {
			blocks = append(blocks, m[1])
		}
	}
	if len(blocks) != 1 {
		ts.Fatalf("%d blocks of %s have %q, want 1", len(blocks), args[0], args[1])
	}
	ts.Logf("%s", blocks[0])
	ts.Check(ts.Exec("bash", "-e", "-o", "pipefail", "-c", `slipway() { command slipway --yes "$@"; }`+"\n"+blocks[0]))
}
