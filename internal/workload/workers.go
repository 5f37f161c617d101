package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// worker is a place in a workload, which one pod after another may fill.
type worker struct {
	// name is SLICE-INDEX, after the name of the replicated job where there are several.
	name string
	// rank counts all the workers from 0.
	rank int
}

func (js *liveJobSet) worker(pod *corev1.Pod) worker {
	slice, _ := strconv.Atoi(pod.Labels[jobset.JobIndexKey])
	index, _ := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return js.workerAt(pod.Labels[jobset.ReplicatedJobNameKey], slice, index)
}

func (js *liveJobSet) workers(pods []*corev1.Pod) []explain.Worker {
	workers := make([]explain.Worker, len(pods))
	for i, pod := range pods {
		if workers[i] = (explain.Worker{Name: pod.Name, Pod: pod}); !js.isJob() {
			workers[i].Name = js.worker(pod).name
		}
	}
	return workers
}

func (js *liveJobSet) workerAt(job string, slice, index int) worker {
	w := worker{name: fmt.Sprintf("%d-%d", slice, index)}
	if len(js.Spec.ReplicatedJobs) > 1 {
		w.name = job + "-" + w.name
	}
	for _, rj := range js.Spec.ReplicatedJobs {
		if rj.Name == job {
			w.rank += slice*rj.podsPerJob() + index
			break
		}
		w.rank += rj.Replicas * rj.podsPerJob()
	}
	return w
}

// is reports whether text is the worker's name or rank. Empty text stands for every worker.
func (w worker) is(text string) bool {
	return text == "" || text == w.name || text == strconv.Itoa(w.rank)
}

// selected counts the containers whose logs are asked for, from the spec, since the pods may not exist yet.
func (js *liveJobSet) selected(o LogOptions) (int, error) {
	var all []string
	count := 0
	for _, rj := range js.Spec.ReplicatedJobs {
		containers := len(rj.pod().Containers)
		if o.Container != "" {
			containers = 1
		}
		for i := range rj.Replicas * rj.podsPerJob() {
			w := js.workerAt(rj.Name, i/rj.podsPerJob(), i%rj.podsPerJob())
			if all = append(all, w.name); w.is(o.Worker) {
				count += containers
			}
		}
	}
	if count == 0 && len(all) > 0 {
		return 0, problem("worker", "workload %s has no worker %s; its workers are %s to %s, or 0 to %d by rank",
			js.Metadata.Name, o.Worker, all[0], all[len(all)-1], len(all)-1)
	}
	var known []string
	for _, rj := range js.Spec.ReplicatedJobs {
		for _, c := range slices.Concat(rj.pod().Containers, rj.pod().InitContainers) {
			known = append(known, c.Name)
		}
	}
	if o.Container != "" && !slices.Contains(known, o.Container) {
		return 0, problem("container", "workload %s has no container %s; it has %s", js.Metadata.Name, o.Container, strings.Join(known, ", "))
	}
	return count, nil
}

func (js *liveJobSet) pods() kube.Query {
	q, key := kube.Core("pods", js.Metadata.Namespace), jobset.JobSetNameKey
	if js.isJob() {
		key = batchv1.JobNameLabel
	}
	q.Labels = labels.Set{key: js.Metadata.Name}.String()
	return q
}

func listPods(ctx context.Context, c *kube.Client, js *liveJobSet) ([]*corev1.Pod, error) {
	q := js.pods()
	list, err := c.Core.CoreV1().Pods(q.Namespace).List(ctx, metav1.ListOptions{LabelSelector: q.Labels})
	if err != nil {
		return nil, fmt.Errorf("list the pods of workload %s: %w", js.Metadata.Name, err)
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return js.own(pods), nil
}

// own drops the pods of an earlier workload of the same name, and puts the rest in order.
func (js *liveJobSet) own(pods []*corev1.Pod) []*corev1.Pod {
	key := jobset.JobSetUIDKey
	if js.isJob() {
		key = batchv1.ControllerUidLabel
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		uid, labelled := pod.Labels[key]
		return labelled && js.Metadata.UID != "" && uid != string(js.Metadata.UID)
	})
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(js.worker(a).rank-js.worker(b).rank, a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return pods
}
