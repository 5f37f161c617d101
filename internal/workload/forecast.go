package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// outlook is what tells a job's near future. A job is submitted without whatever of it cannot be read.
type outlook struct {
	// Frameworks is the kinds of job that Kueue is configured for.
	Frameworks []string
	// Peers is nil unless all the cluster's Workloads were read.
	Peers *explain.Peers
	// Recent is the namespace's JobSets that are so new that they may have no Workload yet.
	Recent []metav1.PartialObjectMetadata
	// Nodes is those of the job's type, with only their labels.
	Nodes []corev1.Node

	everyQueue []kueue.LocalQueue
}

func (o *outlook) look(ctx context.Context, c *kube.Client, w *spec.Workload) {
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { o.Frameworks = readFrameworks(ctx, c) })
	reading.Go(func() {
		if all, err := listWorkloads(ctx, c, ""); err == nil {
			o.Peers = &explain.Peers{All: all}
		}
	})
	reading.Go(func() {
		all, _ := listMetadata(ctx, c, jobSets(c.Namespace))
		o.Recent = slices.DeleteFunc(all, func(js metav1.PartialObjectMetadata) bool {
			return js.Name == w.Name || time.Since(js.CreationTimestamp.Time) > time.Minute
		})
	})
	shape, _ := catalog.Parse(w.Type)
	q := kube.Core("nodes", "")
	q.Labels, q.MetadataOnly = labels.Set(shape.NodeLabels()).String(), true
	o.Nodes, _ = kube.List[corev1.Node](ctx, c, q)
}

// forecast gives a job that can run its verdict, or warns of what keeps Kueue from seeing its nodes.
func (s *Snapshot) forecast(sub *Submission, cq *explain.ClusterQueue) {
	job := explain.Newcomer{Namespace: s.Namespace, Queue: cq}
	for i := range sub.JobSet.Spec.ReplicatedJobs {
		job.PodSets = append(job.PodSets, podsOf(&sub.JobSet.Spec.ReplicatedJobs[i]))
	}
	// The last pod set is the one on the job's own machines.
	if e := s.Unlabelled(cq, job.PodSets[len(job.PodSets)-1], s.Nodes); e != nil {
		sub.warnf("%s %s %s", e.Cause, e.Evidence[0], e.Fix)
		return
	}
	if s.Peers == nil || explain.Stopped(cq.Spec.StopPolicy) || explain.Stopped(explain.Find(s.LocalQueues, sub.Queue).Spec.StopPolicy) {
		return
	}
	if class := explain.Find(s.Priorities, job.PodSets[0].Pod.PriorityClassName); class != nil {
		job.Priority = class.Value
	}
	peers, queues := *s.Peers, s.Queues
	queues.LocalQueues = s.everyQueue
	records := byJob(peers)
	for _, js := range s.Recent {
		if js.Labels[labelQueue] == sub.Queue && records[js.UID] == nil {
			job.Unseen++
		}
	}
	if old := s.Existing; old != nil {
		peers.All = slices.DeleteFunc(slices.Clone(peers.All), func(w *explain.Workload) bool { return w.Owner().UID == old.uid })
	}
	sub.Verdict = new(explain.Predict(job, &queues, peers))
}
