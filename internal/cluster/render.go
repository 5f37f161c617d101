package cluster

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Render returns the objects that a spec's own manifests and its queues come to on a new cluster,
// and what a plan would note about them. It reads only the spec's files, and reports the mistakes of them all.
func Render(ctx context.Context, loader *manifest.Loader, c *spec.Cluster) (objects []*unstructured.Unstructured, notes []string, err error) {
	// Where the cluster is has no bearing on its objects.
	anywhere := *c
	anywhere.Name, anywhere.Project = cmp.Or(c.Name, "cluster"), cmp.Or(c.Project, "project")
	read, readErr := readSources(ctx, loader, c)
	if err := errors.Join(Check(&anywhere, false).Err(), readErr); err != nil {
		return nil, nil, err
	}
	objects, config := read.deployed.Objects(), read.queueConfig
	if len(queueKeys(c)) == 0 && (c.Pools == nil || spec.Off(c.Kueue.Install)) {
		return objects, nil, nil
	}
	w := wishes{zone: "any", dense: spec.On(c.TopologyAware), queued: config != nil && queue.WantsProvisioning(config.Objects)}
	pools, problems := matchPools(&anywhere, nil, w)
	if err := problems.Err(); err != nil {
		return nil, nil, err
	}
	queues, notes, err := queuesync.Render(c, quotaPools(anywhere.Name, pools.result()), config, cmp.Or(c.Kueue.Version, addon.KueueVersions().Default))
	if c.Pools == nil {
		notes = append(notes, "the file has no pools, so the quota that comes from a cluster's nodes is left out")
	}
	return append(objects, queues...), notes, err
}
