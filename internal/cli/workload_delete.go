package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [NAME]",
		Short: "Stop and delete jobs",
		Long: `Stop and delete a job, with its logs. With no name, list all the jobs that
match the filters, and ask before deleting them.`,
		Example: `  slipway workload delete train --cluster c1
  slipway workload delete --cluster c1 --filter-by-status finished`,
	}
	name, filter := workloadNameFlag(cmd), workloadFilterFlags(cmd)
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		drop, err := filter.compile()
		// An empty name, as from a variable that is not set, must not come to mean every job.
		var one string
		if err == nil && (len(args) > 0 || cmd.Flags().Changed("workload")) {
			if one, err = name.existing(args); err == nil && filter.given() {
				err = spec.Invalidf("give a workload's name or filters, not both")
			}
		}
		if err != nil {
			return err
		}
		for _, flag := range []string{"filter-by-job", "filter-by-status"} {
			if f := cmd.Flags().Lookup(flag); f.Changed && f.Value.String() == "" {
				return spec.Invalidf("--%s is empty, which would match every job; leave it out if that is meant", flag)
			}
		}
		c, err := target.connect(ctx)
		if err != nil {
			return err
		}
		doomed := make([]workload.Status, 1)
		if one != "" {
			doomed[0], err = workload.Get(ctx, c.kube, one)
		} else if doomed, err = target.list(ctx, c.kube, c.kube.Namespace); err == nil {
			doomed = slices.DeleteFunc(doomed, drop)
			err = a.confirmDeletion(ctx, c.kube.Name, doomed)
		}
		if err != nil {
			return err
		}
		verb := "Would delete"
		if !a.dryRun {
			if err := workload.Delete(ctx, c.kube, doomed...); err != nil {
				return err
			}
			verb = "Deleted"
		}
		return out.print(doomed, func() error {
			for _, s := range doomed {
				a.console.Printf("%s workload %s.", verb, s.Name)
			}
			return nil
		})
	}
	return cmd
}

func (a *app) confirmDeletion(ctx context.Context, cluster string, doomed []workload.Status) error {
	if len(doomed) == 0 {
		a.console.Infof("No workload matches.")
	}
	if len(doomed) == 0 || a.dryRun || a.yes {
		return nil
	}
	asking := *a.console
	asking.Out = asking.Err
	if err := asking.Table(workloadTable(doomed, false)); err != nil {
		return err
	}
	return a.console.Confirm(ctx, fmt.Sprintf("Delete %s from cluster %s?", words.Count(len(doomed), "workload"), cluster))
}
