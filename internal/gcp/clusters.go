package gcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	container "google.golang.org/api/container/v1beta1"
	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Cluster is a live cluster, with all its node pools.
type Cluster struct {
	Ref Ref
	*container.Cluster
}

// Cluster reads one cluster.
func (c *Client) Cluster(ctx context.Context, ref Ref) (*Cluster, error) {
	live, err := call(ctx, c.gke.Clusters.Get(ref.String()).Context(ctx).Do)
	if err != nil {
		return nil, err
	}
	return &Cluster{ref, live}, nil
}

// Clusters lists a project's clusters, zonal and regional, in the region of
// location, or everywhere if that is empty. A list that may be incomplete is an error.
func (c *Client) Clusters(ctx context.Context, project, location string) ([]*Cluster, error) {
	inScope := func(l string) bool { return location == "" || spec.Region(l) == spec.Region(location) }
	list, err := call(ctx, func(...googleapi.CallOption) (*container.ListClustersResponse, error) {
		list, err := c.gke.Clusters.List(Ref{Project: project, Location: "-"}.parent()).Context(ctx).Do()
		if err == nil && slices.ContainsFunc(list.MissingZones, inScope) {
			err = incomplete("GKE could not reach " + strings.Join(list.MissingZones, ", "))
		}
		return list, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the clusters of project %s: %w", project, err)
	}
	var clusters []*Cluster
	for _, live := range list.Clusters {
		if inScope(live.Location) {
			clusters = append(clusters, &Cluster{Ref{project, live.Location, live.Name}, live})
		}
	}
	return clusters, nil
}

// FindCluster finds a cluster from what users know of it. Given a zone, it is
// the cluster in that zone, or else the regional one. Given a region or
// nothing, it is the only cluster of that name there.
func (c *Client) FindCluster(ctx context.Context, ref Ref) (*Cluster, error) {
	if ref.Location != "" {
		regional := Ref{ref.Project, spec.Region(ref.Location), ref.Name}
		inRegion := sync.OnceValues(func() (*Cluster, error) { return c.Cluster(ctx, regional) })
		if ref != regional {
			go func() { _, _ = inRegion() }()
			if found, err := c.Cluster(ctx, ref); !IsNotFound(err) {
				return found, wrap(err, "read cluster "+ref.Name)
			}
		}
		if found, err := inRegion(); !IsNotFound(err) {
			return found, wrap(err, "read cluster "+ref.Name)
		}
		if ref != regional {
			return nil, noCluster(ref)
		}
	}
	all, err := c.Clusters(ctx, ref.Project, ref.Location)
	if err != nil {
		return nil, err
	}
	var found *Cluster
	var locations []string
	for _, cluster := range all {
		if cluster.Name == ref.Name {
			found, locations = cluster, append(locations, cluster.Location)
		}
	}
	switch len(locations) {
	case 0:
		return nil, noCluster(ref)
	case 1:
		return found, nil
	}
	return nil, spec.Invalidf("project %s has clusters called %s in %s; say which with --zone", ref.Project, ref.Name, strings.Join(locations, " and "))
}

func noCluster(ref Ref) error {
	where := "project " + ref.Project
	if ref.Location != "" {
		where = ref.Location + " of " + where
	}
	return &Error{Kind: ErrNotFound, Message: fmt.Sprintf("there is no cluster %s in %s; `slipway cluster list` shows the ones there are", ref.Name, where)}
}

func wrap(err error, doing string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// Versions reads the GKE versions that a location offers.
func (c *Client) Versions(ctx context.Context, ref Ref) (*container.ServerConfig, error) {
	config, err := call(ctx, c.gke.GetServerConfig(ref.parent()).Context(ctx).Do)
	return config, wrap(err, "read the GKE versions of "+ref.Location)
}

// CreateCluster creates a cluster and waits for it. If a creation is under way it joins that
// one, and then returns plan.ErrStale, since someone else may have asked for other things.
func (c *Client) CreateCluster(ctx context.Context, ref Ref, want *container.Cluster) error {
	op, err := call(ctx, c.gke.Clusters.Create(ref.parent(), &container.CreateClusterRequest{Cluster: want}).Context(ctx).Do)
	if failed := c.finishCreate(ctx, ref, "", op, err); failed != nil || err == nil {
		return failed
	}
	return plan.ErrStale
}

// UpdateCluster changes one setting of a cluster and waits. If the reply is lost, made says whether the cluster has the change.
func (c *Client) UpdateCluster(ctx context.Context, ref Ref, update *container.ClusterUpdate, made func(*Cluster) bool) error {
	return c.changeCluster(ctx, ref, c.gke.Clusters.Update(ref.String(), &container.UpdateClusterRequest{Update: update}).Context(ctx).Do, made)
}

// SetClusterLabels replaces a cluster's labels and waits.
func (c *Client) SetClusterLabels(ctx context.Context, ref Ref, req *container.SetLabelsRequest) error {
	return c.changeCluster(ctx, ref, c.gke.Clusters.SetResourceLabels(ref.String(), req).Context(ctx).Do, func(live *Cluster) bool {
		return maps.Equal(live.ResourceLabels, req.ResourceLabels)
	})
}

func (c *Client) changeCluster(ctx context.Context, ref Ref, do gkeCall, made func(*Cluster) bool) error {
	return c.mutateOnce(ctx, ref, "", do, nil, func([]*container.Operation) (bool, error) {
		live, err := c.Cluster(ctx, ref)
		return err == nil && made(live), err
	})
}

// DeleteCluster deletes a cluster and waits. One that is already gone is no error.
func (c *Client) DeleteCluster(ctx context.Context, ref Ref) error {
	return ignoreNotFound(c.mutate(ctx, ref, c.gke.Clusters.Delete(ref.String()).Context(ctx).Do))
}

func ignoreNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}
