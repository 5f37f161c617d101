package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// Wrap is the command of a container that runs bash text as a workload's does.
func Wrap(text string) []string {
	return []string{"bash", "-c", literal(wrapper), "slipway", literal(text)}
}

// Literal escapes text so that a container gets it unchanged, as an argument or a variable.
func Literal(text string) string { return literal(text) }

// Require keeps a pod to nodes whose label meets a condition.
func Require(pod *corev1.PodSpec, key string, op corev1.NodeSelectorOperator, values ...string) {
	require(pod, key, op, values...)
}

// Tolerate lets a pod onto nodes that have taints with these keys.
func Tolerate(pod *corev1.PodSpec, keys ...string) { tolerate(pod, keys...) }

// ExplainOutage adds, to the error of a webhook that does not answer, what is wrong with its controller.
func ExplainOutage(ctx context.Context, c *kube.Client, err error) error {
	return explainOutage(ctx, c, err)
}

// Record is Kueue's record of a job of any kind. The zero value says nothing.
type Record struct{ live *explain.Workload }

// Refine adds what Kueue says to the state of a job that is Queued.
func (r Record) Refine(state State, reason string) (State, string) {
	s := Status{State: state, Reason: reason}
	s.consult(r.live)
	return s.State, s.Reason
}

// Records returns the records of the client's namespace, by the UIDs of their jobs.
func Records(ctx context.Context, c *kube.Client) (map[types.UID]Record, error) {
	all, err := listWorkloads(ctx, c, c.Namespace)
	records := map[types.UID]Record{}
	for job, live := range byJob(explain.Peers{All: all}) {
		records[job] = Record{live}
	}
	return records, optional(err)
}

// WatchRecord tells changed of one job's record until ctx ends, or the record cannot be read.
func WatchRecord(ctx context.Context, c *kube.Client, job types.UID, changed func(Record)) {
	_ = c.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
		q := kube.Query{Resource: gvr, Namespace: c.Namespace, Labels: labels.Set{labelJobUID: string(job)}.String()}
		return kube.Watch(ctx, c, q, func(live []*explain.Workload) (bool, error) {
			changed(Record{append(live, nil)[0]})
			return false, nil
		})
	})
}

// PodLog passes the output of a pod's first container, which must have started, to emit in copies of line.
// Of the options, it reads Follow, Tail and Notef.
func PodLog(ctx context.Context, c *kube.Client, pod *corev1.Pod, line Line, o LogOptions, emit func(Line) error) error {
	r := &logReader{LogOptions: o, client: c, js: &liveJobSet{Metadata: objectMeta{Namespace: pod.Namespace}}, emit: emit}
	container := pod.Status.ContainerStatuses[0]
	src := source{pod.Name, container.Name, container.ContainerID, line}
	if o.Follow {
		return r.stream(ctx, src, r.tail())
	}
	return r.readAll(ctx, []source{src})
}
