package addon

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// room is an amount of a node, in thousandths of a CPU and in bytes.
type room struct{ cpu, memory int64 }

func roomOf(list corev1.ResourceList) room {
	return room{list.Cpu().MilliValue(), list.Memory().Value()}
}

func (r room) String() string {
	return fmt.Sprintf("%g CPUs and %dMi", float64(r.cpu)/1000, r.memory>>20)
}

func requested(pod *corev1.Pod) room {
	var sum room
	for _, c := range pod.Spec.Containers {
		r := roomOf(c.Resources.Requests)
		sum = room{sum.cpu + r.cpu, sum.memory + r.memory}
	}
	return sum
}

// describeRoom compares what a pod asks for with the emptiest node that would have it.
func describeRoom(ctx context.Context, client *kube.Client, pod *corev1.Pod) (string, error) {
	free := map[string]room{}
	err := client.EachNode(ctx, func(node *corev1.Node) {
		if !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return repels(t, pod) }) {
			free[node.Name] = roomOf(node.Status.Allocatable)
		}
	})
	if err != nil {
		return "", err
	}
	if len(free) == 0 {
		return fmt.Sprintf("It needs %s, and every node is cordoned or tainted; add a node to the system pool", requested(pod)), nil
	}
	err = client.EachPod(ctx, metav1.NamespaceAll, "status.phase!=Succeeded,status.phase!=Failed", func(other *corev1.Pod) {
		if left, ok := free[other.Spec.NodeName]; ok {
			used := requested(other)
			free[other.Spec.NodeName] = room{left.cpu - used.cpu, left.memory - used.memory}
		}
	})
	var most room
	for _, left := range free {
		if left.cpu >= most.cpu {
			most = left
		}
	}
	return fmt.Sprintf("It needs %s, and the emptiest node has %s free; give the system pool more or larger nodes", requested(pod), most), err
}

func repels(taint corev1.Taint, pod *corev1.Pod) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
		!slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
}
