package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/doctor"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check credentials, APIs, permissions and a cluster's health",
		Long: `Check your credentials, and the project's APIs and your permissions on it. With a
cluster, also check that it answers, what you may do in it, and Kueue and JobSet.
Each lack comes with its fix. Nothing is changed. The exit code is 1 if a check
failed; a warning, which stops only some uses, leaves it 0.`,
		Example: `  slipway doctor --project my-project
  slipway doctor --cluster c1 --zone us-east5-b -o json`,
		Args: positional(0, 0),
	}
	t, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	timeout := duration(30 * time.Second)
	cmd.Flags().Var(&timeout, "timeout", "longest time to wait for answers")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if timeout == 0 {
			return spec.Invalidf("--timeout must be more than 0")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(timeout))
		defer cancel()
		checks, err := t.examine(ctx)
		if err := cmp.Or(err, cmd.Context().Err()); err != nil {
			return err
		}
		report := doctor.NewReport(checks)
		if err := out.print(report, func() error { return a.printChecks(checks) }); err != nil || report.OK {
			return err
		}
		return errSilent
	}
	return cmd
}

// examine returns an error only for a mistake on the command line or in the user's settings.
func (t *workloadTarget) examine(ctx context.Context) ([]doctor.Check, error) {
	if t.context != "" {
		c, err := t.connect(ctx)
		if err != nil {
			return nil, err
		}
		return doctor.Kubernetes(ctx, c.kube), nil
	}
	ref, err := t.scope()
	switch {
	case err != nil:
	case ref.Name != "":
		_, err = t.ref()
	case t.namespace+t.team != "":
		err = spec.Invalidf("--namespace and --team are checked in a cluster; name it with --cluster")
	}
	if err := cmp.Or(err, t.resolve()); err != nil {
		return nil, err
	}
	return doctor.Cloud(ctx, t.app.env, ref, t.namespace), nil
}

func (a *app) printChecks(checks []doctor.Check) error {
	counts := map[doctor.Status]int{}
	for _, c := range checks {
		counts[c.Status]++
		a.console.Hang(c.Detail, "%-7s  %-11s  ", c.Status, c.Name)
		for step := range strings.Lines(c.Fix) {
			a.console.Hang(strings.TrimSpace(step), "  fix: ")
		}
	}
	a.console.Printf("\n%d ok, %s, %d failed.", counts[doctor.OK], words.Count(counts[doctor.Warning], "warning"), counts[doctor.Failed])
	return nil
}
