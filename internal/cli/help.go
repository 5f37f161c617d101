package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/ui"
)

const (
	groupAnnotation = "group"
	ungrouped       = "Other flags"
	globalGroup     = "Flags of every command"
	helpWidth       = 80
	// flagColumn is where a flag's description starts. A longer flag has a line to itself.
	flagColumn = 30
)

// help writes a command's description, form, examples, commands, and flags group by group.
func help(cmd *cobra.Command, _ []string) {
	w := cmd.OutOrStdout()
	fmt.Fprintf(w, "%s\n\nUsage:\n", ui.Fold("", description(cmd), helpWidth))
	if !onlyGroups(cmd) {
		fmt.Fprintf(w, "  %s\n", cmd.UseLine())
	}
	if cmd.HasSubCommands() {
		fmt.Fprintf(w, "  %s COMMAND\n", cmd.CommandPath())
	}
	fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
	if cmd.HasAvailableSubCommands() {
		fmt.Fprint(w, "\nCommands:\n")
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			fmt.Fprintln(w, ui.Fold(fmt.Sprintf("  %-*s  ", child.NamePadding(), child.Name()), child.Short, helpWidth))
		}
	}
	for _, g := range flagGroups(cmd) {
		fmt.Fprintf(w, "\n%s:\n", g.title)
		for _, f := range g.flags {
			label, meaning := describeFlag(f)
			if label = "  " + label + "  "; len(label) > flagColumn {
				fmt.Fprintln(w, strings.TrimRight(label, " "))
				label = ""
			}
			fmt.Fprintln(w, ui.Fold(fmt.Sprintf("%-*s", flagColumn, label), meaning, helpWidth))
		}
	}
}

// description has each paragraph on one line. Those with an indent stay as they are.
func description(cmd *cobra.Command) string {
	paragraphs := strings.Split(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n")
	for i, p := range paragraphs {
		if !strings.Contains("\n"+p, "\n ") {
			paragraphs[i] = strings.ReplaceAll(p, "\n", " ")
		}
	}
	if len(cmd.Aliases) > 0 {
		paragraphs = append(paragraphs, "It is also called "+strings.Join(cmd.Aliases, " and ")+".")
	}
	return strings.Join(paragraphs, "\n\n")
}

// onlyGroups reports whether parent made the command.
func onlyGroups(cmd *cobra.Command) bool { return cmd.FParseErrWhitelist.UnknownFlags }

type flagGroup struct {
	title string
	flags []*pflag.Flag
}

// flagGroups returns the flags that are shown, with the command's own groups first.
func flagGroups(cmd *cobra.Command) []flagGroup {
	const last = 2
	groups := []flagGroup{{title: ungrouped}, {title: globalGroup}}
	cmd.InitDefaultHelpFlag()
	cmd.Flags().Lookup("help").Usage = "show this help"
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		title := append(slices.Clip(f.Annotations[groupAnnotation]), ungrouped)[0]
		if f.Name == "help" || cmd.Root().PersistentFlags().Lookup(f.Name) == f {
			title = globalGroup
		}
		i := slices.IndexFunc(groups, func(g flagGroup) bool { return g.title == title })
		if i < 0 {
			i = len(groups) - last
			groups = slices.Insert(groups, i, flagGroup{title: title})
		}
		if !f.Hidden {
			groups[i].flags = append(groups[i].flags, f)
		}
	})
	if len(groups) == last {
		groups[0].title = "Flags"
	}
	return slices.DeleteFunc(groups, func(g flagGroup) bool { return g.flags == nil })
}

// describeFlag returns a flag as it is typed, such as "-o, --output format", and what it means.
func describeFlag(f *pflag.Flag) (label, meaning string) {
	value, meaning := pflag.UnquoteUsage(f)
	if label = strings.TrimSpace("--" + f.Name + " " + value); f.Shorthand != "" {
		label = "-" + f.Shorthand + ", " + label
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		meaning += " (default " + f.DefValue + ")"
	}
	return label, meaning
}
