package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/testkit"
	"github.com/slipway-dev/slipway/internal/ui"
)

// TestEveryFlagOfXPKIsTakenOrDocumented walks xpk's own table of flags.
func TestEveryFlagOfXPKIsTakenOrDocumented(t *testing.T) {
	table, err := os.ReadFile(testkit.Reference(t, "xpk-flags.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var manual strings.Builder
	for _, page := range []string{"from-xpk.md", "batch.md"} {
		text, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		manual.Write(text)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		columns := strings.Split(row, "\t")
		command := strings.Fields(columns[0])
		// The sandbox takes the place of kind, and config's own flags say nothing that its keys do not.
		if command[0] == "kind" || command[0] == "config" || command[0] == "version" {
			continue
		}
		for flag := range strings.SplitSeq(columns[1], ",") {
			if !strings.HasPrefix(flag, "--") {
				continue
			}
			root := (&app{console: &ui.Console{}}).rootCommand()
			if cmd, _, _ := root.Find(command); cmd.CommandPath() != "slipway "+columns[0] {
				t.Fatalf("there is no command %s", columns[0])
			}
			_, err := expandFlags(root, append(command, flag))
			if err != nil && (!strings.Contains(err.Error(), "is not supported") || !strings.Contains(manual.String(), "`"+flag+"`")) {
				t.Errorf("%s %s is neither taken nor documented as refused: %v", columns[0], flag, err)
			}
		}
	}
}
