package workload

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/gpu"
)

const libraryPath = "LD_LIBRARY_PATH"

// podInterface is an entry of the annotation networking.gke.io/interfaces.
type podInterface struct {
	Name    string `json:"interfaceName"`
	Network string `json:"network"`
}

// connectGPUs gives the pod of an H100 or newer job what its GPUs need to reach those of other hosts.
func (j job) connectGPUs(template *corev1.PodTemplateSpec) {
	family, ok := gpu.For(j.shape)
	if !ok {
		return
	}
	fabric := Fabric{Networks: family.Networks}
	if j.facts.Fabric != nil {
		fabric = *j.facts.Fabric
	}
	pod := &template.Spec
	main := &pod.Containers[0]
	// Cluster Toolkit's GPU pools, which xpk also makes, have this taint.
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: "user-workload", Value: "true", Effect: corev1.TaintEffectNoSchedule})
	main.VolumeMounts = append(main.VolumeMounts, addVolumes(pod, family.Mounts)...)
	addLibraries(main)
	if fabric.Domain {
		j.joinDomain(pod)
	}

	interfaces := []podInterface{{"eth0", "default"}}
	for i, network := range fabric.Networks {
		if network != "" {
			interfaces = append(interfaces, podInterface{"eth" + strconv.Itoa(i+1), network})
		}
	}
	annotate := func(key, value string) { metav1.SetMetaDataAnnotation(&template.ObjectMeta, key, value) }
	if len(interfaces) > 1 {
		text, _ := json.Marshal(interfaces) // They are plain strings.
		annotate("networking.gke.io/default-interface", interfaces[0].Name)
		annotate("networking.gke.io/interfaces", string(text))
	}

	// A sidecar that lacks one of its interfaces cannot start.
	s := family.Sidecar
	if s == nil || !fabric.whole(family) {
		return
	}
	main.Env = lastWins(slices.Concat(family.Env, main.Env))
	main.SecurityContext = capable(family.Capabilities)
	annotate("devices.gke.io/container."+s.Name, "- path: "+strings.Join(s.Devices, "\n- path: ")+"\n")
	addSidecars(pod, corev1.Container{
		Name: s.Name, Image: s.Image(fabric.Installer), Command: s.Command, SecurityContext: capable(s.Capabilities),
		Env: []corev1.EnvVar{{Name: libraryPath, Value: gpu.Libraries}}, VolumeMounts: addVolumes(pod, s.Mounts),
	})
}

// addLibraries puts the node's libraries after the user's, so that an image's own NCCL can come first.
func addLibraries(c *corev1.Container) {
	i := slices.IndexFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == libraryPath })
	if i < 0 {
		i, c.Env = len(c.Env), append(c.Env, corev1.EnvVar{Name: libraryPath})
	}
	if path := &c.Env[i].Value; !slices.Contains(strings.Split(*path, ":"), gpu.Libraries) {
		*path = strings.TrimPrefix(strings.TrimSuffix(*path, ":")+":"+gpu.Libraries, ":")
	}
}

// addVolumes adds those that the pod lacks, and returns the mounts of them all.
func addVolumes(pod *corev1.PodSpec, mounts []gpu.Mount) (out []corev1.VolumeMount) {
	for _, m := range mounts {
		out = append(out, corev1.VolumeMount{Name: m.Name, MountPath: m.At, ReadOnly: m.ReadOnly})
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: m.Host}}
		if m.Host == "" {
			source = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
		if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name }) {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: m.Name, VolumeSource: source})
		}
	}
	return out
}

func capable(of []corev1.Capability) *corev1.SecurityContext {
	if of == nil {
		return nil
	}
	return &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: of}}
}
