package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show each queue's quota, use, borrowing and waiting workloads",
		Long: `Show the ClusterQueues, which hold quota, and the LocalQueues that lead to them,
in all namespaces unless --namespace names one.`,
		Example: "  slipway info --cluster c1 --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t := a.targetFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "`namespace` of the LocalQueues (default: all)"
	onlyCluster := cmd.Flags().Bool("clusterqueue", false, "show only ClusterQueues")
	onlyLocal := cmd.Flags().Bool("localqueue", false, "show only LocalQueues")
	out := a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *onlyCluster && *onlyLocal {
			return spec.Invalidf("--clusterqueue and --localqueue exclude each other; leave out both to see everything")
		}
		c, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		usage, err := queuesync.ReadUsage(cmd.Context(), c.kube, queuesync.Selection{ClusterQueues: !*onlyLocal, LocalQueues: !*onlyCluster, Namespace: t.namespace})
		if err != nil {
			return err
		}
		return out.print(usage, func() error { return a.printUsage(usage) })
	}
	return cmd
}

func (a *app) printUsage(u queuesync.Usage) error {
	for _, q := range slices.Concat(u.ClusterQueues, u.LocalQueues) {
		if q.Inactive != "" {
			a.console.Warnf("queue %s is inactive: %s", q.Name, q.Inactive)
		}
	}
	if u.ClusterQueues != nil {
		if err := a.console.Table(quotaTable(u.ClusterQueues)); err != nil || u.LocalQueues == nil {
			return err
		}
		a.console.Printf("\n")
	}
	table := ui.NewTable("NAMESPACE", "LOCAL_QUEUE", "CLUSTER_QUEUE", "RUNNING", "WAITING", "USED")
	for _, q := range u.LocalQueues {
		var used []string
		for _, r := range q.Resources {
			used = append(used, fmt.Sprintf("%s:%s=%s", r.Flavor, r.Name, queuesync.Amount(r.Name, &r.Used)))
		}
		table.Row(q.Namespace, q.Name, q.ClusterQueue, q.Running, q.Waiting, strings.Join(used, ","))
	}
	return a.console.Table(table)
}

func quotaTable(queues []queuesync.Queue) *ui.Table {
	table := ui.NewTable("CLUSTER_QUEUE", "COHORT", "RUNNING", "WAITING", "FLAVOR", "RESOURCE", "QUOTA", "USED", "BORROWED").Minor("COHORT", "BORROWED")
	for _, q := range queuesync.Notable(queues) {
		if len(q.Resources) == 0 {
			table.Row(q.Name, q.Cohort, q.Running, q.Waiting, "", "", "", "", "")
		}
		for _, r := range q.Resources {
			table.Row(q.Name, q.Cohort, q.Running, q.Waiting, r.Flavor, r.Name, queuesync.Amount(r.Name, r.Quota), queuesync.Amount(r.Name, &r.Used), queuesync.Amount(r.Name, r.Borrowed))
		}
	}
	return table
}
