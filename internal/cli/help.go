package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	groupAnnotation = "group"
	helpWidth       = 80
)

// usage is the body of every command's help: its form, examples, commands, and flags group by group.
func usage(cmd *cobra.Command) error {
	w := cmd.OutOrStdout()
	form := cmd.UseLine()
	if cmd.HasSubCommands() {
		form = cmd.CommandPath() + " COMMAND"
	}
	fmt.Fprintf(w, "Usage:\n  %s\n", form)
	if cmd.Example != "" {
		fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprint(w, "\nCommands:\n")
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				fmt.Fprintf(w, "  %-*s  %s\n", child.NamePadding(), child.Name(), child.Short)
			}
		}
	}
	const ungrouped = "Other flags"
	var titles []string
	groups := map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		title := append(slices.Clip(f.Annotations[groupAnnotation]), ungrouped)[0]
		if groups[title] == nil {
			groups[title] = pflag.NewFlagSet(title, pflag.ContinueOnError)
			groups[title].SortFlags = false
			if title != ungrouped {
				titles = append(titles, title)
			}
		}
		groups[title].AddFlag(f)
	})
	for _, title := range append(titles, ungrouped) {
		if fs := groups[title]; fs != nil && fs.HasAvailableFlags() {
			fmt.Fprintf(w, "\n%s:\n%s", title, fs.FlagUsagesWrapped(helpWidth))
		}
	}
	return nil
}
