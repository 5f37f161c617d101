package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// booking is what the autoscaler remembers of a ProvisioningRequest. Only the
// autoscaler's goroutine touches it.
type booking struct {
	sets   []podSet
	status requestStatus
	unsent bool
	// holding says that the request has its nodes.
	holding bool
	// used says that a pod has claimed them, and inUse that one did at the last pass.
	used, inUse bool
	// since is when the nodes came, or were last in use.
	since time.Time
}

// serveRequests answers ProvisioningRequests, and takes back the nodes of those that are over.
func (f *Fleet) serveRequests(ctx context.Context, s *pass) error {
	requests, err := f.queuedRequests()
	if err != nil {
		return err
	}
	consumers := map[types.NamespacedName][]*corev1.Pod{}
	for _, pod := range s.pods {
		if name := pod.Annotations[consumeAnnotation]; name != "" {
			key := types.NamespacedName{Namespace: pod.Namespace, Name: name}
			consumers[key] = append(consumers[key], pod)
		}
	}
	var errs []error
	current, held := map[types.UID]*booking{}, map[string]bool{}
	for _, r := range requests {
		b := f.bookings[r.UID]
		if b == nil {
			b = &booking{}
		}
		current[r.UID] = b
		pods := consumers[types.NamespacedName{Namespace: r.Namespace, Name: r.Name}]
		f.age(s, b, len(pods) > 0)
		held[r.resizeName()] = b.holding
		for _, pod := range pods {
			errs = append(errs, f.tolerateQueue(ctx, pod))
		}
	}
	f.bookings = current
	f.release(s, held)
	for _, r := range requests {
		if err := f.serve(ctx, s, r, current[r.UID]); err != nil {
			errs = append(errs, fmt.Errorf("provisioning request %s/%s: %w", r.Namespace, r.Name, err))
		}
	}
	return errors.Join(errs...)
}

// age ends a booking whose pods are done, or never came.
func (f *Fleet) age(s *pass, b *booking, inUse bool) {
	if inUse || b.inUse {
		b.used, b.since = true, s.now
	}
	b.inUse = inUse
	switch {
	case inUse || !b.holding:
	case b.used:
		b.holding = !s.expired(b.since, f.patience.done)
	case s.expired(b.since, f.patience.booking):
		b.holding = false
		b.set(bookingExpired, metav1.ConditionTrue, bookingExpired, "No pod used the nodes in time.")
	}
}

// release frees the nodes of requests that no longer hold them, once they are empty.
func (f *Fleet) release(s *pass, held map[string]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	busy := func(m *member) bool { return s.busy[m.node.Name] }
	for _, p := range f.pools {
		sliceBusy := sliceSize(p.Pool) > 1 && slices.ContainsFunc(p.members, busy)
		p.removeSlices(func(m *member) bool {
			if m.request == "" {
				return false
			}
			if !m.released {
				m.lastUsed = s.now
			}
			m.released = !held[m.request] && !busy(m) && !sliceBusy
			return m.released && f.hasLingered(s, m, 0)
		})
	}
}

func (f *Fleet) serve(ctx context.Context, s *pass, r *request, b *booking) error {
	if len(b.status.Conditions) == 0 {
		if err := f.accept(ctx, r, b); err != nil {
			return err
		}
		if err := f.sendStatus(ctx, r, b); err != nil {
			return err
		}
	}
	// Nodes linger far longer on GKE, so a job that restarts late gets its own back.
	if b.is(accepted) && !b.is(failed) && !b.holding && (!b.is(provisioned) || b.inUse) {
		f.provision(s, r, b)
	}
	if b.holding && !b.is(provisioned) {
		if err := f.registerStale(ctx); err != nil {
			return err
		}
		b.set(provisioned, metav1.ConditionTrue, provisioned, "The nodes are ready.")
	}
	return f.sendStatus(ctx, r, b)
}

func (f *Fleet) accept(ctx context.Context, r *request, b *booking) (err error) {
	b.sets, err = f.podSets(ctx, r)
	if apierrors.IsNotFound(err) {
		b.set(failed, metav1.ConditionTrue, "MissingPodTemplates", err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	b.set(accepted, metav1.ConditionTrue, "SuccessfullyQueued", "The request is queued.")
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failures > 0 {
		f.failures--
		b.fail("ResourcePoolExhausted", "The zone does not have enough resources available to fulfill the request.")
	}
	return nil
}

func (b *booking) fail(reason, message string) {
	b.set(provisioned, metav1.ConditionFalse, reason, message)
	b.set(failed, metav1.ConditionTrue, reason, message)
}

// provision adds nodes for all of a request's pods or for none. A request that
// only other requests stand in the way of waits for them.
func (f *Fleet) provision(s *pass, r *request, b *booking) {
	f.mu.Lock()
	defer f.mu.Unlock()
	plan := func(held func(*pool) []*member) (*growth, bool) {
		queued := slices.DeleteFunc(f.sortedPools(), func(p *pool) bool { return !isQueued(p.Pool) })
		g := &growth{layout: newLayout(nil, nil), pools: queued, request: r.resizeName(), held: held}
		return g, g.placeAll(b.sets)
	}
	if g, ok := plan(currentMembers); ok {
		g.commit(s.now)
		b.holding, b.since = true, s.now
		s.expired(b.since, f.patience.booking)
		b.status.Details = map[string]string{"ResizeRequestName": g.request}
		if i := slices.IndexFunc(g.pools, func(p *pool) bool { return len(g.added[p]) > 0 }); i >= 0 {
			b.status.Details["NodePoolName"] = g.pools[i].Spec.Name
			b.status.Details["SelectedZone"] = g.added[g.pools[i]][0].zone
		}
		return
	}
	if b.is(provisioned) {
		return
	}
	_, fitsLater := plan(func(p *pool) []*member {
		return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.request != "" })
	})
	if fitsLater {
		b.set(provisioned, metav1.ConditionFalse, "NotProvisioned", "Waiting for earlier requests to give up their nodes.")
	} else {
		b.fail("ProvisioningRequestNotSchedulableInNodepool",
			"The pods do not fit the node pools with queued provisioning: check their selectors, tolerations and resources, and the pools' maximum size.")
	}
}
