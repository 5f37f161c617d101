package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/config"
	"github.com/slipway-dev/slipway/internal/spec"
)

// configKeys maps each key to the check of its value.
func configKeys() map[string]func(string) error {
	return map[string]func(string) error{
		config.KeyProject: spec.CheckProject,
		config.KeyZone:    spec.CheckLocation,
		config.KeyCluster: func(name string) error { return spec.CheckName(name, spec.MaxGKEName) },

		config.KeyBatchImage:   spec.CheckImage,
		config.KeyBatchDir:     spec.CheckWorkingDir,
		config.KeyShellImage:   spec.CheckImage,
		config.KeyShellDir:     spec.CheckWorkingDir,
		config.KeyShellCommand: checkShellCommand,
	}
}

func configKey(key string) (func(string) error, error) {
	check, ok := configKeys()[key]
	if !ok {
		return nil, spec.Invalidf("there is no key %q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(configKeys())), ", "))
	}
	return check, nil
}

func (a *app) configCommand() *cobra.Command {
	return parent("config", "Store defaults for --project, --zone and --cluster", a.configGetCommand(), a.configSetCommand())
}

func (a *app) configGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get KEY", Short: "Print a stored default", Example: "  slipway config get zone", Args: positional(1, 1)}
	out := a.outputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if _, err := configKey(args[0]); err != nil {
			return err
		}
		file, err := a.env.Load()
		if err != nil {
			return err
		}
		return out.print(map[string]string{args[0]: file.Configs[args[0]]}, func() error {
			a.console.Printf("%s", file.Configs[args[0]])
			return nil
		})
	}
	return cmd
}

func (a *app) configSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Store a default: project-id, zone or cluster-name",
		Long: `Store a default: project-id, zone or cluster-name. An empty value removes it.
A flag comes first, then gcloud's configuration, then these.

For batch and run there are batch-image and batch-working-directory. For shell
there are shell-image, shell-working-directory and shell-interactive-command.`,
		Example: "  slipway config set cluster-name c1",
		Args:    positional(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			key, value := args[0], args[1]
			check, err := configKey(key)
			if err != nil {
				return err
			}
			if err := check(value); value != "" && err != nil {
				return spec.Invalidf("%s: %v", key, err)
			}
			if a.would("set %s to %q", key, value) {
				return nil
			}
			return a.env.Set(key, value)
		},
	}
}
