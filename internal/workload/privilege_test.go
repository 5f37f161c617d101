package workload

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

func TestAJobHasNoMorePrivilegeThanItsHardwareNeeds(t *testing.T) {
	const bin = "/home/kubernetes/bin"
	allowed := map[catalog.Kind][]string{
		catalog.GPU: {"IPC_LOCK", "read " + bin + "/nvidia", "read " + bin + "/nvidia/lib64", "read " + bin + "/gib", "write /dev/aperture_devices"},
	}
	allowedDaemon := []string{"NET_ADMIN", "NET_BIND_SERVICE", "write " + bin + "/nvidia/lib64", "write /sys", "write /proc/sys"}
	for _, e := range catalog.All() {
		jobs := []spec.Workload{{Type: e.Name}}
		if e.Kind == catalog.TPU {
			jobs = append(jobs, spec.Workload{Type: e.Name, Pathways: &spec.Pathways{Scratch: "gs://b/tmp"}})
		}
		for _, w := range jobs {
			for _, rj := range build(t, w, Facts{}).Spec.ReplicatedJobs {
				pod := &rj.Template.Spec.Template.Spec
				if pod.HostPID || pod.HostIPC || pod.ServiceAccountName != "" || pod.HostNetwork && e.Kind != catalog.TPU {
					t.Errorf("%s: the pod has %+v", e.Name, pod)
				}
				for _, c := range allContainers(pod) {
					// GPUDirect's receiving daemon sets up the node's network interfaces.
					daemon := e.Kind == catalog.GPU && strings.HasPrefix(c.Name, "tcpx")
					for _, need := range privileges(pod, c) {
						if !slices.Contains(allowed[e.Kind], need) && (!daemon || !slices.Contains(allowedDaemon, need)) {
							t.Errorf("%s: container %s has %s", e.Name, c.Name, need)
						}
					}
				}
			}
		}
	}
}

func privileges(pod *corev1.PodSpec, c corev1.Container) (all []string) {
	if s := c.SecurityContext; s != nil && (s.Privileged != nil || s.Capabilities == nil) {
		all = append(all, s.String())
	} else if s != nil {
		for _, capability := range s.Capabilities.Add {
			all = append(all, string(capability))
		}
	}
	for _, m := range c.VolumeMounts {
		for _, v := range pod.Volumes {
			if v.Name == m.Name && v.HostPath != nil {
				all = append(all, map[bool]string{true: "read ", false: "write "}[m.ReadOnly]+v.HostPath.Path)
			}
		}
	}
	return all
}
