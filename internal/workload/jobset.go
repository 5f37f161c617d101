// Package workload turns a spec.Workload into a JobSet that its queue can admit
// and the cluster can run, submits it, and follows it to its end.
package workload

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// Names that xpk's commands, and its users' log filters and host names, rely on.
const (
	labelQueue    = "kueue.x-k8s.io/queue-name"
	labelWorkload = "xpk.google.com/workload"
	sliceJob      = "slice-job"
	headJob       = "pathways-head"
	workerJob     = "worker"
)

// Facts is what a JobSet depends on beside its spec. With only a Namespace it describes a default cluster.
type Facts struct {
	Namespace string
	// Queue is the LocalQueue to use where the spec names none.
	Queue string
	// Mounts are the storages that the job names, and those that every job gets.
	Mounts []storage.Mount
	// Policy is the placement policy of the pools, where it is not the shape's usual one.
	Policy string
	// Levels holds, for each replicated job that lands on a topology-aware flavor,
	// the levels of that flavor's Topology, widest first.
	Levels map[string][]string
	// Within is the larger slice of which each of the job's slices is a part, or the cube of which it joins some. It is zero for whole slices.
	Within catalog.Shape
	// Fabric is nil for a cluster that has all the networks of the type's GPUs, under their usual names.
	Fabric *Fabric
}

// job is a valid spec with its type looked up.
type job struct {
	*spec.Workload
	shape catalog.Shape
	facts Facts
}

// JobSet returns the object that runs a valid w. Its errors are spec.Problems.
func JobSet(w *spec.Workload, facts Facts) (*jobset.JobSet, error) {
	shape, err := catalog.Parse(w.Type)
	if err != nil {
		return nil, spec.Invalidf("%v", err)
	}
	j := job{w, shape, facts}
	js := &jobset.JobSet{
		TypeMeta: metav1.TypeMeta{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet"},
		ObjectMeta: metav1.ObjectMeta{Name: w.Name, Namespace: facts.Namespace, Labels: map[string]string{
			labelQueue:    cmp.Or(w.Queue, facts.Queue, queue.LocalQueueName),
			labelWorkload: w.Name,
		}},
		Spec: jobset.JobSetSpec{
			TTLSecondsAfterFinished: new(int32(seconds(*cmp.Or(w.TTL, new(spec.DefaultTTL))))),
			FailurePolicy: &jobset.FailurePolicy{MaxRestarts: int32(w.MaxRestarts), Rules: []jobset.FailurePolicyRule{{
				Name: "failOnUserError", Action: jobset.FailJobSet, OnJobFailureReasons: []string{batchv1.JobReasonPodFailurePolicy},
			}}},
		},
	}
	if w.Pathways != nil {
		j.pathways(&js.Spec)
	} else {
		js.Spec.ReplicatedJobs = []jobset.ReplicatedJob{j.everyVM()}
		if j.needsWholePools() && !j.inPart() {
			js.Annotations = map[string]string{jobset.ExclusiveKey: catalog.LabelNodePool}
		}
	}
	if err := cmp.Or(j.checkJoinedName(), checkNameLength(js), j.mountStorage(&js.Spec)); err != nil {
		return nil, err
	}
	for i := range js.Spec.ReplicatedJobs {
		if err := j.askForTopology(&js.Spec.ReplicatedJobs[i]); err != nil {
			return nil, err
		}
	}
	first := &js.Spec.ReplicatedJobs[0].Template.Spec.Template
	if err := patch(first, w.Patch); err != nil {
		return nil, err
	}
	return js, checkClashes(&first.Spec)
}

// everyVM is the replicated job in which each machine runs the user's command.
func (j job) everyVM() jobset.ReplicatedJob {
	rj := j.onMachines(sliceJob)
	pod := &rj.Template.Spec.Template.Spec
	copies := j.shape.Containers
	if j.OneContainer {
		copies = 1
	}
	j.runCommand(&rj, copies, j.limits(copies), j.rendezvous())
	j.connectGPUs(&rj.Template.Spec.Template)
	j.mountRamdisk(pod)
	return rj
}

// replicated is what all the replicated jobs share.
func (j job) replicated(name string, replicas, pods int) jobset.ReplicatedJob {
	pod := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		PriorityClassName:             cmp.Or(j.Priority, queue.DefaultPriority),
		TerminationGracePeriodSeconds: new(seconds(j.GracePeriod)),
		SchedulerName:                 j.Scheduler,
	}
	if j.Scheduler == gatedScheduler {
		pod.SchedulerName, pod.SchedulingGates = "", []corev1.PodSchedulingGate{{Name: gatedScheduler + "-" + j.Name}}
	}
	if j.PullSecret != "" {
		pod.ImagePullSecrets = []corev1.LocalObjectReference{{Name: j.PullSecret}}
	}
	// Slices talk to each other over the hosts' own interfaces, as in GKE's Multislice guide.
	// No container is privileged: GKE has not needed that for TPUs since 1.28.
	if j.shape.Kind == catalog.TPU {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	return jobset.ReplicatedJob{Name: name, Replicas: int32(replicas), Template: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{
		Parallelism: new(int32(pods)), Completions: new(int32(pods)), BackoffLimit: new(int32(0)),
		CompletionMode: new(batchv1.IndexedCompletion),
		Template:       corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelWorkload: j.Name}}, Spec: pod},
	}}}
}

// gatedScheduler is not a scheduler's name: GKE's topology daemon places the pods that carry a gate with this prefix.
const gatedScheduler = "gke.io/topology-aware-auto"

// size returns the number of Jobs on the job's machines, and of pods in each.
func (j job) size() (replicas, pods int) {
	if j.shape.Kind == catalog.GPU {
		return 1, max(j.Nodes, 1)
	}
	return max(j.Slices, 1), j.shape.VMsPerSlice
}

// failurePolicy ends the job at once when the command itself fails. A signal, a lost
// node, exit code 42 and the codes that the user lists spend a restart.
func (j job) failurePolicy(containers []corev1.Container) *batchv1.PodFailurePolicy {
	codes := append([]int32{42}, j.RestartOn...)
	for code := int32(127); code <= 255; code++ {
		codes = append(codes, code)
	}
	slices.Sort(codes)
	codes = slices.Compact(codes)
	rules := []batchv1.PodFailurePolicyRule{{
		Action:          batchv1.PodFailurePolicyActionCount,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
	}}
	for _, c := range containers {
		rules = append(rules, batchv1.PodFailurePolicyRule{
			Action: batchv1.PodFailurePolicyActionFailJob,
			OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
				ContainerName: new(c.Name), Operator: batchv1.PodFailurePolicyOnExitCodesOpNotIn, Values: codes,
			},
		})
	}
	return &batchv1.PodFailurePolicy{Rules: rules}
}

// checkNameLength applies JobSet's rule that its longest pod name is a DNS label.
func checkNameLength(js *jobset.JobSet) error {
	longest := ""
	for _, rj := range js.Spec.ReplicatedJobs {
		suffix := "-" + rj.Name + "-" + strconv.Itoa(int(rj.Replicas)-1) + "-" + strconv.Itoa(podsPerJob(&rj)-1) + "-xxxxx"
		if len(suffix) > len(longest) {
			longest = suffix
		}
	}
	if err := spec.CheckName(js.Name, validation.DNS1035LabelMaxLength-len(longest)); err != nil {
		return problem("workload", "%v, because its pods are called NAME%s and Kubernetes allows %d characters",
			err, longest, validation.DNS1035LabelMaxLength)
	}
	return nil
}

func podsPerJob(rj *jobset.ReplicatedJob) int { return int(*rj.Template.Spec.Parallelism) }

// seconds rounds up, so that a short time does not become none.
func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// problem is one mistake in the flag of that name.
func problem(flag, format string, args ...any) error {
	var ps spec.Problems
	ps.Addf(flag, format, args...)
	return ps
}
