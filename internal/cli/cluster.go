package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) clusterCommand() *cobra.Command {
	return parent("cluster", "Create, inspect and delete clusters",
		a.clusterCreateCommand(false),
		a.clusterCreateCommand(true),
		asCreateRay(a.clusterCreateCommand(false)),
		a.clusterAdaptCommand(),
		a.clusterListCommand(),
		a.clusterDescribeCommand(),
		a.clusterCredentialsCommand(),
		a.clusterExportCommand(),
		a.clusterCacheImageCommand(),
		a.clusterDeleteCommand(),
		a.tokenCommand(),
	)
}
