package nodes

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// pendingPod returns an unschedulable pod that asks for one resource and tolerates its taint.
func pendingPod(name corev1.ResourceName, amount string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pod"},
		Spec: corev1.PodSpec{
			Containers:  []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{name: resource.MustParse(amount)}}}},
			Tolerations: []corev1.Toleration{toleration(string(name))},
		},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

// leader is the first pod of a job under JobSet's exclusive placement.
func leader(job string) *corev1.Pod {
	return pendingPod(tpuResource, "4", func(pod *corev1.Pod) {
		jobIs := func(op metav1.LabelSelectorOperator) []corev1.PodAffinityTerm {
			return []corev1.PodAffinityTerm{{
				TopologyKey: poolLabel, NamespaceSelector: &metav1.LabelSelector{},
				LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
					{Key: "job", Operator: metav1.LabelSelectorOpExists}, {Key: "job", Operator: op, Values: []string{job}},
				}},
			}}
		}
		pod.Labels = map[string]string{"job": job}
		pod.Spec.Affinity = &corev1.Affinity{
			PodAffinity:     &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: jobIs(metav1.LabelSelectorOpIn)},
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: jobIs(metav1.LabelSelectorOpNotIn)},
		}
	})
}

func TestPendingPodsGrowThePoolsTheyFit(t *testing.T) {
	cpu := func(amount string, edits ...func(*corev1.Pod)) *corev1.Pod {
		return pendingPod("cpu", amount, edits...)
	}
	slices := []machine.Pool{tpuPool("a", "4x4", upTo(4)), tpuPool("b", "4x4", upTo(4)), tpuPool("c", "4x4", upTo(4))}
	two := []machine.Pool{cpuPool("a", upTo(2)), cpuPool("b", upTo(2))}
	onB := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{poolLabel: "b"} }
	port := func(pod *corev1.Pod) {
		pod.Spec.HostNetwork, pod.Spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
	}
	for name, tc := range map[string]struct {
		pools []machine.Pool
		pods  []*corev1.Pod
		want  []int
	}{
		"a leader brings a whole slice":         {slices, []*corev1.Pod{leader("x")}, []int{4, 0, 0}},
		"each leader brings its own":            {slices, []*corev1.Pod{leader("x"), leader("y")}, []int{4, 4, 0}},
		"pods of one job share a slice":         {slices, []*corev1.Pod{leader("x"), leader("x")}, []int{4, 0, 0}},
		"a taint keeps other pods out":          {slices, []*corev1.Pod{cpu("1")}, []int{0, 0, 0}},
		"small pods share a node":               {two, []*corev1.Pod{cpu("1"), cpu("1"), cpu("1")}, []int{1, 0}},
		"a host port cannot be shared":          {two, []*corev1.Pod{cpu("1", port), cpu("1", port)}, []int{2, 0}},
		"a full pool spills into the next":      {two, []*corev1.Pod{cpu("3"), cpu("3"), cpu("3")}, []int{2, 1}},
		"a selector and the maximum hold":       {two, []*corev1.Pod{cpu("3", onB), cpu("3", onB), cpu("3", onB)}, []int{0, 2}},
		"capacity is not allocatable":           {two, []*corev1.Pod{cpu("4")}, []int{0, 0}},
		"a node that is on its way will do":     {[]machine.Pool{cpuPool("a", upTo(2)), cpuPool("b", size(1))}, []*corev1.Pod{cpu("3")}, []int{0, 1}},
		"a maximum below one slice allows none": {[]machine.Pool{tpuPool("a", "4x4", upTo(3))}, []*corev1.Pod{leader("x")}, []int{0}},
		"a queued pool ignores pods": {
			[]machine.Pool{cpuPool("a", upTo(2), queued)},
			[]*corev1.Pod{cpu("1", func(pod *corev1.Pod) { pod.Spec.Tolerations[0].Key = "" })},
			[]int{0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &Fleet{pools: map[string]*pool{}, patience: patience{idle: time.Hour}}
			for _, spec := range tc.pools {
				f.pools[spec.Spec.Name] = &pool{}
				f.pools[spec.Spec.Name].update(spec)
			}
			// The scheduler may be slow, and a second look must add nothing.
			for range 2 {
				f.scale(&pass{now: time.Now(), pods: tc.pods}, nil)
			}
			var got []int
			for _, p := range f.sortedPools() {
				got = append(got, len(p.members))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("pool sizes (-want +got):\n%s", diff)
			}
		})
	}
}
