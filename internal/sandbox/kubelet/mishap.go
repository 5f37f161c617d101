package kubelet

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The sandbox pulls no image and limits no memory, so a pod has to ask for these failures.

// outOfMemoryVariable holds the seconds after which a container's memory runs out.
const outOfMemoryVariable = "SANDBOX_OUT_OF_MEMORY_AFTER"

// pull fails, until the pod stops, for a registry under .invalid, which never resolves (RFC 6761).
func (w *worker) pull(c *container, stop signal) {
	image := c.spec.Image
	registry, _, named := strings.Cut(image, "/")
	host, _, _ := strings.Cut(registry, ":")
	if !named || !strings.HasSuffix(host, ".invalid") || stop.fired() {
		return
	}
	failure := fmt.Sprintf("failed to pull and unpack image %q: failed to resolve reference %q: dial tcp: lookup %s: no such host", image, image, host)
	if w.change(func() { c.wait("ErrImagePull", failure) }); w.backOff(stop, 0) {
		w.change(func() {
			c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, failure))
		})
	}
	<-stop.Done()
}

// playWithin is play, with the kernel's out-of-memory killer for a container that asks for it.
func (w *worker) playWithin(c *container, l launch) corev1.ContainerStateTerminated {
	l.kill = newSignal(w.kill)
	defer l.kill.fire()
	after, err := strconv.ParseFloat(l.env[outOfMemoryVariable], 64)
	if err != nil {
		return w.play(c, l)
	}
	killer := time.AfterFunc(time.Duration(after*float64(time.Second)), l.kill.fire)
	exit := w.play(c, l)
	if !killer.Stop() && int(exit.ExitCode) == killedCode {
		exit.Reason = "OOMKilled"
	}
	return exit
}
