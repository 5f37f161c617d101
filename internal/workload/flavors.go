package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// podSet is all the pods of one replicated job.
type podSet struct {
	job
	head     bool
	pods     explain.PodSet
	requests corev1.ResourceList
}

func (p podSet) String() string {
	if p.head {
		return "the Pathways head"
	}
	return "a " + p.shape.Name + " job"
}

func podsOf(rj *jobset.ReplicatedJob) explain.PodSet {
	job := &rj.Template.Spec
	pods := *cmp.Or(job.Parallelism, new(int32(1)))
	return explain.PodSet{Name: rj.Name, Count: int64(rj.Replicas) * int64(min(pods, *cmp.Or(job.Completions, &pods))), Pod: &job.Template.Spec}
}

// assign does what Kueue's flavor assignment would do for a pod set if nothing else were running.
// It returns the levels of the flavor's Topology, or nil if it has none.
func (s *Snapshot) assign(j job, rj *jobset.ReplicatedJob, cq *explain.ClusterQueue) ([]string, error) {
	p := podSet{job: j, head: rj.Name == headJob, pods: podsOf(rj)}
	p.requests = p.pods.Requests(cq)
	covered := cq.Covered()
	var uncovered []string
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
		if !explain.Touches(p.requests, group) {
			continue
		}
		flavor, err := s.firstFlavor(p, cq, group)
		if err != nil {
			return nil, err
		}
		if groups++; levels == nil {
			levels = s.Levels(flavor)
		}
	}
	if levels != nil && groups > 1 {
		return nil, spec.Invalidf("ClusterQueue %s can never admit %s: a job that is placed by topology must find all that it requests in one resource group. Merge the groups", cq.Name, p)
	}
	return levels, j.checkBlocks(s.Pools)
}

// firstFlavor returns the flavor that a pod set takes in one resource group.
func (s *Snapshot) firstFlavor(p podSet, cq *explain.ClusterQueue, group kueue.ResourceGroup) (*kueue.ResourceFlavor, error) {
	var unsuited, nearly []string
	for _, quota := range group.Flavors {
		flavor := explain.Find(s.Flavors, string(quota.Name))
		if why := p.pods.Mismatch(flavor); why != "" {
			unsuited = append(unsuited, flavor.Name+" "+why)
			continue
		}
		if cubes := slices.Contains(s.Levels(flavor), catalog.LabelCube); !p.head && slices.Contains(group.CoveredResources, p.shape.Resource()) && cubes != p.joined() {
			unsuited = append(unsuited, flavor.Name+map[bool]string{true: " takes only whole cubes", false: " has no cubes"}[cubes])
			continue
		}
		if why := cmp.Or(s.shortfall(p, cq, quota), p.topologyMismatch(s.Levels(flavor))); why != "" {
			nearly = append(nearly, "in flavor "+flavor.Name+", "+why)
			continue
		}
		if pool := flavor.Spec.NodeLabels[catalog.LabelNodePool]; !p.head && pool != p.pods.Pod.NodeSelector[catalog.LabelNodePool] && s.otherPool(pool, p.shape) {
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

func (s *Snapshot) otherPool(name string, shape catalog.Shape) bool {
	return name == queue.PathwaysPool || slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.Name == name && !p.holds(shape) })
}

// shortfall says which request is more than a flavor could ever give the queue.
func (s *Snapshot) shortfall(p podSet, cq *explain.ClusterQueue, quotas kueue.FlavorQuotas) string {
	for _, quota := range quotas.Resources {
		need := p.requests[quota.Name]
		if need.Cmp(quota.NominalQuota) <= 0 {
			continue
		}
		borrowable := s.Borrowable(cq, string(quotas.Name), quota)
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
