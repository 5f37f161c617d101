package addon

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// managerPath is the controller's container, as managed fields spell it.
const managerPath = `.spec.template.spec.containers[name="manager"]`

// installers returns the field managers, other than ours, that applied the release which d came from.
// Only a whole manifest states the selector; an administrator's edit or patch does not.
func installers(d *appsv1.Deployment) []string {
	return slices.DeleteFunc(kube.Managers(d, ".spec.selector"), func(name string) bool { return name == kube.Manager })
}

// edited reports whether someone changed a field of d after it was installed.
func edited(d *appsv1.Deployment, path string) bool {
	return slices.ContainsFunc(kube.Managers(d, path), func(name string) bool {
		return name != kube.Manager && !slices.Contains(installers(d), name)
	})
}

// place puts a release's pods where they belong on an accelerator cluster. They get no toleration
// for TPU or GPU nodes, which are preempted and scaled down, and which a job needs whole.
func place(pod *corev1.PodSpec) {
	tolerate(pod,
		// GKE taints a pool that is set aside for system components, and every Arm node.
		corev1.Toleration{Key: "components.gke.io/gke-managed-components", Operator: corev1.TolerationOpEqual, Value: "true", Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: corev1.LabelArchStable, Operator: corev1.TolerationOpEqual, Value: "arm64", Effect: corev1.TaintEffectNoSchedule},
	)
	// A CPU job pool has no taint, and a controller there would take room that Kueue counts as free.
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 100,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "cloud.google.com/gke-nodepool", Operator: corev1.NodeSelectorOpIn, Values: []string{"default-pool"}},
			}},
		}},
	}})
}

func tolerate(pod *corev1.PodSpec, tolerations ...corev1.Toleration) {
	for _, t := range tolerations {
		if !slices.ContainsFunc(pod.Tolerations, func(have corev1.Toleration) bool { return have.MatchToleration(&t) }) {
			pod.Tolerations = append(pod.Tolerations, t)
		}
	}
}

// inherit gives a release's Deployment the choices that were made for this cluster. They
// may have been written into the old manifest, where field ownership cannot tell them from the release's.
func inherit(d, live *appsv1.Deployment) {
	d.Spec.Replicas = new(max(1, *live.Spec.Replicas))
	pod, old := &d.Spec.Template.Spec, live.Spec.Template.Spec
	tolerate(pod, old.Tolerations...)
	pod.Affinity = cmp.Or(old.Affinity, pod.Affinity)
	pod.PriorityClassName = cmp.Or(old.PriorityClassName, pod.PriorityClassName)
	pod.ImagePullSecrets = old.ImagePullSecrets
	if len(old.NodeSelector) > 0 {
		pod.NodeSelector = old.NodeSelector
	}
	container := manager(d)
	for _, variable := range manager(live).Env {
		if !slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
			container.Env = append(container.Env, variable)
		}
	}
	// A cluster that pulls from a registry of its own may reach no other.
	repository, _ := splitImage(manager(live).Image)
	_, tag := splitImage(container.Image)
	container.Image = repository + ":" + tag
}

// wantDeployment states what makes d this release, and leaves the rest to whoever changed it.
func wantDeployment(d *appsv1.Deployment) kube.Want {
	return kube.Want{Unstructured: kube.Object(d), Defaults: []string{
		".metadata", ".spec.strategy", ".spec.template.metadata.annotations", ".spec.template.spec.terminationGracePeriodSeconds",
		managerPath + ".resources", managerPath + ".imagePullPolicy", managerPath + ".livenessProbe", managerPath + ".readinessProbe",
	}}
}
