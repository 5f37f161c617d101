package workload

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// commentary tells someone who follows a job's output why none comes, or why it starts over.
type commentary struct {
	notef func(format string, args ...any)

	mu   sync.Mutex
	last Status
	// told is the holdups of this attempt that have been named: once each, not once for every pod.
	told []kube.Cause
}

func (c *commentary) status(s Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := s.State == Queued || s.State == Preempted || s.State == Suspended
	switch {
	case s.Restarts > c.last.Restarts:
		c.notef("Workload %s starts again (restart %d).", s.Name, s.Restarts)
		c.told = nil
	case held && s.Reason != unreported && s.Reason != c.last.Reason:
		c.notef("%s is %s: %s", s.Name, s.State, s.Reason)
		c.told = nil
	}
	c.last = s
}

func (c *commentary) pods(pods []*corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range pods {
		// A worker that crashes speaks for itself.
		h := kube.PodHoldup(pod)
		if h.Cause != kube.Starting && h.Cause != kube.Crashing && pod.DeletionTimestamp == nil && !slices.Contains(c.told, h.Cause) {
			c.told = append(c.told, h.Cause)
			c.notef("%s is held up: %s", c.last.Name, h.Text)
		}
	}
}
