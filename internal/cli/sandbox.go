package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
)

// aimAtSandbox serves --sandbox: it lays the running sandbox's variables over a.env.
func (a *app) aimAtSandbox(context.Context) error {
	s, err := a.openSandbox()
	if err == nil {
		a.env = a.env.With(s.Env())
	}
	return err
}

func (a *app) openSandbox() (*sandbox.Sandbox, error) {
	home, err := a.env.Home()
	if err != nil {
		return nil, err
	}
	return sandbox.Open(home)
}

// inSandbox makes the body of a command that needs a running sandbox.
func (a *app) inSandbox(run func(context.Context, *sandbox.Sandbox, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := a.openSandbox()
		if err == nil {
			err = run(cmd.Context(), s, args)
		}
		if refused, ok := errors.AsType[sandbox.RefusedError](err); ok {
			return spec.Invalidf("%v", refused)
		}
		return err
	}
}

// would reports whether this is a dry run, and if so says what is left undone.
func (a *app) would(format string, args ...any) bool {
	if a.dryRun {
		a.console.Sayf("Would %s.", fmt.Sprintf(format, args...))
	}
	return a.dryRun
}

func (a *app) sandboxCommand() *cobra.Command {
	cmd := parent("sandbox", "Run a stand-in for Google Cloud on this machine",
		a.sandboxUpCommand(), a.sandboxDownCommand(), a.sandboxStatusCommand(), a.sandboxEnvCommand(),
		a.sandboxRequestsCommand(), a.sandboxReserveCommand(), a.sandboxFaultCommand(),
		&cobra.Command{
			Use: "serve", Hidden: true, Args: positional(0, 0),
			RunE: func(cmd *cobra.Command, _ []string) error {
				return sandbox.Serve(cmd.Context(), a.console.In, a.console.Out)
			},
		})
	// These commands are aimed at the sandbox already, so --sandbox must not need one to be up.
	cmd.PersistentPreRun = func(*cobra.Command, []string) {}
	return cmd
}

func (a *app) sandboxUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start the sandbox in the background",
		Long: `Start the sandbox in the background, on loopback only. The first start builds
Kubernetes, Kueue and JobSet from source, which needs Go and takes several minutes.`,
		Example: `  slipway sandbox up --run-commands
  slipway --sandbox cluster create --cluster c1 --zone us-east5-b \
    --tpu-type v6e-16 --spot`,
		Args: positional(0, 0),
	}
	var options sandbox.Options
	var opTime, latency duration
	cmd.Flags().BoolVar(&options.RunCommands, "run-commands", false, "run workloads' commands as local processes, with your rights")
	cmd.Flags().Var(&opTime, "op-seconds", "how many `seconds` each cloud operation takes")
	cmd.Flags().Var(&latency, "latency", "how long a client's round trip to the cloud or to Kubernetes takes, such as 50ms")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.OpSeconds, options.LatencySeconds = time.Duration(opTime).Seconds(), time.Duration(latency).Seconds()
		// Connecting takes two round trips, and clients give TLS ten seconds.
		if options.LatencySeconds > 2 {
			return spec.Invalidf("--latency is %s, and the most is 2s; a number alone means seconds, so write the unit, as in 50ms", &latency)
		}
		home, err := a.env.Home()
		if err != nil || a.would("start the sandbox with %s", options) {
			return err
		}
		if _, err := sandbox.Up(cmd.Context(), home, options, func(news string) { a.console.Infof("%s", news) }); err != nil {
			return err
		}
		a.console.Infof(`The sandbox is up. Add --sandbox to a command, or run: eval "$(slipway sandbox env)"`)
		return nil
	}
	return cmd
}

func (a *app) sandboxDownCommand() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop the sandbox and discard everything in it", Example: "  slipway sandbox down", Args: positional(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := a.env.Home()
			if err != nil || a.would("stop the sandbox and discard everything in it") {
				return err
			}
			if err := sandbox.Down(cmd.Context(), home); err != nil {
				return err
			}
			a.console.Infof("The sandbox is down.")
			return nil
		},
	}
}

func (a *app) sandboxStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List what exists in the sandbox; fail if none is up", Example: "  slipway sandbox status", Args: positional(0, 0)}
	out := a.outputFlag(cmd)
	cmd.RunE = a.inSandbox(func(ctx context.Context, s *sandbox.Sandbox, _ []string) error {
		status, err := s.Status(ctx)
		if err != nil {
			return err
		}
		for _, problem := range status.Problems {
			a.console.Warnf("%s", problem)
		}
		return out.print(status, func() error {
			a.console.Sayf("The sandbox is up at %s with %s.", status.CloudURL, status.Options)
			if len(status.Resources) == 0 {
				a.console.Printf("It holds nothing.")
				return nil
			}
			table := ui.NewTable("KIND", "PROJECT", "LOCATION", "NAME", "STATUS").Minor("PROJECT")
			for _, r := range status.Resources {
				table.Row(r.Kind, r.Project, r.Location, r.Name, r.Status)
			}
			return a.console.Table(table)
		})
	})
	return cmd
}

func (a *app) sandboxEnvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "env",
		Short:   "Print the variables that aim slipway, gcloud and xpk at the sandbox",
		Example: `  eval "$(slipway sandbox env)"`,
		Args:    positional(0, 0),
	}
	out := a.outputFlag(cmd)
	cmd.RunE = a.inSandbox(func(_ context.Context, s *sandbox.Sandbox, _ []string) error {
		return out.print(s.Env(), func() error {
			_, err := fmt.Fprint(a.console.Out, sandbox.Exports(s.Env()))
			return err
		})
	})
	return cmd
}

func (a *app) sandboxRequestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "requests",
		Short:   "Print every cloud request and every write to Kubernetes, as lines of JSON",
		Example: `  slipway sandbox requests | jq -r 'select(.method != "GET") | .path'`,
		Args:    positional(0, 0),
	}
	format := cmd.Flags().StringP("output", "o", "json", "`format` of the result: only json")
	cmd.RunE = a.inSandbox(func(_ context.Context, s *sandbox.Sandbox, _ []string) error {
		if *format != "json" {
			return spec.Invalidf("requests are printed only as json, not as %q", *format)
		}
		return s.Requests(a.console.Out)
	})
	return cmd
}
