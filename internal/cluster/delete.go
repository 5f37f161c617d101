package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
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
	switch {
	case live == nil:
	case live.Status == "STOPPING":
		p.Add(plan.Step{ID: clusterID, Title: "Finish deleting cluster " + ref.Name, Run: func(ctx context.Context) error {
			// No request is sent, since it could hit a new cluster of that name.
			if err := cloud.Join(ctx, ref, ""); !gcp.IsNotFound(err) {
				return cmp.Or(err, plan.ErrStale)
			}
			return nil
		}})
	default:
		p.noteKeptTensorBoard(ctx, cloud, live)
		p.noteKeptFilestores(ctx, cloud, live)
		p.Add(plan.Step{
			ID: clusterID, Title: "Delete cluster " + ref.Name,
			Changes: []plan.Change{deletion(ctx, cloud, live)},
			Run:     func(ctx context.Context) error { return cloud.DeleteCluster(ctx, ref) },
		})
	}
	policies, err := unusedPolicies(ctx, cloud, ref)
	if err := p.unread("workload policies", err, live, findErr, usesPolicies); err != nil {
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
	if err := p.unread("networks", err, live, findErr, usesNetworks); err != nil {
		return nil, err
	}
	p.Merge(networks, clusterID)
	if len(p.Steps) == 0 {
		return nil, findErr
	}
	return p, nil
}

// noteKeptFilestores names the instances that outlive the cluster. One that does not answer can still be deleted, so errors are dropped.
func (p *Planned) noteKeptFilestores(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	k, err := cloud.Kubernetes(live)
	if err != nil {
		return
	}
	instances, _ := storage.Instances(ctx, k)
	for _, in := range instances {
		p.Notef("Filestore instance %s is kept with its data, and is still billed; `slipway storage delete %[1]s` deletes it while the cluster exists, and `gcloud filestore instances delete %[1]s --location %s` afterwards",
			in.Name, in.Location)
	}
}

// deletion describes the end of a cluster, and of all that is on it.
func deletion(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster) plan.Change {
	const risk = "destroys its machines, its queues and the record of its jobs"
	change := plan.Change{Action: plan.Delete, Kind: "cluster", Name: live.Name, UID: live.Id, Stakes: []string{}}
	var pools, running []string
	for _, np := range live.NodePools {
		pools, change.Stakes = append(pools, np.Name), append(change.Stakes, poolUID(np))
	}
	change.Detail = "with pools " + someOf(pools)
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	var all occupancy
	k, err := cloud.Kubernetes(live)
	if err == nil {
		all, err = readOccupancy(ctx, k, "")
	}
	for _, use := range all.pools {
		running = append(running, use.workloads...)
	}
	switch slices.Sort(running); {
	case err != nil:
		change.Risk, running = fmt.Sprintf("%s; what runs on it is unknown (%v)", risk, err), []string{unknownWorkloads}
	case len(running) == 0:
		change.Risk = risk + "; no workload is running"
	default:
		change.Risk = risk + ", and stops " + someOf(slices.Compact(slices.Clone(running)))
	}
	change.Stakes = append(change.Stakes, running...)
	return change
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
