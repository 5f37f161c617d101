package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

const fieldVersion = "currentMasterVersion"

// clusterEditables is in the order of the updates: a label may record that one has begun, and an add-on may need the new version, or Workload Identity.
func clusterEditables() []editable {
	table := []editable{
		{field: "resourceLabels", sendAs: "resourceLabels"},
		{field: "releaseChannel", sendAs: "desiredReleaseChannel"},
		{field: fieldVersion, sendAs: "desiredMasterVersion"},
		{field: "workloadIdentityConfig", sendAs: "desiredWorkloadIdentityConfig"},
		{field: "addonsConfig.*", sendAs: "desiredAddonsConfig"},
		{field: "autoscaling", sendAs: "desiredClusterAutoscaling"},
		{field: "enableK8sBetaApis", sendAs: "desiredK8sBetaApis"},
		{field: "nodePoolDefaults.nodeConfigDefaults.gcfsConfig", sendAs: "desiredGcfsConfig"},
	}
	for _, field := range strings.Fields(`loggingConfig monitoringConfig shieldedNodes costManagementConfig verticalPodAutoscaling
		binaryAuthorization notificationConfig securityPostureConfig secretManagerConfig authenticatorGroupsConfig
		managedMachineLearningDiagnosticsConfig networkConfig.dnsConfig networkConfig.gatewayApiConfig ` + fieldPrivateNodes) {
		name := field[strings.LastIndex(field, ".")+1:]
		table = append(table, editable{field: field, sendAs: "desired" + strings.ToUpper(name[:1]) + name[1:]})
	}
	for _, field := range []string{fieldDNSAccess, fieldAuthorized, fieldIPEndpoints + ".enabled", fieldIPEndpoints + ".enablePublicEndpoint", fieldIPEndpoints + ".globalAccess"} {
		table = append(table, editable{field: field, sendAs: "desiredC" + field[1:]})
	}
	return table
}

// planUpdate compares an existing cluster with the spec. Everything else waits for the
// step, since GKE does nothing else meanwhile and the cluster's address may change.
func (cp controlPlane) planUpdate(c *spec.Cluster, k *kube.Handle) (plan.Plan, host, error) {
	var p plan.Plan
	settings := settingsOf(c)
	stated, live := statedBy(settings), apijson.Of(cp.live.Cluster)
	version, ps := cp.upgrade(c, channelOf(apijson.Merge(live, stated)), &p)
	scaling, scalingProblems := autoprovisioning(c, cp.zone(c), limitsOf(cp.live.Autoscaling))
	stated, ps = apijson.Merge(scaling, stated, apijson.At(fieldVersion, version)), append(ps, scalingProblems...)
	// The Lustre driver's kernel modules are installed only as a node starts.
	restart := apijson.Get(stated, fieldLustre) == true && (apijson.Get(live, fieldLustre) != true || cp.live.ResourceLabels[labelRestart] != "")
	if restart {
		stated = apijson.Merge(stated, apijson.At("resourceLabels."+labelRestart, "lustre"))
	}
	e := findEdits(clusterEditables(), stated, live)
	if e.changes(fieldIPEndpoints) {
		// The caller may be outside the new fence, and only an outside service could say. The DNS name has no fence.
		e = findEdits(clusterEditables(), apijson.Merge(apijson.At(fieldDNSAccess, true), stated), live)
	}
	for _, d := range e.fixed {
		ps.Addf(keyFor(settings, d.Path), "cluster %s has %s, which cannot be changed to %s; leave this setting out, or make a new cluster",
			c.Name, cmp.Or(apijson.Text(d.Live), "none"), apijson.Text(d.Want))
	}

	h := host{
		everyPool: everyPool(c), multiNetworking: apijson.Get(live, "networkConfig.enableMultiNetworking") == true,
		primary: primaryOf(cp.live.Cluster), limits: limitsOf(apijson.Decode[container.Cluster](live, stated).Autoscaling),
		restart: restart,
	}
	if cp.versions != nil && slices.Contains(cp.versions.ValidNodeVersions, version) {
		h.nodeVersion = version
	}
	if isVersion(version, c.GKEVersion) {
		h.pinned, h.nodeVersion = c.GKEVersion, version
	}
	if len(e.updates) > 0 || !cp.reachable() {
		p.Add(cp.updateStep(e, k))
	}
	return p, h, ps.Err()
}

func (cp controlPlane) updateStep(e edits, k *kube.Handle) plan.Step {
	step := cp.step("Update cluster "+cp.ref.Name, k, func(ctx context.Context) error {
		if !cp.reachable() {
			// The plan was made with no sight of what is in the cluster, and whoever began it may still be at work.
			return cmp.Or(cp.cloud.Join(ctx, cp.ref, ""), plan.ErrStale)
		}
		for _, update := range e.updates {
			var err error
			if subject(update) == "resourceLabels" {
				err = cp.cloud.SetClusterLabels(ctx, cp.ref, apijson.Decode[container.SetLabelsRequest](update, apijson.At("labelFingerprint", cp.live.LabelFingerprint)))
			} else {
				err = cp.cloud.UpdateCluster(ctx, cp.ref, apijson.Decode[container.ClusterUpdate](update), func(live *gcp.Cluster) bool {
					return !findEdits(clusterEditables(), e.stated, apijson.Of(live.Cluster)).has(update)
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if !cp.reachable() {
		step.Title = "Finish creating cluster " + cp.ref.Name
	}
	if len(e.updates) > 0 {
		step.Changes = []plan.Change{{Action: plan.Update, Kind: "cluster", Name: cp.ref.Name, Fields: e.fields(), Risk: updateRisk(e.changed)}}
	}
	return step
}

func updateRisk(changed []apijson.Difference) string {
	var risks []string
	for _, d := range changed {
		switch {
		case d.Path == fieldVersion:
			risks = append(risks, "an upgrade cannot be undone")
		case d.Under("addonsConfig") && strings.HasSuffix(d.Path, ".enabled") && d.Want == false:
			risks = append(risks, "whatever relies on an add-on that is turned off stops working")
		case d.Path == "autoscaling.resourceLimits" && length(d.Want) < length(d.Live):
			risks = append(risks, "jobs that wait for GKE to make their pools never start")
		case d.Path == fieldAuthorized+".enabled" && d.Want == false, d.Path == fieldIPEndpoints+".enablePublicEndpoint" && d.Want == true:
			risks = append(risks, "opens the control plane's address to more callers")
		case d.Under(fieldIPEndpoints) && !addsOnly(d):
			risks = append(risks, "callers outside the authorized networks must use the cluster's DNS name, as `slipway cluster credentials` sets up")
		}
	}
	return strings.Join(slices.Compact(risks), "; ")
}

func length(list any) int {
	items, _ := list.([]any)
	return len(items)
}

// addsOnly reports whether a change of the control plane's address shuts nobody out.
func addsOnly(d apijson.Difference) bool {
	if d.Path != fieldAuthorized+".cidrBlocks" {
		return d.Want == (d.Path != fieldAuthorized+".enabled")
	}
	before, _ := d.Live.([]any)
	return !slices.ContainsFunc(before, func(block any) bool {
		fields, _ := block.(apijson.Tree)
		return !strings.Contains(apijson.Text(d.Want), `"`+apijson.Text(fields["cidrBlock"])+`"`)
	})
}

// PlanDrivers plans only the storage drivers of an existing cluster, with what they need: Workload
// Identity, and new nodes. k is the cluster's client, and says which workloads new nodes would stop.
func PlanDrivers(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster, k *kube.Client, drivers spec.CSIDrivers) (plan.Plan, error) {
	c := &spec.Cluster{Name: live.Name, Project: live.Ref.Project, CSIDrivers: drivers}
	p, h, err := controlPlane{cloud: cloud, ref: live.Ref, live: live}.planUpdate(c, new(kube.Handle))
	if err != nil {
		return p, err
	}
	pools, err := readPools(ctx, cloud, live)
	if err != nil {
		return p, err
	}
	steps := poolSteps{cloud: cloud, ref: live.Ref, host: h, fleet: newFleet(pools), risk: poolRisks(ctx, k)}
	for _, pool := range pools {
		p.Add(steps.update(pool)...)
	}
	p.Add(steps.restarted(p.IDs())...)
	return p, nil
}
