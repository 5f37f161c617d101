package explain

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/words"
)

// The codes of a job that has been let run.
const (
	Running         Code = "running"
	Starting        Code = "starting"
	ImagePull       Code = "image-pull"
	ContainerConfig Code = "container-config"
	VolumeUnbound   Code = "volume-unbound"
	VolumeMount     Code = "volume-mount"
	PodsRefused     Code = "pods-refused"
	PodsGated       Code = "pods-gated"
)

func podRules() []rule {
	return []rule{
		(*Snapshot).running, (*Snapshot).unpullable, (*Snapshot).misconfigured, (*Snapshot).unboundVolume, (*Snapshot).unschedulable,
		(*Snapshot).workerFailed, (*Snapshot).unmounted,
		func(s *Snapshot) *Explanation { return s.JobSet.down("the job's pods are not made or counted") },
		(*Snapshot).gated, (*Snapshot).refused, (*Snapshot).ignored, (*Snapshot).starting,
	}
}

// heldUp returns the first worker that a cause holds up, and how many it does.
func (s *Snapshot) heldUp(causes ...kube.Cause) (first kube.Holdup, n int) {
	for _, w := range s.Workers {
		if h := kube.PodHoldup(w.Pod); h.Text != "" && w.Pod.DeletionTimestamp == nil && slices.Contains(causes, h.Cause) {
			if n++; n == 1 {
				first = h
			}
		}
	}
	return first, n
}

// Unscheduled reports whether a pod has found no node, which takes the nodes and the claims to explain.
func (s *Snapshot) Unscheduled() bool {
	_, n := s.heldUp(kube.Unschedulable)
	return n > 0
}

func (s *Snapshot) affected(e *Explanation, n int) *Explanation {
	if pods := max(s.Job.Pods, n); pods > 1 {
		e.note("This holds %d of its %d pods", n, pods)
	}
	return e
}

func (s *Snapshot) restarted(e *Explanation) *Explanation {
	if s.Job.Restarts > 0 {
		e.note("It has restarted %s", words.Count(s.Job.Restarts, "time"))
	}
	return e
}

func (s *Snapshot) running() *Explanation {
	if _, n := s.heldUp(kube.Crashing); !s.Job.Ready || n > 0 {
		return nil
	}
	return s.restarted(because(Running, "It is running"))
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return all[slices.IndexFunc(all, func(c corev1.ContainerStatus) bool { return c.Name == container })]
}

func (s *Snapshot) unpullable() *Explanation {
	h, n := s.heldUp(kube.Unpullable, kube.Hopeless)
	if n == 0 {
		return nil
	}
	c := statusOf(h.Pod, h.Container)
	e := s.affected(because(ImagePull, "Its image %s cannot be pulled", c.Image), n).quote("The kubelet", c.State.Waiting.Message)
	// While an older kubelet backs off, only the event has the registry's answer.
	for _, event := range slices.Backward(s.Events) {
		if event.InvolvedObject.Name == h.Pod.Name && strings.HasPrefix(event.Message, "Failed to pull image") {
			e.quote("Its last attempt", event.Message)
			break
		}
	}
	return e.fix("Check the image's name and tag, and that the nodes' service account may read it (roles/artifactregistry.reader) or the job has --docker-image-pull-secret. It holds its quota meanwhile")
}

func (s *Snapshot) misconfigured() *Explanation {
	h, n := s.heldUp(kube.Refused)
	if n == 0 {
		return nil
	}
	return s.affected(because(ContainerConfig, "Its container %s cannot be started", h.Container), n).
		quote("The kubelet", statusOf(h.Pod, h.Container).State.Waiting.Message).
		fix("Create what it refers to in namespace %s, and it goes on by itself; or submit it again without that", s.Job.Namespace)
}

func (s *Snapshot) unboundVolume() *Explanation {
	h, n := s.heldUp(kube.Unschedulable)
	if n == 0 || !mentions(strings.ToLower(h.Text), "persistentvolumeclaim", "persistent volumes to bind") {
		return nil
	}
	e := s.affected(because(VolumeUnbound, "Its pods wait for a volume that nothing provides"), n)
	for _, volume := range h.Pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil || s.Claims == nil {
			continue
		}
		name := volume.PersistentVolumeClaim.ClaimName
		switch claim := Find(s.Claims, name); {
		case claim == nil:
			e.note("Claim %s does not exist in namespace %s", name, s.Job.Namespace)
		case claim.Status.Phase != corev1.ClaimBound:
			e.note("Claim %s has been %s for %s, with storage class %q", name, claim.Status.Phase, s.since(claim.CreationTimestamp.Time), *cmp.Or(claim.Spec.StorageClassName, new(""))).
				quote("Its provisioner", s.lastEvent(name, "ProvisioningFailed", "FailedBinding", "ExternalProvisioning"))
		}
	}
	return e.quote("The scheduler", schedulerMessage(h.Pod)).
		fix("Create the claim, or give it a volume or a storage class whose driver the cluster has; see `kubectl describe pvc -n %s`. The job then goes on by itself", s.Job.Namespace)
}

func (s *Snapshot) unmounted() *Explanation {
	for _, w := range s.Workers {
		if message := s.lastEvent(w.Pod.Name, "FailedMount", "FailedAttachVolume"); message != "" && w.Pod.Status.Phase == corev1.PodPending {
			return because(VolumeMount, "A volume cannot be mounted on worker %s", w.Name).quote("The kubelet", message).
				fix("Create what is missing, turn the volume's CSI driver on, or give the job's service account access to the storage")
		}
	}
	return nil
}

func (s *Snapshot) gated() *Explanation {
	for _, w := range s.Workers {
		if len(w.Pod.Spec.SchedulingGates) == 0 {
			continue
		}
		gate := w.Pod.Spec.SchedulingGates[0].Name
		if down := s.Kueue.down("the job's pods are not placed"); down != nil && strings.HasPrefix(gate, kube.KueueGroup) {
			return down
		}
		return because(PodsGated, "Its pods are held by the scheduling gate %s", gate).note("Pod %s has waited %s", w.Pod.Name, s.since(w.Pod.CreationTimestamp.Time)).
			fix("Wait for the controller that owns the gate. If this lasts, check that it is installed and running")
	}
	return nil
}

func (s *Snapshot) refused() *Explanation {
	message := s.lastEvent("", "FailedCreate", "JobCreationFailed", "HeadlessServiceCreationFailed", "PVCCreationFailed")
	// JobSet refuses a slice's other pods until the first has a node, as a matter of course.
	if message == "" || len(s.Workers) >= s.Job.Pods || mentions(message, "leader pod", "follower pod") {
		return nil
	}
	e := because(PodsRefused, "Kubernetes refuses to make its pods").fix("Remove the obstacle that the message names, and the job goes on by itself; or submit it again, changed")
	if mentions(message, "failed calling webhook") {
		e = because(WebhookDown, "Its pods cannot be made, because a webhook does not answer").
			fix("Repair the Service that the message names, or remove the webhook if its owner has gone: `kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations`")
	}
	return e.note("It needs %s, and has %d", words.Count(s.Job.Pods, "pod"), len(s.Workers)).quote("Kubernetes", message)
}

// starting gives way to Unknown once a start has taken longer than any should.
func (s *Snapshot) starting() *Explanation {
	began, ready := s.Job.Created, 0
	if s.Workload != nil && s.Workload.holdsQuota() {
		began = s.Workload.reservedAt()
	}
	for _, w := range s.Workers {
		if kube.PodHoldup(w.Pod).Text == "" {
			ready++
		}
		if made := w.Pod.CreationTimestamp.Time; made.After(began) {
			began = made
		}
	}
	e := because(Starting, "It has been let run, and its pods are starting").fix("Wait: pulling a large image takes minutes")
	if s.Now.Sub(began) > kube.Starting.Patience() {
		e = because(Unknown, "Its pods are still not ready after %s, and slipway does not know why", s.since(began)).
			fix("See `kubectl describe pods -n %s`", s.Job.Namespace)
	}
	e.note("It needs %s, and has %d made and %d ready", words.Count(s.Job.Pods, "pod"), len(s.Workers), ready)
	return s.restarted(e.quote("The last event", s.lastEvent("", "Pulling", "Unhealthy", "FailedCreatePodSandBox")))
}
