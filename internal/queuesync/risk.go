package queuesync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
)

// kueueManager is the field manager of Kueue's controller, which adds finalizers and nothing that a person chose.
const kueueManager = "kueue"

// risk says why removing an object must be confirmed. Our own idle, unedited objects can go without asking.
func (w *work) risk(live *unstructured.Unstructured, verb string) string {
	waiting, _, _ := unstructured.NestedInt64(live.Object, "status", "pendingWorkloads")
	running, _, _ := unstructured.NestedInt64(live.Object, "status", "reservingWorkloads")
	labels := live.GetLabels()
	var reasons []string
	switch team := labels[queue.LabelTeam]; {
	case team != "":
		reasons = append(reasons, fmt.Sprintf("team %s loses this queue, where %d workloads wait and %d run; its namespace stays", team, waiting, running))
	case waiting+running > 0:
		reasons = append(reasons, fmt.Sprintf("%s %d waiting workloads, and %d that are running no longer count against any quota", verb, waiting, running))
	case labels[queue.LabelGenerated] == "":
		reasons = append(reasons, "it is your own object, and the queue file now has it differently or not at all")
	}
	if slices.Contains(w.LastTopological, live) {
		reasons = append(reasons, "its pools are no longer scheduled by network topology, since the flavor that takes its place has no topologyName")
	}
	return strings.Join(append(reasons, edits(live)...), "; ")
}

// edits says what others have put in an object, and would lose with it.
func edits(live *unstructured.Unstructured) (lost []string) {
	others := kube.OthersFields(live)
	delete(others, kueueManager)
	for _, manager := range slices.Sorted(maps.Keys(others)) {
		var fields []string
		for _, path := range others[manager] {
			if !strings.HasPrefix(path, `.metadata.finalizers[="`+kube.KueueGroup) {
				fields = append(fields, path[1:])
			}
		}
		if slices.Sort(fields); len(fields) > 0 {
			lost = append(lost, fmt.Sprintf("loses what %s set: %s", manager, strings.Join(slices.Compact(fields), ", ")))
		}
	}
	if added := queue.Additions(live); len(added) > 0 {
		lost = append(lost, "loses what was added to its lists: "+strings.Join(added, ", "))
	}
	return lost
}

// spareUnconfirmed keeps the edited objects that the plan did not ask about: a pool may have failed
// since, or someone may have edited an object while the pools came up.
func (w *work) spareUnconfirmed(ctx context.Context, shown []plan.Change) error {
	unconfirmed := func(live *unstructured.Unstructured) string {
		if slices.ContainsFunc(shown, func(c plan.Change) bool {
			return c.Kind == live.GetKind() && c.Name == kube.Name(live) && c.Action != plan.Update && c.Risk != ""
		}) {
			return ""
		}
		return strings.Join(edits(live), "; ")
	}
	for _, live := range w.Replaced {
		if lost := unconfirmed(live); lost != "" {
			return fmt.Errorf("replacing %s %s %s; run this again to confirm that", live.GetKind(), kube.Name(live), lost)
		}
	}
	w.removed = slices.DeleteFunc(slices.Clone(w.removed), func(live *unstructured.Unstructured) bool {
		lost := unconfirmed(live)
		if lost != "" {
			plan.Warnf(ctx, "%s %s is not needed, and stays because deleting it %s", live.GetKind(), kube.Name(live), lost)
		}
		return lost != ""
	})
	return nil
}
