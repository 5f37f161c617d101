// Package gpu knows what GPUs need to talk across hosts: the DaemonSets and
// network objects of a cluster, and the sidecars and volumes of a job. Both
// come from one record for each machine family, so that they stay in step.
package gpu

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// upstream is where Google's manifests are. The sidecars, volumes and capabilities
// below are those of the unprivileged examples at the same commit.
const upstream = "https://raw.githubusercontent.com/GoogleCloudPlatform/container-engine-accelerators/992db81257553607f1477945f1b3219632991829/"

// Libraries is where a container finds the driver and the NCCL plugin.
const Libraries = "/usr/local/nvidia/lib64"

const (
	hostBin  = "/home/kubernetes/bin"
	registry = "us-docker.pkg.dev/gce-ai-infra/"
)

// Family is the machines that share a way of connecting GPUs.
type Family struct {
	// Networks names the Network objects of a node's interfaces after the first, in order.
	Networks []string
	// Installer is the name of the DaemonSet that installs the NCCL plugin.
	Installer string

	// Mounts, Env and Capabilities are for the job's own container.
	Mounts       []Mount
	Env          []corev1.EnvVar
	Capabilities []corev1.Capability
	// Sidecar is nil where the plugin needs none.
	Sidecar *Sidecar

	// plugin is a part of the image names of all the family's installers.
	plugin string
	mglru  bool
}

// Mount is a volume and its place in a container. With no Host it is an empty folder.
type Mount struct {
	Name, Host, At string
	ReadOnly       bool
}

// Sidecar is the receive datapath manager, which puts what arrives from the network in the GPUs' memory.
type Sidecar struct {
	Name         string
	Command      []string
	Capabilities []corev1.Capability
	Mounts       []Mount
	// Devices are given to it by the device injector, since the GPUs are allotted to the job's container.
	Devices []string

	image, tag string
	// older maps the tags of earlier plugins to those of their sidecars, as Google's release notes pair them.
	older map[string]string
}

// For returns the family of a type. It is false for those whose jobs need nothing.
func For(shape catalog.Shape) (Family, bool) {
	if shape.NCCLInstaller == "" {
		return Family{}, false
	}
	libraries := Mount{Name: "libraries", Host: hostBin + "/nvidia/lib64", At: Libraries}
	sidecarMounts := []Mount{libraries, {Name: "sys", Host: "/sys", At: "/hostsysfs"}, {Name: "proc-sys", Host: "/proc/sys", At: "/hostprocsysfs"}}
	libraries.ReadOnly = true
	devices := append(numbered("/dev/nvidia", 0, shape.ChipsPerVM), "/dev/nvidiactl", "/dev/nvidia-uvm")

	var f Family
	switch shape.GPUDirect {
	case "tcpx":
		f = Family{
			Networks: numbered("vpc", 1, 4), // xpk's H100 jobs ask for these names.
			plugin:   "gpudirect-tcpx/nccl-plugin",
			Mounts:   []Mount{libraries, {Name: "tcpx-socket", At: "/tmp"}},
			Env: []corev1.EnvVar{
				{Name: "NCCL_SOCKET_IFNAME", Value: "eth0"},
				{Name: "NCCL_GPUDIRECTTCPX_CTRL_DEV", Value: "eth0"},
				{Name: "NCCL_GPUDIRECTTCPX_SOCKET_IFNAME", Value: strings.Join(numbered("eth", 1, 4), ",")},
			},
			Capabilities: []corev1.Capability{"IPC_LOCK"},
			Sidecar: &Sidecar{
				Name: "tcpx-daemon", image: "gpudirect-tcpx/tcpgpudmarxd-dev", tag: "v2.0.12",
				Command: []string{
					"/tcpgpudmarxd/build/app/tcpgpudmarxd", "--gpu_nic_preset", "a3vm", "--gpu_shmem_type", "fd",
					"--uds_path", "/run/tcpx", "--setup_param", `\"--verbose 128 2 0 \"`,
				},
				Capabilities: []corev1.Capability{"NET_ADMIN"},
				Mounts:       append(sidecarMounts, Mount{Name: "tcpx-socket", At: "/run/tcpx"}),
				Devices:      devices,
			},
		}
	case "tcpxo":
		const apertures, entrypoint = "/dev/aperture_devices", "/fts/entrypoint_rxdm_container.sh"
		f = Family{
			Networks: numbered("gpunet-", 0, 8),
			plugin:   "gpudirect-tcpxo/nccl-plugin",
			Mounts:   []Mount{libraries, {Name: "aperture-devices", Host: apertures, At: apertures}},
			Env:      []corev1.EnvVar{{Name: "NCCL_LIB_DIR", Value: Libraries}, {Name: "NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY", Value: apertures}},
			Sidecar: &Sidecar{
				Name: "tcpxo-daemon", image: "gpudirect-tcpxo/tcpgpudmarxd-dev", tag: "v1.0.21",
				older: map[string]string{
					"v1.0.14": "v1.0.20", "v1.0.12": "v1.0.18", "v1.0.11": "v1.0.17", "v1.0.9-1": "v1.0.15", "v1.0.8-1": "v1.0.14",
					"v1.0.7": "v1.0.13_1", "v1.0.6": "v1.0.12", "v1.0.5": "v1.0.11", "v1.0.4": "v1.0.10",
				},
				Command:      []string{"/bin/sh", "-c", "chmod 755 " + entrypoint + " && exec " + entrypoint + " --num_hops=2"},
				Capabilities: []corev1.Capability{"NET_ADMIN", "NET_BIND_SERVICE"},
				Mounts:       sidecarMounts,
				Devices:      append(devices, "/dev/dmabuf_import_helper"),
			},
		}
	default:
		f = Family{
			Networks: append([]string{"gvnic-1"}, numbered("rdma-", 0, shape.ChipsPerVM)...),
			plugin:   "gpudirect-gib/nccl-plugin",
			Mounts: []Mount{
				{Name: "library-dir-host", Host: hostBin + "/nvidia", At: path.Dir(Libraries), ReadOnly: true},
				{Name: "gib", Host: hostBin + "/gib", At: "/usr/local/gib", ReadOnly: true},
			},
			mglru: shape.Arch == "amd64",
		}
	}
	f.Installer = "nccl-" + shape.GPUDirect + "-installer"
	return f, true
}

// Image returns the sidecar that goes with the plugin of an installer, which may be nil.
func (s *Sidecar) Image(installer *appsv1.DaemonSet) string {
	tag := s.tag
	if installer != nil {
		for _, c := range installer.Spec.Template.Spec.InitContainers {
			if name, version, _ := strings.Cut(path.Base(c.Image), ":"); strings.HasPrefix(name, "nccl-plugin") {
				tag = cmp.Or(s.older[version], tag)
			}
		}
	}
	return registry + s.image + ":" + tag
}

func numbered(stem string, first, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = stem + strconv.Itoa(first+i)
	}
	return names
}
