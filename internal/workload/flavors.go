package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// podSet is all the pods of one replicated job.
type podSet struct {
	job
	head     bool
	pod      *corev1.PodSpec
	requests corev1.ResourceList
}

func (p podSet) String() string {
	if p.head {
		return "the Pathways head"
	}
	return "a " + p.shape.Name + " job"
}

// assign does what Kueue's flavor assignment would do for a pod set if nothing else were running.
// It returns the levels of the flavor's Topology, or nil if it has none.
func (s *Snapshot) assign(j job, rj *jobset.ReplicatedJob, cq *ClusterQueue) ([]string, error) {
	p := podSet{job: j, head: rj.Name == headJob, pod: &rj.Template.Spec.Template.Spec}
	count := int64(rj.Replicas) * int64(podsPerJob(rj))
	p.requests = requests(p.pod, count)
	var covered, uncovered []string
	for _, group := range cq.Spec.ResourceGroups {
		for _, name := range group.CoveredResources {
			if covered = append(covered, string(name)); name == corev1.ResourcePods {
				p.requests[name] = *resource.NewQuantity(count, resource.DecimalSI)
			}
		}
	}
	for name := range p.requests {
		if !slices.Contains(covered, string(name)) {
			uncovered = append(uncovered, string(name))
		}
	}
	if len(uncovered) > 0 {
		way := "Add that to the queue, or choose another with --queue"
		if p.head {
			way = enablePathways
		}
		return nil, spec.Invalidf("ClusterQueue %s has no quota for %s, which %s needs; it covers %s. %s", cq.Name, list(uncovered), p, list(covered), way)
	}

	var levels []string
	groups := 0
	for _, group := range cq.Spec.ResourceGroups {
		if !slices.ContainsFunc(group.CoveredResources, func(name corev1.ResourceName) bool { _, ok := p.requests[name]; return ok }) {
			continue
		}
		flavor, err := s.firstFlavor(p, cq, group)
		if err != nil {
			return nil, err
		}
		if groups++; levels == nil {
			levels = s.levels(flavor)
		}
	}
	if levels != nil && groups > 1 {
		return nil, spec.Invalidf("ClusterQueue %s can never admit %s: a job that is placed by topology must find all that it requests in one resource group. Merge the groups", cq.Name, p)
	}
	return levels, nil
}

// firstFlavor returns the flavor that a pod set takes in one resource group.
func (s *Snapshot) firstFlavor(p podSet, cq *ClusterQueue, group kueue.ResourceGroup) (*kueue.ResourceFlavor, error) {
	var unsuited, nearly []string
	for _, quota := range group.Flavors {
		flavor := find(s.Flavors, string(quota.Name))
		if why := p.mismatch(flavor); why != "" {
			unsuited = append(unsuited, flavor.Name+" "+why)
			continue
		}
		if why := cmp.Or(s.shortfall(p, cq, quota), p.topologyMismatch(s.levels(flavor))); why != "" {
			nearly = append(nearly, "in flavor "+flavor.Name+", "+why)
			continue
		}
		if pool := flavor.Spec.NodeLabels[catalog.LabelNodePool]; !p.head && s.otherPool(pool, p.shape) {
			return nil, spec.Invalidf("ClusterQueue %s would admit %s on flavor %s, and tie it to node pool %s, where it cannot run. Cover %s in the flavor of the job's own machines",
				cq.Name, p, flavor.Name, pool, group.CoveredResources)
		}
		return flavor, nil
	}
	if len(nearly) > 0 {
		return nil, spec.Invalidf("ClusterQueue %s can never admit %s like this:\n%s", cq.Name, p, strings.Join(nearly, "\n"))
	}
	way := "Use a type that the cluster has, or add this one with `slipway cluster create --device-type " + p.shape.Name + "`"
	if p.head {
		way = enablePathways
	}
	return nil, spec.Invalidf("ClusterQueue %s has no flavor for %s: %s. %s", cq.Name, p, list(unsuited), way)
}

// mismatch says why a flavor's nodes are not the pod's. Like Kueue, it ignores labels that the flavor does not set.
func (p podSet) mismatch(flavor *kueue.ResourceFlavor) string {
	nodeLabels := flavor.Spec.NodeLabels
	if !selects(p.pod, nodeLabels) {
		if shape, ok := catalog.FromLabels(nodeLabels); ok && (p.head || shape != p.shape) {
			return "is for " + shape.Name
		}
		return "is for nodes labelled " + metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: nodeLabels})
	}
	blocks := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	tolerations := slices.Concat(p.pod.Tolerations, flavor.Spec.Tolerations)
	if taint, found := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), flavor.Spec.NodeTaints, tolerations, blocks, false); found {
		return "is for nodes with the taint " + taint.Key
	}
	return ""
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

func (p podSet) topologyMismatch(levels []string) string {
	asked := cmp.Or(p.RequireTopology, p.PreferTopology)
	switch {
	case p.head || asked == "" || slices.Contains(levels, spec.TopologyLabel(asked)):
		return ""
	case levels == nil:
		return "jobs are not placed by topology. Leave the topology flag out, or make the pools with `slipway cluster create --topology-aware`"
	}
	return fmt.Sprintf("there is no level %s. Use one of %s", asked, strings.Join(levels, ", "))
}

func (s *Snapshot) levels(flavor *kueue.ResourceFlavor) []string {
	var levels []string
	if name := flavor.Spec.TopologyName; name != nil {
		if topology := find(s.Topologies, string(*name)); topology != nil {
			for _, level := range topology.Spec.Levels {
				levels = append(levels, level.NodeLabel)
			}
		}
	}
	return levels
}

func (s *Snapshot) otherPool(name string, shape catalog.Shape) bool {
	return name == queue.PathwaysPool || slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.Name == name && !p.holds(shape) })
}

// shortfall says which request is more than a flavor could ever give the queue.
func (s *Snapshot) shortfall(p podSet, cq *ClusterQueue, quotas kueue.FlavorQuotas) string {
	for _, quota := range quotas.Resources {
		need := p.requests[quota.Name]
		if need.Cmp(quota.NominalQuota) <= 0 {
			continue
		}
		borrowable := s.borrowable(cq, quotas.Name, quota)
		most := quota.NominalQuota.DeepCopy()
		if most.Add(borrowable); need.Cmp(most) <= 0 {
			continue
		}
		has := "the quota is " + quota.NominalQuota.String()
		if !borrowable.IsZero() {
			has += " with " + borrowable.String() + " more to borrow"
		}
		return fmt.Sprintf("it needs %s of %s and %s. Ask for less, or raise the quota", need.String(), quota.Name, has)
	}
	return ""
}

// borrowable is the most that the rest of a queue's cohort could lend it.
// The limits between nested cohorts are left out, so it is never too low.
func (s *Snapshot) borrowable(cq *ClusterQueue, flavor kueue.ResourceFlavorReference, own kueue.ResourceQuota) resource.Quantity {
	var total resource.Quantity
	root := s.rootCohort(cmp.Or(cq.Spec.CohortName, cq.Spec.Cohort))
	if root == "" {
		return total
	}
	lend := func(cohort kueue.CohortReference, groups []kueue.ResourceGroup, limited bool) {
		if s.rootCohort(cohort) != root {
			return
		}
		for _, group := range groups {
			for _, quotas := range group.Flavors {
				for _, q := range quotas.Resources {
					if quotas.Name != flavor || q.Name != own.Name {
						continue
					}
					if limited && q.LendingLimit != nil {
						q.NominalQuota = *q.LendingLimit
					}
					total.Add(q.NominalQuota)
				}
			}
		}
	}
	for _, other := range s.ClusterQueues {
		if other.Name != cq.Name {
			lend(cmp.Or(other.Spec.CohortName, other.Spec.Cohort), other.Spec.ResourceGroups, true)
		}
	}
	for _, cohort := range s.Cohorts {
		lend(kueue.CohortReference(cohort.Name), cohort.Spec.ResourceGroups, false)
	}
	if limit := own.BorrowingLimit; limit != nil && limit.Cmp(total) < 0 {
		return *limit
	}
	return total
}

func (s *Snapshot) rootCohort(name kueue.CohortReference) kueue.CohortReference {
	for range s.Cohorts { // The bound ends a cycle.
		cohort := find(s.Cohorts, string(name))
		if cohort == nil || cohort.Spec.ParentName == "" {
			break
		}
		name = cohort.Spec.ParentName
	}
	return name
}

// requests is what count such pods ask for. A limit with no request counts as one.
func requests(template *corev1.PodSpec, count int64) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *template.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			r, asked := &containers[i].Resources, corev1.ResourceList{}
			maps.Copy(asked, r.Limits)
			maps.Copy(asked, r.Requests)
			r.Requests = asked
		}
	}
	total := corev1.ResourceList{}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if amount.Mul(count); !amount.IsZero() {
			total[name] = amount
		}
	}
	return total
}
