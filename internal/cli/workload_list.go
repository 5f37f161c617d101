package cli

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List jobs and their statuses",
		Example: "  slipway workload list --cluster c1 --filter-by-status queued",
		Args:    positional(0, 0),
	}
	var (
		everywhere bool
		awaited    workloadName
		timeout    duration
	)
	filter := workloadFilterFlags(cmd)
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) {
		fs.BoolVarP(&everywhere, "all-namespaces", "A", false, "list the jobs of every namespace and team")
		fs.StringVar(&awaited.flag, "wait-for-job-completion", "", "first wait for this `workload` to end, and exit as 'workload wait' does")
		fs.Var(&timeout, "timeout", "longest time to wait for it (default: no limit)")
	})
	target, out := a.workloadTargetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		drop, err := filter.compile()
		switch {
		case err != nil:
			return err
		case everywhere && target.namespace+target.team+awaited.flag != "":
			return spec.Invalidf("--all-namespaces cannot be combined with --namespace, --team or --wait-for-job-completion")
		case awaited.flag == "" && timeout != 0:
			return spec.Invalidf("--timeout limits the wait, so it needs --wait-for-job-completion")
		}
		c, err := target.connect(ctx)
		if err != nil {
			return err
		}
		namespace := c.kube.Namespace
		if everywhere {
			namespace = ""
		}
		var outcome error
		if awaited.flag != "" {
			name, err := awaited.existing(nil)
			if err != nil {
				return err
			}
			outcome = target.wait(ctx, c.kube, name, waitOptions{timeout: time.Duration(timeout)})
			if exitCode(outcome) == exitFailed {
				return outcome
			}
		}
		all, err := target.list(ctx, c.kube, namespace)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(s workload.Status) bool {
			return drop(s) || awaited.flag != "" && !filter.given() && s.Name != awaited.flag
		})
		if err := out.print(all, func() error { return a.console.Table(workloadTable(all, everywhere)) }); err != nil {
			return err
		}
		return outcome
	}
	return cmd
}

func workloadTable(all []workload.Status, namespaces bool) *ui.Table {
	const reasonWidth = 72
	from := 1
	if namespaces {
		from = 0
	}
	table := ui.NewTable([]string{"NAMESPACE", "NAME", "STATUS", "TYPE", "VMS", "PRIORITY", "RESTARTS", "AGE", "PLACE", "REASON"}[from:]...).
		Minor("RESTARTS", "VMS", "PRIORITY")
	for _, s := range all {
		table.Row([]any{s.Namespace, s.Name, s.State, s.Type, s.VMs, s.Priority, s.Restarts, ui.Age(s.Created), s.Place, ansi.Truncate(s.Reason, reasonWidth, "...")}[from:]...)
	}
	return table
}

// workloadFilter is xpk's two filters.
type workloadFilter struct{ job, status string }

func workloadFilterFlags(cmd *cobra.Command) *workloadFilter {
	f := &workloadFilter{}
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&f.job, "filter-by-job", "", "only names in which this regular `expression` matches")
		fs.StringVar(&f.status, "filter-by-status", "", "only this `status`: queued, running, finished, successful, failed, starting, preempted, suspended or everything")
	})
	return f
}

func (f *workloadFilter) given() bool {
	return f.job != "" || f.status != "" && !strings.EqualFold(f.status, "everything")
}

// compile returns the test for a workload that the filters leave out.
func (f *workloadFilter) compile() (drop func(workload.Status) bool, err error) {
	pattern, err := regexp.Compile(f.job)
	if err != nil {
		return nil, spec.Invalidf("--filter-by-job: %v", err)
	}
	states, known := map[string][]workload.State{
		"":           nil,
		"everything": nil,
		"queued":     {workload.Queued, workload.Preempted, workload.Suspended},
		"suspended":  {workload.Suspended},
		"preempted":  {workload.Preempted},
		"starting":   {workload.Starting},
		"running":    {workload.Starting, workload.Running},
		"finished":   {workload.Succeeded, workload.Failed},
		"successful": {workload.Succeeded},
		"succeeded":  {workload.Succeeded},
		"failed":     {workload.Failed},
	}[strings.ToLower(f.status)]
	if !known {
		return nil, spec.Invalidf("--filter-by-status: %q is not one of queued, running, finished, successful, failed, starting, preempted, suspended and everything", f.status)
	}
	return func(s workload.Status) bool {
		return !pattern.MatchString(s.Name) || states != nil && !slices.Contains(states, s.State)
	}, nil
}
