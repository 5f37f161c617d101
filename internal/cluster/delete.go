package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// PlanDelete plans the removal of a cluster and of what slipway made for it outside the cluster.
// Nothing inside is removed first, so dead controllers and finalizers cannot hold it up.
// If the cluster is already gone, the plan removes what was left behind.
func PlanDelete(ctx context.Context, cloud *gcp.Client, ref gcp.Ref) (*Planned, error) {
	live, findErr := cloud.FindCluster(ctx, ref)
	switch {
	case findErr == nil:
		ref = live.Ref
	case !gcp.IsNotFound(findErr) || ref.Location == "":
		return nil, findErr
	}
	p := &Planned{Ref: ref, Target: targetOf(ref)}
	if live != nil {
		p.noteKeptTensorBoard(ctx, cloud, live)
		p.Add(plan.Step{
			ID: clusterID, Title: "Delete cluster " + ref.Name,
			Changes: []plan.Change{{Action: plan.Delete, Kind: "cluster", Name: ref.Name, Detail: "with pools " + poolNames(live), Risk: deletionRisk(ctx, cloud, live)}},
			Run:     func(ctx context.Context) error { return cloud.DeleteCluster(ctx, ref) },
		})
	}
	policies, err := unusedPolicies(ctx, cloud, ref)
	if errors.Is(err, gcp.ErrPermission) || errors.Is(err, gcp.ErrAPIDisabled) {
		p.Notef("any workload policies are left in place: %v", err)
	} else if err != nil {
		return nil, err
	}
	for _, name := range policies {
		p.Add(plan.Step{
			ID: policyID(name), Title: "Delete policy " + name, Needs: []plan.ID{clusterID},
			Changes: []plan.Change{{Action: plan.Delete, Kind: "workload policy", Name: name, Risk: "no other cluster uses it"}},
			Run:     func(ctx context.Context) error { return cloud.DeletePolicy(ctx, ref, name) },
		})
	}
	networks, err := network.PlanDelete(ctx, cloud, ref)
	if errors.Is(err, gcp.ErrPermission) || errors.Is(err, gcp.ErrAPIDisabled) {
		p.Notef("any networks are left in place: %v", err)
	} else if err != nil {
		return nil, err
	}
	p.Merge(networks, clusterID)
	if len(p.Steps) == 0 {
		return nil, findErr
	}
	return p, nil
}

func poolNames(live *gcp.Cluster) string {
	names := make([]string, len(live.NodePools))
	for i, np := range live.NodePools {
		names[i] = np.Name
	}
	return someOf(names)
}

func deletionRisk(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster) string {
	const risk = "destroys its machines, its queues and the record of its jobs"
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	var all occupancy
	k, err := cloud.Kubernetes(live)
	if err == nil {
		all, err = readOccupancy(ctx, k, "")
	}
	if err != nil {
		return fmt.Sprintf("%s; what runs on it is unknown (%v)", risk, err)
	}
	var running []string
	for _, use := range all.pools {
		running = append(running, use.workloads...)
	}
	if slices.Sort(running); len(running) == 0 {
		return risk + "; no workload is running"
	}
	return risk + ", and stops " + someOf(slices.Compact(running))
}

// unusedPolicies names the policies that slipway made and that no cluster but this one can want.
// Clusters in a region share them, so the last one to go takes them along.
func unusedPolicies(ctx context.Context, cloud *gcp.Client, ref gcp.Ref) ([]string, error) {
	policies, err := cloud.Policies(ctx, ref)
	if err != nil {
		return nil, err
	}
	makers := map[string]string{}
	for _, policy := range policies {
		if maker, ours := strings.CutPrefix(policy.Description, policyMark); ours {
			makers[policy.Name] = maker
		}
	}
	if len(makers) == 0 {
		return nil, nil
	}
	clusters, err := cloud.Clusters(ctx, ref.Project, spec.Region(ref.Location))
	if err != nil {
		return nil, err
	}
	wanted := func(name string) bool {
		return slices.ContainsFunc(clusters, func(other *gcp.Cluster) bool {
			uses := other.Name == makers[name]
			for _, np := range other.NodePools {
				uses = uses || np.PlacementPolicy != nil && path.Base(np.PlacementPolicy.PolicyName) == name
			}
			return uses && other.Ref != ref
		})
	}
	var unused []string
	for name := range makers {
		if !wanted(name) {
			unused = append(unused, name)
		}
	}
	slices.Sort(unused)
	return unused, nil
}
