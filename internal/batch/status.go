package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Status is one job as it stands.
type Status struct {
	Name      string         `json:"name"`
	Namespace string         `json:"namespace"`
	State     workload.State `json:"status"`
	Reason    string         `json:"reason,omitempty"`
	// Script is empty for a shell.
	Script string `json:"script,omitempty"`
	User   string `json:"user"`
	Queue  string `json:"queue"`
	// These count the tasks of an array, or else the nodes.
	Total     int       `json:"total"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Created   time.Time `json:"created"`
}

// status takes the job's pods, in order, where they have been read.
func status(job *batchv1.Job, record workload.Record, pods []*corev1.Pod) Status {
	s := Status{
		Name: job.Name, Namespace: job.Namespace, Script: job.Annotations[annotationScript], User: job.Annotations[annotationUser],
		Queue: job.Labels[labelQueue], Created: job.CreationTimestamp.Time,
		Total: int(*cmp.Or(job.Spec.Completions, new(int32(1)))), Succeeded: int(job.Status.Succeeded), Failed: int(job.Status.Failed),
	}
	holds := func(kind batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	switch {
	case holds(batchv1.JobComplete):
		s.State = workload.Succeeded
	case holds(batchv1.JobFailed):
		s.State, s.Reason = workload.Failed, failure(job, pods)
	case *cmp.Or(job.Spec.Suspend, new(false)):
		s.State, s.Reason = record.Refine(workload.Queued, "Kueue has not reported on it")
	case *cmp.Or(job.Status.Ready, new(int32(0))) > 0 || s.Succeeded+s.Failed > 0:
		s.State = workload.Running
	default:
		s.State, s.Reason = workload.Starting, "waiting for its pods"
		for _, pod := range pods {
			if why := holdup(pod); why != "" {
				s.Reason = "pod " + pod.Name + " " + why
			}
		}
	}
	return s
}

// holdup says in a word what keeps a pod from running, if anything does.
func holdup(pod *corev1.Pod) string {
	if c := pod.Status.ContainerStatuses; len(c) > 0 && c[0].State.Waiting != nil {
		return "is in " + c[0].State.Waiting.Reason
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
		return "is unschedulable"
	}
	return ""
}

// failure says what failed first.
func failure(job *batchv1.Job, pods []*corev1.Pod) string {
	t := tasksOf(job)
	reason := "its script failed, ran out of time or lost a node"
	if t.array != nil {
		reason = fmt.Sprintf("%d of %d tasks failed", job.Status.Failed, len(t.array.ids))
	}
	// The pods that are being deleted were only stopped because of it.
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil
	})
	switch {
	case i < 0:
		return reason
	case t.array != nil:
		return fmt.Sprintf("%s; task %s %s", reason, t.name(pods[i]), ending(pods[i]))
	case t.several:
		return fmt.Sprintf("node %s %s", t.name(pods[i]), ending(pods[i]))
	}
	return "its script " + ending(pods[i])
}

// ending says how a pod that has failed did so.
func ending(pod *corev1.Pod) string {
	if pod.Status.Reason == "DeadlineExceeded" {
		return "reached the time limit"
	}
	for _, c := range pod.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && end.Reason == "Error" {
			return fmt.Sprintf("exited with code %d", end.ExitCode)
		} else if end != nil {
			return fmt.Sprintf("exited with code %d (%s)", end.ExitCode, strings.TrimSuffix(end.Reason+": "+end.Message, ": "))
		}
	}
	return "was stopped: " + pod.Status.Message
}

// tasks names a job's pods as the script knows them: by task ID in an array, and else by node ID.
type tasks struct {
	array   *array
	several bool
}

func tasksOf(job *batchv1.Job) tasks {
	a, _ := parseArray(job.Annotations[annotationArray]) // A job that is no array has no such annotation.
	return tasks{a, job.Spec.Completions != nil && *job.Spec.Completions > 1}
}

func (t tasks) name(pod *corev1.Pod) string {
	id := indexOf(pod)
	if t.array != nil && id < len(t.array.ids) {
		id = t.array.ids[id]
	}
	return strconv.Itoa(id)
}

func indexOf(pod *corev1.Pod) int {
	index, _ := strconv.ParseUint(pod.Annotations[batchv1.JobCompletionIndexAnnotation], 10, 31)
	return int(index)
}

func jobsOf(c *kube.Client) kube.Query {
	return kube.Query{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: c.Namespace}
}

func podsOf(job *batchv1.Job) kube.Query {
	return kube.Core("pods", job.Namespace).Labelled(labels.Set{batchv1.ControllerUidLabel: string(job.UID)}.String())
}

func listPods(ctx context.Context, c *kube.Client, job *batchv1.Job) (pods []*corev1.Pod, err error) {
	err = kube.Each(ctx, c, podsOf(job), func(pod *corev1.Pod) { pods = append(pods, pod) })
	return inOrder(pods), err
}

func inOrder(pods []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(indexOf(a)-indexOf(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return pods
}

// List returns the jobs and shells of the client's namespace, oldest first.
func List(ctx context.Context, c *kube.Client) ([]Status, error) {
	records, err := workload.Records(ctx, c)
	if err != nil {
		return nil, workload.ExplainOutage(ctx, c, err)
	}
	all := []Status{}
	ours := jobsOf(c)
	ours.Labels = labelKind
	err = kube.Each(ctx, c, ours, func(job *batchv1.Job) { all = append(all, status(job, records[job.UID], nil)) })
	slices.SortFunc(all, func(a, b Status) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	return all, err
}

// find returns nil unless the Job exists and is one of this package's.
func find(ctx context.Context, c *kube.Client, name string) (*batchv1.Job, error) {
	job, err := kube.Get[batchv1.Job](ctx, c, jobsOf(c), name)
	if err != nil || job == nil || job.Labels[labelKind] == "" {
		return nil, err
	}
	return job, nil
}

// Get returns a job of the client's namespace, by its name or by the ID that ends it.
func Get(ctx context.Context, c *kube.Client, name string) (*batchv1.Job, error) {
	job, err := find(ctx, c, name)
	if job != nil || err != nil {
		return job, err
	}
	if strings.Trim(name, "0123456789") == "" {
		names, err := Names(ctx, c)
		if err != nil {
			return nil, err
		}
		if names = slices.DeleteFunc(names, func(n string) bool { return !strings.HasSuffix(n, "-"+name) }); len(names) == 1 {
			return Get(ctx, c, names[0])
		} else if len(names) > 1 {
			return nil, fmt.Errorf("several jobs have the ID %s; name one of %s", name, strings.Join(names, ", "))
		}
	}
	if _, err := workload.Get(ctx, c, name); err == nil {
		return nil, fmt.Errorf("%s is a workload, not a batch job: use `slipway workload logs`, `describe` or `delete`", name)
	}
	return nil, fmt.Errorf("there is no batch job %s in namespace %s of cluster %s; `slipway job ls` shows the ones there are", name, c.Namespace, c.Name)
}

// Names returns the names of the jobs and shells in the client's namespace.
func Names(ctx context.Context, c *kube.Client) (names []string, err error) {
	err = kube.Each(ctx, c, jobsOf(c).Labelled(labelKind).Metadata(), func(job *metav1.PartialObjectMetadata) { names = append(names, job.Name) })
	return names, err
}

// Cancel deletes jobs with their pods.
func Cancel(ctx context.Context, c *kube.Client, jobs ...*batchv1.Job) error {
	objects := make([]*unstructured.Unstructured, len(jobs))
	for i, job := range jobs {
		objects[i] = kube.Object(&metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"},
			ObjectMeta: metav1.ObjectMeta{Name: job.Name, Namespace: job.Namespace, UID: job.UID},
		})
	}
	return c.Delete(ctx, objects...)
}
