package controller

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func podOf(image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "system", Labels: map[string]string{"app": "manager"}},
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{
			Image: image, Ports: []corev1.ContainerPort{{Name: "webhook", ContainerPort: 9443}},
		}}},
	}
}

func TestClaimsControllersByImage(t *testing.T) {
	for image, want := range map[string]bool{
		"registry.k8s.io/kueue/kueue:v0.17.8":            true,
		"localhost:5000/jobset:v0.8.1@sha256:0123":       true,
		"registry.k8s.io/kueue/kueueviz-backend:v0.17.8": false,
		"python:3.12": false,
	} {
		if got := new(Runtime).Claims(podOf(image)); got != want {
			t.Errorf("%s: claimed %t, want %t", image, got, want)
		}
	}
}

func TestOtherVersionsSayWhyAndAreNeverReady(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var logs strings.Builder
	err := new(Runtime).Run(ctx, podOf("registry.k8s.io/kueue/kueue:v0.12.2"), &logs, func() { t.Error("became ready") })
	if want := "kueue:v0.12.2: the sandbox has only kueue v0.17.x"; err != nil || !strings.Contains(logs.String(), want) {
		t.Errorf("got %v and log %q, want %q", err, logs.String(), want)
	}
}

func TestServiceReachesOnlyThePodsItSelects(t *testing.T) {
	pod := podOf("kueue")
	in := &instance{pod: pod, container: &pod.Spec.Containers[0], ports: map[int32]int{9443: 21000}}
	for name, tc := range map[string]struct {
		namespace, app string
		target         intstr.IntOrString
		want           int
	}{
		"by number":       {"system", "manager", intstr.FromInt32(9443), 21000},
		"by name":         {"system", "manager", intstr.FromString("webhook"), 21000},
		"closed port":     {"system", "manager", intstr.FromInt32(8443), 0},
		"other labels":    {"system", "other", intstr.FromInt32(9443), 0},
		"other namespace": {"other", "manager", intstr.FromInt32(9443), 0},
	} {
		got, ok := in.behind(&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: tc.namespace},
			Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": tc.app}, Ports: []corev1.ServicePort{{Port: 443, TargetPort: tc.target}}},
		}, 443)
		if got != tc.want || ok != (tc.want != 0) {
			t.Errorf("%s: got port %d, %t; want %d", name, got, ok, tc.want)
		}
	}
}

func TestLastFormOfAFlagWins(t *testing.T) {
	for args, want := range map[string]string{"--config=a": "a", "-config b": "b", "--config=a --config c": "c", "--configs=d": "", "--config": ""} {
		if got := flag(strings.Fields(args), "config"); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
