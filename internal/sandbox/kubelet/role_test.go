package kubelet

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyAJobsOwnCommandsRun(t *testing.T) {
	command, entrypoint := shell("true"), corev1.Container{}
	server := corev1.Container{Ports: []corev1.ContainerPort{{ContainerPort: 29005}}}
	system := newPod("Job", command)
	system.Namespace = "kube-system"
	bare := newPod("", command)
	bare.OwnerReferences = nil
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		want []role
	}{
		"a command and its helpers": {newPod("Job", server, command, entrypoint), []role{assists, executes, assists}},
		"an image's entrypoint":     {newPod("Job", entrypoint, server), []role{pretends, assists}},
		"nothing but servers":       {newPod("Job", server, server), []role{serves, serves}},
		"a Deployment":              {newPod("ReplicaSet", command), []role{serves}},
		"a system job":              {system, []role{pretends}},
		"a pod with no owner":       {bare, []role{pretends}},
	} {
		if got := roles(tc.pod, true); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
		if slices.Contains(roles(tc.pod, false), executes) {
			t.Errorf("%s: runs a command unasked", name)
		}
	}
}

func TestImageNames(t *testing.T) {
	for image, want := range map[string]bool{
		"python": true, "python:3.12": true, "localhost:5000/a_b/c--d:V1.0": true, "maxtext_base_image": true,
		"gcr.io/p/i:t@sha256:" + strings.Repeat("a", 64): true,
		"Python": false, "gcr.io/P/i": false, "a b": false, "python:": false, "a//b": false, "i@sha256:abc": false, "https://gcr.io/i": false,
	} {
		if got := imagePattern().MatchString(image); got != want {
			t.Errorf("%q: valid is %t, want %t", image, got, want)
		}
	}
}
