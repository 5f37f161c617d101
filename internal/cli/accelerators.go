package cli

import (
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) acceleratorsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accelerators [PATTERN]",
		Short: "List the TPU, GPU and CPU types",
		Long: `List the types that --tpu-type and --device-type take. PATTERN is part of a
name, a glob such as 'v5p-4x4x*', or one of tpu, gpu and cpu.`,
		Example: "  slipway accelerators v6e",
		Args:    positional(0, 1),
	}
	out := a.outputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		pattern := strings.ToLower(strings.Join(args, ""))
		entries := slices.DeleteFunc(catalog.All(), func(e catalog.Entry) bool { return !matches(e, pattern) })
		if len(entries) == 0 {
			_, err := catalog.Parse(pattern)
			return spec.Invalidf("%v", err)
		}
		return out.print(entries, func() error {
			table := ui.NewTable("NAME", "KIND", "CHIPS", "VMS", "TOPOLOGY", "MACHINE_TYPE", "ALSO")
			for _, e := range entries {
				table.Row(e.Name, e.Kind, e.Chips(), e.VMsPerSlice, e.Topology, e.MachineType, strings.Join(e.Aliases, ","))
			}
			return a.console.Table(table)
		})
	}
	return cmd
}

func matches(e catalog.Entry, pattern string) bool {
	return strings.EqualFold(string(e.Kind), pattern) || slices.ContainsFunc(append(e.Aliases, e.Name), func(name string) bool {
		glob, _ := path.Match(pattern, name) // A malformed glob is just text.
		return glob || strings.Contains(name, pattern)
	})
}
