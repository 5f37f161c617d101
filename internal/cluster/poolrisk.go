package cluster

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// glanceLimit bounds a look at a cluster that is only meant to inform a question.
const glanceLimit = 15 * time.Second

// unknownWorkloads is what is at stake where that look failed.
const unknownWorkloads = "whatever runs"

// poolRisk is what taking nodes from a pool would hit.
type poolRisk struct {
	text, uid string
	workloads []string
	// occupied says that the pool has nodes at all.
	occupied bool
}

func (r poolRisk) mark(c *plan.Change) {
	c.Risk, c.UID, c.Stakes = r.text, r.uid, append([]string{}, r.workloads...)
}

// poolUID stands in for the ID that GKE does not give a pool: the names of its instance groups have a random part.
func poolUID(np *container.NodePool) string {
	return np.Name + " " + strings.Join(np.InstanceGroupUrls, " ")
}

// poolRisks reads what runs where, and only if it is asked.
func poolRisks(ctx context.Context, k *kube.Client) func(*container.NodePool) poolRisk {
	read := sync.OnceValues(func() (occupancy, error) {
		if k == nil {
			return occupancy{}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, glanceLimit)
		defer cancel()
		return readOccupancy(ctx, k, "")
	})
	return func(np *container.NodePool) poolRisk {
		const lost = "gives up machines that may not come back"
		all, err := read()
		use, uid := all.of(np.Name), poolUID(np)
		switch {
		case err != nil:
			return poolRisk{fmt.Sprintf("%s; what runs on them is unknown (%v)", lost, err), uid, []string{unknownWorkloads}, true}
		case len(use.workloads) > 0:
			return poolRisk{lost + ", and stops " + someOf(use.workloads), uid, use.workloads, true}
		}
		return poolRisk{lost + "; no workload runs on them", uid, nil, use.nodes > 0}
	}
}
