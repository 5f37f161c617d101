package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/storage"
	"github.com/slipway-dev/slipway/internal/ui"
)

func (a *app) storageCommand() *cobra.Command {
	children := []*cobra.Command{a.storageAttachCommand(), a.storageCreateCommand(), a.storageListCommand(), a.storageDetachCommand(), a.storageDeleteCommand()}
	for _, cmd := range children {
		refuse(cmd, "name a local cluster with --context", "kind-cluster")
	}
	return parent("storage", "Give jobs buckets, file shares and disks to mount", children...)
}

func (a *app) storageListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the storage that a cluster's jobs can mount",
		Example: "  slipway storage list --cluster c1",
		Args:    positional(0, 0),
	}
	t, out := a.targetFlags(cmd), a.outputFlag(cmd)
	cmd.Flags().Lookup("namespace").Usage = "list only what is attached in this `namespace`"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		all, err := storage.List(cmd.Context(), c.kube, t.namespace)
		if err != nil {
			return err
		}
		return out.print(all, func() error {
			table := ui.NewTable("NAME", "TYPE", "AUTO_MOUNT", "MOUNT_POINT", "READONLY", "MANIFEST", "NAMESPACES", "SOURCE").Minor("MANIFEST")
			for _, s := range all {
				table.Row(s.Name, s.Type, s.AutoMount, s.MountPoint, s.ReadOnly, s.Manifest, strings.Join(s.Namespaces, ","), s.Source)
			}
			return a.console.Table(table)
		})
	}
	return cmd
}

func (a *app) storageDetachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detach NAME",
		Short: "Take a storage away from a cluster's jobs, and keep its data",
		Long: `Remove a storage's volumes, claims and record. The bucket, share or disk behind it
keeps its data. While jobs that mount it run or wait, the command names them and
changes nothing.`,
		Example: "  slipway storage detach data --cluster c1",
		Args:    positional(1, 1),
	}
	t, out := a.targetFlags(cmd), a.outputFlag(cmd)
	cmd.Flags().Lookup("namespace").Usage = "detach it only from this `namespace`"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.carryOut(cmd.Context(), out, "Detached", t.proposer(func(ctx context.Context, c connection) (plan.Plan, string, error) {
			p, err := storage.PlanDetach(ctx, c.kube, args[0], t.namespace)
			return p, "storage " + args[0] + " of cluster " + c.kube.Name, err
		}))
	}
	return cmd
}

func (a *app) storageDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete INSTANCE",
		Short: "Destroy a Filestore instance and all its data",
		Long: `Destroy a Filestore instance in the cluster's region, with all its data, after
detaching the cluster's storages that are on it. The command asks first.`,
		Example: "  slipway storage delete home --cluster c1",
		Args:    positional(1, 1),
	}
	t, out := a.clusterFlags(cmd), a.outputFlag(cmd)
	cmd.Flags().BoolVarP(&a.yes, "force", "f", false, "")
	cmd.Flags().Lookup("force").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := t.defaults()
		if err != nil {
			return err
		}
		return a.carryOut(cmd.Context(), out, "Deleted", t.proposer(func(ctx context.Context, c connection) (plan.Plan, string, error) {
			ref := gcp.Ref{Project: c.cluster.Ref.Project, Location: cmp.Or(given.Location, c.cluster.Ref.Location), Name: args[0]}
			p, err := storage.PlanDelete(ctx, c.kube, c.cloud, ref)
			return p, "Filestore instance " + ref.Name + " of project " + ref.Project, err
		}))
	}
	return cmd
}
