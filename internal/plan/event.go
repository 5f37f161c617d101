package plan

import (
	"context"
	"fmt"
	"sync/atomic"
)

// State is where a step is in its life.
type State int

// A step is Started, may be Waiting or Warned any number of times, and ends Done, Failed or,
// if the whole run is cut short, Stopped. A step whose needs failed is only ever Skipped.
const (
	Started State = iota
	Waiting
	Warned
	Done
	Failed
	Skipped
	Stopped
)

// Event reports a step's progress.
type Event struct {
	Step  ID
	Title string
	State State
	// Text is what the step waits for, or the warning.
	Text string
}

type reporterKey struct{}

// WithReporter returns a context in which Waitf and Warnf call report.
func WithReporter(ctx context.Context, report func(State, string)) context.Context {
	return context.WithValue(ctx, reporterKey{}, report)
}

// Waitf says what the work that ctx belongs to is waiting for.
func Waitf(ctx context.Context, format string, args ...any) { report(ctx, Waiting, format, args) }

type operationKey struct{}

// WaitOn is Waitf for an operation that someone else carries out, and that goes on if this process stops.
// Its name is of use only then, so progress is what is shown meanwhile.
func WaitOn(ctx context.Context, operation, progress string) {
	if last, ok := ctx.Value(operationKey{}).(*atomic.Value); ok {
		last.Store(operation)
	}
	Waitf(ctx, "%s", progress)
}

// Warnf tells the user of something that does not stop the work.
func Warnf(ctx context.Context, format string, args ...any) { report(ctx, Warned, format, args) }

func report(ctx context.Context, state State, format string, args []any) {
	if f, ok := ctx.Value(reporterKey{}).(func(State, string)); ok {
		f(state, fmt.Sprintf(format, args...))
	}
}
