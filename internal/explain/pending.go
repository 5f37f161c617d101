package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// The codes of a job to which Kueue has not given quota.
const (
	WaitingForQuota      Code = "waiting-for-quota"
	WaitingForPreemption Code = "waiting-for-preemption"
	WaitingInLine        Code = "waiting-in-line"
	ExceedsQuota         Code = "exceeds-quota"
	ResourceNotCovered   Code = "resource-not-covered"
	NoMatchingFlavor     Code = "no-matching-flavor"
	InvalidResources     Code = "invalid-resources"
)

// pendingRules read Kueue's message, because its reason is "Pending" for them all. The message has a
// clause for every flavor, so the order matters: one flavor that only lacks room outweighs any that can never do.
func pendingRules() []rule {
	return []rule{
		(*Snapshot).uncovered, (*Snapshot).preempting, (*Snapshot).lackingQuota, (*Snapshot).topology,
		(*Snapshot).tooLarge, (*Snapshot).noFlavor, (*Snapshot).invalid, (*Snapshot).untried,
	}
}

// need is what the job asks of a resource. Kueue's own figure, where it gives one, includes LimitRange defaults.
func (s *Snapshot) need(name corev1.ResourceName) *resource.Quantity {
	var total resource.Quantity
	for _, set := range s.Workload.Status.ResourceRequests {
		total.Add(set.Resources[name])
	}
	if cq := s.clusterQueue(); total.IsZero() && cq != nil {
		for _, set := range s.Job.PodSets {
			total.Add(set.Requests(cq)[name])
		}
	}
	return &total
}

func (s *Snapshot) uncovered() *Explanation {
	before, _, found := strings.Cut(s.Workload.refusal(), " unavailable in ClusterQueue")
	if !found {
		return nil
	}
	// Kueue stops at the first such resource.
	missing := map[string]bool{before[strings.LastIndex(before, " ")+1:]: true}
	cq := s.clusterQueue()
	if cq != nil {
		for _, set := range s.Workload.Status.ResourceRequests {
			for name, amount := range set.Resources {
				if !amount.IsZero() && !slices.Contains(cq.Covered(), string(name)) {
					missing[string(name)] = true
				}
			}
		}
	}
	names := few(slices.Sorted(maps.Keys(missing)))
	e := because(ResourceNotCovered, "It requests %s, of which %s has no quota, so it can never start", names, s.queueName())
	if cq != nil {
		e.note("The queue covers %s", few(cq.Covered()))
	}
	return e.fix("Leave that request out, or add %s to the queue's coveredResources and to each of its flavors", names)
}

func (s *Snapshot) preempting() *Explanation {
	if !mentions(s.Workload.refusal(), preemptionClause, "no longer fits", "overlapping preemption targets") {
		return nil
	}
	var leaving []*Workload
	for _, w := range s.Peers.All {
		if c := w.evictedFor(kueue.WorkloadEvictedByPreemption); c != nil && w.holdsQuota() && mentions(c.Message, string(s.Workload.Metadata.UID)) {
			leaving = append(leaving, w)
		}
	}
	e := because(WaitingForPreemption, "Kueue is making room for it")
	if len(leaving) > 0 {
		e.note("It has preempted %s", few(namesFrom(s.Job.Namespace, leaving)))
	} else {
		e.quote("Kueue", s.Workload.refusal())
	}
	return s.inLine(e).fix("Wait: the other jobs' pods have their grace period to stop")
}

func (s *Snapshot) lackingQuota() *Explanation {
	busy := shortagesIn(s.Workload.refusal()).busy
	if len(busy) == 0 {
		return nil
	}
	e := because(WaitingForQuota, "It is waiting for quota: other jobs hold the %s that it needs", busy[0].resource)
	cq, seen := s.clusterQueue(), map[string]bool{}
	for _, short := range busy {
		if seen[short.flavor] {
			continue
		}
		if seen[short.flavor] = true; cq == nil {
			e.note("Flavor %s is short of %s by %s", short.flavor, short.resource, short.missing)
			continue
		}
		holders, used := s.holders(cq, short)
		e.note("It needs %s; %s, and jobs hold %s", s.need(short.resource), s.describeQuota(cq, short), &used)
		if len(holders) > 0 {
			e.note("Held by %s", few(holders))
		}
	}
	way := "Wait, or free quota with `slipway workload suspend` or `delete`"
	if cq != nil && cq.Spec.Preemption != nil && cq.Spec.Preemption.WithinClusterQueue != kueue.PreemptionPolicyNever {
		way += ". Submitted with a higher --priority than theirs, it would preempt the jobs of its own queue"
	}
	return s.inLine(e).fix("%s", way)
}

// holders describes the jobs that hold what is short, in the queue and its cohort, longest first.
func (s *Snapshot) holders(cq *ClusterQueue, short shortage) (described []string, total resource.Quantity) {
	holding := slices.DeleteFunc(slices.Clone(s.Peers.All), func(w *Workload) bool {
		return !w.holdsQuota() || !s.Queues.share(cq, Find(s.Queues.ClusterQueues, w.Status.Admission.ClusterQueue))
	})
	slices.SortStableFunc(holding, func(a, b *Workload) int { return a.reservedAt().Compare(b.reservedAt()) })
	for _, w := range holding {
		if amount := w.held()[account{w.Status.Admission.ClusterQueue, short.flavor, short.resource}]; !amount.IsZero() {
			total.Add(amount)
			described = append(described, fmt.Sprintf("%s (%s at priority %d, for %s)", w.nameFrom(s.Job.Namespace), &amount, w.Spec.Priority, s.since(w.reservedAt())))
		}
	}
	if s.Peers.Partial {
		total = s.Queues.reserved(cq, short.flavor, short.resource)
	}
	return described, total
}

func (s *Snapshot) describeQuota(cq *ClusterQueue, short shortage) string {
	quota, _ := quotaIn(cq.Spec.ResourceGroups, short.flavor, short.resource)
	text := fmt.Sprintf("ClusterQueue %s has %s of %s in flavor %s", cq.Name, &quota.NominalQuota, short.resource, short.flavor)
	if more := s.Queues.Borrowable(cq, short.flavor, quota); !more.IsZero() {
		text += " and may borrow " + more.String()
	}
	return text
}

func (s *Snapshot) tooLarge() *Explanation {
	beyond := shortagesIn(s.Workload.refusal()).beyond
	if len(beyond) == 0 {
		return nil
	}
	e := because(ExceedsQuota, "It needs more %s than %s can ever give, so it can never start", beyond[0].resource, s.queueName())
	if cq := s.clusterQueue(); cq == nil {
		e.quote("Kueue", s.Workload.refusal())
	} else {
		for _, short := range beyond {
			e.note("It needs %s; %s", s.need(short.resource), s.describeQuota(cq, short))
		}
	}
	return e.fix("Submit a smaller job, or add machines with `slipway cluster create`, which raises the quota")
}

func (s *Snapshot) noFlavor() *Explanation {
	message := s.Workload.refusal()
	if !flavorsRefused(message) {
		return nil
	}
	e := because(NoMatchingFlavor, "No flavor of %s suits its pods, so it can never start", s.queueName())
	for _, set := range s.refusedSets() {
		if len(set.Pod.NodeSelector) > 0 {
			e.note("The pods of %s select %s", set.Name, labels.FormatLabels(set.Pod.NodeSelector))
		}
		if cq := s.clusterQueue(); cq != nil {
			for _, flavor := range s.Queues.flavorsOf(cq) {
				if !selects(set.Pod, flavor.Spec.NodeLabels) {
					e.note("Flavor %s is for nodes labelled %s", flavor.Name, labels.FormatLabels(flavor.Spec.NodeLabels))
				} else if why := set.Mismatch(flavor); why != "" {
					e.note("Flavor %s %s", flavor.Name, why)
				}
			}
		}
	}
	if s.Queues == nil || mentions(message, "TopologyAwareScheduling", "requested level", "TAS flavor") {
		return e.quote("Kueue", message).fix("Submit it again with a type, tolerations and a topology request that suit one flavor; `slipway info` lists them")
	}
	return e.fix("Submit it again for machines that the queue has, tolerating their taints, or add its type with `slipway cluster create --device-type TYPE`")
}

// refusedSets returns the pod sets that Kueue's message is about.
func (s *Snapshot) refusedSets() []PodSet {
	return slices.DeleteFunc(slices.Clone(s.Job.PodSets), func(p PodSet) bool { return !mentions(s.Workload.refusal(), "pod set "+p.Name+":") })
}

func (s *Snapshot) invalid() *Explanation {
	if !mentions(s.Workload.refusal(), "resources validation failed", "LimitRange") {
		return nil
	}
	return because(InvalidResources, "Its pods' requests and limits are not allowed").quote("Kueue", s.Workload.refusal()).
		fix("Submit it again within what `kubectl describe limitrange -n %s` shows, with no request above its limit", s.Job.Namespace)
}

func (s *Snapshot) untried() *Explanation {
	message := s.Workload.refusal()
	if mentions(message, "PodsReady") {
		return s.inLine(because(WaitingInLine, "Kueue admits one job at a time, and another's pods are not ready yet")).
			fix("Wait, or find the job that is Starting with `slipway workload list -A` and ask why")
	}
	e := because(WaitingInLine, "Kueue has not tried it yet").fix("Ask again in a moment")
	if line, i := s.line(); i > 0 && s.clusterQueue().Spec.QueueingStrategy == kueue.StrictFIFO {
		head := line[0].nameFrom(s.Job.Namespace)
		e = because(WaitingInLine, "Its queue admits strictly in order, and %s at the head has not started", head).
			note("That job is: %s", cmp.Or(Brief(line[0]), "not tried yet")).fix("Wait, or ask why %s waits; suspending it lets the next job through", head)
	} else if message != "" {
		return nil
	}
	return s.inLine(e)
}
