package deploy

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/spec"
)

func (l *loading) draDriver(given *spec.DRADriver, operator *spec.BuiltinChart) {
	if given == nil {
		return
	}
	gpuNodes := []corev1.NodeSelectorRequirement{
		labelIs("feature.node.kubernetes.io/pci-10de.present", "true"),
		labelIs("feature.node.kubernetes.io/cpu-model.vendor_id", "ARM"),
		labelIs("nvidia.com/gpu.present", "true"),
	}
	var narrowed []corev1.NodeSelectorRequirement
	if given.AcceleratorType != "" {
		narrowed = append(narrowed, labelIs("cloud.google.com/gke-accelerator", given.AcceleratorType))
	}
	otherNodes := []corev1.NodeSelectorRequirement{{Key: "nvidia.com/gpu", Operator: corev1.NodeSelectorOpDoesNotExist}}
	l.builtin(builtinChart{
		key: "nvidia_dra_driver", repository: nvidiaRepository, chart: "nvidia-dra-driver-gpu", version: "v25.3.0", critical: true,
		values: tree{
			"nvidiaDriverRoot": driverRoot,
			"nvidiaCtkPath":    driverRoot + "/toolkit/nvidia-ctk",
			// The device plugin goes on handing out GPUs; the driver is there for compute domains.
			"resources":  tree{"gpus": tree{"enabled": false}},
			"controller": tree{"affinity": corev1.Affinity{NodeAffinity: onNodes(otherNodes)}},
			"kubeletPlugin": tree{
				"affinity":    corev1.Affinity{NodeAffinity: onNodes(gpuNodes, narrowed...)},
				"tolerations": gpuNodeTolerations(),
			},
		},
	}, &given.BuiltinChart)
	if given.Install && (operator == nil || !operator.Install) && given.Values["kubeletPlugin"] == nil {
		l.notes = append(l.notes, "nvidia_dra_driver runs only on nodes that the GPU Operator has labelled, or that have nvidia.com/gpu.present=true")
	}
}
