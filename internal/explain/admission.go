package explain

import (
	"cmp"
	"slices"
	"strings"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// The codes of a job that has had quota, or has it now.
const (
	Preempted          Code = "preempted"
	Provisioning       Code = "provisioning"
	ProvisioningFailed Code = "provisioning-failed"
	AdmissionCheck     Code = "admission-check"
	Evicted            Code = "evicted"
)

func admissionRules() []rule {
	return []rule{(*Snapshot).preempted, (*Snapshot).checking, (*Snapshot).backingOff, (*Snapshot).admitted}
}

func (s *Snapshot) preempted() *Explanation {
	evicted := s.Workload.evictedFor(kueue.WorkloadEvictedByPreemption)
	if evicted == nil {
		return nil
	}
	e := because(Preempted, "It was preempted by a job that has gone or cannot be seen, and is queued again")
	// The message has the UID of the preemptor's Workload, and nothing else does.
	if i := slices.IndexFunc(s.Peers.All, func(w *Workload) bool { return strings.Contains(evicted.Message, "(UID: "+string(w.Metadata.UID)) }); i >= 0 {
		by := s.Peers.All[i]
		e = because(Preempted, "It was preempted by %s, and is queued again", by.nameFrom(s.Job.Namespace)).
			note("That job has priority %d, and this one %d", by.Spec.Priority, s.Workload.Spec.Priority)
	}
	_, why, _ := strings.Cut(evicted.Message, " due to ")
	why, _, _ = strings.Cut(why, ";")
	e.note("That was %s ago, due to %s", s.since(evicted.LastTransitionTime.Time), cmp.Or(why, "preemption"))
	e.fix("It starts again from the beginning once there is room. A higher --priority, or staying within the queue's own quota, avoids this")
	// What holds it now may be something that no wait will mend.
	if now := firstOf(s, pendingRules()); now != nil {
		e.Evidence, e.Place = append(append(e.Evidence, now.Cause), now.Evidence...), now.Place
		if now.Place == nil {
			e.Fix = now.Fix
		}
	}
	return e
}

// FailedCheck reports whether an admission check has sent the Workload back. Kueue then keeps the reason only in an event.
func (w *Workload) FailedCheck() bool {
	evicted := w.holds(kueue.WorkloadEvicted)
	return evicted != nil && strings.HasSuffix(evicted.Reason, kueue.WorkloadEvictedByAdmissionCheck)
}

// provisioned reports whether one of the job's admission checks orders machines.
func (s *Snapshot) provisioned() bool {
	return slices.ContainsFunc(s.Workload.Status.AdmissionChecks, s.ordersMachines)
}

func (s *Snapshot) ordersMachines(state kueue.AdmissionCheckState) bool {
	check := Find(s.Checks, string(state.Name))
	return check != nil && check.Spec.ControllerName == kueue.ProvisioningRequestControllerName
}

func (s *Snapshot) checks(e *Explanation) *Explanation {
	for _, check := range s.Workload.Status.AdmissionChecks {
		if check.State != kueue.CheckStateReady {
			e.note("Admission check %s has been %s for %s: %s", check.Name, check.State, s.since(check.LastTransitionTime.Time), check.Message)
		}
	}
	return e
}

func (s *Snapshot) checking() *Explanation {
	i := slices.IndexFunc(s.Workload.Status.AdmissionChecks, func(c kueue.AdmissionCheckState) bool { return c.State != kueue.CheckStateReady })
	if i < 0 || !s.Workload.holdsQuota() || s.Workload.holds(kueue.WorkloadEvicted) != nil {
		return nil
	}
	check := s.Workload.Status.AdmissionChecks[i]
	if !s.ordersMachines(check) {
		return s.checks(because(AdmissionCheck, "It has quota, and waits for admission check %s", check.Name)).
			fix("Wait, or see the controller that `kubectl describe admissioncheck %s` names", check.Name)
	}
	if check.State != kueue.CheckStatePending {
		return s.retry(s.orderFailed())
	}
	return s.checks(because(Provisioning, "It has quota, and waits for Google Cloud to provide its flex-start machines")).
		fix("Wait: they come all at once, when the zone has them. `kubectl get provisioningrequests -n %s` shows the order, and a smaller one is filled sooner", s.Job.Namespace)
}

// backingOff is an eviction after which Kueue has not put the job back in line.
func (s *Snapshot) backingOff() *Explanation {
	w := s.Workload
	evicted := w.holds(kueue.WorkloadEvicted)
	if evicted == nil || w.holds(kueue.WorkloadRequeued) != nil {
		return nil
	}
	var e *Explanation
	switch {
	case evicted.Reason == kueue.WorkloadEvictedByAdmissionCheck && s.provisioned():
		e = s.orderFailed()
	case evicted.Reason == kueue.WorkloadEvictedByPodsReadyTimeout:
		e = because(Evicted, "Kueue evicted it because its pods were not all ready in time").quote("Kueue", evicted.Message).
			fix("Ask again while it is Starting to see what holds the pods, or raise Kueue's waitForPodsReady.timeout")
	default:
		e = s.checks(because(Evicted, "Kueue evicted it (%s)", evicted.Reason).quote("Kueue", evicted.Message)).fix("Wait: Kueue queues it again by itself")
	}
	return s.retry(e)
}

func (s *Snapshot) orderFailed() *Explanation {
	return s.checks(because(ProvisioningFailed, "The order for its flex-start machines failed, and Kueue will ask again")).
		quote("Kueue", s.lastEvent("", "AdmissionCheckUpdated")).fix("Wait, ask for fewer machines, or use another zone or kind of capacity")
}

func (s *Snapshot) retry(e *Explanation) *Explanation {
	if state := s.Workload.Status.RequeueState; state != nil && state.RequeueAt != nil {
		e.note("The next try is due in %s", age(state.RequeueAt.Sub(s.Now)))
	}
	return e
}

func (s *Snapshot) admitted() *Explanation {
	if !s.Workload.holdsQuota() {
		return nil
	}
	// Resuming the job is a write that JobSet's webhook must let through.
	if down := s.JobSet.down("Kueue cannot start the job"); down != nil {
		return down
	}
	return because(Starting, "It has its quota, and Kueue is about to start it")
}
