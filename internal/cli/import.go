package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/compat/blueprint"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import BLUEPRINT",
		Short: "Print the cluster file for a Cluster Toolkit blueprint",
		Long: `Print the cluster file for a Cluster Toolkit GKE blueprint: its networks, cluster,
pools, add-ons, queues and manifests. Whatever is left behind is listed on standard
error and at the top of the file. It needs no cluster, project or credentials.`,
		Example: `  slipway import gke-tpu-v6e.yaml -d deployment.yaml > cluster.yaml
  slipway import gke-a4x.yaml --vars project_id=my-project,zone=us-central1-b`,
		Args: positional(1, 1),
	}
	deployment := cmd.Flags().StringP("deployment-file", "d", "", "`file` whose vars override the blueprint's")
	vars := cmd.Flags().StringSlice("vars", nil, "`NAME=VALUE,...` to override both files, with values in YAML (repeatable)")
	asJSON := formatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		result, err := blueprint.Import(blueprint.Input{Blueprint: args[0], Deployment: *deployment, Vars: rejoinLists(*vars)})
		if err != nil {
			return err
		}
		for _, leftover := range result.LeftBehind {
			a.console.Infof("left behind: %s", leftover)
		}
		if *asJSON {
			return a.console.JSON(clusterfile.Document(result.Cluster))
		}
		text, err := result.File()
		if err == nil {
			_, err = a.console.Out.Write(text)
		}
		return err
	}
	return cmd
}

// rejoinLists mends a value such as zones=[a,b], which the flag has cut at its comma.
func rejoinLists(pieces []string) []string {
	var pairs []string
	for _, piece := range pieces {
		if last := len(pairs) - 1; last >= 0 && !strings.Contains(piece, "=") && strings.ContainsAny(pairs[last], "[{") {
			pairs[last] += "," + piece
		} else {
			pairs = append(pairs, piece)
		}
	}
	return pairs
}
