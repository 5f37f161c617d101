package kubelet

import (
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// role is how the sandbox plays a container, having no image to run.
type role int

const (
	// serves runs until the pod is told to stop.
	serves role = iota
	// assists runs until the pod's work is done, then succeeds.
	assists
	// prepares succeeds at once, as an init container.
	prepares
	// pretends runs for a moment and succeeds.
	pretends
	// executes runs its command as a local process.
	executes
	// delegates is run by the Runtime.
	delegates
)

// works reports whether the container ends by itself, and so decides the pod's result.
func (r role) works() bool { return r == pretends || r == executes }

// roles casts a pod's regular containers.
//
// Only a pod that is meant to finish has work in it. The work is in the
// containers that name a command or, if none does, in those that declare no
// port. That leaves a pod of nothing but servers, such as a Pathways worker or
// a headless head, running until it is deleted.
func roles(pod *corev1.Pod, runCommands bool) []role {
	cast := make([]role, len(pod.Spec.Containers))
	owner := metav1.GetControllerOfNoCopy(pod)
	ofJob := owner != nil && owner.Kind == "Job"
	if !ofJob && (owner != nil || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways) {
		return cast
	}
	hasCommand := func(c corev1.Container) bool { return len(c.Command) > 0 }
	isWork, work := hasCommand, pretends
	if !slices.ContainsFunc(pod.Spec.Containers, hasCommand) {
		isWork = func(c corev1.Container) bool { return len(c.Ports) == 0 }
	} else if runCommands && ofJob && pod.Namespace != metav1.NamespaceSystem {
		work = executes
	}
	if !slices.ContainsFunc(pod.Spec.Containers, isWork) {
		return cast
	}
	for i, c := range pod.Spec.Containers {
		if cast[i] = assists; isWork(c) {
			cast[i] = work
		}
	}
	return cast
}

func initRole(c *corev1.Container) role {
	if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
		return assists
	}
	return prepares
}

// imagePattern is the grammar of an image reference: [host[:port]/]path[:tag][@digest].
var imagePattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		label     = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`
		host      = `(` + label + `(\.` + label + `)*|\[[a-fA-F0-9:]+\])(:[0-9]+)?`
		component = `[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*`
		tag       = `\w[\w.-]{0,127}`
		digest    = `(sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})`
	)
	return regexp.MustCompile(`^(` + host + `/)?` + component + `(/` + component + `)*(:` + tag + `)?(@` + digest + `)?$`)
})
