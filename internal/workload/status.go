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
	"github.com/slipway-dev/slipway/internal/explain"
)

// State is where a workload is in its life.
type State string

// The states. A Preempted workload is waiting in its queue again, and a Suspended one will not start by itself.
const (
	Queued    State = "Queued"
	Starting  State = "Starting"
	Running   State = "Running"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Preempted State = "Preempted"
	Suspended State = "Suspended"
)

const (
	unreported = "Kueue has not reported on it"
	unqueued   = "in no queue"
)

// Finished reports whether the state is final.
func (s State) Finished() bool { return s == Succeeded || s == Failed }

// Status is one workload as it stands.
type Status struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Kind is JobSet or Job.
	Kind   string `json:"kind"`
	State  State  `json:"status"`
	Reason string `json:"reason,omitempty"`
	// Type is empty where the pods do not say which machines they want.
	Type     string    `json:"type,omitempty"`
	VMs      int       `json:"vms"`
	Queue    string    `json:"queue,omitempty"`
	Priority string    `json:"priority,omitempty"`
	Restarts int       `json:"restarts"`
	Created  time.Time `json:"created"`
	// Place is set for a job that stands in line, except by Get and Wait.
	Place *explain.Place `json:"place,omitempty"`

	uid    types.UID
	owners []metav1.OwnerReference
}

// objectMeta and liveJobSet hold only what a status needs, so that thousands are cheap to read.
type objectMeta struct {
	Name              string                  `json:"name"`
	Namespace         string                  `json:"namespace"`
	UID               types.UID               `json:"uid"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	Labels            map[string]string       `json:"labels"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

type liveJobSet struct {
	// Kind is Job for a plain Job, which is read as a JobSet of one.
	Kind     string     `json:"kind"`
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

// status reads conditions by type and truth, never by their order. The Workload may be nil.
func status(js *liveJobSet, wl *explain.Workload) Status {
	s := jobSetStatus(js)
	s.consult(wl)
	return s
}

// jobSetStatus is what the JobSet alone can tell.
func jobSetStatus(js *liveJobSet) Status {
	m := js.Metadata
	s := Status{
		Name: m.Name, Namespace: m.Namespace, Queue: m.Labels[labelQueue], Created: m.CreationTimestamp.Time,
		Kind: cmp.Or(js.Kind, "JobSet"), Restarts: int(js.Status.Restarts), uid: m.UID, owners: m.OwnerReferences,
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
	failed := explain.Holds(js.Status.Conditions, string(jobset.JobSetFailed))
	switch {
	case explain.Holds(js.Status.Conditions, string(jobset.JobSetCompleted)) != nil:
		s.State = Succeeded
	case failed != nil:
		s.State, s.Reason = Failed, failureReason(failed)
	case js.Spec.Suspend && s.Queue == "":
		s.State, s.Reason = Queued, unqueued
	case js.Spec.Suspend:
		s.State, s.Reason = Queued, unreported
	case ready < jobs:
		s.State, s.Reason = Starting, "waiting for its pods"
	default:
		s.State = Running
	}
	return s
}

// consult refines the status of a job that is held back with what Kueue says of it.
func (s *Status) consult(wl *explain.Workload) {
	if s.Reason == unqueued {
		s.State = Suspended
	}
	if wl == nil || s.State != Queued {
		return
	}
	conditions := wl.Status.Conditions
	finished, evicted := explain.Holds(conditions, kueue.WorkloadFinished), explain.Holds(conditions, kueue.WorkloadEvicted)
	quota := meta.FindStatusCondition(conditions, kueue.WorkloadQuotaReserved)
	switch {
	case finished != nil && finished.Reason == "FailedToStart":
		s.State, s.Reason = Failed, finished.Message
	case wl.GivenUp():
		s.State, s.Reason = Suspended, "Kueue gave up on it, and it waits to be resumed"
	case !wl.Active():
		s.State, s.Reason = Suspended, "waits to be resumed"
	case evicted != nil && evicted.Reason == kueue.WorkloadEvictedByPreemption:
		s.State, s.Reason = Preempted, "gave way to another job, and is queued again"
	case explain.Holds(conditions, kueue.WorkloadAdmitted) != nil && evicted == nil:
		s.State, s.Reason = Starting, "admitted"
	case evicted != nil && explain.Holds(conditions, kueue.WorkloadRequeued) == nil:
		s.Reason = "evicted: " + evicted.Message
	case quota != nil && quota.Status == metav1.ConditionTrue:
		s.Reason = "has quota, and is waiting to be placed"
		for _, check := range wl.Status.AdmissionChecks {
			if check.State != kueue.CheckStateReady {
				s.Reason = strings.TrimSuffix(fmt.Sprintf("waiting for %s: %s", check.Name, check.Message), ": ")
			}
		}
	case quota != nil:
		s.Reason = explain.Brief(wl)
	}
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
