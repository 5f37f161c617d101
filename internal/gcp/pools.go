package gcp

import (
	"context"
	"slices"

	container "google.golang.org/api/container/v1beta1"
)

// CreatePool creates a node pool, or joins a creation that is under way, and waits for it.
func (c *Client) CreatePool(ctx context.Context, ref Ref, want *container.NodePool) error {
	op, err := call(ctx, c.gke.Clusters.NodePools.Create(ref.String(), &container.CreateNodePoolRequest{NodePool: want}).Context(ctx).Do)
	return c.finishCreate(ctx, ref, want.Name, op, err)
}

// ResizePool sets a pool's nodes per zone and waits.
func (c *Client) ResizePool(ctx context.Context, ref Ref, name string, nodes int) error {
	req := &container.SetNodePoolSizeRequest{NodeCount: int64(nodes), ForceSendFields: []string{"NodeCount"}}
	earlier, err := c.history(ctx, ref, name)
	if err != nil {
		return err
	}
	return c.mutateOnce(ctx, ref, name, c.gke.Clusters.NodePools.SetSize(ref.pool(name), req).Context(ctx).Do, earlier, func(succeeded []*container.Operation) (bool, error) {
		// The size is only a target, which an operation that failed may have set too.
		if !includes(succeeded, "SET_NODE_POOL_SIZE") {
			return false, nil
		}
		live, err := c.pool(ctx, ref, name)
		if err != nil {
			return false, err
		}
		size, err := c.PoolSize(ctx, live)
		return size == nodes*len(live.Locations), err
	})
}

// SetPoolAutoscaling replaces a pool's autoscaling limits and waits.
func (c *Client) SetPoolAutoscaling(ctx context.Context, ref Ref, name string, limits *container.NodePoolAutoscaling) error {
	req := &container.SetNodePoolAutoscalingRequest{Autoscaling: limits}
	return c.mutate(ctx, ref, c.gke.Clusters.NodePools.SetAutoscaling(ref.pool(name), req).Context(ctx).Do)
}

// DeletePool deletes a node pool and waits. One that is already gone is no error.
func (c *Client) DeletePool(ctx context.Context, ref Ref, name string) error {
	return ignoreNotFound(c.mutate(ctx, ref, c.gke.Clusters.NodePools.Delete(ref.pool(name)).Context(ctx).Do))
}

// SetPoolManagement replaces a pool's repair and upgrade switches and waits.
func (c *Client) SetPoolManagement(ctx context.Context, ref Ref, name string, management *container.NodeManagement) error {
	management.ForceSendFields = []string{"AutoRepair", "AutoUpgrade"}
	req := &container.SetNodePoolManagementRequest{Management: management}
	return c.mutate(ctx, ref, c.gke.Clusters.NodePools.SetManagement(ref.pool(name), req).Context(ctx).Do)
}

// UpdatePool changes one setting of a pool and waits. If the reply is lost, made says whether the pool has the change.
// It is also told whether the nodes have just been updated, since not every change shows in the pool.
func (c *Client) UpdatePool(ctx context.Context, ref Ref, name string, update *container.UpdateNodePoolRequest, made func(live *container.NodePool, updated bool) bool) error {
	var earlier map[string]bool
	if update.NodeVersion != "" {
		var err error
		if earlier, err = c.history(ctx, ref, name); err != nil {
			return err
		}
	}
	return c.mutateOnce(ctx, ref, name, c.gke.Clusters.NodePools.Update(ref.pool(name), update).Context(ctx).Do, earlier, func(succeeded []*container.Operation) (bool, error) {
		live, err := c.pool(ctx, ref, name)
		return err == nil && PoolFailure(live) == nil && made(live, includes(succeeded, "UPGRADE_NODES")), err
	})
}

func (c *Client) pool(ctx context.Context, ref Ref, name string) (*container.NodePool, error) {
	return call(ctx, c.gke.Clusters.NodePools.Get(ref.pool(name)).Context(ctx).Do)
}

func includes(ops []*container.Operation, kind string) bool {
	return slices.ContainsFunc(ops, func(op *container.Operation) bool { return op.OperationType == kind })
}
