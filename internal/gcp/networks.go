package gcp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// VPCs is a project's networks and firewall rules, with the subnets and routers of one region.
type VPCs struct {
	Networks  []*compute.Network
	Subnets   []*compute.Subnetwork
	Firewalls []*compute.Firewall
	Routers   []*compute.Router
}

// VPCs reads what there is for a cluster's project and region.
func (c *Client) VPCs(ctx context.Context, ref Ref) (VPCs, error) {
	var all VPCs
	project, region := ref.Project, ref.region()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		all.Networks, err = listAll(ctx, c.compute.Networks.List(project).Pages, func(l *compute.NetworkList) []*compute.Network { return l.Items })
		return err
	})
	group.Go(func() (err error) {
		all.Subnets, err = listAll(ctx, c.compute.Subnetworks.List(project, region).Pages, func(l *compute.SubnetworkList) []*compute.Subnetwork { return l.Items })
		return err
	})
	group.Go(func() (err error) {
		all.Firewalls, err = listAll(ctx, c.compute.Firewalls.List(project).Pages, func(l *compute.FirewallList) []*compute.Firewall { return l.Items })
		return err
	})
	group.Go(func() (err error) {
		all.Routers, err = listAll(ctx, c.compute.Routers.List(project, region).Pages, func(l *compute.RouterList) []*compute.Router { return l.Items })
		return err
	})
	err := group.Wait()
	return all, wrap(err, "read the networks of project "+project)
}

// listAll reads every page of a list, and starts again if one is lost or incomplete.
func listAll[Page, Item any](ctx context.Context, pages func(context.Context, func(Page) error) error, items func(Page) []Item) ([]Item, error) {
	return call(ctx, func(...googleapi.CallOption) (all []Item, err error) {
		err = pages(ctx, func(page Page) error { all = append(all, items(page)...); return whole(page) })
		return all, err
	})
}

// whole checks the warning on a page of Compute Engine's. Each kind of list has a type of its own for that.
func whole(page any) error {
	warning := reflect.ValueOf(page).Elem().FieldByName("Warning").Elem()
	if warning.IsValid() && slices.Contains([]string{"UNREACHABLE", "PARTIAL_SUCCESS"}, warning.FieldByName("Code").String()) {
		return incomplete(warning.FieldByName("Message").String())
	}
	return nil
}

type computeCall = func(...googleapi.CallOption) (*compute.Operation, error)

// vpcCalls are the writes of a network, a subnet, a firewall rule or a router.
type vpcCalls struct{ insert, patch, remove computeCall }

func (c *Client) callsFor(ctx context.Context, ref Ref, resource any) vpcCalls {
	project, region := ref.Project, ref.region()
	switch r := resource.(type) {
	case *compute.Network:
		s := c.compute.Networks
		return vpcCalls{s.Insert(project, r).Context(ctx).Do, s.Patch(project, r.Name, r).Context(ctx).Do, s.Delete(project, r.Name).Context(ctx).Do}
	case *compute.Firewall:
		s := c.compute.Firewalls
		return vpcCalls{s.Insert(project, r).Context(ctx).Do, s.Patch(project, r.Name, r).Context(ctx).Do, s.Delete(project, r.Name).Context(ctx).Do}
	case *compute.Subnetwork:
		s := c.compute.Subnetworks
		return vpcCalls{s.Insert(project, region, r).Context(ctx).Do, s.Patch(project, region, r.Name, r).Context(ctx).Do, s.Delete(project, region, r.Name).Context(ctx).Do}
	case *compute.Router:
		s := c.compute.Routers
		return vpcCalls{s.Insert(project, region, r).Context(ctx).Do, s.Patch(project, region, r.Name, r).Context(ctx).Do, s.Delete(project, region, r.Name).Context(ctx).Do}
	}
	panic(fmt.Sprintf("%T is not part of a VPC", resource))
}

// CreateInVPC creates one of the kinds in VPCs, and waits. One that exists is no error.
func (c *Client) CreateInVPC(ctx context.Context, ref Ref, resource any) error {
	if err := c.mutateCompute(ctx, ref, c.callsFor(ctx, ref, resource).insert); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// PatchInVPC sets the fields that a resource has, and waits.
func (c *Client) PatchInVPC(ctx context.Context, ref Ref, resource any) error {
	return c.mutateCompute(ctx, ref, c.callsFor(ctx, ref, resource).patch)
}

// DeleteInVPC deletes a resource and waits. One that is already gone is no error.
func (c *Client) DeleteInVPC(ctx context.Context, ref Ref, resource any) error {
	return ignoreNotFound(c.mutateCompute(ctx, ref, c.callsFor(ctx, ref, resource).remove))
}
