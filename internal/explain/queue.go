package explain

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// The codes of a queue that admits nothing from the job.
const (
	QueueMissing      Code = "queue-missing"
	QueueStopped      Code = "queue-stopped"
	QueueInactive     Code = "queue-inactive"
	NamespaceExcluded Code = "namespace-excluded"
)

func queueRules() []rule {
	return []rule{(*Snapshot).brokenQueue, (*Snapshot).unreadQueue, (*Snapshot).namespaceExcluded}
}

func (s *Snapshot) localQueue() *kueue.LocalQueue {
	if s.Queues == nil {
		return nil
	}
	for i, q := range s.Queues.LocalQueues {
		if q.Namespace == s.Job.Namespace && q.Name == s.Workload.Spec.QueueName {
			return &s.Queues.LocalQueues[i]
		}
	}
	return nil
}

func (s *Snapshot) clusterQueue() *ClusterQueue {
	if local := s.localQueue(); local != nil {
		return Find(s.Queues.ClusterQueues, string(local.Spec.ClusterQueue))
	}
	return nil
}

// queueName is what a sentence calls the queue that has the quota.
func (s *Snapshot) queueName() string {
	if cq := s.clusterQueue(); cq != nil {
		return "ClusterQueue " + cq.Name
	}
	return "queue " + s.Workload.Spec.QueueName
}

// brokenQueue goes by the queues themselves, since Kueue's message calls a stopped queue inactive.
func (s *Snapshot) brokenQueue() *Explanation {
	if s.Queues == nil {
		return nil
	}
	const restart = "An administrator starts it with `kubectl patch %s --type merge -p '{\"spec\":{\"stopPolicy\":\"None\"}}'`"
	local, cq := s.localQueue(), s.clusterQueue()
	switch {
	case local == nil:
		var have []string
		for _, q := range s.Queues.LocalQueues {
			if q.Namespace == s.Job.Namespace {
				have = append(have, q.Name)
			}
		}
		return because(QueueMissing, "Its queue %s does not exist in namespace %s", s.Workload.Spec.QueueName, s.Job.Namespace).
			note("The queues there: %s", few(have)).fix("Submit it again with another --queue or --namespace, or create that LocalQueue")
	case cq == nil:
		return because(QueueMissing, "Its queue %s leads to ClusterQueue %s, which does not exist", local.Name, local.Spec.ClusterQueue).
			fix("Create that ClusterQueue, or submit the job again with another --queue; `slipway info` lists them")
	case Stopped(local.Spec.StopPolicy):
		return because(QueueStopped, "Its queue %s is stopped", local.Name).note("The queue's stopPolicy is %s", *local.Spec.StopPolicy).
			fix(restart, "localqueue "+local.Name+" -n "+local.Namespace)
	case Stopped(cq.Spec.StopPolicy):
		return s.inLine(because(QueueStopped, "ClusterQueue %s is stopped", cq.Name).note("The queue's stopPolicy is %s", *cq.Spec.StopPolicy)).
			fix(restart, "clusterqueue "+cq.Name)
	}
	if active := meta.FindStatusCondition(cq.Status.Conditions, kueue.ClusterQueueActive); active != nil && active.Status == metav1.ConditionFalse {
		return because(QueueInactive, "ClusterQueue %s is inactive (%s), and admits nothing", cq.Name, active.Reason).quote("Kueue", active.Message).
			fix("Create or repair the object that it names, or take that out with `kubectl edit clusterqueue %s`", cq.Name)
	}
	return nil
}

// unreadQueue is brokenQueue for a user who may not read the queues.
func (s *Snapshot) unreadQueue() *Explanation {
	var e *Explanation
	switch message := s.Workload.refusal(); {
	case s.Queues != nil || !mentions(message, "LocalQueue ", "ClusterQueue "):
		return nil
	case mentions(message, "doesn't exist", "is terminating or missing"):
		e = because(QueueMissing, "Its queue does not exist")
	case mentions(message, "is stopped"):
		e = because(QueueStopped, "Its queue is stopped")
	case mentions(message, "is inactive"):
		e = because(QueueInactive, "Its queue is inactive or stopped")
	default:
		return nil
	}
	return e.quote("Kueue", s.Workload.refusal()).fix("Submit it again with another --queue, or ask an administrator to look at that one")
}

func (s *Snapshot) namespaceExcluded() *Explanation {
	if !mentions(s.Workload.refusal(), "namespace doesn't match ClusterQueue selector") {
		return nil
	}
	e := because(NamespaceExcluded, "Namespace %s may not use %s", s.Job.Namespace, s.queueName())
	if cq := s.clusterQueue(); cq != nil && cq.Spec.NamespaceSelector == nil {
		e.note("The queue has no namespaceSelector, which matches no namespace; {} matches all")
	} else if cq != nil {
		e.note("The queue admits namespaces labelled %s", metav1.FormatLabelSelector(cq.Spec.NamespaceSelector))
	}
	return e.fix("Label the namespace or widen the queue's namespaceSelector, or submit the job again with another --queue or --team")
}
