// Package lock lets one run at a time change a cluster, by a Lease in that cluster.
//
// client-go's leader election does not fit. It cannot tell a refusal from a busy lock, and it gives up
// when a renewal is late, whereas GKE's API server may be away for minutes just as pools are added. Here a
// holder that cannot renew holds its writes back, and carries on if the Lease then proves still to be its own.
package lock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

const (
	// term is how long a Lease lasts without being renewed.
	term        = 10 * time.Second
	renewPeriod = 2 * time.Second
	// trusted is how long after a renewal was sent a write may start. The rest of the term is for it to arrive.
	trusted = 7 * time.Second
	// releaseLimit keeps Ctrl-C prompt. A Lease that is not released runs out.
	releaseLimit = 2 * time.Second
)

// Reach finds a cluster's API server. It returns nil for a cluster that has none, as yet or any more.
type Reach func(context.Context) (*kube.Client, error)

// At is the Reach of a cluster that is known only by its client.
func At(client *kube.Client) Reach {
	return func(context.Context) (*kube.Client, error) { return client, nil }
}

// Lock is one run's hold on a cluster.
type Lock struct {
	// Patience, if set, is how long an API server may fail before Acquire does without it.
	Patience time.Duration

	reach  Reach
	client *kube.Client
	holder string

	// life outlasts an interruption, so that the Lease is kept until the steps have stopped.
	life     context.Context
	end      context.CancelFunc
	abort    context.CancelCauseFunc
	renewing sync.WaitGroup
	// settled says that the Lease is held, or that the run does without it.
	settled bool
	// renewed is when the last renewal that succeeded was sent. It is nil while there is no Lease to hold.
	renewed atomic.Pointer[time.Time]
}

// New returns a lock that is not yet held, and the context to work in. That holds writes back
// while the lock is in doubt, and ends if it is lost. The caller must Release the lock.
func New(ctx context.Context, reach Reach) (context.Context, *Lock) {
	l := &Lock{reach: reach, holder: whoAmI()}
	l.life, l.end = context.WithCancel(context.WithoutCancel(ctx))
	ctx, l.abort = context.WithCancelCause(ctx)
	return plan.WithPermit(ctx, l.permit), l
}

// whoAmI ends in something random, since containers may agree on all the rest.
func whoAmI() string {
	name := "someone"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d, run %.6s)", name, host, os.Getpid(), rand.Text())
}

// Acquire waits for the lock, and reports whether another run may have held it since a time. It takes nothing
// if the cluster has no API server, and may be called again once it has. A user who may not have the Lease
// is warned, and goes on once no holder is to be seen.
func (l *Lock) Acquire(ctx context.Context, since time.Time) (contended bool, err error) {
	if l.settled {
		return false, nil
	}
	q := queue{Lock: l, since: since}
	err = plan.Poll(ctx, time.Second/2, func() (mine bool, err error) {
		ctx := ctx
		if l.Patience > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, l.Patience)
			defer cancel()
		}
		err = l.ask(ctx, func(ctx context.Context) (err error) { mine, err = q.advance(ctx); return err })
		return mine, err
	})
	switch {
	case err == nil:
		l.renewing.Go(l.keep)
	case errors.Is(err, errNoServer):
		return q.contended, nil
	case ctx.Err() != nil:
		return false, err
	case apierrors.IsForbidden(err), l.Patience > 0:
		plan.Warnf(ctx, "going on without the cluster's lock, so make sure that nobody else is changing it: %v", err)
	default:
		return false, fmt.Errorf("take the cluster's lock: %w", err)
	}
	l.settled = true
	return q.contended, nil
}

var errNoServer = errors.New("the cluster has no API server")

// ask repeats an exchange with the API server through an outage. After each failure it
// looks the cluster up again, since the run may have moved its address or deleted it.
func (l *Lock) ask(ctx context.Context, exchange func(context.Context) error) error {
	look := l.client == nil
	return kube.Retry(ctx, func() error {
		if look {
			switch client, err := l.reach(ctx); {
			case client != nil:
				l.client = client
			case err == nil:
				return errNoServer
			case l.client == nil:
				return err
			}
		}
		look = true
		ctx, cancel := context.WithTimeout(ctx, trusted)
		defer cancel()
		return exchange(ctx)
	})
}

// keep renews the Lease until the lock is released or lost, or the cluster has gone.
func (l *Lock) keep() {
	for {
		select {
		case <-l.life.Done():
			return
		case <-time.After(renewPeriod):
		}
		err := l.ask(l.life, l.renew)
		if err == nil || l.life.Err() != nil {
			continue
		}
		// An API server that is being taken down may answer anything.
		if client, unknown := l.reach(l.life); client == nil && unknown == nil {
			l.renewed.Store(nil)
		} else {
			l.abort(fmt.Errorf("lost the cluster's lock: %w", err))
		}
		return
	}
}

func (l *Lock) permit(ctx context.Context) error {
	return plan.Poll(ctx, time.Second, func() (bool, error) {
		// The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
		if sent := l.renewed.Load(); sent == nil || max(time.Since(*sent), time.Since(sent.Round(0))) < trusted {
			return true, nil
		}
		plan.Waitf(ctx, "holding back until the cluster's lock is renewed")
		return false, nil
	})
}

// Release gives the lock up, if it is held.
func (l *Lock) Release() {
	l.end()
	l.renewing.Wait()
	l.abort(nil)
	if l.renewed.Load() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.life), releaseLimit)
		defer cancel()
		_ = l.set(ctx, "holderIdentity", "")
	}
}
