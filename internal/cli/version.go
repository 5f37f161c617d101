package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the module's version as the Go toolchain recorded it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print slipway's version", Example: "  slipway version", Args: positional(0, 0)}
	out := a.outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version string `json:"version"`
		}{version()}
		return out.print(v, func() error {
			a.console.Printf("slipway %s", v.Version)
			return nil
		})
	}
	return cmd
}
