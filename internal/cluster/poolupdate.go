package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/network"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
)

// poolEditables lists the fields of UpdateNodePoolRequest, and the two that have calls of their own.
func poolEditables() []editable {
	table := []editable{
		{field: "autoscaling", sendAs: "autoscaling"},
		{field: "management", sendAs: "management"},
		{field: "upgradeSettings", sendAs: "upgradeSettings"},
		{field: "locations", sendAs: "locations"},
		{field: "config.labels", sendAs: "labels.labels"},
		{field: "config.taints", sendAs: "taints.taints"},
		{field: "config.tags", sendAs: "tags.tags"},
		{field: "config.resourceLabels", sendAs: "resourceLabels.labels", recreates: true},
		{field: "version", sendAs: "nodeVersion", recreates: true},
		{field: "networkConfig.enablePrivateNodes", sendAs: "nodeNetworkConfig.enablePrivateNodes", recreates: true},
	}
	for _, name := range strings.Fields(`workloadMetadataConfig imageType diskSizeGb diskType bootDisk accelerators gvnic gcfsConfig
		fastSocket kubeletConfig linuxNodeConfig containerdConfig loggingConfig maxRunDuration`) {
		table = append(table, editable{field: "config." + name, sendAs: name, recreates: true})
	}
	return table
}

// editsFor compares a live pool with what is stated of it.
func (p nodePool) editsFor(stated apijson.Tree) edits {
	live := apijson.Of(p.live)
	// GKE adds taints of its own, which stay whatever the user's are.
	if taints, ok := apijson.Get(stated, "config.taints").([]any); ok && p.live.Config != nil {
		taints = slices.Clone(taints)
		for _, t := range p.live.Config.Taints {
			if isGKETaint(t.Key) && !strings.Contains(apijson.Text(taints), `"`+t.Key+`"`) {
				taints = append(taints, t)
			}
		}
		stated = apijson.Merge(stated, apijson.At("config.taints", taints))
	}
	return findEdits(poolEditables(), stated, live)
}

// fixedField says why no update can give a live pool the fields that are stated. It is empty if one can.
func (p nodePool) fixedField(stated apijson.Tree) string {
	if len(stated) == 0 {
		return ""
	}
	for _, d := range p.editsFor(stated).fixed {
		return fmt.Sprintf("its %s is %s, not %s", d.Path, cmp.Or(apijson.Text(d.Live), "not set"), apijson.Text(d.Want))
	}
	return ""
}

// lookedAfter reports whether the cluster's settings reach a live pool.
func (p nodePool) lookedAfter(cluster string) bool {
	return (p.name == systemPool || p.name == queue.PathwaysPool || p.runsJobs(cluster)) && !p.broken() && p.status() != "STOPPING"
}

// update returns the step, if one is needed, that changes a pool in place.
func (s poolSteps) update(p nodePool) []plan.Step {
	if !p.lookedAfter(s.ref.Name) {
		return nil
	}
	stated := apijson.Merge(s.host.everyPool, p.stated)
	if have := p.live.Version; s.host.pinned != "" && !isVersion(have, s.host.pinned) && compareGKE(have, s.host.nodeVersion) < 0 {
		stated["version"] = s.host.nodeVersion
	}
	e := p.editsFor(stated)
	change := plan.Change{Action: plan.Update, Kind: poolKind, Name: p.name, Fields: e.fields()}
	if s.host.restart && !e.recreates {
		e.add(apijson.At("nodeVersion", p.live.Version))
		e.recreates, change.Detail = true, "new nodes, for the Lustre driver"
	}
	if len(e.updates) == 0 {
		return nil
	}
	if risk := s.risk(p.live); e.recreates && risk.occupied {
		risk.text = "re-creates its nodes, which " + risk.text
		risk.mark(&change)
	}
	return []plan.Step{{
		ID: poolID(p.name) + "/update", Title: "Update pool " + p.name, Changes: []plan.Change{change},
		Needs: []plan.ID{clusterID, poolID(p.name), network.EgressID},
		Run: func(ctx context.Context) error {
			for _, update := range e.updates {
				if err := s.send(ctx, p.name, update, stated); err != nil {
					return err
				}
			}
			return s.fleet.record(p, true, nil)
		},
	}}
}

// labelRestart is on a cluster from before a change that needs new nodes until every pool has them. Nothing else would tell a later run.
const labelRestart = "slipway-needs-new-nodes"

// restarted returns the step, if one is needed, that takes that label off.
func (s poolSteps) restarted(steps []plan.ID) []plan.Step {
	if !s.host.restart {
		return nil
	}
	return []plan.Step{{
		ID: "restarted", Title: "Record that the nodes are new", Needs: append(steps, clusterID),
		Run: func(ctx context.Context) error {
			live, err := s.cloud.Cluster(ctx, s.ref)
			if err != nil {
				return err
			}
			delete(live.ResourceLabels, labelRestart)
			return s.cloud.SetClusterLabels(ctx, s.ref, &container.SetLabelsRequest{
				ResourceLabels: live.ResourceLabels, LabelFingerprint: live.LabelFingerprint, ForceSendFields: []string{"ResourceLabels"},
			})
		},
	}}
}

func (s poolSteps) send(ctx context.Context, pool string, update, stated apijson.Tree) error {
	switch subject(update) {
	case "autoscaling":
		return s.cloud.SetPoolAutoscaling(ctx, s.ref, pool, apijson.Decode[container.NodePool](update).Autoscaling)
	case "management":
		return s.cloud.SetPoolManagement(ctx, s.ref, pool, apijson.Decode[container.NodePool](update).Management)
	}
	// A disk's size is a number in a pool, and text in its update.
	request, _ := apijson.Normalize[container.UpdateNodePoolRequest](update, "")
	return s.cloud.UpdatePool(ctx, s.ref, pool, apijson.Decode[container.UpdateNodePoolRequest](request), func(live *container.NodePool, updated bool) bool {
		// New nodes at the same version leave no trace in the pool.
		traceless := subject(update) == "nodeVersion" && stated["version"] == nil
		return !nodePool{live: live}.editsFor(stated).has(update) && (updated || !traceless)
	})
}
