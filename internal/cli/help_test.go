package cli

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/ui"
)

func newRoot() *cobra.Command { return (&app{console: &ui.Console{}}).rootCommand() }

// shown returns a command and all those beneath it that help lists.
func shown(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(all, shown(child)...)
		}
	}
	return all
}

func TestEveryCommandsHelpHasAnExampleAndFits80Columns(t *testing.T) {
	for _, cmd := range shown(newRoot()) {
		path := cmd.CommandPath()
		if !strings.Contains(strings.ReplaceAll(cmd.Example, " --sandbox", ""), path) {
			t.Errorf("%s has no example of itself", path)
		}
		if !regexp.MustCompile(`^[A-Z].*[^.]$`).MatchString(cmd.Short) {
			t.Errorf("%s: %q should start with a capital and have no full stop", path, cmd.Short)
		}
		var text bytes.Buffer
		cmd.SetOut(&text)
		help(cmd, nil)
		for line := range strings.Lines(text.String()) {
			if ansi.StringWidth(line) > helpWidth {
				t.Errorf("%s: too wide: %s", path, line)
			}
		}
	}
}

func TestFlagsAreNamedAndDescribedAlike(t *testing.T) {
	var (
		name       = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
		goType     = regexp.MustCompile(` (u?int\d*|float\d*|string\w*|func|value)$`)
		wrongStyle = regexp.MustCompile(`^$|\.$|; repeatable|may be repeated|\(default.*\(default`)
		shorthands = map[string]string{}
	)
	for _, cmd := range shown(newRoot()) {
		for _, g := range flagGroups(cmd) {
			for _, f := range g.flags {
				label, meaning := describeFlag(f)
				if !name.MatchString(f.Name) || goType.MatchString(label) || wrongStyle.MatchString(meaning) {
					t.Errorf("%s: %s: %q; name the value in backquotes, with no full stop, and end with (repeatable) if it is", cmd.CommandPath(), label, meaning)
				}
				// Slurm's letters are kept where Slurm's scripts are run.
				if cmd.Name() == "batch" || cmd.Name() == "run" || strings.HasPrefix(cmd.CommandPath(), "slipway shell") {
					continue
				}
				if short, seen := shorthands[f.Name]; seen && short != f.Shorthand {
					t.Errorf("%s: --%s has the letter %q here and %q elsewhere", cmd.CommandPath(), f.Name, f.Shorthand, short)
				}
				shorthands[f.Name] = f.Shorthand
			}
		}
	}
}
