package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

const (
	fieldDiagnostics = "managedMachineLearningDiagnosticsConfig.enabled"
	// diagnosticsSince is the first version of GKE with that field.
	diagnosticsSince = "1.35.0-gke.3065000"
)

// featureSwitches are the cluster's own settings behind spec.Features.
func featureSwitches(c *spec.Cluster) []setting {
	given := func(is bool) *bool {
		if is {
			return &is
		}
		return nil
	}
	return []setting{
		toggle("ray", fieldRay, given(c.Ray.IsOn())),
		toggle("checkpointing", fieldCheckpointing, given(c.Checkpointing.IsOn())),
		toggle("managed_mldiagnostics", fieldDiagnostics, c.MLDiagnostics),
	}
}

// planFeatures comes after all else has been planned, and adds to it.
func (p *planner) planFeatures(ctx context.Context) error {
	planners := []func(context.Context) (plan.Plan, error){p.planStorage, p.planRay, p.planCheckpointing, p.planTensorBoard, p.planDiagnostics}
	plans, errs := make([]plan.Plan, len(planners)), make([]error, len(planners))
	var reads sync.WaitGroup
	for i, f := range planners {
		reads.Go(func() { plans[i], errs[i] = f(ctx) })
	}
	reads.Wait()
	var problems spec.Problems
	for i, err := range errs {
		ps, mistaken := errors.AsType[spec.Problems](err)
		if err != nil && !mistaken {
			return err
		}
		problems = append(problems, ps...)
		p.Merge(plans[i])
	}
	p.planSwitchOff([]plan.ID{addon.RayGone, addon.CheckpointingGone})
	return problems.Err()
}

// slicesOf counts the machines that run jobs, by shape.
func slicesOf(cluster string, pools []nodePool) (all []addon.Slices) {
	for _, pool := range pools {
		if !pool.runsJobs(cluster) {
			continue
		}
		i := slices.IndexFunc(all, func(s addon.Slices) bool { return s.Shape == pool.shape })
		if i < 0 {
			i, all = len(all), append(all, addon.Slices{Shape: pool.shape})
		}
		if pool.shape.Kind == catalog.CPU {
			all[i].Count++
		} else {
			all[i].Count += pool.nodes / pool.shape.VMsPerSlice
		}
	}
	return all
}

func (p *planner) machinesFor(key string) ([]addon.Slices, error) {
	all := slicesOf(p.spec.Name, p.planned)
	if len(all) == 0 {
		return nil, spec.Problems{{Path: key, Message: "this runs on the cluster's pools, and it has none"}}
	}
	return all, nil
}

// planEnd removes a feature that is turned off. Of one whose key a file lacks, it only says that it is there.
func (p *planner) planEnd(ctx context.Context, key, field string, off bool, removal func(context.Context, *kube.Handle) (plan.Plan, error)) (steps plan.Plan, err error) {
	if !off && (p.spec.Partial || !p.controlPlane.has(field)) {
		return steps, nil
	}
	ending, err := removal(ctx, &p.kube)
	if off {
		steps.Merge(ending, clusterID)
	} else if len(ending.Steps) > 0 {
		steps.Notef("the cluster has %s, which the file does not manage; `%[1]s: {enabled: false}` turns it off", key)
	}
	return steps, err
}

func (p *planner) planRay(ctx context.Context) (steps plan.Plan, err error) {
	if ray := p.spec.Ray; !ray.IsOn() {
		return p.planEnd(ctx, "ray", fieldRay, ray.IsOff(), addon.PlanNoRay)
	}
	machines, err := p.machinesFor("ray")
	if err != nil {
		return steps, err
	}
	systemType := cmp.Or(p.spec.SystemPool.MachineType, spec.DefaultSystemMachineType)
	if i := slices.IndexFunc(p.planned, func(pool nodePool) bool { return pool.name == systemPool }); i >= 0 {
		systemType = p.planned[i].machineType
	}
	ray, err := addon.PlanRay(ctx, &p.kube, *p.spec.Ray, systemType, machines)
	steps.Merge(ray.After(p.poolSteps...), clusterID)
	return steps, err
}

func (p *planner) planCheckpointing(ctx context.Context) (steps plan.Plan, err error) {
	m := p.spec.Checkpointing
	if !m.IsOn() {
		return p.planEnd(ctx, "checkpointing", fieldCheckpointing, m.IsOff(), addon.PlanNoCheckpointing)
	}
	machines, err := p.machinesFor("checkpointing")
	if err != nil {
		return steps, err
	}
	project, err := p.Cloud.Project(ctx, p.Ref.Project)
	if err != nil {
		return steps, err
	}
	access, err := storage.PlanAccess(ctx, p.Cloud, "checkpointing/access", "checkpointing.bucket", spec.BucketName(m.Bucket),
		gcp.Grant{Role: storage.RoleWrite, Member: project.KubernetesAccount(addon.CheckpointNamespace, addon.CheckpointAccount)})
	if err != nil {
		return steps, err
	}
	configs, err := addon.PlanCheckpointing(ctx, &p.kube, *m, machines)
	steps.Merge(access, clusterID)
	steps.Merge(configs, append(access.IDs(), clusterID)...)
	return steps, err
}

// planDiagnostics lets the nodes report. Pods on the host's network, as TPU jobs are, act as their node.
func (p *planner) planDiagnostics(ctx context.Context) (steps plan.Plan, err error) {
	if !spec.On(p.spec.MLDiagnostics) || p.Cloud == nil {
		return steps, nil
	}
	if version := p.controlPlane.version(p.spec); version != "" && compareGKE(version, diagnosticsSince) < 0 {
		return steps, spec.Problems{{Path: "managed_mldiagnostics", Message: "this needs GKE " + diagnosticsSince + " or later, and the cluster would be at " + version + "; choose a newer version"}}
	}
	project, err := p.Cloud.Project(ctx, p.Ref.Project)
	if err != nil {
		return steps, err
	}
	var grants []gcp.Grant
	for _, pool := range p.planned {
		if !pool.runsJobs(p.spec.Name) {
			continue
		}
		account, _ := apijson.Get(pool.stated, "config.serviceAccount").(string)
		if pool.live != nil && pool.live.Config != nil {
			account = pool.live.Config.ServiceAccount
		}
		for _, role := range []string{"roles/hypercomputecluster.editor", "roles/storage.objectUser", "roles/logging.logWriter"} {
			grants = append(grants, gcp.Grant{Role: role, Member: "serviceAccount:" + cmp.Or(unless(account, "default"), project.ComputeAccount())})
		}
	}
	access, err := p.Cloud.ProjectIAM(p.Ref.Project).Plan(ctx, "diagnostics/access", grants...)
	steps.Merge(access, clusterID)
	return steps, err
}

// version is the one that the control plane ends up at, or empty if that is not known.
func (cp controlPlane) version(c *spec.Cluster) string {
	stated := statedBy(settingsOf(c))
	if cp.live != nil {
		version, _ := cp.upgrade(c, channelOf(apijson.Merge(apijson.Of(cp.live.Cluster), stated)), &plan.Plan{})
		return version
	}
	if cp.versions == nil {
		return ""
	}
	release, _ := pickRelease(cp.versions, c.GKEVersion, channelOf(stated))
	return release.version
}

// exportFeatures leaves out what only the cloud can honour where live is nil.
func exportFeatures(ctx context.Context, c *spec.Cluster, live *gcp.Cluster, k *kube.Client, pools []nodePool) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { c.Storage, err = storage.Export(ctx, k, live != nil); return err })
	if live != nil {
		machines := slicesOf(live.Name, pools)
		reads.Go(func() (err error) { c.Ray, err = addon.RunningRay(ctx, k, machines); return err })
		reads.Go(func() (err error) { c.Checkpointing, err = addon.RunningCheckpointing(ctx, k, machines); return err })
		reads.Go(func() error {
			board, err := RecordedTensorBoard(ctx, k, live.Name)
			if board.Name != "" {
				c.TensorBoard = &board.TensorBoard
			}
			return err
		})
		if apijson.Get(apijson.Of(live.Cluster), fieldDiagnostics) == true {
			c.MLDiagnostics = new(true)
		}
	}
	return reads.Wait()
}
