package gcp

import (
	"context"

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
	return c.mutate(ctx, ref, c.gke.Clusters.NodePools.SetSize(ref.pool(name), req).Context(ctx).Do)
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

// UpdatePool changes one setting of a pool and waits.
func (c *Client) UpdatePool(ctx context.Context, ref Ref, name string, update *container.UpdateNodePoolRequest) error {
	return c.mutate(ctx, ref, c.gke.Clusters.NodePools.Update(ref.pool(name), update).Context(ctx).Do)
}
