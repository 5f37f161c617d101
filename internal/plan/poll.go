package plan

import (
	"context"
	"errors"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Poll calls check until it is done or fails. The pause between calls starts
// short and grows, with jitter, to about longest. It is for facts that cannot be watched.
func Poll(ctx context.Context, longest time.Duration, check func() (done bool, err error)) error {
	backoff := wait.Backoff{Duration: longest / 25, Factor: 1.4, Jitter: 0.2, Cap: longest, Steps: math.MaxInt}
	err := backoff.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) { return check() })
	if err != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, context.Cause(ctx)) {
		return ended{cause: context.Cause(ctx), err: err}
	}
	return err
}

// ended is a wait that its context cut short. It reads as the reason, and still counts as a cancellation.
type ended struct{ cause, err error }

func (e ended) Error() string   { return e.cause.Error() }
func (e ended) Unwrap() []error { return []error{e.cause, e.err} }
