package explain

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Workload is Kueue's record of a job, in either API version.
// It leaves out the pod templates, so that thousands are cheap to read.
type Workload struct {
	Metadata struct {
		Name              string                  `json:"name"`
		Namespace         string                  `json:"namespace"`
		UID               types.UID               `json:"uid"`
		CreationTimestamp metav1.Time             `json:"creationTimestamp"`
		OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		Active    *bool  `json:"active"`
		QueueName string `json:"queueName"`
		Priority  int32  `json:"priority"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Admission  *struct {
			ClusterQueue      string       `json:"clusterQueue"`
			PodSetAssignments []assignment `json:"podSetAssignments"`
		} `json:"admission"`
		AdmissionChecks  []kueue.AdmissionCheckState `json:"admissionChecks"`
		RequeueState     *kueue.RequeueState         `json:"requeueState"`
		ResourceRequests []kueue.PodSetRequest       `json:"resourceRequests"`
		ReclaimablePods  []kueue.ReclaimablePod      `json:"reclaimablePods"`
	} `json:"status"`
}

type assignment struct {
	Name          kueue.PodSetReference          `json:"name"`
	Count         int64                          `json:"count"`
	Flavors       map[corev1.ResourceName]string `json:"flavors"`
	ResourceUsage corev1.ResourceList            `json:"resourceUsage"`
}

// Active reports whether Kueue may admit the Workload.
func (w *Workload) Active() bool { return w.Spec.Active == nil || *w.Spec.Active }

// Owner returns the job that the Workload stands for. One made by hand stands for itself.
func (w *Workload) Owner() metav1.OwnerReference {
	if owners := w.Metadata.OwnerReferences; len(owners) > 0 {
		return owners[0]
	}
	return metav1.OwnerReference{Name: w.Metadata.Name, UID: w.Metadata.UID}
}

// nameFrom is the job's name as someone in a namespace would write it.
func (w *Workload) nameFrom(namespace string) string {
	if w.Metadata.Namespace == namespace {
		return w.Owner().Name
	}
	return w.Metadata.Namespace + "/" + w.Owner().Name
}

func (w *Workload) holds(kind string) *metav1.Condition { return Holds(w.Status.Conditions, kind) }

// evictedFor returns the Evicted condition if it holds for that reason.
func (w *Workload) evictedFor(reason string) *metav1.Condition {
	if c := w.holds(kueue.WorkloadEvicted); c != nil && c.Reason == reason {
		return c
	}
	return nil
}

// refusal is Kueue's message on why the Workload has no quota. It is empty before Kueue has tried.
func (w *Workload) refusal() string {
	if c := meta.FindStatusCondition(w.Status.Conditions, kueue.WorkloadQuotaReserved); c != nil && c.Status == metav1.ConditionFalse {
		return c.Message
	}
	return ""
}

func (w *Workload) holdsQuota() bool {
	return w.Status.Admission != nil && w.holds(kueue.WorkloadQuotaReserved) != nil && w.holds(kueue.WorkloadFinished) == nil
}

// reservedAt is for a Workload that holds quota.
func (w *Workload) reservedAt() time.Time {
	return w.holds(kueue.WorkloadQuotaReserved).LastTransitionTime.Time
}

func (w *Workload) waits() bool {
	return w.Active() && w.holds(kueue.WorkloadQuotaReserved) == nil && w.holds(kueue.WorkloadFinished) == nil
}

// held returns the quota that the Workload holds. Kueue has taken back that of the pods that have finished.
func (w *Workload) held() usage {
	held := usage{}
	if !w.holdsQuota() {
		return held
	}
	for _, set := range w.Status.Admission.PodSetAssignments {
		left := set.Count
		for _, done := range w.Status.ReclaimablePods {
			if done.Name == set.Name {
				left -= int64(done.Count)
			}
		}
		for name, amount := range set.ResourceUsage {
			if left != set.Count && set.Count > 0 {
				amount = *resource.NewMilliQuantity(amount.MilliValue()/set.Count*left, amount.Format)
			}
			held.add(account{w.Status.Admission.ClusterQueue, set.Flavors[name], name}, amount)
		}
	}
	return held
}

// Flavors returns those on which the Workload was last given quota.
func (w *Workload) Flavors() []string {
	var flavors []string
	if admission := w.Status.Admission; admission != nil {
		for _, set := range admission.PodSetAssignments {
			flavors = slices.AppendSeq(flavors, maps.Values(set.Flavors))
		}
	}
	slices.Sort(flavors)
	return slices.Compact(flavors)
}
