package workload

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// State is where a workload is in its life.
type State string

// The states. A Preempted workload is waiting in its queue again.
const (
	Queued    State = "Queued"
	Starting  State = "Starting"
	Running   State = "Running"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Preempted State = "Preempted"
)

// Finished reports whether the state is final.
func (s State) Finished() bool { return s == Succeeded || s == Failed }

// Status is one workload as it stands.
type Status struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	State     State  `json:"status"`
	Reason    string `json:"reason,omitempty"`
	// Type is empty where the pods do not say which machines they want.
	Type     string    `json:"type,omitempty"`
	VMs      int       `json:"vms"`
	Queue    string    `json:"queue,omitempty"`
	Priority string    `json:"priority,omitempty"`
	Restarts int       `json:"restarts"`
	Created  time.Time `json:"created"`

	uid    types.UID
	owners []metav1.OwnerReference
}

// objectMeta, liveJobSet and liveWorkload hold only what a status needs, so that thousands are cheap to read.
type objectMeta struct {
	Name              string                  `json:"name"`
	Namespace         string                  `json:"namespace"`
	UID               types.UID               `json:"uid"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	Labels            map[string]string       `json:"labels"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

type liveJobSet struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Suspend        bool      `json:"suspend"`
		ReplicatedJobs []liveJob `json:"replicatedJobs"`
	} `json:"spec"`
	Status jobset.JobSetStatus `json:"status"`
}

type liveJob struct {
	Name     string `json:"name"`
	Replicas int    `json:"replicas"`
	Template struct {
		Spec struct {
			Parallelism *int `json:"parallelism"`
			Template    struct {
				Spec livePod `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	} `json:"template"`
}

type livePod struct {
	PriorityClassName string            `json:"priorityClassName"`
	NodeSelector      map[string]string `json:"nodeSelector"`
	Containers        []liveContainer   `json:"containers"`
	InitContainers    []liveContainer   `json:"initContainers"`
}

type liveContainer struct {
	Name string `json:"name"`
}

func (j *liveJob) podsPerJob() int { return *cmp.Or(j.Template.Spec.Parallelism, new(1)) }
func (j *liveJob) pod() *livePod   { return &j.Template.Spec.Template.Spec }

// liveWorkload is Kueue's record of a job, in either API version.
type liveWorkload struct {
	Metadata struct {
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		Active *bool `json:"active"`
	} `json:"spec"`
	Status struct {
		Conditions      []metav1.Condition `json:"conditions"`
		AdmissionChecks []struct {
			Name    string           `json:"name"`
			State   kueue.CheckState `json:"state"`
			Message string           `json:"message"`
		} `json:"admissionChecks"`
	} `json:"status"`
}

// status reads conditions by type and truth, never by their order. The Workload may be nil.
func status(js *liveJobSet, wl *liveWorkload) Status {
	s := jobSetStatus(js)
	s.consult(wl)
	return s
}

// jobSetStatus is what the JobSet alone can tell.
func jobSetStatus(js *liveJobSet) Status {
	m := js.Metadata
	s := Status{
		Name: m.Name, Namespace: m.Namespace, Queue: m.Labels[labelQueue], Created: m.CreationTimestamp.Time,
		Restarts: int(js.Status.Restarts), uid: m.UID, owners: m.OwnerReferences,
	}
	jobs, ready := 0, 0
	for _, rj := range js.Spec.ReplicatedJobs {
		jobs += rj.Replicas
		s.Priority = cmp.Or(s.Priority, rj.pod().PriorityClassName)
		if rj.Name == headJob {
			continue
		}
		s.VMs += rj.Replicas * rj.podsPerJob()
		selector := rj.pod().NodeSelector
		shape, ok := catalog.FromLabels(selector)
		if !ok {
			shape, _ = catalog.Identify(selector[catalog.LabelInstanceType], "", rj.podsPerJob())
		}
		s.Type = cmp.Or(s.Type, shape.Name)
	}
	for _, rj := range js.Status.ReplicatedJobsStatus {
		ready += int(rj.Ready + rj.Succeeded)
	}
	failed := holds(js.Status.Conditions, string(jobset.JobSetFailed))
	switch {
	case holds(js.Status.Conditions, string(jobset.JobSetCompleted)) != nil:
		s.State = Succeeded
	case failed != nil:
		s.State, s.Reason = Failed, failureReason(failed)
	case js.Spec.Suspend && s.Queue == "":
		s.State, s.Reason = Queued, "suspended, and in no queue"
	case js.Spec.Suspend:
		s.State, s.Reason = Queued, "Kueue has not reported on it"
	case ready < jobs:
		s.State, s.Reason = Starting, "waiting for its pods"
	default:
		s.State = Running
	}
	return s
}

// consult refines the status of a job that is held back with what Kueue says of it.
func (s *Status) consult(wl *liveWorkload) {
	if wl == nil || s.State != Queued {
		return
	}
	conditions := wl.Status.Conditions
	finished, evicted := holds(conditions, kueue.WorkloadFinished), holds(conditions, kueue.WorkloadEvicted)
	quota := meta.FindStatusCondition(conditions, kueue.WorkloadQuotaReserved)
	switch {
	case finished != nil && finished.Reason == "FailedToStart":
		s.State, s.Reason = Failed, finished.Message
	case wl.Spec.Active != nil && !*wl.Spec.Active:
		s.Reason = "deactivated, and will not start by itself"
	case evicted != nil && evicted.Reason == kueue.WorkloadEvictedByPreemption:
		s.State, s.Reason = Preempted, "gave way to another job, and is queued again"
	case holds(conditions, kueue.WorkloadAdmitted) != nil && evicted == nil:
		s.State, s.Reason = Starting, "admitted"
	case evicted != nil:
		s.Reason = "evicted: " + evicted.Message
	case quota != nil && quota.Status == metav1.ConditionTrue:
		s.Reason = "has quota, and is waiting to be placed"
		for _, check := range wl.Status.AdmissionChecks {
			if check.State != kueue.CheckStateReady {
				s.Reason = strings.TrimSuffix(fmt.Sprintf("waiting for %s: %s", check.Name, check.Message), ": ")
			}
		}
	case quota != nil:
		s.Reason = pendingReason(quota.Message)
	}
}

// pendingReason shortens Kueue's message, which has a clause for every flavor and no reason of its own.
func pendingReason(message string) string {
	switch {
	case strings.Contains(message, "Pending the preemption"):
		return "waiting for preempted jobs to stop"
	case strings.Contains(message, "insufficient unused quota"):
		return "waiting for quota"
	case strings.Contains(message, "allows to fit only"), strings.Contains(message, "doesn't allow to fit"):
		return "waiting for room in the topology"
	}
	return strings.TrimPrefix(message, "couldn't assign flavors to ")
}

func failureReason(failed *metav1.Condition) string {
	switch failed.Reason {
	case "FailJobSetFailurePolicyAction":
		return "its command failed"
	case "ReachedMaxRestarts":
		return "a worker was stopped or failed, and no restarts are left"
	}
	return failed.Message
}

// holds returns the condition of a type if it is true.
func holds(conditions []metav1.Condition, kind string) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}
