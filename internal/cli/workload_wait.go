package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait NAME",
		Short: "Wait for a job to end",
		Long: `Wait for a job to end. The exit code is 0 if it succeeded, 125 if it failed,
124 if the time ran out, and 1 if it does not exist or was deleted.`,
		Example: "  slipway workload wait train --cluster c1 --timeout 2h",
	}
	name := workloadNameFlag(cmd)
	var timeout duration
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) { fs.Var(&timeout, "timeout", "longest time to wait (default: no limit)") })
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, c, err := target.reach(cmd.Context(), name, args)
		if err != nil {
			return err
		}
		return target.wait(cmd.Context(), c.kube, name, waitOptions{timeout: time.Duration(timeout), out: out})
	}
	return cmd
}

type waitOptions struct {
	timeout time.Duration
	follow  bool
	// out is nil where the command's result is something else.
	out *output
}

var errTimedOut = errors.New("timed out")

// wait prints how a workload ended, and returns the error that sets the exit code.
func (t *workloadTarget) wait(ctx context.Context, c *kube.Client, name string, o waitOptions) error {
	console := t.app.console
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, errTimedOut)
		defer cancel()
	}
	var (
		status workload.Status
		shown  string
		err    error
	)
	if o.follow {
		err = t.app.printLogs(ctx, c, name, workload.LogOptions{Follow: true, Tail: -1, Report: func(s workload.Status) { status = s }}, false)
	}
	if err == nil {
		status, err = workload.Wait(ctx, c, name, func(s workload.Status) {
			if line := strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, s.State, s.Reason), ": "); line != shown {
				shown = line
				console.Infof("%s", line)
			}
		})
	}
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errTimedOut):
		err = exitError{exitTimedOut, fmt.Errorf("gave up on workload %s after %s; it is still %s\nSee why with: %s",
			name, o.timeout, cmp.Or(status.State, "there"), t.command("why", name))}
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w; workload %s goes on\nFollow it with: %s --follow\nStop it with: %s",
			context.Cause(ctx), name, t.command("logs", name), t.command("delete", name))
	case err != nil:
		return err
	case status.State == workload.Failed:
		err = exitError{exitWorkloadFailed, fmt.Errorf("workload %s failed: %s\nSee why with: %s\nRead its output with: %s",
			name, status.Reason, t.command("why", name), t.command("logs", name))}
	}
	switch {
	case o.out != nil && o.out.json && status.State != "":
		return cmp.Or(console.JSON(status), err)
	case err != nil:
		return err
	case o.out == nil || o.follow:
		console.Infof("Workload %s succeeded.", name)
	default:
		console.Printf("Workload %s succeeded.", name)
	}
	return nil
}
