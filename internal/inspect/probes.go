package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

// tail is how many lines of a log, and how many events, a bundle has.
const tail = 100

func (r Request) unhealthyNodes(ctx context.Context) (string, error) {
	var out strings.Builder
	err := r.Kube.EachNode(ctx, func(node *corev1.Node) {
		if ailment := explain.Ailment(node); ailment != "" {
			fmt.Fprintf(&out, "%s: %s\n", node.Name, ailment)
		}
	})
	return out.String(), err
}

func (r Request) configMaps(namespace string, names ...string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		data := map[string]map[string]string{}
		for _, name := range names {
			found, err := kube.Get[corev1.ConfigMap](ctx, r.Kube, kube.Core("configmaps", namespace), name)
			if err != nil {
				return "", err
			} else if found != nil {
				data[name] = found.Data
			}
		}
		return asYAML(data, nil)
	}
}

func (r Request) kueueObjects(resource string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		var objects []any
		err := r.Kube.WithKueue(resource, func(gvr schema.GroupVersionResource) (err error) {
			objects, err = kube.List[any](ctx, r.Kube, kube.Query{Resource: gvr})
			return err
		})
		// Old releases lack the newer kinds, so only the oldest kind tells that Kueue is missing.
		if err == nil && objects == nil || errors.Is(err, kube.ErrNoKueue) && resource != "clusterqueues" {
			return "", nil
		}
		return asYAML(scrub(objects), err)
	}
}

func (r Request) workloads(ctx context.Context) (string, error) {
	all, err := workload.List(ctx, r.Kube, "")
	if apierrors.IsForbidden(err) {
		all, err = workload.List(ctx, r.Kube, r.Kube.Namespace)
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, s := range all {
		fmt.Fprintf(table, "%s/%s\t%s\t%s\t%d VMs\t%s\t%s\t%s\n", s.Namespace, s.Name, s.State, s.Type, s.VMs, s.Priority, s.Created.UTC().Format(time.RFC3339), s.Reason)
	}
	err = cmp.Or(err, table.Flush())
	return out.String(), err
}

func (r Request) warnings(ctx context.Context) (string, error) {
	q := kube.Core("events", "")
	q.Fields = "type=" + corev1.EventTypeWarning
	var lines []string
	err := kube.Each(ctx, r.Kube, q, func(e *corev1.Event) {
		about := e.InvolvedObject
		lines = append(lines, fmt.Sprintf("%s %s %s/%s %s: %s\n", kube.LastSeen(e).UTC().Format(time.RFC3339), about.Kind, about.Namespace, about.Name, e.Reason, e.Message))
	})
	slices.Sort(lines)
	return strings.Join(lines[max(len(lines)-tail, 0):], ""), err
}

func (r Request) description(ctx context.Context) (string, error) {
	d, err := workload.Describe(ctx, r.Kube, r.Workload, r.Command)
	d.Why.Log = nil // A job may print anything.
	return asYAML(d, err)
}

func (r Request) manifest(ctx context.Context) (string, error) {
	for _, resource := range jobResources() {
		job, err := kube.Get[any](ctx, r.Kube, kube.Query{Resource: resource, Namespace: r.Kube.Namespace}, r.Workload)
		if err != nil {
			return "", err
		} else if job != nil {
			return asYAML(scrub(*job), nil)
		}
	}
	return "", nil
}

func (r Request) controller(name string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		controller, err := workload.ReadController(ctx, r.Kube, name)
		var out strings.Builder
		if fault := controller.Fault(); fault != "" {
			fmt.Fprintf(&out, "It is down: %s.\n", fault)
		}
		for _, pod := range controller.Pods {
			for _, c := range pod.Status.ContainerStatuses {
				fmt.Fprintf(&out, "Pod %s, container %s (%s): ready %t, %d restarts\n", pod.Name, c.Name, c.Image, c.Ready, c.RestartCount)
				if c.ContainerID != "" {
					options := &corev1.PodLogOptions{Container: c.Name, TailLines: new(int64(tail))}
					log, unread := r.Kube.Core.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
					out.Write(log)
					err = errors.Join(err, unread)
				}
			}
		}
		return out.String(), err
	}
}

func (r Request) links(context.Context) (string, error) {
	ref := r.Cluster.Ref
	return fmt.Sprintf("https://console.cloud.google.com/kubernetes/clusters/details/%s/%s/details?project=%s\n", ref.Location, ref.Name, ref.Project), nil
}
