package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// layout is a rehearsal of the scheduler's work: nodes, and the pods that are
// or would be on them.
type layout struct {
	nodes  []*corev1.Node
	placed []placement
	onNode map[string][]*demand
}

type placement struct {
	*demand
	node *corev1.Node
}

// demand is what a pod asks of a node.
type demand struct {
	pod          *corev1.Pod
	requests     corev1.ResourceList
	selector     nodeaffinity.RequiredNodeAffinity
	hostPorts    []int32
	seeks, shuns []term
}

// term is a required pod affinity or anti-affinity.
type term struct {
	key        string
	selector   labels.Selector
	namespaces []string // nil means all
}

// domain is a value of a topology label.
type domain struct{ key, value string }

func newLayout(nodes []*corev1.Node, pods []*corev1.Pod) *layout {
	l := &layout{nodes: nodes, onNode: map[string][]*demand{}}
	byName := make(map[string]*corev1.Node, len(nodes))
	for _, node := range nodes {
		byName[node.Name] = node
	}
	for _, pod := range pods {
		if node := byName[pod.Spec.NodeName]; node != nil {
			l.put(newDemand(pod), node)
		}
	}
	return l
}

func newDemand(pod *corev1.Pod) *demand {
	d := &demand{
		pod:      pod,
		requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}),
		selector: nodeaffinity.GetRequiredNodeAffinity(pod),
	}
	d.requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range c.Ports {
			if pod.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				d.hostPorts = append(d.hostPorts, port.HostPort)
			}
		}
	}
	if a := pod.Spec.Affinity; a != nil {
		if a.PodAffinity != nil {
			d.seeks = newTerms(pod, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
		}
		if a.PodAntiAffinity != nil {
			d.shuns = newTerms(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return d
}

// newTerms takes any namespace selector for the empty one, which JobSet uses.
func newTerms(pod *corev1.Pod, required []corev1.PodAffinityTerm) []term {
	terms := make([]term, len(required))
	for i, r := range required {
		selector, err := metav1.LabelSelectorAsSelector(r.LabelSelector)
		if err != nil {
			selector = labels.Nothing()
		}
		terms[i] = term{key: r.TopologyKey, selector: selector, namespaces: r.Namespaces}
		if r.NamespaceSelector != nil {
			terms[i].namespaces = nil
		} else if len(r.Namespaces) == 0 {
			terms[i].namespaces = []string{pod.Namespace}
		}
	}
	return terms
}

func (t term) matches(pod *corev1.Pod) bool {
	return (t.namespaces == nil || slices.Contains(t.namespaces, pod.Namespace)) && t.selector.Matches(labels.Set(pod.Labels))
}

func (l *layout) put(d *demand, node *corev1.Node) {
	l.placed = append(l.placed, placement{d, node})
	l.onNode[node.Name] = append(l.onNode[node.Name], d)
}

// filter returns a test of whether the pod could go on a node, which need not
// be in the layout yet. It holds until the next put.
func (l *layout) filter(d *demand) func(*corev1.Node) bool {
	barred := l.barredDomains(d)
	sought := make([]map[string]bool, len(d.seeks))
	for i, t := range d.seeks {
		sought[i] = map[string]bool{}
		for _, p := range l.placed {
			if value, ok := p.node.Labels[t.key]; ok && t.matches(p.pod) {
				sought[i][value] = true
			}
		}
	}
	return func(node *corev1.Node) bool {
		if !l.hasRoom(d, node) || !d.accepts(node) {
			return false
		}
		for i, t := range d.seeks {
			// The first of a group of pods that seek each other may go anywhere.
			first := len(sought[i]) == 0 && t.matches(d.pod)
			if value, ok := node.Labels[t.key]; !ok || !first && !sought[i][value] {
				return false
			}
		}
		for key, value := range node.Labels {
			if barred[domain{key, value}] {
				return false
			}
		}
		return true
	}
}

// barredDomains returns where the pod shuns another or is shunned by one.
func (l *layout) barredDomains(d *demand) map[domain]bool {
	barred := map[domain]bool{}
	bar := func(terms []term, pod *corev1.Pod, node *corev1.Node) {
		for _, t := range terms {
			if value, ok := node.Labels[t.key]; ok && t.matches(pod) {
				barred[domain{t.key, value}] = true
			}
		}
	}
	for _, p := range l.placed {
		bar(d.shuns, p.pod, p.node)
		bar(p.shuns, d.pod, p.node)
	}
	return barred
}

func (l *layout) hasRoom(d *demand, node *corev1.Node) bool {
	neighbours := l.onNode[node.Name]
	for name, wanted := range d.requests {
		free := node.Status.Allocatable[name].DeepCopy()
		for _, n := range neighbours {
			free.Sub(n.requests[name])
		}
		if !wanted.IsZero() && free.Cmp(wanted) < 0 {
			return false
		}
	}
	for _, n := range neighbours {
		if slices.ContainsFunc(n.hostPorts, func(port int32) bool { return slices.Contains(d.hostPorts, port) }) {
			return false
		}
	}
	return true
}

// accepts checks selectors, node affinity and taints. A node that is being
// preempted is about to return, so its taint does not count.
func (d *demand) accepts(node *corev1.Node) bool {
	if ok, err := d.selector.Match(node); err != nil || !ok {
		return false
	}
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, d.pod.Spec.Tolerations,
		func(t *corev1.Taint) bool {
			return t.Effect != corev1.TaintEffectPreferNoSchedule && t.Key != TerminationTaint
		}, false)
	return !untolerated
}
