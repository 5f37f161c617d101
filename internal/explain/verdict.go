package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/words"
)

// Outcome is what becomes of a job when it is submitted.
type Outcome string

// The outcomes.
const (
	Starts   Outcome = "starts"
	Waits    Outcome = "waits"
	Preempts Outcome = "preempts"
)

// Verdict is a forecast from quota. Kueue decides, a moment later.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	// Ahead counts the waiting jobs that Kueue tries first.
	Ahead    int      `json:"ahead"`
	Preempts []string `json:"preempts,omitempty"`
	Text     string   `json:"text"`
}

// Newcomer is a job that is about to join a queue.
type Newcomer struct {
	Namespace string
	Queue     *ClusterQueue
	Priority  int32
	PodSets   []PodSet
	// Unseen counts the jobs just submitted to its queue, which have no Workload yet.
	Unseen int
}

// Predict follows Kueue's flavor assignment and its classical preemption.
func Predict(n Newcomer, q *Queues, peers Peers) Verdict {
	ahead, untried := n.Unseen, n.Unseen
	for _, w := range peers.lines(q.LocalQueues)[n.Queue.Name] {
		if w.Spec.Priority >= n.Priority {
			if ahead++; w.refusal() == "" || n.Queue.Spec.QueueingStrategy == kueue.StrictFIFO || mentions(w.refusal(), preemptionClause) {
				untried++
			}
		}
	}
	holding := slices.DeleteFunc(slices.Clone(peers.All), func(w *Workload) bool { return !w.holdsQuota() })
	flavors := n.fit(q, usageOf(holding), true)
	waits := Verdict{Outcome: Waits, Ahead: ahead, Text: "It waits for quota, behind " + words.Count(ahead, "other waiting job") + "."}
	switch {
	case untried > 0 && flavors != nil && n.Queue.Spec.QueueingStrategy != kueue.StrictFIFO:
		waits.Text = "There is quota for it, unless that goes to " + words.Count(ahead, "job") + " that Kueue considers first."
		return waits
	case untried > 0 && flavors != nil:
		waits.Text = "It waits its turn, behind " + words.Count(ahead, "job") + " that Kueue considers first."
		return waits
	case untried > 0:
		return waits
	case flavors != nil:
		return Verdict{Outcome: Starts, Text: "There is quota for it, so it starts " + n.when(q, flavors) + "."}
	}
	if victims := n.victims(q, holding); victims != nil {
		names := namesFrom(n.Namespace, victims)
		return Verdict{Outcome: Preempts, Preempts: names, Text: fmt.Sprintf("It will preempt %s to make room.", few(names))}
	}
	if ahead == 0 {
		waits.Text = "It waits for quota, and is first in line."
	}
	return waits
}

// when names what quota alone does not settle.
func (n Newcomer) when(q *Queues, flavors []string) string {
	checked := len(n.Queue.Spec.AdmissionChecks) > 0
	if strategy := n.Queue.Spec.AdmissionChecksStrategy; strategy != nil {
		checked = slices.ContainsFunc(strategy.AdmissionChecks, func(r kueue.AdmissionCheckStrategyRule) bool {
			return len(r.OnFlavors) == 0 || slices.ContainsFunc(r.OnFlavors, func(f kueue.ResourceFlavorReference) bool { return slices.Contains(flavors, string(f)) })
		})
	}
	switch {
	case checked:
		return "once the queue's admission checks pass, which for flex-start is when its machines come"
	case slices.ContainsFunc(flavors, func(name string) bool { return q.Levels(Find(q.Flavors, name)) != nil }):
		return "now, if the topology has room"
	}
	return "now"
}

// fit returns the flavors that the job would get, or nil if it lacks quota.
func (n Newcomer) fit(q *Queues, used usage, borrow bool) []string {
	flavors, used := []string{}, maps.Clone(used)
	for _, set := range n.PodSets {
		needs := set.Requests(n.Queue)
		for _, group := range n.Queue.Spec.ResourceGroups {
			if !Touches(needs, group) {
				continue
			}
			i := slices.IndexFunc(group.Flavors, func(quotas kueue.FlavorQuotas) bool {
				flavor := Find(q.Flavors, string(quotas.Name))
				return flavor != nil && set.Mismatch(flavor) == "" && n.room(q, quotas, needs, used, borrow)
			})
			if i < 0 {
				return nil
			}
			flavor := string(group.Flavors[i].Name)
			flavors = append(flavors, flavor)
			for _, name := range group.CoveredResources {
				used.add(account{n.Queue.Name, flavor, name}, needs[name])
			}
		}
	}
	return flavors
}

func (n Newcomer) room(q *Queues, quotas kueue.FlavorQuotas, needs corev1.ResourceList, used usage, borrow bool) bool {
	return !slices.ContainsFunc(quotas.Resources, func(quota kueue.ResourceQuota) bool {
		need, free := needs[quota.Name], quota.NominalQuota.DeepCopy()
		free.Sub(used[account{n.Queue.Name, string(quotas.Name), quota.Name}])
		if loan := q.onLoan(n.Queue, string(quotas.Name), quota, used); borrow || loan.Sign() < 0 {
			free.Add(loan)
		}
		return !need.IsZero() && need.Cmp(free) > 0
	})
}

// victims takes jobs away in Kueue's order until the newcomer fits, then puts back those that it can do without.
func (n Newcomer) victims(q *Queues, holding []*Workload) []*Workload {
	policy := n.Queue.Spec.Preemption
	if policy == nil {
		return nil
	}
	borrows := policy.BorrowWithinCohort != nil && policy.BorrowWithinCohort.Policy == kueue.BorrowWithinCohortPolicyLowerPriority
	if n.fit(q, usage{}, borrows) == nil {
		return nil
	}
	own := func(w *Workload) bool { return w.Status.Admission.ClusterQueue == n.Queue.Name }
	candidates := slices.DeleteFunc(slices.Clone(holding), func(w *Workload) bool {
		allowed := policy.ReclaimWithinCohort
		if own(w) {
			allowed = policy.WithinClusterQueue
		}
		return !q.share(n.Queue, Find(q.ClusterQueues, w.Status.Admission.ClusterQueue)) ||
			allowed != kueue.PreemptionPolicyAny && (allowed == "" || allowed == kueue.PreemptionPolicyNever || w.Spec.Priority >= n.Priority)
	})
	rank := func(w *Workload) int {
		return slices.Index([]bool{w.holds(kueue.WorkloadEvicted) != nil, !own(w), true}, true)
	}
	slices.SortFunc(candidates, func(a, b *Workload) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Spec.Priority, b.Spec.Priority), b.reservedAt().Compare(a.reservedAt()), cmp.Compare(a.Metadata.UID, b.Metadata.UID))
	})
	// Only a job that stays within its own quota may take any back from other queues.
	if victims := n.clear(q, candidates, usageOf(holding), borrows); victims != nil {
		return victims
	}
	return n.clear(q, slices.DeleteFunc(candidates, func(w *Workload) bool { return !own(w) }), usageOf(holding), true)
}

func (n Newcomer) clear(q *Queues, candidates []*Workload, used usage, borrow bool) []*Workload {
	count := func(w *Workload, sign int64) {
		for a, amount := range w.held() {
			amount.Mul(sign)
			used.add(a, amount)
		}
	}
	var victims []*Workload
	for _, w := range candidates {
		if w.Status.Admission.ClusterQueue != n.Queue.Name && !q.borrows(w, used) {
			continue
		}
		count(w, -1)
		if victims = append(victims, w); n.fit(q, used, borrow) == nil {
			continue
		}
		for i := len(victims) - 2; i >= 0; i-- {
			if count(victims[i], 1); n.fit(q, used, borrow) != nil {
				victims = slices.Delete(victims, i, i+1)
			} else {
				count(victims[i], -1)
			}
		}
		return victims
	}
	return nil
}

// borrows reports whether a Workload's queue is over its own quota in something that the Workload holds.
func (q *Queues) borrows(w *Workload, used usage) bool {
	for a := range w.held() {
		if quota, _ := quotaIn(Find(q.ClusterQueues, a.queue).Spec.ResourceGroups, a.flavor, a.resource); quota.NominalQuota.Cmp(used[a]) < 0 {
			return true
		}
	}
	return false
}
