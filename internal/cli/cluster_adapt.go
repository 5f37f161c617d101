package cli

import (
	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/spec"
)

func (a *app) clusterAdaptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adapt",
		Short: "Make a cluster that exists ready for jobs",
		Long: `Set up JobSet, Kueue, queues and the GPUs' add-ons on a cluster that another tool
made. No cluster and no pool is made or deleted, and controllers that work are
left as they are. The machines are counted; a count or a capacity flag is only
checked against them.`,
		Example: `  slipway cluster adapt --cluster c1 --device-type h200-141gb-8
  slipway cluster adapt --context my-cluster --tpu-type v6e-16`,
		Args: positional(0, 0),
	}
	a.defineCreate(cmd, a.contextFlags(cmd), &createFlags{cluster: spec.Cluster{Adapt: true}}, false)
	fs := cmd.Flags()
	fs.Lookup("num-slices").Usage = "`number` of TPU or CPU slices that there should be"
	fs.Lookup("num-nodes").Usage = "`number` of GPU machines that there should be"
	fs.Lookup("enable-pathways").Usage = "give the pool cpu-np quota for Pathways heads"
	// These describe pools that are to be made.
	for _, name := range []string{"default-pool-cpu-machine-type", "default-pool-cpu-num-nodes", "pathways-gce-machine-type", "host-maintenance-interval", "ignore-nodepool-creation-errors"} {
		fs.Lookup(name).Hidden = true
	}
	return cmd
}

// defineAdapt adds xpk's way to have create do what adapt does.
func (f *createFlags) defineAdapt(cmd *cobra.Command) {
	if !f.cluster.Adapt {
		cmd.Flags().BoolVar(&f.cluster.Adapt, "adapt-from-ct", false, "")
		cmd.Flags().Lookup("adapt-from-ct").Hidden = true
	}
}
