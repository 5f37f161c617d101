package gcp

import (
	"context"
	"errors"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// busyLimit outlasts the longest operation that may be in the way, a cluster's creation or upgrade.
const busyLimit = time.Hour

// call sends a request, and sends it again while the cloud is unavailable or busy. The request must
// be safe to repeat: it reads, sets a value, creates or deletes by name, or carries a request ID.
func call[T any](ctx context.Context, do func(...googleapi.CallOption) (T, error)) (result T, err error) {
	started := time.Now()
	err = plan.Poll(ctx, 2*time.Second, func() (bool, error) {
		for outage := new(plan.Outage); ; {
			if err := plan.Permit(ctx); err != nil {
				return true, err
			}
			result, err = do()
			err = classify(err)
			e, failed := errors.AsType[*Error](err)
			switch {
			case err != nil && ctx.Err() != nil:
				return false, nil // Poll says why it ended.
			case failed && e.Kind == ErrBusy && time.Since(started) < busyLimit:
				plan.Waitf(ctx, "another operation is in the way")
				return false, nil
			case !failed || e.Kind != ErrUnavailable:
				return true, err
			}
			plan.Waitf(ctx, "trying again after: %s", e.Message)
			if !outage.Endure(ctx, e.retryAfter) && ctx.Err() == nil {
				return true, err
			}
		}
	})
	return result, err
}

// callOnce is call for a write that must not happen twice, to an API that has no request IDs. After an attempt
// whose outcome is unknown it asks made, and if the write has taken effect after all it returns the zero T.
func callOnce[T any](ctx context.Context, do func(...googleapi.CallOption) (T, error), made func() (bool, error)) (T, error) {
	inDoubt := false
	return call(ctx, func(options ...googleapi.CallOption) (result T, err error) {
		if inDoubt {
			if done, err := made(); done || err != nil {
				return result, err
			}
		}
		result, err = do(options...)
		e, failed := errors.AsType[*Error](classify(err))
		inDoubt = failed && e.Kind == ErrUnavailable && !e.refused
		return result, err
	})
}

// incomplete is the failure of a list that says that it may lack something. What it lacks is not absent.
func incomplete(what string) error {
	return &Error{Kind: ErrUnavailable, Message: "the list may be incomplete: " + what}
}
