package workload

import (
	batchv1 "k8s.io/api/batch/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

// PlainJobs is the query for the Jobs that name a queue and are part of no JobSet.
func PlainJobs(namespace string) kube.Query {
	return kube.Query{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: namespace, Labels: labelQueue + ",!" + jobset.JobSetNameKey}
}

// LiveJob is what to decode a plain Job into for its status.
type LiveJob struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Suspend     bool `json:"suspend"`
		Parallelism *int `json:"parallelism"`
		Template    struct {
			Spec livePod `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status batchv1.JobStatus `json:"status"`
}

// JobSet returns the JobSet of one Job that would be in the same state.
func (j *LiveJob) JobSet() *LiveJobSet {
	one := liveJob{Replicas: 1}
	one.Template.Spec.Parallelism, one.Template.Spec.Template.Spec = j.Spec.Parallelism, j.Spec.Template.Spec
	js := &liveJobSet{Kind: "Job", Metadata: j.Metadata, Status: asJobSet(&batchv1.Job{Status: j.Status}).Status}
	js.Spec.Suspend, js.Spec.ReplicatedJobs = j.Spec.Suspend, []liveJob{one}
	return js
}
