package kubelet

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	jobSetLabel = "jobset.sigs.k8s.io/jobset-name"
	queueLabel  = "kueue.x-k8s.io/queue-name"
)

// spareAddOn keeps the commands of a Job that is no workload, such as a chart's
// hook, from being run on the user's machine. A workload comes from a JobSet or
// names a queue.
func (w *worker) spareAddOn() {
	owner := metav1.GetControllerOfNoCopy(w.pod)
	if !w.k.opts.RunCommands || owner == nil || owner.Kind != "Job" || w.pod.Labels[jobSetLabel] != "" || w.isQueued(owner) {
		return
	}
	w.change(func() {
		for _, c := range w.mains {
			if c.role == executes {
				c.role = pretends
			}
		}
	})
}

func (w *worker) isQueued(owner *metav1.OwnerReference) (queued bool) {
	w.retry("read its Job", func() error {
		job, err := w.k.client.BatchV1().Jobs(w.pod.Namespace).Get(w.life, owner.Name, metav1.GetOptions{})
		queued = err == nil && job.UID == owner.UID && job.Labels[queueLabel] != ""
		return err
	})
	return queued
}
