package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	const page, mark = "docs/commands.md", "<!-- The rest is generated from the commands' help. -->\n"
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(manual), mark)
	r, root, indent := reference{described: map[[2]string]string{}}, newRoot(), regexp.MustCompile(`(?m)^  `)
	r.WriteString("\n## Flags of every command\n")
	r.flags("", flagGroups(root)[0].flags)
	commands := slices.DeleteFunc(shown(root), onlyGroups)
	r.WriteString("\n## Commands\n\n| Command | Does |\n| --- | --- |\n")
	for _, cmd := range commands {
		fmt.Fprintf(&r, "| %s | %s |\n", link(cmd), cmd.Short)
	}
	for _, cmd := range commands {
		fmt.Fprintf(&r, "\n### %s\n\n`%s`\n\n%s\n\n```sh\n%s\n```\n", title(cmd), cmd.UseLine(),
			indent.ReplaceAllString(markdown(description(cmd)), "    "), indent.ReplaceAllString(cmd.Example, ""))
		var own []*pflag.Flag
		for _, g := range flagGroups(cmd) {
			if g.title != globalGroup {
				own = append(own, g.flags...)
			}
		}
		r.flags(link(cmd), own)
	}
	testkit.Golden(t, filepath.Join("../../..", page), []byte(prose+mark+r.String()))
}

func title(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "slipway ") }

func link(cmd *cobra.Command) string {
	return "[`" + title(cmd) + "`](#" + strings.ReplaceAll(title(cmd), " ", "-") + ")"
}

func markdown(text string) string { return strings.NewReplacer("<", "&lt;", "*", `\*`).Replace(text) }

// reference describes each flag once. Later commands that have it point back.
type reference struct {
	strings.Builder
	described map[[2]string]string
}

func (r *reference) flags(command string, flags []*pflag.Flag) {
	var rows string
	var sources []string
	shared := map[string][]string{}
	for _, f := range flags {
		label, meaning := describeFlag(f)
		source, seen := r.described[[2]string{label, meaning}]
		if !seen {
			r.described[[2]string{label, meaning}] = command
			rows += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(label, "|", `\|`), strings.ReplaceAll(markdown(meaning), "|", `\|`))
			continue
		}
		if shared[source] == nil {
			sources = append(sources, source)
		}
		shared[source] = append(shared[source], "`--"+f.Name+"`")
	}
	if rows != "" {
		r.WriteString("\n| Flag | Meaning |\n| --- | --- |\n" + rows)
	}
	if sources != nil {
		r.WriteString("\n")
	}
	for _, source := range sources {
		fmt.Fprintf(r, "- As for %s: %s\n", source, strings.Join(shared[source], ", "))
	}
}
