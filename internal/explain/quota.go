package explain

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Queues is Kueue's configuration of a cluster.
type Queues struct {
	LocalQueues   []kueue.LocalQueue
	ClusterQueues []ClusterQueue
	Cohorts       []kueue.Cohort
	Flavors       []kueue.ResourceFlavor
	Topologies    []kueue.Topology
}

// ClusterQueue reads both of Kueue's API versions, which differ here only in two keys.
type ClusterQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		kueue.ClusterQueueSpec
		Cohort          kueue.CohortReference `json:"cohort"`
		AdmissionChecks []string              `json:"admissionChecks"`
	} `json:"spec"`
	Status kueue.ClusterQueueStatus `json:"status"`
}

// Stopped reports whether a queue's stop policy keeps it from admitting.
func Stopped(policy *kueue.StopPolicy) bool { return policy != nil && *policy != kueue.None }

// Levels returns the node labels of a flavor's Topology, widest first, or nil if it has none.
func (q *Queues) Levels(flavor *kueue.ResourceFlavor) []string {
	var levels []string
	if name := flavor.Spec.TopologyName; name != nil {
		if topology := Find(q.Topologies, string(*name)); topology != nil {
			for _, level := range topology.Spec.Levels {
				levels = append(levels, level.NodeLabel)
			}
		}
	}
	return levels
}

// account is one resource of one flavor in one ClusterQueue.
type account struct {
	queue, flavor string
	resource      corev1.ResourceName
}

type usage map[account]resource.Quantity

func (u usage) add(a account, amount resource.Quantity) {
	sum := amount.DeepCopy()
	sum.Add(u[a])
	u[a] = sum
}

func usageOf(workloads []*Workload) usage {
	total := usage{}
	for _, w := range workloads {
		for a, amount := range w.held() {
			total.add(a, amount)
		}
	}
	return total
}

func quotaIn(groups []kueue.ResourceGroup, flavor string, name corev1.ResourceName) (kueue.ResourceQuota, bool) {
	for _, group := range groups {
		for _, quotas := range group.Flavors {
			for _, quota := range quotas.Resources {
				if string(quotas.Name) == flavor && quota.Name == name {
					return quota, true
				}
			}
		}
	}
	return kueue.ResourceQuota{}, false
}

// Borrowable is the most that the rest of a queue's cohort could ever lend it.
func (q *Queues) Borrowable(cq *ClusterQueue, flavor string, own kueue.ResourceQuota) resource.Quantity {
	return q.onLoan(cq, flavor, own, nil)
}

// onLoan is what the rest of a queue's cohort has to spare, which is negative while they borrow from it.
// The limits between nested cohorts are left out, so it is never too low.
func (q *Queues) onLoan(cq *ClusterQueue, flavor string, own kueue.ResourceQuota, used usage) resource.Quantity {
	var total resource.Quantity
	for i := range q.ClusterQueues {
		other := &q.ClusterQueues[i]
		quota, ok := quotaIn(other.Spec.ResourceGroups, flavor, own.Name)
		if !ok || other.Name == cq.Name || !q.share(cq, other) {
			continue
		}
		idle := quota.NominalQuota.DeepCopy()
		idle.Sub(used[account{other.Name, flavor, own.Name}])
		total.Add(atMost(idle, quota.LendingLimit))
	}
	for _, cohort := range q.Cohorts {
		if quota, ok := quotaIn(cohort.Spec.ResourceGroups, flavor, own.Name); ok && q.root(kueue.CohortReference(cohort.Name)) == q.cohort(cq) {
			total.Add(quota.NominalQuota)
		}
	}
	return atMost(total, own.BorrowingLimit)
}

// reserved is Kueue's own count of what a queue and its cohort hold, for when the jobs cannot be seen.
func (q *Queues) reserved(cq *ClusterQueue, flavor string, name corev1.ResourceName) (total resource.Quantity) {
	for i, other := range q.ClusterQueues {
		for _, held := range other.Status.FlavorsReservation {
			for _, r := range held.Resources {
				if string(held.Name) == flavor && r.Name == name && q.share(cq, &q.ClusterQueues[i]) {
					total.Add(r.Total)
				}
			}
		}
	}
	return total
}

func atMost(amount resource.Quantity, limit *resource.Quantity) resource.Quantity {
	if limit != nil && limit.Cmp(amount) < 0 {
		return *limit
	}
	return amount
}

// share reports whether two queues draw on the same quota.
func (q *Queues) share(a, b *ClusterQueue) bool {
	return b != nil && (a.Name == b.Name || q.cohort(a) != "" && q.cohort(a) == q.cohort(b))
}

func (q *Queues) cohort(cq *ClusterQueue) kueue.CohortReference {
	return q.root(cmp.Or(cq.Spec.CohortName, cq.Spec.Cohort))
}

func (q *Queues) root(name kueue.CohortReference) kueue.CohortReference {
	for range q.Cohorts { // The bound ends a cycle.
		cohort := Find(q.Cohorts, string(name))
		if cohort == nil || cohort.Spec.ParentName == "" {
			break
		}
		name = cohort.Spec.ParentName
	}
	return name
}
