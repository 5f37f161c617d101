package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/words"
)

const rerun = "Run the `slipway cluster create` or `slipway apply` that made the cluster again."

// gke checks what GKE says of a cluster, and then the cluster itself. The error is that of asking GKE.
func gke(ctx context.Context, cloud *gcp.Client, ref gcp.Ref, namespace string) ([]Check, error) {
	if ref.Name == "" {
		all, err := cloud.Clusters(ctx, ref.Project, ref.Location)
		where := "project " + ref.Project
		if ref.Location != "" {
			where = ref.Location + " of " + where
		}
		return []Check{passed("gke", "GKE lists %s in %s; --cluster checks one", words.Count(len(all), "cluster"), where)}, err
	}
	cluster, err := cloud.FindCluster(ctx, ref)
	if err != nil {
		return nil, err
	}
	checks := []Check{controlPlane(cluster), pools(cluster)}
	client, err := cloud.Kubernetes(cluster)
	if err != nil {
		return append(checks, trouble("kubernetes", Failed, err, "Wait for GKE to start the control plane.")), nil
	}
	client.Namespace = cmp.Or(namespace, client.Namespace)
	return append(checks, Kubernetes(ctx, client)...), nil
}

func controlPlane(c *gcp.Cluster) Check {
	state := fmt.Sprintf("Cluster %s in %s is %s", c.Name, c.Ref.Location, c.Status)
	switch c.Status {
	case "RUNNING", "RECONCILING":
		return passed("gke", "%s", state)
	case "ERROR":
		return trouble("gke", Failed, fmt.Errorf("%s: %w", state, c.Failure()), "Delete it with `slipway cluster delete`, and make it again.")
	}
	return Check{"gke", Warning, strings.TrimSuffix(state+": "+c.StatusMessage, ": "), "See " + c.Ref.ConsoleURL()}
}

func pools(c *gcp.Cluster) Check {
	var broken []string
	var first error
	for _, pool := range c.NodePools {
		if err := gcp.PoolFailure(pool); err != nil {
			broken, first = append(broken, pool.Name), cmp.Or(first, err)
		}
	}
	if first != nil {
		check := trouble("pools", Failed, fmt.Errorf("GKE reports an error in %s: %w", words.Few(broken, 3), first), "")
		check.Fix = strings.TrimSpace(rerun + "\n" + check.Fix)
		return check
	}
	return passed("pools", "GKE reports no error in its %s", words.Count(len(c.NodePools), "pool"))
}
