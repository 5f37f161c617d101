package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// completionCommand takes the place of cobra's own, whose help and mistakes are unlike the other commands'.
func (a *app) completionCommand() *cobra.Command {
	type command = *cobra.Command
	type writer = func(root command, w io.Writer, describe bool) error
	shell := func(name, use string, write writer) command {
		cmd := &cobra.Command{Use: name, Short: "Print the completion script for " + name, Example: "  " + use, Args: positional(0, 0)}
		bare := cmd.Flags().Bool("no-descriptions", false, "offer only names")
		cmd.RunE = func(cmd command, _ []string) error { return write(cmd.Root(), a.console.Out, !*bare) }
		return cmd
	}
	either := func(with, without func(command, io.Writer) error) writer {
		return func(root command, w io.Writer, describe bool) error {
			if describe {
				return with(root, w)
			}
			return without(root, w)
		}
	}
	return parent("completion", "Complete commands, flags and names in your shell",
		shell("bash", `eval "$(slipway completion bash)"`, command.GenBashCompletionV2),
		shell("zsh", `slipway completion zsh > "${fpath[1]}/_slipway"`, either(command.GenZshCompletion, command.GenZshCompletionNoDesc)),
		shell("fish", "slipway completion fish > ~/.config/fish/completions/slipway.fish", command.GenFishCompletion),
		shell("powershell", "slipway completion powershell | Out-String | Invoke-Expression", either(command.GenPowerShellCompletionWithDesc, command.GenPowerShellCompletion)),
	)
}
