package cluster

import (
	"slices"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

const (
	fieldFuse          = "addonsConfig.gcsFuseCsiDriverConfig.enabled"
	fieldRay           = "addonsConfig.rayOperatorConfig.enabled"
	fieldCheckpointing = "addonsConfig.highScaleCheckpointingConfig.enabled"
	fieldMetadataMode  = "config.workloadMetadataConfig.mode"
)

// has reports whether a field of the live cluster is true.
func (cp controlPlane) has(field string) bool {
	return cp.live != nil && apijson.Get(apijson.Of(cp.live.Cluster), field) == true
}

// leaveIdentity takes the pools off Workload Identity, where the spec turns it off and the cluster has it. GKE wants that done first.
func (cp controlPlane) leaveIdentity(c *spec.Cluster, changes *poolChanges) error {
	if !spec.Off(c.WorkloadIdentity) || cp.live == nil || cp.live.WorkloadIdentityConfig == nil || cp.live.WorkloadIdentityConfig.WorkloadPool == "" {
		return nil
	}
	var ps spec.Problems
	if cp.has(fieldFuse) && !spec.Off(c.CSIDrivers.GCSFuse) {
		ps.Addf("workload_identity", "the GCS FUSE driver of cluster %s needs it; turn that off too", c.Name)
	}
	leave := func(p *nodePool) {
		switch {
		case p.live != nil && apijson.Get(apijson.Of(p.live), fieldMetadataMode) != "GKE_METADATA":
		case p.live != nil && !p.lookedAfter(c.Name):
			ps.Addf("workload_identity", "pool %s uses it, and is not slipway's to change; give that pool --workload-metadata=GCE_METADATA with gcloud first", p.name)
		default:
			p.stated = apijson.Merge(p.stated, apijson.At(fieldMetadataMode, "GCE_METADATA"))
		}
	}
	for i := range changes.keep {
		leave(&changes.keep[i])
	}
	for i := range changes.resize {
		leave(&changes.resize[i].nodePool)
	}
	for i := range changes.create {
		created := &changes.create[i]
		leave(&created.nodePool)
		for j := range created.fallbacks {
			leave(&created.fallbacks[j])
		}
	}
	return ps.Err()
}

// planSwitchOff turns off the cluster's settings that others rest on, once those are gone: an
// add-on after its objects, and Workload Identity after the pools and the add-ons that use it.
func (p *planner) planSwitchOff(removals []plan.ID) {
	c, cp := p.spec, p.controlPlane
	if cp.live == nil {
		return
	}
	var addons, identity apijson.Tree
	for field, off := range map[string]bool{fieldRay: c.Ray.IsOff(), fieldCheckpointing: c.Checkpointing.IsOff()} {
		if off {
			addons = apijson.Merge(addons, apijson.At(field, false))
		}
	}
	if spec.Off(c.WorkloadIdentity) {
		identity = apijson.At("workloadIdentityConfig", container.WorkloadIdentityConfig{ForceSendFields: []string{"WorkloadPool"}})
	}
	live, needs := apijson.Of(cp.live.Cluster), append(slices.Clone(removals), clusterID)
	add := func(id plan.ID, title string, stated apijson.Tree, risk string) {
		if e := findEdits(clusterEditables(), stated, live); len(e.updates) > 0 {
			step := cp.updateStep(e, new(kube.Handle))
			step.ID, step.Title, step.Needs, step.Changes[0].Risk = id, title, slices.Clone(needs), risk
			p.Add(step)
		}
	}
	add("cluster/addons-off", "Turn add-ons off", addons, "whatever relies on an add-on that is turned off stops working")
	needs = slices.Concat(needs, p.poolSteps, []plan.ID{"cluster/addons-off"})
	add("cluster/identity-off", "Turn Workload Identity off", identity, "pods lose their own identities, and act as their nodes' service account")
}
