package plan

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Poll calls check until it is done or fails. The pause between calls starts
// short and grows, with jitter, to about longest. It is for facts that cannot be watched.
func Poll(ctx context.Context, longest time.Duration, check func() (done bool, err error)) error {
	backoff := wait.Backoff{Duration: longest / 25, Factor: 1.4, Jitter: 0.2, Cap: longest, Steps: math.MaxInt}
	return backoff.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) { return check() })
}
