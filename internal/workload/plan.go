package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

// Submission is a job that is ready to be sent.
type Submission struct {
	JobSet *jobset.JobSet
	// Queue is its LocalQueue.
	Queue    string
	Warnings []string
	// Verdict is nil where the other jobs could not be read, or more than quota stands in the way.
	Verdict *explain.Verdict
}

// Plan fits a valid w to a cluster. It refuses, with spec.Problems, a job that could never be
// admitted, or never run once admitted. A job that only has to wait is not refused.
func Plan(w *spec.Workload, s *Snapshot) (*Submission, error) {
	shape, err := catalog.Parse(w.Type)
	if err != nil {
		return nil, spec.Invalidf("%v", err)
	}
	j := job{w, shape, Facts{Namespace: s.Namespace, Queue: s.defaultQueue(w.Team), Policy: s.Policy, Levels: map[string][]string{}}}
	sub := &Submission{Queue: cmp.Or(w.Queue, j.facts.Queue)}
	var cq *explain.ClusterQueue
	if s.Denied != nil {
		sub.warnf("the job was not checked against its queue: %v", s.Denied)
	} else if cq, err = s.clusterQueue(w, sub); err != nil {
		return nil, err
	}
	if j.facts.Mounts, err = s.Storage.Mounts(w.Storage, sub.warnf); err != nil {
		return nil, err
	}
	j.facts.Within = s.wholeSlice(j, cq)
	pools, err := s.poolsFor(j.onWhole())
	if err != nil {
		return nil, err
	}
	if len(pools) > 0 {
		j.facts.Policy = pools[0].Policy
	}
	j.facts.Fabric = s.wiring.fabric(j, pools, sub)
	// Which flavors the pod sets reach decides their topology annotations, so the JobSet is built twice.
	if sub.JobSet, err = JobSet(w, j.facts); err != nil || cq == nil {
		return sub, err
	}
	for _, rj := range sub.JobSet.Spec.ReplicatedJobs {
		if j.facts.Levels[rj.Name], err = s.assign(j, &rj, cq); err != nil {
			return nil, err
		}
	}
	if levels := slices.Concat(j.facts.Levels[sliceJob], j.facts.Levels[workerJob]); len(levels) > 0 &&
		j.needsWholePools() && !j.inPart() && len(pools) != 1 && !slices.Contains(levels, catalog.LabelNodePool) {
		sub.warnf("the flavor's Topology has no level %s, so Kueue may spread a slice over two pools, where it cannot start", catalog.LabelNodePool)
	}
	if err := s.checkRoom(j, pools); err != nil {
		return nil, err
	}
	if err := s.checkPriority(sub.JobSet); err != nil {
		return nil, err
	}
	if e := explain.Ignores(s.Frameworks, "JobSet"); e != nil {
		return nil, spec.Invalidf("%s %s", e.Cause, e.Fix)
	}
	if sub.JobSet, err = JobSet(w, j.facts); err == nil {
		s.forecast(sub, cq)
	}
	return sub, err
}

func (sub *Submission) warnf(format string, args ...any) {
	sub.Warnings = append(sub.Warnings, fmt.Sprintf(format, args...))
}

func (s *Snapshot) defaultQueue(team string) string {
	for _, q := range s.LocalQueues {
		if team != "" && q.Labels[queue.LabelTeam] == team || team == "" && q.Labels[queue.LabelDefaultQueue] == "true" {
			return q.Name
		}
	}
	return queue.LocalQueueName
}

// clusterQueue follows the job's LocalQueue to a ClusterQueue that is able to admit from it.
func (s *Snapshot) clusterQueue(w *spec.Workload, sub *Submission) (*explain.ClusterQueue, error) {
	local := explain.Find(s.LocalQueues, sub.Queue)
	switch {
	case w.Team != "" && !slices.ContainsFunc(s.LocalQueues, func(q kueue.LocalQueue) bool { return q.Labels[queue.LabelTeam] == w.Team }):
		var teams []string
		for _, q := range s.ClusterQueues {
			teams = append(teams, q.Labels[queue.LabelTeam])
		}
		return nil, noTeam(s.Cluster, w.Team, teams)
	case local == nil:
		return nil, spec.Invalidf("namespace %s of cluster %s has no queue %s; it has %s. Choose with --queue, --team or --namespace",
			s.Namespace, s.Cluster, sub.Queue, list(names(s.LocalQueues)))
	}
	cq := explain.Find(s.ClusterQueues, string(local.Spec.ClusterQueue))
	if cq == nil {
		return nil, spec.Invalidf("queue %s points to ClusterQueue %s, which does not exist; the cluster has %s. Choose another queue with --queue",
			local.Name, local.Spec.ClusterQueue, list(names(s.ClusterQueues)))
	}
	if selector, err := metav1.LabelSelectorAsSelector(cq.Spec.NamespaceSelector); err == nil && !selector.Matches(labels.Set(s.NamespaceLabels)) {
		return nil, spec.Invalidf("ClusterQueue %s does not admit jobs from namespace %s; label the namespace to match its namespaceSelector, or choose with --queue, --team or --namespace",
			cq.Name, s.Namespace)
	}
	for _, group := range cq.Spec.ResourceGroups {
		for _, quota := range group.Flavors {
			flavor := explain.Find(s.Flavors, string(quota.Name))
			if flavor == nil {
				return nil, spec.Invalidf("ClusterQueue %s admits nothing, because its flavor %s does not exist; create the ResourceFlavor or take it out of the queue", cq.Name, quota.Name)
			}
			if name := flavor.Spec.TopologyName; name != nil && s.Levels(flavor) == nil {
				return nil, spec.Invalidf("ClusterQueue %s admits nothing, because the Topology %s of its flavor %s does not exist; create the Topology", cq.Name, *name, quota.Name)
			}
		}
	}
	for _, stop := range []*kueue.StopPolicy{local.Spec.StopPolicy, cq.Spec.StopPolicy} {
		if explain.Stopped(stop) {
			sub.warnf("queue %s is stopped (%s), so the job waits until an administrator starts it", local.Name, *stop)
			break
		}
	}
	return cq, nil
}

// poolsFor returns the pools that the job's pods can run on, or nil where pools are not known.
func (s *Snapshot) poolsFor(j job) ([]Pool, error) {
	if s.Pools == nil {
		return nil, nil
	}
	var have []string
	byPolicy := map[string][]Pool{}
	var best []Pool
	ofType := false
	for _, p := range j.cubesOrNot(s.Pools) {
		if p.Name == systemPool || p.Name == queue.PathwaysPool {
			continue
		}
		have = append(have, p.String())
		if !p.holds(j.shape) {
			continue
		}
		if ofType = true; !p.offers(j.Workload) {
			continue
		}
		// Pods select one policy by name, so they take the one that most pools share.
		if !j.shape.NeedsPolicy {
			p.Policy = ""
		}
		if byPolicy[p.Policy] = append(byPolicy[p.Policy], p); len(byPolicy[p.Policy]) > len(best) {
			best = byPolicy[p.Policy]
		}
	}
	switch {
	case !ofType:
		return nil, spec.Invalidf("cluster %s has no %s machines; it has %s. Use one of those types, or add this one with `slipway cluster create --device-type %s`",
			s.Cluster, j.shape.Name, list(have), j.shape.Name)
	case best == nil:
		return nil, problem(string(j.Capacity), "cluster %s has no %s machines that were bought this way; it has %s. Leave the flag out to use any",
			s.Cluster, j.shape.Name, list(have))
	}
	return best, nil
}

// checkRoom finds quota that has no pools behind it.
func (s *Snapshot) checkRoom(j job, pools []Pool) error {
	if s.Pools == nil {
		return nil
	}
	room := len(pools) * j.onWhole().shape.VMsPerSlice / j.shape.VMsPerSlice
	if replicas, _ := j.size(); j.needsWholePools() && replicas > room {
		return spec.Invalidf("the job needs %d slices of %s, and cluster %s has %d that it can use. Ask for fewer, or add slices with `slipway cluster create --num-slices`",
			replicas, j.shape.Name, s.Cluster, room)
	}
	if j.Pathways != nil && !slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.Name == queue.PathwaysPool }) {
		return spec.Invalidf("cluster %s has no node pool %s for the Pathways head. %s", s.Cluster, queue.PathwaysPool, enablePathways)
	}
	return nil
}

const enablePathways = "`slipway cluster create --enable-pathways` adds the pool and its quota"

func (s *Snapshot) checkPriority(js *jobset.JobSet) error {
	for _, rj := range js.Spec.ReplicatedJobs {
		if name := rj.Template.Spec.Template.Spec.PriorityClassName; name != "" && explain.Find(s.Priorities, name) == nil {
			usable := slices.DeleteFunc(slices.Clone(s.Priorities), func(p schedulingv1.PriorityClass) bool { return strings.HasPrefix(p.Name, "system-") })
			return problem("priority", "cluster %s has no priority class %s; it has %s. `slipway cluster create` adds the usual five", s.Cluster, name, list(names(usable)))
		}
	}
	return nil
}

func names[T any, P explain.Named[T]](objects []T) []string {
	all := make([]string, len(objects))
	for i := range objects {
		all[i] = P(&objects[i]).GetName()
	}
	return all
}

// list writes the first few of the distinct items for a message.
func list(items []string) string {
	return words.Few(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(items))), func(s string) bool { return s == "" }), 10)
}
