package explain

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// PodSet is all the pods of one replicated job.
type PodSet struct {
	Name  string
	Count int64
	Pod   *corev1.PodSpec
}

// Mismatch says why a flavor's nodes are not the pods', if they are not. Like Kueue, it ignores labels that the flavor does not set.
func (p PodSet) Mismatch(flavor *kueue.ResourceFlavor) string {
	nodeLabels := flavor.Spec.NodeLabels
	if !selects(p.Pod, nodeLabels) {
		wanted, _ := catalog.FromLabels(p.Pod.NodeSelector)
		if shape, ok := catalog.FromLabels(nodeLabels); ok && shape != wanted {
			return "is for " + shape.Name
		}
		return "is for nodes labelled " + labels.FormatLabels(nodeLabels)
	}
	if taint, found := untolerated(flavor.Spec.NodeTaints, slices.Concat(p.Pod.Tolerations, flavor.Spec.Tolerations)); found {
		return "is for nodes with the taint " + taint.Key
	}
	return ""
}

func untolerated(taints []corev1.Taint, tolerations []corev1.Toleration) (corev1.Taint, bool) {
	blocks := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), taints, tolerations, blocks, false)
}

func selects(pod *corev1.PodSpec, nodeLabels map[string]string) bool {
	for key, want := range pod.NodeSelector {
		if value, set := nodeLabels[key]; set && value != want {
			return false
		}
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: nodeLabels}}
	return slices.ContainsFunc(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		relevant := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(e corev1.NodeSelectorRequirement) bool { _, set := nodeLabels[e.Key]; return !set })
		selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: relevant}}}
		matches, err := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node)
		return len(relevant) == 0 || err == nil && matches
	})
}

// Requests is what the pods ask of a queue in all. A limit with no request counts
// as one, and the pods themselves count if the queue has a quota of them.
func (p PodSet) Requests(cq *ClusterQueue) corev1.ResourceList {
	total := corev1.ResourceList{}
	for name, amount := range requests(p.Pod) {
		if amount.Mul(p.Count); !amount.IsZero() {
			total[name] = amount
		}
	}
	if slices.Contains(cq.Covered(), string(corev1.ResourcePods)) {
		total[corev1.ResourcePods] = *resource.NewQuantity(p.Count, resource.DecimalSI)
	}
	return total
}

func requests(template *corev1.PodSpec) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *template.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			r, asked := &containers[i].Resources, corev1.ResourceList{}
			maps.Copy(asked, r.Limits)
			maps.Copy(asked, r.Requests)
			r.Requests = asked
		}
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// Covered returns the resources that the queue has quota of.
func (cq *ClusterQueue) Covered() []string {
	var covered []string
	for _, group := range cq.Spec.ResourceGroups {
		for _, name := range group.CoveredResources {
			covered = append(covered, string(name))
		}
	}
	return covered
}

// Touches reports whether requests draw on a resource group.
func Touches(requests corev1.ResourceList, group kueue.ResourceGroup) bool {
	return slices.ContainsFunc(group.CoveredResources, func(name corev1.ResourceName) bool { _, ok := requests[name]; return ok })
}

func (q *Queues) flavorsOf(cq *ClusterQueue) []*kueue.ResourceFlavor {
	var flavors []*kueue.ResourceFlavor
	for _, group := range cq.Spec.ResourceGroups {
		for _, quotas := range group.Flavors {
			if flavor := Find(q.Flavors, string(quotas.Name)); flavor != nil {
				flavors = append(flavors, flavor)
			}
		}
	}
	return flavors
}
