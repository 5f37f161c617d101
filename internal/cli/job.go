package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) jobCommand() *cobra.Command {
	return parent("job", "List, inspect and cancel the jobs of batch, run and shell",
		a.jobListCommand(), a.jobInfoCommand(), a.jobLogsCommand(), a.jobCancelCommand())
}

// onJobs makes a command act on the jobs that its arguments name, once all have been found.
func (a *app) onJobs(cmd *cobra.Command, act func(context.Context, *kube.Client, []*batchv1.Job, *output) error) *cobra.Command {
	target, out := a.batchTargetFlags(cmd, "n"), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		for _, name := range names {
			if len(validation.IsDNS1123Label(name)) > 0 {
				return spec.Invalidf("%q is not the name of a job: one has lower-case letters, digits and hyphens", name)
			}
		}
		c, err := target.connect(cmd.Context())
		if err != nil {
			return err
		}
		if err := target.checkTeam(cmd.Context(), c.kube, len(names)); err != nil {
			return err
		}
		jobs := make([]*batchv1.Job, len(names))
		for i, name := range names {
			if jobs[i], err = batch.Get(cmd.Context(), c.kube, name); err != nil {
				return err
			}
		}
		return act(cmd.Context(), c.kube, jobs, out)
	}
	return cmd
}

func (a *app) jobListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List jobs and shells", Example: "  slipway job ls --cluster c1", Args: positional(0, 0)}
	return a.onJobs(cmd, func(ctx context.Context, c *kube.Client, _ []*batchv1.Job, out *output) error {
		all, err := batch.List(ctx, c)
		if err != nil {
			return err
		}
		return out.print(all, func() error {
			table := ui.NewTable("NAME", "STATUS", "DONE", "USER", "QUEUE", "AGE", "REASON").Minor("QUEUE")
			for _, s := range all {
				table.Row(s.Name, s.State, fmt.Sprintf("%d/%d", s.Succeeded, s.Total), s.User, s.Queue, ui.Age(s.Created), s.Reason)
			}
			return a.console.Table(table)
		})
	})
}

func (a *app) jobInfoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "info NAME", Aliases: []string{"describe"}, Short: "Show a job's settings, variables and pods", Example: "  slipway job info sweep-48213907 --cluster c1", Args: positional(1, 1)}
	return a.onJobs(cmd, func(ctx context.Context, c *kube.Client, jobs []*batchv1.Job, out *output) error {
		info, err := batch.Describe(ctx, c, jobs[0])
		if err != nil {
			return err
		}
		return out.print(info, func() error { return a.showJob(info) })
	})
}

func (a *app) showJob(info *batch.Info) error {
	requests := labels.Set{}
	for name, amount := range info.Requests {
		requests[string(name)] = amount.String()
	}
	for _, field := range [][2]string{
		{"Name", info.Name}, {"Status", strings.TrimSuffix(string(info.State)+": "+info.Reason, ": ")},
		{"Script", info.Script}, {"Array", info.Array}, {"User", info.User}, {"Age", ui.Age(info.Created)},
		{"Queue", info.Queue}, {"Priority", info.Priority}, {"Image", info.Image}, {"Requests", requests.String()},
		{"Mounts", strings.Join(info.Mounts, ", ")}, {"Labels", labels.Set(info.Labels).String()},
	} {
		a.console.Hang(cmp.Or(field[1], "-"), "%-10s", field[0]+":")
	}
	if len(info.Variables) > 0 {
		a.console.Printf("")
	}
	for _, name := range slices.Sorted(maps.Keys(info.Variables)) {
		a.console.Printf("%s=%s", name, info.Variables[name])
	}
	a.console.Printf("")
	table := ui.NewTable("TASK", "POD", "PHASE", "NODE", "REASON")
	for _, pod := range info.Pods {
		table.Row(pod.Task, pod.Name, pod.Phase, pod.Node, pod.Reason)
	}
	return a.console.Table(table)
}

func (a *app) jobLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs NAME", Short: "Print a job's output", Example: "  slipway job logs sweep-48213907 --cluster c1 --follow", Args: positional(1, 1),
		Long: "Print a job's output. Where there are several tasks or nodes, each line starts\nwith [ID]. With -o json, each line is an object.",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the job ends, even if it has not started")
	return a.onJobs(cmd, func(ctx context.Context, c *kube.Client, jobs []*batchv1.Job, out *output) error {
		if !*follow {
			return batch.Logs(ctx, c, jobs[0], a.jobOutput(out.json))
		}
		_, err := batch.Follow(ctx, c, jobs[0], a.jobOutput(out.json), a.jobReporter())
		return err
	})
}

func (a *app) jobCancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel NAME...", Aliases: []string{"delete"}, Short: "Stop and delete jobs, with their logs", Example: "  slipway job cancel sweep-48213907 --cluster c1", Args: positional(1, math.MaxInt)}
	return a.onJobs(cmd, a.cancelJobs)
}

func (a *app) cancelJobs(ctx context.Context, c *kube.Client, jobs []*batchv1.Job, out *output) error {
	verb := "Would cancel"
	if !a.dryRun {
		if err := batch.Cancel(ctx, c, jobs...); err != nil {
			return err
		}
		verb = "Cancelled"
	}
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i] = job.Name
	}
	return out.print(names, func() error {
		for _, name := range names {
			a.console.Printf("%s job %s.", verb, name)
		}
		return nil
	})
}
