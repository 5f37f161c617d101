package workload

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// X25, X26: the pod of every GPU type selects its GPUs, and has shared memory.
// F15: where it has more networks, the annotations that name them are plain text and JSON, with or without a topology.
func TestEveryGPUPodIsWhole(t *testing.T) {
	for _, e := range catalog.All() {
		if e.Kind != catalog.GPU {
			continue
		}
		pod := build(t, spec.Workload{Type: e.Name, Nodes: 2}, Facts{}).Spec.ReplicatedJobs[0].Template.Spec.Template
		if got := pod.Spec.NodeSelector[catalog.LabelGPUAccelerator]; got != e.Accelerator {
			t.Errorf("%s selects the GPU %q", e.Name, got)
		}
		if !slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/dev/shm" }) {
			t.Errorf("%s has no shared memory", e.Name)
		}
		if e.Name != "h200-141gb-8" && e.Name != "b200-8" {
			continue
		}
		var interfaces []struct{ InterfaceName, Network string }
		err := json.Unmarshal([]byte(pod.Annotations["networking.gke.io/interfaces"]), &interfaces)
		if err != nil || len(interfaces) != 10 || pod.Annotations["networking.gke.io/default-interface"] != "eth0" {
			t.Errorf("%s has the annotations %v: %v", e.Name, pod.Annotations, err)
		}
	}
}
