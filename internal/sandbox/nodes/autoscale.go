package nodes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// patience is how long unused nodes stay. GKE waits ten minutes in each case.
type patience struct {
	idle    time.Duration // nodes that were added for pending pods
	done    time.Duration // a request's nodes, after its last pod
	booking time.Duration // a request's nodes, before its first pod
	logs    time.Duration // nodes with finished pods, which go when the node does
}

const (
	// settleTime gathers a burst of pod events into one pass.
	settleTime = 50 * time.Millisecond
	retryTime  = time.Second
)

// pass is one look at the cluster.
type pass struct {
	now  time.Time
	pods []*corev1.Pod
	busy map[string]bool
	// hasLogs holds the nodes that have finished pods.
	hasLogs map[string]bool
	// again is how soon to look again even if nothing happens, or zero.
	again time.Duration
}

// expired reports whether a period is over, and if not, arranges to look again when it is.
func (s *pass) expired(since time.Time, period time.Duration) bool {
	left := period - s.now.Sub(since)
	if left > 0 && (s.again == 0 || left < s.again) {
		s.again = left
	}
	return left <= 0
}

func (f *Fleet) autoscale(ctx context.Context) {
	var wasBusy map[string]bool
	for {
		changed := f.changed()
		live, finished := f.listPods()
		s := &pass{now: time.Now(), pods: live, busy: occupiedNodes(live), hasLogs: occupiedNodes(finished)}
		if e := f.scale(s, wasBusy); e != nil {
			go f.runErrand(ctx, e)
		}
		wasBusy = s.busy
		if err := errors.Join(f.serveRequests(ctx, s), f.registerStale(ctx)); err != nil && ctx.Err() == nil {
			slog.Warn("the autoscaler will try again", "cluster", f.opts.ClusterName, "error", err)
			s.expired(s.now, retryTime)
		}
		var due <-chan time.Time
		if s.again > 0 {
			due = time.After(s.again)
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-changed:
			time.Sleep(settleTime)
		}
	}
}

// scale grows and shrinks the pools that are not queued. A node that was busy
// at the pass before has been in use until now. It returns what is to be asked
// of the Provisioner, if anything.
func (f *Fleet) scale(s *pass, wasBusy map[string]bool) *errand {
	f.mu.Lock()
	defer f.mu.Unlock()
	var (
		nodes   []*corev1.Node
		elastic []*pool
	)
	for _, p := range f.sortedPools() {
		for _, m := range p.members {
			nodes = append(nodes, m.node)
		}
		if p.Spec.Autoscaling != nil && p.Spec.Autoscaling.Enabled && !isQueued(p.Pool) {
			elastic = append(elastic, p)
		}
	}
	g := &growth{layout: &layout{}, pools: elastic, limits: f.auto.limits, held: currentMembers}
	var unplaced []*demand
	if pending := pendingPods(s.pods); len(pending) > 0 && (len(elastic) > 0 || f.auto.limits != nil) {
		g.layout = newLayout(nodes, s.pods)
		for _, pod := range pending {
			if d := newDemand(pod); !g.place(d) {
				unplaced = append(unplaced, d)
			}
		}
		g.commit(s.now)
	}
	inUse := func(node string) bool {
		return s.busy[node] || slices.ContainsFunc(g.layout.onNode[node], func(d *demand) bool { return !isDaemon(d.pod) })
	}
	for _, p := range elastic {
		f.shrink(s, p, inUse, wasBusy)
	}
	e := f.autoprovision(s, g.layout, unplaced, inUse)
	f.auto.busy = f.auto.busy || e != nil
	return e
}

// shrink removes the added VMs that have been idle long enough, down to the pool's minimum.
func (f *Fleet) shrink(s *pass, p *pool, inUse func(node string) bool, wasBusy map[string]bool) {
	limits := p.Spec.Autoscaling
	spare := len(p.members) - max(int(limits.TotalMinNodeCount), int(limits.MinNodeCount)*len(p.Spec.Locations))
	p.removeSlices(func(m *member) bool {
		if inUse(m.node.Name) || wasBusy[m.node.Name] {
			m.lastUsed = s.now
		}
		if !m.added || spare <= 0 || inUse(m.node.Name) || !f.hasLingered(s, m, f.patience.idle) {
			return false
		}
		spare--
		return true
	})
}

// hasLingered reports whether an unused VM has stayed for the period, or for
// longer if someone may yet want to look at its pods.
func (f *Fleet) hasLingered(s *pass, m *member, period time.Duration) bool {
	if s.hasLogs[m.node.Name] {
		period = f.patience.logs
	}
	return s.expired(m.lastUsed, period)
}

func (f *Fleet) registerStale(ctx context.Context) error {
	f.mu.Lock()
	stale := slices.DeleteFunc(f.sortedPools(), func(p *pool) bool { return !p.stale })
	f.mu.Unlock()
	var errs []error
	for _, p := range stale {
		errs = append(errs, f.register(ctx, p))
	}
	return errors.Join(errs...)
}

// pendingPods returns, oldest first, the pods that more nodes might help.
func pendingPods(pods []*corev1.Pod) []*corev1.Pod {
	pending := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !isUnschedulable(pod) || isDaemon(pod) || pod.Status.NominatedNodeName != "" || pod.Annotations[consumeAnnotation] != ""
	})
	slices.SortFunc(pending, func(a, b *corev1.Pod) int { return byAge(&a.ObjectMeta, &b.ObjectMeta) })
	return pending
}

func byAge(a, b *metav1.ObjectMeta) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func isUnschedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		})
}

// isDaemon picks out pods that follow nodes, and so are no reason to add or keep one.
func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

func occupiedNodes(pods []*corev1.Pod) map[string]bool {
	occupied := map[string]bool{}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && !isDaemon(pod) {
			occupied[pod.Spec.NodeName] = true
		}
	}
	return occupied
}
