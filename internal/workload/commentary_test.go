package workload

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAFollowerIsToldOnceWhyNoOutputComes(t *testing.T) {
	var got []string
	c := &commentary{notef: func(format string, args ...any) { got = append(got, fmt.Sprintf(format, args...)) }}
	stuck := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Image: "trainer", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "403"}}},
	}}}
	stuck.Namespace, stuck.Name = "default", "p"
	for _, s := range []Status{
		{State: Queued, Reason: unreported}, {State: Queued, Reason: "waiting for quota"}, {State: Queued, Reason: "waiting for quota"},
		{State: Running}, {State: Preempted, Reason: "gave way"}, {State: Starting, Restarts: 1}, {State: Starting, Restarts: 1},
	} {
		s.Name = "a"
		c.status(s)
	}
	c.pods([]*corev1.Pod{{}, stuck, stuck})
	want := []string{"a is Queued: waiting for quota", "a is Preempted: gave way", "Workload a starts again (restart 1).", "a is held up: pod default/p cannot pull trainer: 403"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
