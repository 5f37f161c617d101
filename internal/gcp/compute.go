package gcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"
	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/slipway-dev/slipway/internal/plan"
)

// PoolSize reads how many nodes a pool is meant to have now, which only its instance groups know.
func (c *Client) PoolSize(ctx context.Context, pool *container.NodePool) (int, error) {
	size := 0
	for _, url := range pool.InstanceGroupUrls {
		// .../projects/P/zones/Z/instanceGroupManagers/NAME
		_, path, _ := strings.Cut(url, "/projects/")
		parts := strings.Split(path, "/")
		if len(parts) != 5 {
			return 0, fmt.Errorf("pool %s has an instance group at %s, which is not a known form", pool.Name, url)
		}
		group, err := call(ctx, c.compute.InstanceGroupManagers.Get(parts[0], parts[2], parts[4]).Context(ctx).Do)
		if err != nil {
			return 0, wrap(err, "read the size of pool "+pool.Name)
		}
		size += int(group.TargetSize)
	}
	return size, nil
}

// Policy reads a resource policy in a cluster's region.
func (c *Client) Policy(ctx context.Context, ref Ref, name string) (*compute.ResourcePolicy, error) {
	return call(ctx, c.compute.ResourcePolicies.Get(ref.Project, ref.region(), name).Context(ctx).Do)
}

// Policies lists the resource policies in a cluster's region.
func (c *Client) Policies(ctx context.Context, ref Ref) ([]*compute.ResourcePolicy, error) {
	list := c.compute.ResourcePolicies.List(ref.Project, ref.region())
	all, err := listAll(ctx, list.Pages, func(l *compute.ResourcePolicyList) []*compute.ResourcePolicy { return l.Items })
	return all, wrap(err, "list the resource policies in "+ref.region())
}

// CreatePolicy creates a resource policy and waits. One that exists is no error.
func (c *Client) CreatePolicy(ctx context.Context, ref Ref, want *compute.ResourcePolicy) error {
	err := c.mutateCompute(ctx, ref, c.compute.ResourcePolicies.Insert(ref.Project, ref.region(), want).Context(ctx).Do)
	if errors.Is(err, ErrExists) {
		// It may be another run's, and still be on its way.
		return plan.Poll(ctx, time.Second, func() (bool, error) {
			live, err := c.Policy(ctx, ref, want.Name)
			return err == nil && live.Status != "CREATING", err
		})
	}
	return err
}

// DeletePolicy deletes a resource policy and waits. One that is already gone is no error.
func (c *Client) DeletePolicy(ctx context.Context, ref Ref, name string) error {
	return ignoreNotFound(c.mutateCompute(ctx, ref, c.compute.ResourcePolicies.Delete(ref.Project, ref.region(), name).Context(ctx).Do))
}

// mutateCompute sends a request that starts a global or regional operation, and waits for that to end.
func (c *Client) mutateCompute(ctx context.Context, ref Ref, do computeCall) error {
	// To a repeat with the same ID, Compute Engine answers with the first request's operation.
	id := googleapi.QueryParameter("requestId", string(uuid.NewUUID()))
	op, err := call(ctx, func(...googleapi.CallOption) (*compute.Operation, error) { return do(id) })
	if err != nil {
		return err
	}
	plan.WaitOn(ctx, op.Name, "Compute Engine is working on it")
	wait := c.compute.RegionOperations.Wait(ref.Project, ref.region(), op.Name).Context(ctx).Do
	if op.Region == "" {
		wait = c.compute.GlobalOperations.Wait(ref.Project, op.Name).Context(ctx).Do
	}
	name := op.Name
	err = plan.Poll(ctx, pollInterval, func() (done bool, err error) {
		if op.Status != "DONE" {
			op, err = call(ctx, wait)
		}
		return err == nil && op.Status == "DONE", err
	})
	if err != nil {
		return lostTrack(ctx, name, err)
	}
	if op.Error == nil || len(op.Error.Errors) == 0 {
		return nil
	}
	first := op.Error.Errors[0]
	return &Error{Kind: kindOf(0, first.Code+" "+first.Message), Message: first.Message}
}
