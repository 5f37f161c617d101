package gpu

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// mglruName is the one that xpk gives its DaemonSet.
const mglruName = "disable-mglru"

// mglruOff switches the multi-generational LRU off (https://docs.kernel.org/admin-guide/mm/multigen_lru.html).
// Only the init container is privileged, and it runs again when the node restarts.
func mglruOff() *appsv1.DaemonSet {
	const folder = "/sys/kernel/mm"
	labels := func() map[string]string { return map[string]string{"app": mglruName} }
	nodes := corev1.NodeSelectorRequirement{Key: catalog.LabelGPUAccelerator, Operator: corev1.NodeSelectorOpIn, Values: []string{"nvidia-h200-141gb", "nvidia-b200"}}
	return &appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: metav1.ObjectMeta{Name: mglruName, Namespace: metav1.NamespaceSystem},
		Spec: appsv1.DaemonSetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: labels()},
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.RollingUpdateDaemonSetStrategyType},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels()}, Spec: corev1.PodSpec{
				PriorityClassName:            "system-node-critical",
				AutomountServiceAccountToken: new(false),
				Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{nodes}}},
				}}},
				InitContainers: []corev1.Container{{
					Name: "switch-off", Image: "busybox:1.37",
					// A kernel that was built without it has no such file.
					Command:         []string{"sh", "-c", "[ ! -e /mm/lru_gen/enabled ] || echo n >/mm/lru_gen/enabled"},
					SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
					VolumeMounts:    []corev1.VolumeMount{{Name: "mm", MountPath: "/mm"}},
				}},
				Containers: []corev1.Container{{Name: "pause", Image: "gke.gcr.io/pause:3.8"}},
				Volumes:    []corev1.Volume{{Name: "mm", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}}}},
			}},
		},
	}
}
