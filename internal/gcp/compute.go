package gcp

import (
	"context"
	"errors"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Reservation reads a reservation.
func (c *Client) Reservation(ctx context.Context, project, zone, name string) (*compute.Reservation, error) {
	return call(ctx, c.compute.Reservations.Get(project, zone, name).Context(ctx).Do)
}

// Policies lists a region's resource policies.
func (c *Client) Policies(ctx context.Context, project, region string) ([]*compute.ResourcePolicy, error) {
	var all []*compute.ResourcePolicy
	for list := c.compute.ResourcePolicies.List(project, region).Context(ctx); ; {
		page, err := call(ctx, list.Do)
		if err != nil {
			return nil, wrap(err, "list the resource policies in "+region)
		}
		if all = append(all, page.Items...); page.NextPageToken == "" {
			return all, nil
		}
		list.PageToken(page.NextPageToken)
	}
}

// CreatePolicy creates a resource policy and waits. One that exists is no error.
func (c *Client) CreatePolicy(ctx context.Context, project, region string, want *compute.ResourcePolicy) error {
	op, err := call(ctx, c.compute.ResourcePolicies.Insert(project, region, want).Context(ctx).Do)
	if errors.Is(err, ErrExists) {
		// It may be another run's, or the echo of ours, and still be on its way.
		return plan.Poll(ctx, time.Second, func() (bool, error) {
			live, err := call(ctx, c.compute.ResourcePolicies.Get(project, region, want.Name).Context(ctx).Do)
			return err == nil && live.Status != "CREATING", err
		})
	}
	if err != nil {
		return err
	}
	return c.waitRegional(ctx, project, region, op)
}

// DeletePolicy deletes a resource policy and waits. One that is already gone is no error.
func (c *Client) DeletePolicy(ctx context.Context, project, region, name string) error {
	op, err := call(ctx, c.compute.ResourcePolicies.Delete(project, region, name).Context(ctx).Do)
	if err != nil {
		return ignoreNotFound(err)
	}
	return c.waitRegional(ctx, project, region, op)
}

func (c *Client) waitRegional(ctx context.Context, project, region string, op *compute.Operation) error {
	plan.Waitf(ctx, "waiting for %s", op.Name)
	for op.Status != "DONE" {
		var err error
		if op, err = call(ctx, c.compute.RegionOperations.Wait(project, region, op.Name).Context(ctx).Do); err != nil {
			return err
		}
	}
	if op.Error == nil || len(op.Error.Errors) == 0 {
		return nil
	}
	first := op.Error.Errors[0]
	return &Error{Kind: kindOf(0, first.Code+" "+first.Message), Message: first.Message}
}
