package lock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-dev/slipway/internal/plan"
)

// name is the Lease's, in kube-system. It stays when it is released, as a record of when that was.
const name = "slipway-lock"

func (l *Lock) leases() typed.LeaseInterface {
	return l.client.Core.CoordinationV1().Leases(metav1.NamespaceSystem)
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// queue is a run's wait for the Lease. The times in a Lease's spec are by its
// holder's clock, so they are never read: only this machine's and the server's count.
type queue struct {
	*Lock
	since     time.Time
	contended bool
	// version is the Lease as it was last seen, and it runs out at expiry unless it changes.
	version string
	expiry  time.Time
}

// advance takes the Lease if it is free.
func (q *queue) advance(ctx context.Context) (mine bool, err error) {
	live, err := q.leases().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		live = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}
	} else if err != nil {
		// The holder could not renew either, so its term starts again.
		q.expiry = time.Now().Add(term)
		return false, err
	}
	// It is our own if the answer to an earlier try was lost.
	holder := holderOf(live)
	if q.contended = q.contended || holder != ""; holder != "" && holder != q.holder && !q.ranOut(ctx, live) {
		plan.Waitf(ctx, "waiting for %s, who is changing this cluster", holder)
		return false, nil
	}
	sent := time.Now()
	taken, err := q.take(ctx, live)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	q.renewed.Store(&sent)
	q.contended = q.contended || live.ResourceVersion != "" && between(live, taken) < time.Since(q.since)
	return true, nil
}

func (q *queue) ranOut(ctx context.Context, live *coordinationv1.Lease) bool {
	if live.ResourceVersion != q.version {
		left := time.Duration(ptr.Deref(live.Spec.LeaseDurationSeconds, 0)) * time.Second
		// A holder may have died long before we came. A dry run tells the server's time, and without it we wait a whole term.
		if q.version == "" && q.expiry.IsZero() {
			if trial, err := q.take(ctx, live, metav1.DryRunAll); err == nil {
				left -= between(live, trial)
			}
		}
		q.version, q.expiry = live.ResourceVersion, time.Now().Add(left)
	}
	return time.Now().After(q.expiry)
}

// take fails if the Lease has changed since live was read.
func (l *Lock) take(ctx context.Context, live *coordinationv1.Lease, dryRun ...string) (*coordinationv1.Lease, error) {
	mine, now := live.DeepCopy(), metav1.NowMicro()
	mine.Spec = coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(term.Seconds())), AcquireTime: &now, RenewTime: &now}
	if live.ResourceVersion == "" {
		return l.leases().Create(ctx, mine, metav1.CreateOptions{DryRun: dryRun})
	}
	return l.leases().Update(ctx, mine, metav1.UpdateOptions{DryRun: dryRun})
}

// between is the least time that can have passed from one write of a Lease to another, by
// the stamps that the API server puts on managed fields. They are in whole seconds.
func between(earlier, later *coordinationv1.Lease) time.Duration {
	stamp := func(lease *coordinationv1.Lease) (last time.Time) {
		for _, entry := range lease.ManagedFields {
			if entry.Time != nil && entry.Time.After(last) {
				last = entry.Time.Time
			}
		}
		return last
	}
	if stamp(earlier).IsZero() || stamp(later).IsZero() {
		return 0
	}
	return max(0, stamp(later).Sub(stamp(earlier))-time.Second)
}

func (l *Lock) renew(ctx context.Context) error {
	sent := time.Now()
	err := l.set(ctx, "renewTime", metav1.NewMicroTime(sent).UTC().Format(metav1.RFC3339Micro))
	if err == nil {
		l.renewed.Store(&sent)
	}
	if !apierrors.IsInvalid(err) {
		return err
	}
	if live, err := l.leases().Get(ctx, name, metav1.GetOptions{}); err == nil && holderOf(live) != "" {
		return fmt.Errorf("%s has it now", holderOf(live))
	}
	return errors.New("someone else has had it meanwhile")
}

// set changes a field of the spec. The server finds that invalid unless the Lease is still ours.
func (l *Lock) set(ctx context.Context, field, value string) error {
	patch, err := json.Marshal([]map[string]string{
		{"op": "test", "path": "/spec/holderIdentity", "value": l.holder},
		{"op": "replace", "path": "/spec/" + field, "value": value},
	})
	if err == nil {
		_, err = l.leases().Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	return err
}
