package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

// found is a JobSet or a plain Job, with its pods.
type found struct {
	*liveJobSet
	whole *jobset.JobSet
	pods  []*corev1.Pod
	// podsErr is why the pods could not be read.
	podsErr error
}

// findJob asks for both kinds and their pods at once. A JobSet wins, and stands for its own Jobs too.
func findJob(ctx context.Context, c *kube.Client, name string) (*found, error) {
	var (
		set, plain     = found{liveJobSet: &liveJobSet{Kind: "JobSet"}}, found{liveJobSet: &liveJobSet{Kind: "Job"}}
		job            *batchv1.Job
		setErr, jobErr error
		reading        sync.WaitGroup
	)
	for _, f := range []*found{&set, &plain} {
		f.Metadata = objectMeta{Name: name, Namespace: c.Namespace}
		reading.Go(func() { f.pods, f.podsErr = listPods(ctx, c, f.liveJobSet) })
	}
	reading.Go(func() { set.whole, setErr = kube.Get[jobset.JobSet](ctx, c, jobSets(c.Namespace), name) })
	job, jobErr = kube.Get[batchv1.Job](ctx, c, kube.Query{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: c.Namespace}, name)
	reading.Wait()
	f := &set
	switch {
	case set.whole != nil:
	case setErr != nil && !apierrors.IsForbidden(setErr):
		return nil, setErr // There may be a JobSet of that name too.
	case job == nil:
		if apierrors.IsForbidden(jobErr) {
			jobErr = nil // A user may be allowed JobSets and not Jobs.
		}
		return nil, cmp.Or(setErr, jobErr, noWorkload(c, name))
	case metav1.GetControllerOf(job) != nil && metav1.GetControllerOf(job).Kind == "JobSet" && metav1.GetControllerOf(job).Name != name:
		return findJob(ctx, c, metav1.GetControllerOf(job).Name)
	default:
		f, plain.whole = &plain, asJobSet(job)
	}
	text, err := json.Marshal(f.whole)
	if err == nil {
		err = json.Unmarshal(text, f.liveJobSet)
	}
	f.pods = f.own(f.pods)
	return f, err
}

// asJobSet writes a Job as the JobSet that would be in the same state.
func asJobSet(job *batchv1.Job) *jobset.JobSet {
	js := &jobset.JobSet{ObjectMeta: job.ObjectMeta, Spec: jobset.JobSetSpec{
		Suspend: job.Spec.Suspend,
		// Kueue calls a Job's one pod set main.
		ReplicatedJobs: []jobset.ReplicatedJob{{Name: "main", Replicas: 1, Template: batchv1.JobTemplateSpec{Spec: job.Spec}}},
	}}
	for _, c := range job.Status.Conditions {
		if c.Type == batchv1.JobComplete {
			c.Type = batchv1.JobConditionType(jobset.JobSetCompleted)
		}
		js.Status.Conditions = append(js.Status.Conditions, metav1.Condition{
			Type: string(c.Type), Status: metav1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime,
		})
	}
	if ready := job.Status.Ready; ready != nil && *ready > 0 && *ready >= job.Status.Active {
		js.Status.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{{Ready: 1}}
	}
	return js
}

func (js *liveJobSet) isJob() bool { return js.Kind == "Job" }
