package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/gcp"
)

// deletePatience is how long a deletion tries an API server that fails. A broken cluster must be able to go.
const deletePatience = 15 * time.Second

func (a *app) clusterDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Delete a cluster, and what slipway made for it",
		Long: `Delete a cluster, and what slipway made for it. The running workloads are listed
first, and the command asks. Buckets and their data are kept.`,
		Example: "  slipway cluster delete --cluster c1 --zone us-east5-b",
		Args:    positional(0, 0),
	}
	t, out := a.clusterFlags(cmd), a.outputFlag(cmd)
	refuse(cmd, noTerraform, "cluster-state-gcs-bucket")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ref, err := t.ref()
		if err != nil {
			return err
		}
		cloud, err := gcp.New(cmd.Context(), a.env)
		if err != nil {
			return err
		}
		var last *cluster.Planned
		return a.carryOut(cmd.Context(), out, "Deleted", func(ctx context.Context) (proposal, error) {
			p, err := cluster.PlanDelete(ctx, cloud, ref)
			if last != nil && gcp.IsNotFound(err) {
				p, err = &cluster.Planned{Ref: ref, Target: last.Target}, nil // Someone else has finished the job.
			}
			if err != nil {
				return proposal{}, err
			}
			last, ref = p, p.Ref
			return proposal{Planned: p, reach: cluster.Reach(cloud, ref), patience: deletePatience}, nil
		})
	}
	return cmd
}
