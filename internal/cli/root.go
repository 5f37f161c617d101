// Package cli is slipway's commands. A command parses, calls and prints.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/config"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
	"github.com/slipway-dev/slipway/internal/trace"
	"github.com/slipway-dev/slipway/internal/ui"
)

// app is what every command of one run shares.
type app struct {
	console *ui.Console
	// env is the process's environment; with --sandbox, under the sandbox's variables.
	env config.Env

	sandbox, dryRun, yes, verbose bool
}

// Main runs slipway in this process and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	console := ui.NewConsole(os.Stdin, os.Stdout, os.Stderr)
	console.Plain = os.Getenv("NO_COLOR") != ""
	err := run(ctx, console, os.Getenv, args)
	if err != nil && !errors.Is(err, errSilent) {
		console.Error(err)
	}
	return exitCode(err)
}

func run(ctx context.Context, console *ui.Console, env config.Env, args []string) error {
	a := &app{console: console, env: env}
	root := a.rootCommand()
	if len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		root.SetArgs(a.prepareCompletion(root, args))
		return root.ExecuteContext(ctx)
	}
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	args, err := expandFlags(root, args)
	if err != nil {
		return err
	}
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func (a *app) rootCommand() *cobra.Command {
	root := parent("slipway", "Take a GKE cluster of TPUs, GPUs or CPUs from nothing to running queued training jobs",
		a.workloadCommand(),
		a.batchCommand(),
		a.runCommand(),
		a.jobCommand(),
		a.shellCommand(),
		a.initCommand(),
		a.planCommand(),
		a.applyCommand(),
		a.renderCommand(),
		a.importCommand(),
		a.schemaCommand(),
		a.demoCommand(),
		a.clusterCommand(),
		a.storageCommand(),
		a.infoCommand(),
		a.topCommand(),
		a.inspectorCommand(),
		a.acceleratorsCommand(),
		a.sandboxCommand(),
		a.configCommand(),
		a.doctorCommand(),
		a.completionCommand(),
		a.versionCommand(),
	)
	root.Example = `  slipway demo
  slipway cluster create --cluster c1 --zone us-east5-b --tpu-type v6e-16 --spot`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(a.console.In)
	root.SetOut(a.console.Out)
	root.SetErr(a.console.Err)
	root.SetHelpFunc(help)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return spec.Invalidf("%v; see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if a.verbose {
			cmd.SetContext(trace.To(cmd.Context(), a.console.Trace()))
		}
		// What is offline reads nothing, so it needs no sandbox to be up.
		if offline, _ := cmd.Flags().GetBool("offline"); a.sandbox && !offline {
			return a.aimAtSandbox(cmd.Context())
		}
		return nil
	}
	a.globalFlags(root.PersistentFlags())
	return root
}

// parent makes a command that only groups others.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs,
		// The flags belong to the subcommand that was meant, so name that mistake first.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, child := range cmd.Commands() {
				if child.IsAvailableCommand() {
					names = append(names, child.Name())
				}
			}
			switch {
			case len(args) > 0:
				return spec.Invalidf("`%s` has no command %q; it has %s%s", cmd.CommandPath(), args[0], strings.Join(names, ", "), suggest.Hint(args[0], names))
			case cmd.HasParent():
				return spec.Invalidf("`%s` needs a command: %s", cmd.CommandPath(), strings.Join(names, ", "))
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(children...)
	cmd.Example = children[0].Example
	return cmd
}

// positional accepts between least and most arguments. Every command without children sets it as its Args.
func positional(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > most:
			return spec.Invalidf("unexpected argument %q; the form is `%s`, and a value with spaces needs quotes", args[most], cmd.UseLine())
		case len(args) < least:
			return spec.Invalidf("an argument is missing; the form is `%s`", cmd.UseLine())
		}
		return nil
	}
}
