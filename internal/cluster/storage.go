package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-dev/slipway/internal/deploy"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// storageRequest says where storage goes. cp is zero for a cluster that is known only by a context.
func (p *planner) storageRequest(cp controlPlane) storage.Request {
	c := p.spec
	req := storage.Request{
		Cluster: &p.kube, Loader: p.Loader, Cloud: cp.cloud, Storage: c.Storage, Partial: c.Partial,
		Ref:     gcp.Ref{Project: c.Project, Location: cmp.Or(cp.zone(c), cp.ref.Location), Name: c.Name},
		Network: cmp.Or(c.Network, "default"),
	}
	if cp.live != nil && cp.live.NetworkConfig != nil {
		req.Network = cmp.Or(cp.live.NetworkConfig.Network, cp.live.Network)
	}
	if p.Kube != nil {
		req.Ref.Name = cmp.Or(c.Name, p.Kube.Name)
	}
	return req
}

func (p *planner) planStorage(ctx context.Context) (plan.Plan, error) {
	c, req := p.spec, p.storageRequest(p.controlPlane)
	req.Ready, req.Needs = []plan.ID{clusterID}, []plan.ID{clusterID}
	for _, team := range c.Teams {
		req.Coming = append(req.Coming, team.Name)
	}
	for _, obj := range p.deployed.Objects() {
		if obj.GetKind() == "Namespace" {
			req.Coming = append(req.Coming, obj.GetName())
		}
		req.DefinedElsewhere = req.DefinedElsewhere || obj.GetName() == storage.DefinitionName
	}
	if c.Storage == nil {
		return storage.PlanUnmanaged(ctx, req, c.Pools != nil)
	}
	if req.DefinedElsewhere || slices.ContainsFunc(c.Storage, func(s spec.Storage) bool { return len(s.Namespaces) > 0 }) {
		// Teams' namespaces come with their queues, and the rest with the first step of the user's manifests.
		req.Needs = append(req.Needs, queuesync.StepID, deploy.Steps("apply_manifests")[0])
	}
	return storage.Plan(ctx, req)
}

// Attachment is one storage for a cluster that exists.
type Attachment struct {
	spec.Storage
	// Zone is where the user said that the nodes are, if anywhere.
	Zone             string
	LustreLegacyPort *bool
}

// PlanAttach plans a valid storage and its driver, and looks at nothing else. env.Kube is
// the cluster's client, and live is nil if that is all there is.
func PlanAttach(ctx context.Context, env Env, live *gcp.Cluster, a Attachment) (plan.Plan, error) {
	c := &spec.Cluster{Partial: true}
	c.Storage = []spec.Storage{a.Storage}
	p := &planner{Env: env, spec: c}
	p.kube.Bind(env.Kube)
	var err error
	if a.Type == "" {
		if c.Storage[0].Type, err = storage.TypeOf(ctx, env.Kube, a.Name); err != nil {
			return p.Plan, err
		}
	}
	if a.LustreLegacyPort != nil && (c.Storage[0].Type != spec.Lustre || live == nil) {
		return p.Plan, spec.Problems{{Path: "csi_drivers.lustre_legacy_port", Message: "this is a setting of the Lustre driver, so it needs type lustre and --cluster"}}
	}
	if live != nil {
		if err := usable(live); err != nil {
			return p.Plan, err
		}
		c.Name, c.Project, c.Zone, c.CSIDrivers.LustreLegacyPort = live.Name, live.Ref.Project, a.Zone, a.LustreLegacyPort
		p.controlPlane = controlPlane{cloud: env.Cloud, ref: live.Ref, live: live}
		if p.Plan, err = PlanDrivers(ctx, env.Cloud, live, env.Kube, c.WithDrivers().CSIDrivers); err != nil {
			return p.Plan, err
		}
		if len(p.Changes()) > 0 {
			p.Notef("the cluster is not set up for the %s driver, so this turns it on", c.Storage[0].Type)
		}
	}
	req := p.storageRequest(p.controlPlane)
	req.Needs = p.IDs()
	steps, err := storage.Plan(ctx, req)
	p.Merge(steps)
	return p.Plan, err
}
