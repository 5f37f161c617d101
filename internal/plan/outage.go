package plan

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// OutageLimit is how long work that is under way waits for a server to come
	// back. It covers the resize of a GKE control plane, or a change of network.
	OutageLimit = 10 * time.Minute
	// briefAttempts take about five seconds. They are all that a request gets while nothing is at stake.
	briefAttempts = 10

	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
	// longestAsked caps a server's Retry-After. Google's rate limits are by the minute.
	longestAsked = time.Minute
)

type patienceKey struct{}

// Patient marks a long wait that is not a step, so that it outlasts an outage as a step does.
func Patient(ctx context.Context) context.Context {
	return context.WithValue(ctx, patienceKey{}, true)
}

// IsPatient reports whether ctx belongs to a step or to a long wait.
func IsPatient(ctx context.Context) bool {
	return ctx.Value(patienceKey{}) != nil || ctx.Value(reporterKey{}) != nil
}

// Outage paces the attempts at one request. The zero value has seen no failure.
type Outage struct {
	began    time.Time
	failures int
}

// Endure is called after a failure that may pass. It pauses, for no less than the server
// asked, and reports whether to try again. It is false at the limit, and once ctx has ended.
func (o *Outage) Endure(ctx context.Context, asked time.Duration) bool {
	if o.failures++; o.failures == 1 {
		o.began = time.Now()
	}
	if time.Since(o.began) >= OutageLimit || o.failures >= briefAttempts && !IsPatient(ctx) {
		return false
	}
	pause := time.Duration(min(float64(firstPause)*math.Pow(1.5, float64(o.failures-1)), float64(longestPause)))
	select {
	case <-time.After(min(asked, longestAsked) + wait.Jitter(pause, 0.5)):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
