package workload

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestThePodsOfEachGPUFamily(t *testing.T) {
	for _, name := range []string{"h100-80gb-8", "h100-mega-80gb-8", "h200-141gb-8"} {
		template := build(t, spec.Workload{Type: name, Nodes: 2}, Facts{}).Spec.ReplicatedJobs[0].Template.Spec.Template
		pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Spec.Containers[0].Command = nil
		var text bytes.Buffer
		if err := manifest.Encode(&text, []*unstructured.Unstructured{kube.Object(pod)}); err != nil {
			t.Fatal(err)
		}
		testkit.Golden(t, name+".yaml", text.Bytes())
	}
}

// F13, F23: the user's value takes the place of ours, once, and their libraries go before the host's.
func TestTheUsersVariablesComeFirstOnGPUs(t *testing.T) {
	for _, tc := range []struct{ name, given, want string }{
		{libraryPath, "/opt/nccl/lib", "/opt/nccl/lib:/usr/local/nvidia/lib64"},
		{libraryPath, "/opt/nccl/lib:", "/opt/nccl/lib:/usr/local/nvidia/lib64"},
		{libraryPath, "/usr/local/nvidia/lib64:/mine", "/usr/local/nvidia/lib64:/mine"},
		{libraryPath, "", "/usr/local/nvidia/lib64"},
		{"NCCL_LIB_DIR", "/mine", "/mine"},
	} {
		env := firstPod(build(t, spec.Workload{Type: "h100-mega-80gb-8", Env: []spec.EnvVar{{Name: tc.name, Value: tc.given}}}, Facts{})).Containers[0].Env
		env = slices.DeleteFunc(env, func(v corev1.EnvVar) bool { return v.Name != tc.name })
		if len(env) != 1 || env[0].Value != tc.want {
			t.Errorf("%s=%s: got %v, want %s", tc.name, tc.given, env, tc.want)
		}
	}
}

func TestAJobNamesOnlyTheNetworksThatThereAre(t *testing.T) {
	for want, networks := range map[string][]string{
		"": nil,
		`[{"interfaceName":"eth0","network":"default"},{"interfaceName":"eth2","network":"b"}]`: {"", "b"},
	} {
		template := build(t, spec.Workload{Type: "h100-80gb-8"}, Facts{Fabric: &Fabric{Networks: networks}}).Spec.ReplicatedJobs[0].Template.Spec.Template
		if got := template.Annotations["networking.gke.io/interfaces"]; got != want || len(template.Spec.InitContainers) > 0 {
			t.Errorf("%q: got the interfaces %s and %d sidecars, want %s and none", networks, got, len(template.Spec.InitContainers), want)
		}
	}
}

func TestTheSidecarGoesWithAnOlderInstaller(t *testing.T) {
	installer := &appsv1.DaemonSet{}
	installer.Spec.Template.Spec.InitContainers = []corev1.Container{{Image: "ubuntu"}, {Image: "registry.example:5000/nccl-plugin-gpudirecttcpx-dev:v1.0.8-1"}}
	pod := firstPod(build(t, spec.Workload{Type: "h100-mega-80gb-8"}, Facts{Fabric: &Fabric{Networks: strings.Split("abcdefgh", ""), Installer: installer}}))
	if got := pod.InitContainers[0].Image; !strings.HasSuffix(got, ":v1.0.14") {
		t.Errorf("got %s, want v1.0.14", got)
	}
}
