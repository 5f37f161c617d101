package workload

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// X12, X26: every mount has its volume, and its annotations are on the pod.
func TestStorageIsMountedWhereTheUsersCodeRuns(t *testing.T) {
	data := storage.Mount{Name: "data", Volume: "data-pv", Claim: "data-pvc", Path: "/data", Annotations: map[string]string{"gke-gcsfuse/volumes": "true"}}
	for name, c := range map[string]struct {
		w    spec.Workload
		want []string
	}{
		"tpu":            {spec.Workload{}, []string{"jax-tpu"}},
		"two containers": {spec.Workload{Type: "tpu7x-8"}, []string{"jax-tpu-1", "jax-tpu-2"}},
		"gpu":            {spec.Workload{Type: "l4-1"}, []string{"gpu-image"}},
		"pathways":       {spec.Workload{Pathways: &spec.Pathways{}}, []string{"jax-tpu"}},
		"its sidecar":    {spec.Workload{Pathways: &spec.Pathways{SidecarImage: "sidecar"}}, []string{"jax-tpu", "colocated-python-sidecar"}},
		"headless":       {spec.Workload{Pathways: &spec.Pathways{Headless: true}}, nil},
	} {
		var got []string
		for _, rj := range build(t, c.w, Facts{Mounts: []storage.Mount{data}}).Spec.ReplicatedJobs {
			pod := rj.Template.Spec.Template
			for _, container := range allContainers(&pod.Spec) {
				if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == "data-pv" && m.MountPath == "/data" }) {
					continue
				}
				got = append(got, container.Name)
				hasVolume := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "data-pv" })
				if !hasVolume || pod.Spec.ServiceAccountName != storage.Account || pod.Annotations["gke-gcsfuse/volumes"] != "true" {
					t.Errorf("%s: pod %s lacks the volume, the service account or the annotation", name, rj.Name)
				}
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: mounted in %v, want %v", name, got, c.want)
		}
	}
}

func TestStorageThatCouldNotBeMountedIsRefused(t *testing.T) {
	for _, c := range []struct {
		w     spec.Workload
		mount storage.Mount
		want  string
	}{
		{spec.Workload{Ramdisk: "/data"}, storage.Mount{Path: "/data"}, "where the job has volume cache"},
		{spec.Workload{}, storage.Mount{Path: "/data", OneNode: true}, "the job needs it on 4"},
		{spec.Workload{Type: "v6e-4"}, storage.Mount{Path: "/data", OneNode: true}, ""},
		{spec.Workload{Storage: []string{"data"}, Pathways: &spec.Pathways{Headless: true}}, storage.Mount{Path: "/data"}, "nothing would mount it"},
	} {
		_, err := JobSet(train(c.w), Facts{Mounts: []storage.Mount{c.mount}})
		wantError(t, err, c.want)
	}
}
