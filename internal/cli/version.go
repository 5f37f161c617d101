package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/addon"
)

// release is set by the linker in a release's archives.
var release string

// version is that of the release, or else the module's as the Go toolchain recorded it.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and those of Kueue and JobSet", Example: "  slipway version", Args: positional(0, 0)}
	out := a.outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version string `json:"version"`
			Kueue   string `json:"kueue"`
			JobSet  string `json:"jobset"`
		}{version(), addon.KueueVersions().Default, addon.JobSetVersions().Default}
		return out.print(v, func() error {
			a.console.Printf("slipway %s\nIt installs Kueue %s and JobSet %s by default.", v.Version, v.Kueue, v.JobSet)
			return nil
		})
	}
	return cmd
}
