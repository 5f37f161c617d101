package kubelet

import (
	"fmt"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// container is one container of a pod, over all its restarts. worker.mu guards it.
type container struct {
	spec    *corev1.Container
	role    role
	started chan struct{} // closed at the first start
	status  corev1.ContainerStatus
	// log is that of the latest run, and lastLog that of status.LastTerminationState.
	log, lastLog *runLog
}

func newContainer(pod *corev1.Pod, spec *corev1.Container, role role) *container {
	c := &container{spec: spec, role: role, started: make(chan struct{})}
	c.status = corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
	if c.wait("ContainerCreating", ""); len(pod.Spec.InitContainers) > 0 {
		c.wait("PodInitializing", "")
	}
	return c
}

// supervise runs a container, and again as the restart policy says, until stop fires.
func (w *worker) supervise(c *container, stop signal) {
	for run := 0; ; run++ {
		env, ok := w.prepare(c, stop)
		if !ok {
			return
		}
		dir := filepath.Join(w.dir, c.spec.Name, strconv.Itoa(run))
		log := newRunLog(dir + ".log")
		w.change(func() { c.begin(fmt.Sprintf("sandbox://%s-%s-%d", w.pod.UID, c.spec.Name, run), run, log) })
		if run == 0 {
			close(c.started)
		}
		exit := w.playWithin(c, launch{stop: stop, env: env, dir: dir, log: log})
		log.close()

		policy := w.pod.Spec.RestartPolicy
		again := !stop.fired() && c.role != prepares &&
			(policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && exit.ExitCode != 0)
		w.change(func() {
			if c.exit(exit); again {
				c.awaitRestart()
			}
		})
		if !again || !w.backOff(stop, run) {
			return
		}
	}
}

// prepare does what comes before a container starts, and returns its environment
// or false if the pod stopped first. Only a pod's work needs its ConfigMaps and
// Secrets: an add-on's may be ones that its simulated neighbours would have made.
func (w *worker) prepare(c *container, stop signal) (map[string]string, bool) {
	if image := c.spec.Image; !imagePattern().MatchString(image) {
		w.change(func() {
			c.wait("InvalidImageName", fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: invalid reference format", image, image))
		})
		<-stop.Done()
	}
	w.pull(c, stop)
	for attempt := 0; !stop.fired(); attempt++ {
		if !c.role.works() {
			return nil, true
		}
		env, err := environment(stop, w.k.client, w.pod, c.spec)
		if err == nil {
			return env, true
		}
		w.change(func() { c.wait("CreateContainerConfigError", err.Error()) })
		w.backOff(stop, attempt)
	}
	return nil, false
}

func (c *container) wait(reason, message string) {
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (c *container) begin(id string, run int, log *runLog) {
	c.log = log
	c.status.ContainerID, c.status.RestartCount = id, int32(run)
	c.status.Started, c.status.Ready = new(true), c.role != delegates && c.role != prepares
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

func (c *container) exit(how corev1.ContainerStateTerminated) {
	how.ContainerID, how.StartedAt, how.FinishedAt = c.status.ContainerID, c.status.State.Running.StartedAt, metav1.Now()
	// An init container that has succeeded counts as ready.
	c.status.Started, c.status.Ready = new(false), c.role == prepares
	c.status.State = corev1.ContainerState{Terminated: &how}
}

func (c *container) awaitRestart() {
	if c.lastLog != nil {
		c.lastLog.discard()
	}
	c.status.LastTerminationState, c.lastLog = c.status.State, c.log
	c.wait("CrashLoopBackOff", "back-off restarting failed container="+c.spec.Name)
}

// settle gives a container that is waiting when its pod ends a final state.
func (c *container) settle() {
	switch {
	case c.status.State.Waiting == nil:
	case c.status.LastTerminationState.Terminated != nil:
		c.status.State, c.status.LastTerminationState, c.lastLog = c.status.LastTerminationState, corev1.ContainerState{}, nil
	default:
		c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
		}}
	}
}
