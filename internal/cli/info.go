package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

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
			used = append(used, fmt.Sprintf("%s:%s=%s", r.Flavor, r.Name, amountOf(r.Name, &r.Used)))
		}
		table.Row(q.Namespace, q.Name, q.ClusterQueue, q.Running, q.Waiting, strings.Join(used, ","))
	}
	return a.console.Table(table)
}

// quotaTable has a line for what each flavor is counted in, and for anything else of it that is in use.
func quotaTable(queues []queuesync.Queue) *ui.Table {
	table := ui.NewTable("CLUSTER_QUEUE", "COHORT", "RUNNING", "WAITING", "FLAVOR", "RESOURCE", "QUOTA", "USED", "BORROWED")
	// A queue that only borrows has no quota to tell by, so all queues are looked at.
	counted := map[string]corev1.ResourceName{}
	for _, q := range queues {
		for _, r := range q.Resources {
			if was, ok := counted[r.Flavor]; r.Quota != nil && !r.Quota.IsZero() && (!ok || prominence(r.Name) > prominence(was)) {
				counted[r.Flavor] = r.Name
			}
		}
	}
	for _, q := range queues {
		shown := slices.DeleteFunc(slices.Clone(q.Resources), func(r queuesync.Resource) bool { return r.Used.IsZero() && counted[r.Flavor] != r.Name })
		if len(shown) == 0 {
			table.Row(q.Name, q.Cohort, q.Running, q.Waiting, "", "", "", "", "")
		}
		for _, r := range shown {
			table.Row(q.Name, q.Cohort, q.Running, q.Waiting, r.Flavor, r.Name, amountOf(r.Name, r.Quota), amountOf(r.Name, &r.Used), amountOf(r.Name, r.Borrowed))
		}
	}
	return table
}

// prominence puts devices, whose names have a domain, before cpu, and cpu before the rest.
func prominence(name corev1.ResourceName) int {
	return slices.Index([]bool{name == corev1.ResourceCPU, strings.Contains(string(name), "/")}, true)
}

func amountOf(name corev1.ResourceName, q *resource.Quantity) string {
	switch {
	case q == nil:
		return ""
	case name == corev1.ResourceCPU:
		return fmt.Sprintf("%.10g", q.AsApproximateFloat64())
	case name == corev1.ResourceMemory && q.Value() >= 10<<30:
		return fmt.Sprintf("%dGi", q.Value()>>30)
	}
	return q.String()
}
