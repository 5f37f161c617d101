package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

// aboutWorkload completes a command that does one thing with one workload, and prints the result.
func aboutWorkload[T any](a *app, cmd *cobra.Command, do func(context.Context, *kube.Client, string, workload.Commander) (T, error), text func(T) error) *cobra.Command {
	name := workloadNameFlag(cmd)
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, c, err := target.reach(cmd.Context(), name, args)
		if err != nil {
			return err
		}
		result, err := do(cmd.Context(), c.kube, name, target.command)
		if err != nil {
			return err
		}
		return out.print(result, func() error { return text(result) })
	}
	return cmd
}

func (a *app) workloadWhyCommand() *cobra.Command {
	return aboutWorkload(a, &cobra.Command{
		Use:   "why NAME",
		Short: "Say why a job is waiting or has failed, and what to do",
		Long: `Say why a job is waiting or has failed: the cause, the evidence and the fix.
It works on any JobSet or Job. With -o json, "code" names the cause for scripts.`,
		Example: "  slipway workload why train --cluster c1",
	}, workload.Why, a.printWhy)
}

func (a *app) printWhy(r workload.Report) error {
	a.console.Sayf("%s (%s): %s", r.Name, r.State, r.Cause)
	return a.printEvidence(r.Explanation)
}

// printEvidence prints all of an explanation but its cause.
func (a *app) printEvidence(e explain.Explanation) error {
	for _, unread := range e.Unread {
		a.console.Warnf("the answer may be incomplete: %s", unread)
	}
	if len(e.Evidence) > 0 {
		a.console.Sayf("\n  - %s", strings.Join(e.Evidence, "\n  - "))
	}
	if len(e.Log) > 0 {
		a.console.Printf("\nIts last lines:\n  | %s", strings.Join(e.Log, "\n  | "))
	}
	if err := a.printConditions(e.Conditions); err != nil {
		return err
	}
	if e.Fix != "" {
		a.console.Sayf("\nWhat to do: %s", e.Fix)
	}
	return nil
}

func (a *app) printConditions(conditions []explain.Condition) error {
	if len(conditions) == 0 {
		return nil
	}
	table := ui.NewTable("OF", "CONDITION", "STATUS", "AGE", "REASON", "MESSAGE")
	for _, c := range conditions {
		table.Row(c.Of, c.Type, c.Status, ui.Age(c.LastTransitionTime.Time), c.Reason, c.Message)
	}
	a.console.Printf("")
	return a.console.Table(table)
}

func (a *app) workloadDescribeCommand() *cobra.Command {
	return aboutWorkload(a, &cobra.Command{
		Use:     "describe NAME",
		Short:   "Show a job's settings, workers and conditions",
		Example: "  slipway workload describe train --cluster c1",
	}, workload.Describe, a.printWorkload)
}

func (a *app) printWorkload(d workload.Description) error {
	for _, field := range [][2]string{
		{"Name", d.Name}, {"Namespace", d.Namespace}, {"Kind", d.Kind}, {"Status", string(d.State)}, {"Queue", d.Queue}, {"Place", d.Place.String()},
		{"Priority", d.Priority}, {"Type", d.Type}, {"VMs", fmt.Sprint(d.VMs)}, {"Flavors", strings.Join(d.Flavors, ", ")},
		{"Images", strings.Join(d.Images, ", ")}, {"Restarts", fmt.Sprint(d.Restarts)}, {"Age", ui.Age(d.Created)}, {"Why", d.Why.Cause},
	} {
		if field[1] != "" {
			a.console.Hang(field[1], "%-11s", field[0]+":")
		}
	}
	if err := a.printEvidence(d.Why); err != nil {
		return err
	}
	if len(d.Workers) > 0 {
		table := ui.NewTable("WORKER", "POD", "NODE", "PHASE", "REASON").Minor("POD")
		for _, w := range d.Workers {
			table.Row(w.Name, w.Pod, w.Node, w.Phase, w.Reason)
		}
		a.console.Printf("")
		if err := a.console.Table(table); err != nil {
			return err
		}
	}
	return a.printConditions(d.Conditions)
}
