package batch

import (
	"context"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Info is a job in full.
type Info struct {
	Status
	Image    string              `json:"image"`
	Priority string              `json:"priority"`
	Array    string              `json:"array,omitempty"`
	Requests corev1.ResourceList `json:"requests,omitempty"`
	Labels   map[string]string   `json:"labels"`
	Mounts   []string            `json:"mounts"`
	// Variables has only SLURM_ ones, since the others may be secrets.
	Variables map[string]string `json:"variables"`
	Pods      []Pod             `json:"pods"`
}

// Pod is one attempt at a task of an array, or at a node's part of any other job.
type Pod struct {
	Task   string          `json:"task"`
	Name   string          `json:"name"`
	Phase  corev1.PodPhase `json:"phase"`
	Node   string          `json:"node,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// Describe reads what there is to know of a job.
func Describe(ctx context.Context, c *kube.Client, job *batchv1.Job) (*Info, error) {
	pods, err := listPods(ctx, c, job)
	if err != nil {
		return nil, err
	}
	records, err := workload.Records(ctx, c)
	if err != nil {
		return nil, workload.ExplainOutage(ctx, c, err)
	}
	main := job.Spec.Template.Spec.Containers[0]
	info := &Info{
		Status: status(job, records[job.UID], pods), Image: main.Image, Priority: job.Spec.Template.Spec.PriorityClassName,
		Array: job.Annotations[annotationArray], Requests: main.Resources.Requests, Labels: job.Labels,
		Variables: map[string]string{}, Pods: []Pod{},
	}
	for _, m := range main.VolumeMounts {
		info.Mounts = append(info.Mounts, m.MountPath)
	}
	for _, v := range main.Env {
		if strings.HasPrefix(v.Name, "SLURM_") {
			info.Variables[v.Name] = strings.ReplaceAll(v.Value, "$$", "$")
		}
	}
	t := tasksOf(job)
	for _, pod := range pods {
		p := Pod{Task: t.name(pod), Name: pod.Name, Phase: pod.Status.Phase, Node: pod.Spec.NodeName, Reason: holdup(pod)}
		if p.Phase == corev1.PodFailed {
			p.Reason = ending(pod)
		}
		info.Pods = append(info.Pods, p)
	}
	return info, nil
}
