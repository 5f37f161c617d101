package cluster

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/deploy"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
)

// planControllers installs both controllers wherever there are pools, unless the spec says not to.
func (p *planner) planControllers(ctx context.Context, nodes int) (addon.Result, error) {
	kueue, jobset := p.spec.Kueue.Controller, p.spec.JobSet.Controller
	for _, c := range []*spec.Controller{&kueue, &jobset} {
		if p.spec.Pools != nil || c.Version != "" {
			c.Install = cmp.Or(c.Install, new(true))
		}
	}
	return addon.Plan(ctx, addon.Request{Cluster: &p.kube, Loader: p.Loader, Kueue: kueue, JobSet: jobset, Nodes: nodes, Guest: p.spec.Adapt || p.madeByXPK})
}

// bind takes the cluster's client, or nil, and starts to read the queues if they are managed.
func (p *planner) bind(ctx context.Context, client *kube.Client) {
	p.kube.Bind(client)
	if c := p.spec; len(queueKeys(c)) > 0 || c.Pools != nil || c.Teams != nil || c.Pathways != nil || spec.On(c.Kueue.Install) {
		p.queues = queuesync.StartReading(ctx, client)
	}
}

// observeQueues returns nil where queues are not managed.
func (p *planner) observeQueues(kueueVersion string) (*queuesync.State, error) {
	c := p.spec
	if kueueVersion == "" {
		var ps spec.Problems
		for _, key := range queueKeys(c) {
			ps.Addf(key, "this needs Kueue, which the cluster does not have; set kueue.install to true")
		}
		return nil, ps.Err()
	}
	if p.queues == nil {
		return nil, nil
	}
	return p.queues.For(queuesync.Request{Cluster: &p.kube, Spec: c, Config: p.queueConfig, Manifests: p.deployed.Objects(), KueueVersion: kueueVersion, FromNodes: p.Kube != nil})
}

// planInside plans what goes in the cluster. Quota and records wait for the pools to end either way, and then describe those that exist.
func (p *planner) planInside(ctx context.Context, controllers addon.Result, queues *queuesync.State, planned []queue.Pool, actual func() []queue.Pool) error {
	var queueSteps, records, dns, gpus plan.Plan
	manifests := p.deployed.Objects()
	group, reads := errgroup.WithContext(ctx)
	group.Go(func() (err error) { gpus, err = p.planGPUs(reads, p.realPools(planned)); return err })
	if queues != nil {
		group.Go(func() (err error) { queueSteps, err = queues.Plan(reads, planned, actual); return err })
	}
	if p.spec.Pools != nil {
		group.Go(func() (err error) {
			records, err = planRecords(reads, &p.kube, p.spec.Name, p.planned, p.fleet, manifests)
			return err
		})
	}
	group.Go(func() (err error) {
		dns, err = addon.PlanDNS(reads, addon.DNSRequest{Cluster: &p.kube, CoreDNS: p.spec.CoreDNS, Default: p.defaultsToCoreDNS, Nodes: jobNodes(p.spec.Name, p.planned)})
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := p.planSlicer(ctx, planned); err != nil {
		return err
	}
	p.Merge(controllers.Plan, clusterID)
	p.Merge(queueSteps.After(p.poolSteps...), clusterID, addon.KueueReady)
	request := deploy.Request{Cluster: &p.kube, Loader: p.Loader, Needs: p.IDs(), Prune: p.Prune}
	if p.Cloud != nil {
		request.Google = p.Cloud
	}
	p.Merge(records.After(p.poolSteps...), clusterID)
	p.Merge(dns, clusterID)
	p.Merge(gpus, clusterID)
	deployed, err := p.deployed.Plan(ctx, request)
	p.Merge(deployed, clusterID)
	return err
}
