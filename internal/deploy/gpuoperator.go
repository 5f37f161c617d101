package deploy

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/spec"
)

func (l *loading) gpuOperator(given *spec.BuiltinChart) {
	l.builtin(builtinChart{
		key: "gpu_operator", repository: nvidiaRepository, chart: "gpu-operator", version: "v25.3.0", critical: true,
		values: tree{
			"driver":     tree{"enabled": false},
			"hostPaths":  tree{"driverInstallDir": driverRoot},
			"toolkit":    tree{"installDir": driverRoot},
			"cdi":        tree{"enabled": true, "default": true},
			"daemonsets": tree{"tolerations": gpuNodeTolerations()},
			"node-feature-discovery": tree{"worker": tree{"tolerations": []corev1.Toleration{
				tolerate(corev1.LabelArchStable, "arm64"),
				tolerate("node-role.kubernetes.io/master", ""),
				tolerate("node-role.kubernetes.io/control-plane", ""),
				{Key: gpuTaint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
			}}},
		},
	}, given)
}
