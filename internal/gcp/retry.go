package gcp

import (
	"context"
	"errors"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

const (
	maxAttempts = 10
	// busyLimit outlasts the longest operation that may be in the way, a cluster's creation or upgrade.
	busyLimit = time.Hour
)

// call sends a request, and sends it again while the cloud is unavailable or
// busy. Every request that slipway makes is safe to repeat: it reads, sets a
// value, or creates or deletes by name.
func call[T any](ctx context.Context, do func(...googleapi.CallOption) (T, error)) (T, error) {
	var (
		result    T
		last      error
		failures  int
		started   = time.Now()
		notBefore time.Time
	)
	err := plan.Poll(ctx, 2*time.Second, func() (bool, error) {
		if time.Now().Before(notBefore) {
			return false, nil
		}
		result, last = do()
		last = classify(last)
		e, failed := errors.AsType[*Error](last)
		switch {
		case !failed:
			return true, nil
		case e.Kind == ErrBusy && time.Since(started) < busyLimit:
			plan.Waitf(ctx, "another operation is in the way")
		case e.Kind == ErrUnavailable && failures < maxAttempts-1:
			failures++
			plan.Waitf(ctx, "trying again after: %s", e.Message)
		default:
			return true, nil
		}
		notBefore = time.Now().Add(min(e.retryAfter, time.Minute))
		return false, nil
	})
	if err != nil {
		return result, err
	}
	return result, last
}
