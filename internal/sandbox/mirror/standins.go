package mirror

import (
	"net/http"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	// standInLabel marks what the sandbox serves in place of somebody else's software.
	standInLabel = "sandbox.slipway.dev/stand-in"
	standInImage = "registry.k8s.io/pause:3.10"
)

// acceleratorFile returns the stand-in for a file in Google's container-engine-accelerators
// repository. It has upstream's name and runs on the same nodes, and does nothing there.
func acceleratorFile(path string) (object any, ok bool) {
	in := func(key string, values ...string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	}
	const gpu, h100, mega = "cloud.google.com/gke-accelerator", "nvidia-h100-80gb", "nvidia-h100-mega-80gb"
	switch path {
	case "gpudirect-tcpx/nccl-tcpx-installer.yaml":
		return daemonSet("nccl-tcpx-installer", in(gpu, h100)), true
	case "gpudirect-tcpxo/nccl-tcpxo-installer.yaml":
		return daemonSet("nccl-tcpxo-installer", in(gpu, mega)), true
	case "gpudirect-rdma/nccl-rdma-installer.yaml":
		return daemonSet("nccl-rdma-installer", in(gpu, "nvidia-h200-141gb", "nvidia-b200")), true
	case "gpudirect-rdma/nccl-rdma-installer-a4x.yaml":
		return daemonSet("nccl-rdma-installer", in(gpu, "nvidia-gb200"), in(corev1.LabelArchStable, "arm64")), true
	case "nri_device_injector/nri-device-injector.yaml":
		return daemonSet("device-injector", in(gpu, "nvidia-rtx-pro-6000", "nvidia-rtx-pro-6000-vws", h100, mega)), true
	case "gpudirect-tcpx/nccl-config.yaml":
		return &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Name: "nccl-configmap", Labels: map[string]string{standInLabel: "true"}},
		}, true
	}
	return nil, false
}

func daemonSet(name string, nodes ...corev1.NodeSelectorRequirement) *appsv1.DaemonSet {
	labels := map[string]string{"k8s-app": name, standInLabel: "true"}
	return &appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem, Labels: labels},
		Spec: appsv1.DaemonSetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": name}},
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.RollingUpdateDaemonSetStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					PriorityClassName: "system-node-critical",
					Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
						RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
							NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: nodes}},
						},
					}},
					Containers: []corev1.Container{{Name: "stand-in", Image: standInImage}},
				},
			},
		},
	}
}

// serveAcceleratorFile takes any ref, which may itself have slashes. Each file is one folder deep.
func serveAcceleratorFile(w http.ResponseWriter, r *http.Request) {
	parts := strings.Split(r.PathValue("path"), "/")
	object, ok := acceleratorFile(strings.Join(parts[max(len(parts)-2, 1):], "/"))
	if !ok {
		notFound(w, r)
		return
	}
	serveYAML(w, object)
}

func serveYAML(w http.ResponseWriter, value any) {
	data, err := yaml.Marshal(value)
	serve(w, "application/yaml", data, err)
}
