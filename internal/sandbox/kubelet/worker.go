package kubelet

import (
	"context"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// minGrace is the time that the kubelet gives a container even when the pod gives none.
const minGrace = 2 * time.Second

// ending is a reason, other than deletion, for stopping a pod.
type ending struct {
	reason, message string
	// disruption is the reason of the DisruptionTarget condition, if there is one.
	disruption string
	// maxGrace caps the pod's own grace period, unless it is zero.
	maxGrace time.Duration
	// maySucceed leaves the pod's result to the exit codes of its containers.
	maySucceed bool
	// orphaned says that the pod has no node to be listed on any more.
	orphaned bool
}

// nodeShutdown is the kubelet's graceful node shutdown, in which GKE gives the
// pods of a Spot VM 15 seconds.
func nodeShutdown() *ending {
	return &ending{
		reason: "Terminated", message: "Pod was terminated in response to imminent node shutdown.",
		disruption: corev1.PodReasonTerminationByKubelet, maxGrace: 15 * time.Second, maySucceed: true,
	}
}

// nodeGone is what the pod garbage collector would do a minute later.
func nodeGone() *ending {
	return &ending{message: "PodGC: node no longer exists", disruption: "DeletionByPodGC", maxGrace: minGrace, orphaned: true}
}

func deadlineExceeded() *ending {
	return &ending{reason: "DeadlineExceeded", message: "Pod was active on the node longer than the specified deadline"}
}

// signal is something that happens once. It also happens when its parent does.
type signal struct {
	context.Context
	fire context.CancelFunc
}

func newSignal(parent context.Context) signal {
	ctx, cancel := context.WithCancel(parent)
	return signal{ctx, cancel}
}

func (s signal) fired() bool { return s.Err() != nil }

// worker takes one pod from its binding to its removal.
type worker struct {
	k   *Kubelet
	pod *corev1.Pod // as it was bound, with its addresses; never changed
	dir string

	life    context.Context // the kubelet's, which bounds calls to the API
	gone    signal          // the pod has left the API, or the kubelet is shutting down
	deleted signal          // it is to leave the API once it has stopped
	kill    signal          // its grace period is over
	stop    signal          // its containers are to stop
	dirty   chan struct{}
	rooms   sync.Map // by container name, those that exec can enter

	mu           sync.Mutex
	inits, mains []*container
	initialized  bool
	finished     bool
	ending       *ending
}

func newWorker(ctx context.Context, k *Kubelet, pod *corev1.Pod, serial uint32) *worker {
	pod = pod.DeepCopy()
	// Endpoints refuse loopback, so the address is from reserved 240.0.0.0/8, which leads nowhere.
	pod.Status.PodIP = netip.AddrFrom4([4]byte{240, byte(serial >> 16), byte(serial >> 8), byte(serial)}).String()
	pod.Status.HostIP = "127.0.0.1"
	w := &worker{k: k, life: ctx, pod: pod, dir: filepath.Join(k.opts.Dir, string(pod.UID)), dirty: make(chan struct{}, 1)}
	w.gone = newSignal(ctx)
	w.deleted, w.kill = newSignal(w.gone), newSignal(ctx)
	w.stop = newSignal(w.kill)
	for i := range pod.Spec.InitContainers {
		spec := &pod.Spec.InitContainers[i]
		w.inits = append(w.inits, newContainer(pod, spec, initRole(spec)))
	}
	for i, role := range roles(pod, k.opts.RunCommands) {
		w.mains = append(w.mains, newContainer(pod, &pod.Spec.Containers[i], role))
	}
	w.initialized = len(w.inits) == 0
	return w
}

func (w *worker) run() {
	if phase := w.pod.Status.Phase; phase != corev1.PodSucceeded && phase != corev1.PodFailed {
		var reporter sync.WaitGroup
		reporter.Go(w.report)
		w.runContainers()
		w.change(w.finish)
		reporter.Wait()
	}
	<-w.deleted.Done()
	w.retry("delete", func() error {
		err := w.k.client.CoreV1().Pods(w.pod.Namespace).Delete(w.life, w.pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
		})
		if apierrors.IsConflict(err) {
			return nil // another pod has the name now
		}
		return err
	})
	// A finalizer may keep the pod, and with it the logs.
	<-w.gone.Done()
	w.kill.fire()
	if err := os.RemoveAll(w.dir); err != nil {
		slog.Warn("a pod's folder stays behind", "error", err)
	}
}

func (w *worker) runContainers() {
	if why := w.k.admit(w.gone, w.pod.Spec.NodeName); why != nil {
		w.end(why)
	}
	if limit := w.pod.Spec.ActiveDeadlineSeconds; limit != nil {
		defer time.AfterFunc(seconds(limit), func() { w.end(deadlineExceeded()) }).Stop()
	}
	w.spareAddOn()
	if runtime := w.k.opts.Runtime; runtime != nil && runtime.Claims(w.pod) {
		w.change(func() { w.mains[0].role = delegates })
	}

	// Assistants outlast the other containers, when a pod is deleted too.
	var assistants, others sync.WaitGroup
	workDone := newSignal(w.kill)
	launch := func(c *container) {
		switch {
		case w.stop.fired():
		case c.role == assists:
			assistants.Go(func() { w.supervise(c, workDone) })
		default:
			others.Go(func() { w.supervise(c, w.stop) })
		}
	}
	awaitStart := func(c *container) {
		select {
		case <-c.started:
		case <-w.stop.Done():
		}
	}
	for _, c := range w.inits {
		launch(c)
		awaitStart(c)
		others.Wait()
	}
	if !w.stop.fired() {
		w.change(func() { w.initialized = true })
		for _, c := range w.mains {
			launch(c)
		}
		// A container that cannot start keeps the pod from finishing.
		for _, c := range w.mains {
			awaitStart(c)
		}
	}
	others.Wait()
	workDone.fire()
	assistants.Wait()
}

// finish settles the containers that were not running when the pod ended.
func (w *worker) finish() {
	w.finished = true
	for _, c := range slices.Concat(w.inits, w.mains) {
		c.settle()
	}
}

// stopWithin sends SIGTERM now and SIGKILL later. The earliest of several deadlines holds.
func (w *worker) stopWithin(grace time.Duration) {
	w.stop.fire()
	timer := time.AfterFunc(max(grace, minGrace), w.kill.fire)
	context.AfterFunc(w.kill, func() { timer.Stop() })
}

func (w *worker) markDeleted(grace time.Duration) {
	w.deleted.fire()
	w.stopWithin(grace)
}

// forget stops a pod that is no longer in the API.
func (w *worker) forget() {
	w.gone.fire()
	w.stopWithin(0)
}

func (w *worker) end(why *ending) {
	w.mu.Lock()
	if w.ending == nil && !w.finished {
		w.ending = why
	}
	w.mu.Unlock()
	grace := seconds(w.pod.Spec.TerminationGracePeriodSeconds)
	if why.maxGrace > 0 {
		grace = min(grace, why.maxGrace)
	}
	w.stopWithin(grace)
	if why.orphaned {
		w.deleted.fire()
	}
}

// change makes a change to the pod's state, and has it reported.
func (w *worker) change(apply func()) {
	w.mu.Lock()
	apply()
	w.mu.Unlock()
	select {
	case w.dirty <- struct{}{}:
	default:
	}
}

// retry makes a call to the API until it works or the pod is gone.
func (w *worker) retry(what string, call func() error) {
	for attempt := 0; !w.gone.fired(); attempt++ {
		err := call()
		if err == nil || apierrors.IsNotFound(err) || !w.backOff(w.gone, attempt) {
			return
		}
		slog.Warn("the kubelet tries again", "to", what, "pod", w.pod.Namespace+"/"+w.pod.Name, "error", err)
	}
}

// backOff waits before another attempt, and reports whether to make it.
func (w *worker) backOff(ctx context.Context, attempt int) bool {
	select {
	case <-time.After(w.k.pace.backOff << min(attempt, 4)):
		return true
	case <-ctx.Done():
		return false
	}
}
