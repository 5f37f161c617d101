package cli

import (
	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/clusterfile"
)

const ownQueuesComment = `# This cluster also has your own queues, which are left out here. Applying this file
# keeps them. To make them on another cluster, name their file in kueue.config_path.
`

func (a *app) clusterExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the cluster file for a live cluster",
		Long: `Print the cluster file for a live cluster: its pools, teams, limits and
controllers. Manifests, charts and your own queues are left out, since they may
hold secrets; applying a file without them leaves them as they are.`,
		Example: "  slipway cluster export --cluster c1 > cluster.yaml",
		Args:    positional(0, 0),
	}
	t := a.contextFlags(cmd)
	asJSON := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		conn, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		c, ownQueues, err := cluster.Export(cmd.Context(), conn.cloud, conn.cluster, conn.kube)
		if err != nil {
			return err
		}
		if *asJSON {
			return a.console.JSON(clusterfile.Document(c))
		}
		text, err := clusterfile.Marshal(c)
		if ownQueues {
			text = append(text, ownQueuesComment...)
		}
		if err == nil {
			_, err = a.console.Out.Write(text)
		}
		return err
	}
	return cmd
}
