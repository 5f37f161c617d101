package explain

import (
	"cmp"
	"strings"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// The codes of a job that Kueue is not trying to admit.
const (
	NotQueued   Code = "not-queued"
	NoWorkload  Code = "no-workload"
	Suspended   Code = "suspended"
	Deactivated Code = "deactivated"
)

// holdRules leave only jobs that have an active Workload.
func holdRules() []rule {
	return []rule{
		(*Snapshot).notQueued,
		(*Snapshot).inactive,
		func(s *Snapshot) *Explanation { return s.Kueue.down("no job is admitted") },
		(*Snapshot).ignored,
		(*Snapshot).noWorkload,
	}
}

func (s *Snapshot) notQueued() *Explanation {
	if s.Job.Queue != "" || s.Workload != nil && s.Workload.Spec.QueueName != "" {
		return nil
	}
	return because(NotQueued, "It is suspended and names no queue, so nothing will start it").
		fix("Queue it with `kubectl label %s %s -n %s kueue.x-k8s.io/queue-name=QUEUE`", strings.ToLower(s.Job.Kind), s.Job.Name, s.Job.Namespace)
}

// GivenUp reports whether it was Kueue, and not a user, that deactivated the Workload.
func (w *Workload) GivenUp() bool {
	evicted := w.holds(kueue.WorkloadEvicted)
	return !w.Active() && evicted != nil && strings.HasPrefix(evicted.Reason, kueue.WorkloadDeactivated+"DueTo")
}

func (s *Snapshot) inactive() *Explanation {
	if s.Workload == nil || s.Workload.Active() {
		return nil
	}
	if !s.Workload.GivenUp() {
		return because(Suspended, "It was suspended, and will not start by itself").
			note("Its Workload %s has spec.active set to false", s.Workload.Metadata.Name).fix("Run `%s`", s.Command("resume"))
	}
	e := because(Deactivated, "Kueue has given up on it")
	if s.Workload.FailedCheck() && s.provisioned() {
		e = because(ProvisioningFailed, "Its machines could not be had, and Kueue has stopped asking")
	}
	return s.checks(e.quote("Kueue", cmp.Or(s.lastEvent("", "AdmissionCheckRejected"), s.Workload.holds(kueue.WorkloadEvicted).Message))).fix("To try again, run `%s`", s.Command("resume"))
}

func (s *Snapshot) noWorkload() *Explanation {
	switch {
	case s.Workload != nil:
		return nil
	case s.WorkloadUnread:
		return because(Unknown, "It is held back, and Kueue's record of it could not be read").
			fix("Check that Kueue is installed, and that you may list workloads.kueue.x-k8s.io in namespace %s", s.Job.Namespace)
	}
	return because(NoWorkload, "Kueue has made no Workload for it, so it is in no line yet").
		note("It was submitted %s ago", s.since(s.Job.Created)).quote("Kueue", s.lastEvent("", "ErrWorkloadCompose")).
		fix("That takes a moment. If it lasts, check that the job's priority class exists and that Kueue manages namespace %s, and see `kubectl logs -n kueue-system deployment/kueue-controller-manager`", s.Job.Namespace)
}
