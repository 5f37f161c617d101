package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) clusterListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the clusters in a zone's region, or in the whole project",
		Example: "  slipway cluster list --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t, out := a.projectFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		scope, err := t.scope()
		if err != nil {
			return err
		}
		cloud, err := gcp.New(cmd.Context(), a.env)
		if err != nil {
			return err
		}
		live, err := cloud.Clusters(cmd.Context(), scope.Project, scope.Location)
		if err != nil {
			return err
		}
		clusters := make([]cluster.Summary, len(live))
		for i, c := range live {
			clusters[i] = cluster.Summarize(c)
		}
		slices.SortFunc(clusters, func(a, b cluster.Summary) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location))
		})
		return out.print(clusters, func() error {
			table := ui.NewTable("NAME", "LOCATION", "STATUS", "VERSION", "POOLS")
			for _, c := range clusters {
				table.Row(c.Name, c.Location, c.Status, c.Version, c.TypeList())
			}
			return a.console.Table(table)
		})
	}
	return cmd
}

func (a *app) clusterDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe",
		Short: "Show a cluster's pools, their health and their use",
		Long: `Show each pool with the VMs in one of its slices and its expected, healthy and
total nodes; then the chips in use and the running pods, in all namespaces but
the system's, or in --namespace.`,
		Example: "  slipway cluster describe --cluster c1 --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t, out := a.targetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		d, err := cluster.Describe(cmd.Context(), c.cloud, c.cluster, c.kube, t.namespace)
		if err != nil {
			return err
		}
		return out.print(d, func() error { return a.printDescription(d) })
	}
	return cmd
}

func (a *app) printDescription(d cluster.Description) error {
	if d.Status != "" {
		a.console.Printf("Cluster %s in %s: %s, GKE %s\n", d.Name, d.Location, d.Status, d.Version)
	}
	table := ui.NewTable("POOL", "TYPE", "SLICE", "MACHINE_TYPE", "EXPECTED", "HEALTHY", "TOTAL")
	var remarks []string
	for _, p := range d.Pools {
		slice := ""
		if p.SliceSize > 0 {
			slice = fmt.Sprint(p.SliceSize)
		}
		table.Row(p.Name, p.Type, slice, p.MachineType, p.ExpectedNodes, p.HealthyNodes, p.TotalNodes)
		if p.Status != "" && p.Status != "RUNNING" {
			remarks = append(remarks, fmt.Sprintf("Pool %s is in state %s.", p.Name, p.Status))
		}
	}
	if err := a.console.Table(table); err != nil {
		return err
	}
	a.console.Printf("\nChips in use: %d of %d\nRunning pods: %d", d.ChipsInUse, d.Chips, d.RunningPods)
	for _, remark := range remarks {
		a.console.Printf("%s", remark)
	}
	return nil
}
