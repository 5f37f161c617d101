package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/top"
	"github.com/slipway-dev/slipway/internal/ui"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch the pools, the queues and the waiting line",
		Long: `Watch the pools, the queues and the jobs as they change. Enter says why the
selected job waits or failed, l follows its logs, p lists every pool, and q quits.
Without a terminal, or with -o json, it prints the cluster once.`,
		Example: "  slipway top --cluster c1 --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t := a.targetFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "`namespace` of the jobs (default: all)"
	out := a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		live := !out.json && ui.IsTerminal(a.console.In) && ui.IsTerminal(a.console.Out) && a.env("TERM") != "dumb"
		if live && a.verbose && ui.IsTerminal(a.console.Err) {
			return spec.Invalidf("--verbose would write over the live view; add 2>FILE")
		}
		c, err := t.connect(ctx)
		if err != nil {
			return err
		}
		feed := top.Watch(ctx, c.kube, t.namespace, knownPools(c.cluster))
		s, err := feed.Next(ctx)
		if err != nil {
			return err
		}
		if live {
			return top.Run(ctx, a.console, feed, s, jobPage(*t, c.kube, whyPage), jobPage(*t, c.kube, logsPage))
		}
		return out.print(s, func() error {
			for _, unread := range s.Unread {
				a.console.Warnf("%s", unread)
			}
			a.console.Printf("%s", s.Text())
			return nil
		})
	}
	return cmd
}

// knownPools lets top show a pool that has scaled to no nodes.
func knownPools(cluster *gcp.Cluster) (pools []top.Pool) {
	if cluster == nil {
		return nil
	}
	for _, live := range cluster.NodePools {
		labels := map[string]string{catalog.LabelNodePool: live.Name}
		if live.Config != nil {
			labels[catalog.LabelInstanceType] = live.Config.MachineType
		}
		if live.PlacementPolicy != nil {
			labels[catalog.LabelTPUTopology] = live.PlacementPolicy.TpuTopology
		}
		pools = append(pools, top.NewPool(labels))
	}
	return pools
}

// jobPage runs a workload command in a job's namespace, with a page of top for its console.
func jobPage(aim target, c *kube.Client, show func(context.Context, *workloadTarget, *kube.Client, workload.Status) error) top.Source {
	return func(ctx context.Context, job workload.Status, w io.Writer) error {
		client, err := kube.New(c.Name, c.Config)
		if err != nil {
			return err
		}
		t := aim
		t.app = &app{console: &ui.Console{Out: w, Err: w}, env: aim.app.env, sandbox: aim.app.sandbox}
		if client.Namespace = job.Namespace; job.Namespace != c.Namespace {
			t.namespace = job.Namespace
		}
		return show(ctx, &workloadTarget{target: &t}, client, job)
	}
}

func whyPage(ctx context.Context, t *workloadTarget, c *kube.Client, job workload.Status) error {
	report, err := workload.Why(ctx, c, job.Name, t.command)
	if err != nil {
		return err
	}
	return t.app.printWhy(report)
}

func logsPage(ctx context.Context, t *workloadTarget, c *kube.Client, job workload.Status) error {
	if job.Kind == "Job" {
		plain, err := kube.Get[batchv1.Job](ctx, c, workload.PlainJobs(job.Namespace), job.Name)
		if plain == nil {
			return cmp.Or(err, fmt.Errorf("job %s has been deleted", job.Name))
		}
		_, err = batch.Follow(ctx, c, plain, t.app.jobOutput(false), t.app.jobReporter())
		return err
	}
	const mostWorkers = 16
	o := workload.LogOptions{Follow: true, Tail: 200}
	if job.VMs > mostWorkers {
		o.Worker = "0"
		t.app.console.Infof("This is the first worker of %d. For all: %s", job.VMs, t.command("logs", job.Name))
	}
	return t.app.printLogs(ctx, c, job.Name, o, false)
}
