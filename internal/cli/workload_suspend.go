package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadSuspendCommand() *cobra.Command {
	return a.switchCommand(true, "Suspended workload %s. Its pods stop, and its quota goes to others.", &cobra.Command{
		Use:   "suspend NAME",
		Short: "Stop a job and free its quota, until it is resumed",
		Long: `Take a job out of its queue. If it runs, its pods are deleted with their logs,
and it starts from the beginning when it is resumed.`,
		Example: "  slipway workload suspend train --cluster c1",
	})
}

func (a *app) workloadResumeCommand() *cobra.Command {
	return a.switchCommand(false, "Resumed workload %s. It is back in its queue.", &cobra.Command{
		Use:     "resume NAME",
		Short:   "Put a suspended job back in its queue",
		Example: "  slipway workload resume train --cluster c1",
	})
}

func (a *app) switchCommand(suspended bool, done string, cmd *cobra.Command) *cobra.Command {
	return aboutWorkload(a, cmd, func(ctx context.Context, c *kube.Client, name string, _ workload.Commander) (workload.Switch, error) {
		return workload.SetSuspended(ctx, c, name, suspended, a.dryRun)
	}, func(s workload.Switch) error {
		switch {
		case !s.Changed && suspended:
			a.console.Printf("Workload %s is suspended already.", s.Name)
		case !s.Changed:
			a.console.Printf("Workload %s is not suspended.", s.Name)
		case a.dryRun:
			a.console.Printf("Would %s workload %s.", cmd.Name(), s.Name)
		default:
			a.console.Printf(done, s.Name)
		}
		return nil
	})
}
