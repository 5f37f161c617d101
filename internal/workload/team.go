package workload

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
)

// CheckTeam refuses, with spec.Problems, a team that the cluster does not have. It passes one that the user may not look for.
func CheckTeam(ctx context.Context, c *kube.Client, team string) error {
	var queues []kueue.LocalQueue
	if err := listLocalQueues(ctx, c, &queues); apierrors.IsForbidden(err) {
		return nil
	} else if err != nil {
		return explainOutage(ctx, c, err)
	}
	var teams []string
	for _, q := range queues {
		teams = append(teams, q.Labels[queue.LabelTeam])
	}
	if slices.Contains(teams, team) {
		return nil
	}
	return noTeam(c.Name, team, teams)
}

func noTeam(cluster, team string, teams []string) error {
	return problem("team", "cluster %s has no team %s; it has %s. `slipway cluster create --team %s=SHARE` adds one", cluster, team, list(teams), team)
}
