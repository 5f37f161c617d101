package explain

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// The codes of a job that has quota to take, and no place.
const (
	TopologyNoRoom       Code = "topology-no-room"
	TopologyNoNodes      Code = "topology-no-nodes"
	TopologyLabelMissing Code = "topology-label-missing"
)

// Unplaced reports whether Kueue may have found no place for a Workload, which takes the nodes to explain.
func (w *Workload) Unplaced() bool {
	found := shortagesIn(w.refusal())
	return w.saidUnplaced() || len(found.busy) == 0 && (flavorsRefused(w.refusal()) || len(found.beyond) > 0)
}

// passedOver returns a topology-aware flavor that suits the job, and that Kueue's message leaves out although it names a later one.
// Having found no place in a flavor, Kueue starts its next try at the flavor after it, and writes over the message.
func (s *Snapshot) passedOver() string {
	cq := s.clusterQueue()
	if cq == nil {
		return ""
	}
	words := strings.FieldsFunc(s.Workload.refusal(), func(r rune) bool { return strings.ContainsRune(` ,;"`, r) })
	named := func(quotas kueue.FlavorQuotas) bool {
		for i, word := range words {
			if i > 0 && word == string(quotas.Name) && strings.EqualFold(words[i-1], "flavor") {
				return true
			}
		}
		return false
	}
	for _, set := range s.refusedSets() {
		for _, group := range cq.Spec.ResourceGroups {
			needs := set.Requests(cq)
			maps.DeleteFunc(needs, func(name corev1.ResourceName, _ resource.Quantity) bool {
				return !slices.Contains(group.CoveredResources, name)
			})
			for _, quotas := range group.Flavors[:max(slices.IndexFunc(group.Flavors, named), 0)] {
				flavor := Find(s.Queues.Flavors, string(quotas.Name))
				if flavor != nil && flavor.Spec.TopologyName != nil && set.Mismatch(flavor) == "" && !s.Queues.lacks(cq, flavor.Name, needs) {
					return flavor.Name
				}
			}
		}
	}
	return ""
}

func (w *Workload) saidUnplaced() bool {
	return mentions(w.refusal(), "allows to fit only", "doesn't allow to fit", "no topology domains")
}

func (s *Snapshot) topology() *Explanation {
	skipped := s.passedOver()
	if !s.Workload.saidUnplaced() && skipped == "" {
		return nil
	}
	message := s.Workload.refusal()
	e := because(TopologyNoRoom, "There is quota for it, but no part of the topology has room for all its pods").
		fix("Wait for other jobs to end. If the machines are idle, it cannot fit as it asks: submit it again with a wider --require-topology, or with --prefer-topology")
	if mentions(message, "no topology domains") {
		e = because(TopologyNoNodes, "Kueue sees no node on which to place it").
			fix("See the pools with `slipway cluster describe`. Kueue counts only nodes that are Ready, not cordoned, and labelled for every level of the Topology")
	}
	for _, set := range s.refusedSets() {
		if cq := s.clusterQueue(); cq != nil {
			if hidden := s.Queues.Unlabelled(cq, set, s.Nodes); hidden != nil {
				return hidden
			}
		}
	}
	if !s.Workload.saidUnplaced() {
		return s.inLine(e.note("Flavor %s suits it. Kueue found no place there, went on to the flavors after it, and kept only its message about those", skipped))
	}
	return s.inLine(e.quote("Kueue", message))
}

// Unlabelled explains pods whose every flavor has nodes, none of which has a label that its Topology names.
// Of a flavor with no nodes, nothing can be said.
func (q *Queues) Unlabelled(cq *ClusterQueue, pods PodSet, nodes []corev1.Node) *Explanation {
	var e *Explanation
	for _, flavor := range q.flavorsOf(cq) {
		if pods.Mismatch(flavor) != "" || q.lacks(cq, flavor.Name, pods.Requests(cq)) {
			continue
		}
		own := labels.SelectorFromSet(flavor.Spec.NodeLabels)
		matching := slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return !own.Matches(labels.Set(n.Labels)) })
		absent := slices.DeleteFunc(q.Levels(flavor), func(level string) bool {
			return slices.ContainsFunc(matching, func(n corev1.Node) bool { return labels.Set(n.Labels).Has(level) })
		})
		if len(matching) == 0 || len(absent) == 0 {
			return nil
		}
		e = because(TopologyLabelMissing, "Kueue cannot see the nodes of flavor %s, because they lack a label of its Topology", flavor.Name).
			note("0 of %d matching nodes carry %s", len(matching), few(absent)).
			fix("Use densely placed machines, which GKE labels, or a flavor whose Topology lacks that level; `slipway cluster create --topology-aware=false` turns placement off")
	}
	return e
}

// lacks reports whether a flavor is for other machines, by having no quota of a resource in a queue that cannot borrow it.
func (q *Queues) lacks(cq *ClusterQueue, flavor string, requests corev1.ResourceList) bool {
	for name := range requests {
		if quota, ok := quotaIn(cq.Spec.ResourceGroups, flavor, name); !ok || quota.NominalQuota.IsZero() && new(q.Borrowable(cq, flavor, quota)).IsZero() {
			return true
		}
	}
	return false
}
