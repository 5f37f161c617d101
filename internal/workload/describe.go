package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// Description is all about one workload, apart from its command and environment, which may hold secrets.
type Description struct {
	Status
	Kind       string              `json:"kind"`
	Images     []string            `json:"images"`
	Flavors    []string            `json:"flavors,omitempty"`
	Why        explain.Explanation `json:"why"`
	Workers    []WorkerStatus      `json:"workers"`
	Conditions []explain.Condition `json:"conditions"`
}

// WorkerStatus is one pod.
type WorkerStatus struct {
	Name  string `json:"name"`
	Pod   string `json:"pod"`
	Node  string `json:"node,omitempty"`
	Phase string `json:"phase"`
	// Reason is what holds the pod up, or how it failed.
	Reason string `json:"reason,omitempty"`
}

// Describe reads a JobSet or a Job of the client's namespace.
func Describe(ctx context.Context, c *kube.Client, name string, command Commander) (Description, error) {
	q, err := inquire(ctx, c, name, command)
	if err != nil {
		return Description{}, err
	}
	d := Description{
		Status: status(q.job.liveJobSet, q.Workload), Kind: q.Job.Kind, Why: explain.Why(&q.Snapshot),
		Workers: []WorkerStatus{}, Conditions: append([]explain.Condition{}, q.Conditions()...),
	}
	d.Place, d.Why.Conditions = d.Why.Place, nil
	for _, set := range q.Job.PodSets {
		for _, container := range set.Pod.Containers {
			d.Images = append(d.Images, container.Image)
		}
	}
	slices.Sort(d.Images)
	if d.Images = slices.Compact(d.Images); q.Workload != nil {
		d.Flavors = q.Workload.Flavors()
	}
	for _, w := range q.Workers {
		worker := WorkerStatus{Name: w.Name, Pod: w.Pod.Name, Node: w.Pod.Spec.NodeName, Phase: string(w.Pod.Status.Phase), Reason: w.Pod.Status.Reason}
		for _, c := range w.Pod.Status.Conditions {
			if c.Type == corev1.PodScheduled {
				worker.Reason = cmp.Or(worker.Reason, c.Reason)
			}
		}
		for _, c := range w.Pod.Status.ContainerStatuses {
			if waiting := c.State.Waiting; waiting != nil {
				worker.Reason = cmp.Or(worker.Reason, waiting.Reason)
			} else if exit := c.State.Terminated; exit != nil && exit.ExitCode != 0 {
				worker.Reason = fmt.Sprintf("%s, exit code %d", cmp.Or(w.Pod.Status.Reason, exit.Reason), exit.ExitCode)
			}
		}
		d.Workers = append(d.Workers, worker)
	}
	return d, nil
}
