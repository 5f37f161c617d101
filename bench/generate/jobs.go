package generate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/workload"
)

// ToolkitLabel is on every JobSet, since gcluster lists no others.
const ToolkitLabel = "gcluster.google.com/workload"

// putJob stores a job as JobSet's and Kueue's controllers would have left it.
func (g *generator) putJob(j *job) error {
	js, err := workload.JobSet(g.submission(j), workload.Facts{Namespace: j.team.local.Namespace})
	if err != nil {
		return err
	}
	js.UID, js.CreationTimestamp, js.Generation = g.uid(), metav1.NewTime(j.created), 1
	js.Labels[ToolkitLabel] = j.name
	js.Spec.Suspend = new(j.state == waiting)
	js.Status = j.jobSetStatus(&js.Spec.ReplicatedJobs[0])
	manage(js, js.APIVersion, "slipway", "jobset")
	g.put(jobSetKeys, js)
	g.put(workloadKeys, g.workload(j, js))
	if j.state == running {
		g.putPods(j, js)
	}
	return nil
}

func (j *job) condition(kind string, holds bool, reason, message string) metav1.Condition {
	c := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message,
		ObservedGeneration: 1, LastTransitionTime: metav1.NewTime(j.created.Add(time.Second)),
	}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

// ending is the reason and the message of a job that has ended.
func (j *job) ending() (reason, message string) {
	if j.state == failed {
		return "FailJobSetFailurePolicyAction", "jobset failed due to FailJobSet failure policy action (first failed job: " + j.name + "-slice-job-0)"
	}
	return "AllJobsCompleted", "jobset completed successfully"
}

func (j *job) jobSetStatus(rj *jobset.ReplicatedJob) jobset.JobSetStatus {
	count := jobset.ReplicatedJobStatus{Name: rj.Name}
	s := jobset.JobSetStatus{Conditions: []metav1.Condition{j.condition("Suspended", false, "ResumeJobs", "jobset is resumed")}}
	switch j.state {
	case waiting:
		count.Suspended, s.Conditions[0] = rj.Replicas, j.condition("Suspended", true, "SuspendedJobs", "jobset is suspended")
	case running:
		count.Active, count.Ready = rj.Replicas, rj.Replicas
	case succeeded:
		count.Succeeded, s.TerminalState = rj.Replicas, string(jobset.JobSetCompleted)
	case failed:
		count.Failed, s.TerminalState = rj.Replicas, string(jobset.JobSetFailed)
	}
	if s.TerminalState != "" {
		reason, message := j.ending()
		s.Conditions = append(s.Conditions, j.condition(s.TerminalState, true, reason, message))
	}
	s.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{count}
	return s
}

func (g *generator) child(owner object, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(), UID: g.uid(), CreationTimestamp: owner.GetCreationTimestamp(), Generation: 1,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())},
	}
}

func (g *generator) workload(j *job, js *jobset.JobSet) *kueue.Workload {
	rj := &js.Spec.ReplicatedJobs[0]
	pods, set := rj.Replicas**cmp.Or(rj.Template.Spec.Parallelism, new(int32(1))), kueue.PodSetReference(rj.Name)
	w := &kueue.Workload{
		TypeMeta:   metav1.TypeMeta{APIVersion: kueue.GroupVersion.String(), Kind: "Workload"},
		ObjectMeta: g.child(js, "jobset-"+j.name+"-"+g.hex(5)),
		Spec: kueue.WorkloadSpec{
			Active: new(true), QueueName: kueue.LocalQueueName(j.team.local.Name), Priority: &j.priority.value,
			PriorityClassRef: &kueue.PriorityClassRef{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: j.priority.class},
			PodSets:          []kueue.PodSet{{Name: set, Count: pods, Template: rj.Template.Spec.Template}},
		},
	}
	w.Labels = map[string]string{"kueue.x-k8s.io/job-uid": string(js.UID)}

	usage, flavors := corev1.ResourceList{}, map[corev1.ResourceName]kueue.ResourceFlavorReference{}
	for name, each := range rj.Template.Spec.Template.Spec.Containers[0].Resources.Limits {
		each.Mul(int64(pods))
		usage[name], flavors[name] = each, j.machines.flavor
	}
	j.team.count(j, usage)

	if j.state == waiting {
		short := slices.Max(slices.Collect(maps.Keys(usage)))
		w.Status.ResourceRequests = []kueue.PodSetRequest{{Name: set, Resources: usage}}
		w.Status.Conditions = []metav1.Condition{j.condition(kueue.WorkloadQuotaReserved, false, "Pending", fmt.Sprintf(
			"couldn't assign flavors to pod set %s: insufficient unused quota for %s in flavor %s, %s more needed", set, short, j.machines.flavor, new(usage[short])))}
	} else {
		w.Status.Admission = &kueue.Admission{
			ClusterQueue:      j.team.local.Spec.ClusterQueue,
			PodSetAssignments: []kueue.PodSetAssignment{{Name: set, Count: &pods, Flavors: flavors, ResourceUsage: usage}},
		}
		w.Status.Conditions = []metav1.Condition{
			j.condition(kueue.WorkloadQuotaReserved, true, "QuotaReserved", "Quota reserved in ClusterQueue "+j.team.cluster.Name),
			j.condition(kueue.WorkloadAdmitted, true, "Admitted", "The workload is admitted"),
		}
	}
	if outcome, ended := map[state]string{succeeded: "Succeeded", failed: "Failed"}[j.state]; ended {
		_, message := j.ending()
		w.Status.Conditions = append(w.Status.Conditions, j.condition(kueue.WorkloadFinished, true, outcome, message))
	} else {
		w.Finalizers = []string{kueue.ResourceInUseFinalizerName}
	}
	manage(w, w.APIVersion, "kueue", "kueue-admission")
	return w
}
