package explain

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/words"
)

// The codes of pods that find no node.
const (
	NodesComing      Code = "nodes-coming"
	NodesMissing     Code = "nodes-missing"
	NodesUnhealthy   Code = "nodes-unhealthy"
	NodesTainted     Code = "nodes-tainted"
	NodesFull        Code = "nodes-full"
	NodesTooSmall    Code = "nodes-too-small"
	SelectorMismatch Code = "selector-mismatch"
	Unschedulable    Code = "unschedulable"
)

const seePools = "See the pools with `slipway cluster describe`. One that autoscales may yet grow; `slipway cluster create` adds or repairs the others"

func (s *Snapshot) unschedulable() *Explanation {
	h, n := s.heldUp(kube.Unschedulable)
	if n == 0 {
		return nil
	}
	var e *Explanation
	switch scaleUp := s.lastEvent(h.Pod.Name, "TriggeredScaleUp", "FailedScaleUp", "NotTriggerScaleUp"); {
	case mentions(scaleUp, "triggered scale-up"):
		e = because(NodesComing, "Its pods wait for nodes that the autoscaler has ordered").quote("The autoscaler", scaleUp).
			fix("Wait: that takes minutes, and with flex-start until the zone has the machines")
	case s.Nodes == nil:
		e = because(Unschedulable, "It was admitted, but no node takes its pods").fix(seePools)
	default:
		e = s.amongNodes(h.Pod).quote("The autoscaler", scaleUp)
	}
	return s.affected(e, n).quote("The scheduler", schedulerMessage(h.Pod))
}

// schedulerMessage leaves out the second half, on why preemption would not help either.
func schedulerMessage(pod *corev1.Pod) string {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	message, _, _ := strings.Cut(pod.Status.Conditions[i].Message, " preemption:")
	return strings.TrimSuffix(message, " no new claims to deallocate,")
}

// amongNodes sorts the nodes that a pod selects by what is wrong with them.
func (s *Snapshot) amongNodes(pod *corev1.Pod) *Explanation {
	var unhealthy, tainted []string
	var free []*corev1.Node
	matching, affinity, taken := 0, nodeaffinity.GetRequiredNodeAffinity(pod), map[string]bool{}
	for _, w := range s.Workers {
		taken[w.Pod.Spec.NodeName] = true
	}
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if ok, _ := affinity.Match(node); !ok {
			continue
		}
		matching++
		taint, repels := untolerated(node.Spec.Taints, pod.Spec.Tolerations)
		switch ailment := Ailment(node); {
		case ailment != "":
			unhealthy = append(unhealthy, node.Name+" ("+ailment+")")
		case repels:
			tainted = append(tainted, taint.ToString())
		case !taken[node.Name]:
			free = append(free, node)
		}
	}
	// A pod that selects nothing is always kept off the accelerators' nodes, and is meant to be.
	particular := len(free) == 0 || len(pod.Spec.NodeSelector) > 0
	switch {
	case matching == 0:
		return s.unselected(pod)
	case len(unhealthy) > 0 && particular:
		return because(NodesUnhealthy, "It was admitted, but nodes that it needs are unhealthy").
			note("%d of %s cannot take pods: %s", len(unhealthy), words.Count(matching, "matching node"), few(unhealthy)).
			fix("Wait for GKE to repair a node that is not ready; `kubectl uncordon NODE` frees a cordoned one")
	case len(tainted) > 0 && particular:
		return because(NodesTainted, "It was admitted, but its pods do not tolerate a taint on their nodes").
			note("%d of %s repel them, with %s", len(tainted), words.Count(matching, "matching node"), few(slices.Compact(slices.Sorted(slices.Values(tainted))))).
			fix("Submit it again with the toleration in a --patch, or remove the taint with `kubectl taint nodes NODE KEY-`")
	case len(free) == 0:
		return because(NodesMissing, "It was admitted, but the cluster has too few nodes for it").
			note("Each of its %s has one of its pods already", words.Count(matching, "matching node")).fix(seePools)
	}
	return tooSmallOrFull(pod, free)
}

// Ailment says why a node takes no pods, if it does not.
func Ailment(node *corev1.Node) string {
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return "not ready"
	}
	if node.Spec.Unschedulable {
		return "cordoned"
	}
	return ""
}

// unselected tells machines that are not there from a selector that the right machines do not meet.
func (s *Snapshot) unselected(pod *corev1.Pod) *Explanation {
	e := because(SelectorMismatch, "It was admitted, but no node has all the labels that its pods select").
		fix("Submit it again with a selector and affinity that some node meets. Kueue adds the labels of its flavors to them")
	kinds := []string{catalog.LabelTPUAccelerator, catalog.LabelTPUTopology, catalog.LabelGPUAccelerator, catalog.LabelInstanceType, catalog.LabelNodePool}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		n := 0
		for _, node := range s.Nodes {
			if value, ok := node.Labels[key]; ok && value == pod.Spec.NodeSelector[key] {
				n++
			}
		}
		if e.note("%d of %s have %s=%s", n, words.Count(len(s.Nodes), "node"), key, pod.Spec.NodeSelector[key]); n == 0 && slices.Contains(kinds, key) {
			evidence := e.Evidence
			e = because(NodesMissing, "It was admitted, but the cluster has no node of its kind").fix(seePools)
			e.Evidence = evidence
		}
	}
	return e
}

func tooSmallOrFull(pod *corev1.Pod, free []*corev1.Node) *Explanation {
	needs := requests(&pod.Spec)
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		largest := slices.MaxFunc(free, func(a, b *corev1.Node) int { return new(a.Status.Allocatable[name]).Cmp(b.Status.Allocatable[name]) })
		if need, most := needs[name], largest.Status.Allocatable[name]; need.Cmp(most) > 0 {
			return because(NodesTooSmall, "It was admitted, but one pod needs more %s than any of its nodes has", name).
				note("A pod requests %s, and the largest node offers %s", &need, &most).
				fix("Submit it again with less for each pod. A node that offers none of its accelerators is still installing their driver, or has failed to")
		}
	}
	if !mentions(schedulerMessage(pod), "Insufficient", "Too many pods", "free ports", "anti-affinity") {
		return because(Unschedulable, "It was admitted, but no node takes its pods").fix("Change what the scheduler names, and submit it again")
	}
	return because(NodesFull, "It was admitted, but other pods fill the nodes that it needs").note("It could use %s", words.Count(len(free), "more node")).
		fix("Wait for them to end, or find those that bypass the queue with `kubectl get pods -A --field-selector spec.nodeName=%s`", free[0].Name)
}
