package workload

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// Route is the way into a cluster for a plain Job, which gets the same checks as a JobSet.
type Route struct {
	// Queue is a LocalQueue. ClusterQueue is nil if the user may not read it.
	Queue        string
	ClusterQueue *explain.ClusterQueue
	Warnings     []string

	snapshot *Snapshot
	mounts   []storage.Mount
}

// Route checks the queue, team, priority and storage that w names, and reads no more of it.
func (s *Snapshot) Route(w *spec.Workload) (r *Route, err error) {
	sub := &Submission{Queue: cmp.Or(w.Queue, s.defaultQueue(w.Team))}
	r = &Route{Queue: sub.Queue, snapshot: s}
	if s.Denied != nil {
		sub.warnf("the job was not checked against its queue: %v", s.Denied)
	} else {
		r.ClusterQueue, err = s.clusterQueue(w, sub)
		pods := alone(&corev1.PodTemplateSpec{Spec: corev1.PodSpec{PriorityClassName: cmp.Or(w.Priority, queue.DefaultPriority)}}, 1)
		if err = cmp.Or(err, s.checkPriority(&jobset.JobSet{Spec: *pods})); err != nil {
			return nil, err
		}
	}
	r.mounts, err = s.Storage.Mounts(w.Storage, sub.warnf)
	r.Warnings = sub.Warnings
	return r, err
}

// Admits refuses, with spec.Problems, count pods that the queue could never admit together onto machines of a shape.
// It returns the levels of their flavor's Topology, if it has one.
func (r *Route) Admits(pod *corev1.PodSpec, count int, shape catalog.Shape) ([]string, error) {
	shape.Name = cmp.Or(shape.Name, shape.MachineType, "batch")
	pods := alone(&corev1.PodTemplateSpec{Spec: *pod}, int32(count))
	return r.snapshot.assign(job{Workload: &spec.Workload{}, shape: shape}, &pods.ReplicatedJobs[0], r.ClusterQueue)
}

// Mount gives a Job's pods the storage that was named, and that which every job gets.
func (r *Route) Mount(js *batchv1.JobSpec) error {
	pods := alone(&js.Template, *js.Parallelism)
	err := job{Workload: &spec.Workload{}, facts: Facts{Mounts: r.mounts}}.mountStorage(pods)
	js.Template = pods.ReplicatedJobs[0].Template.Spec.Template
	return err
}

// alone is the JobSet of one Job.
func alone(template *corev1.PodTemplateSpec, pods int32) *jobset.JobSetSpec {
	job := batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Parallelism: &pods, Template: *template}}
	return &jobset.JobSetSpec{ReplicatedJobs: []jobset.ReplicatedJob{{Replicas: 1, Template: job}}}
}
