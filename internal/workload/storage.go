package workload

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// mountStorage mounts the job's storages wherever the user's code runs: in the
// command's containers, and in the Python sidecar of Pathways' workers.
func (j job) mountStorage(js *jobset.JobSetSpec) error {
	mounting := 0
	for i := range js.ReplicatedJobs {
		rj := &js.ReplicatedJobs[i]
		template := &rj.Template.Spec.Template
		containers := template.Spec.Containers
		if rj.Name == workerJob {
			containers = template.Spec.InitContainers
		} else if j.Headless() {
			containers = nil
		}
		if len(containers) == 0 || len(j.facts.Mounts) == 0 {
			continue
		}
		mounting += int(rj.Replicas) * podsPerJob(rj)
		template.Spec.ServiceAccountName = storage.Account
		for n, m := range j.facts.Mounts {
			if err := addMount(template, containers, m, n); err != nil {
				return err
			}
		}
	}
	if len(j.Storage) > 0 && j.Headless() && j.Pathways.SidecarImage == "" {
		return problem("storage", "a headless job runs none of your code, so nothing would mount it")
	}
	for _, m := range j.facts.Mounts {
		if m.OneNode && mounting > 1 {
			return spec.Invalidf("storage %s is a ReadWriteOnce disk, which one machine can mount at a time, and the job needs it on %d; attach it as ReadOnlyMany, or use a bucket or a file share",
				m.Name, mounting)
		}
	}
	return nil
}

func addMount(template *corev1.PodTemplateSpec, containers []corev1.Container, m storage.Mount, n int) error {
	// The volume is named as xpk names it, where a pod allows that.
	name := m.Volume
	if len(validation.IsDNS1123Label(name)) > 0 || slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		name = "storage-" + strconv.Itoa(n)
	}
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.Claim, ReadOnly: m.ReadOnly},
	}})
	for i := range containers {
		c := &containers[i]
		if at := slices.IndexFunc(c.VolumeMounts, func(other corev1.VolumeMount) bool { return other.MountPath == m.Path }); at >= 0 {
			return spec.Invalidf("storage %s mounts at %s, where the job has volume %s; `slipway storage attach %s --mount-point` moves it", m.Name, m.Path, c.VolumeMounts[at].Name, m.Name)
		}
		c.VolumeMounts = append(slices.Clip(c.VolumeMounts), corev1.VolumeMount{Name: name, MountPath: m.Path, ReadOnly: m.ReadOnly})
	}
	if template.Annotations == nil && len(m.Annotations) > 0 {
		template.Annotations = map[string]string{}
	}
	maps.Copy(template.Annotations, m.Annotations)
	return nil
}
