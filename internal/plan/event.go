package plan

import (
	"context"
	"fmt"
)

// State is where a step is in its life.
type State int

// A step is Started, may be Waiting or Warned any number of times, and ends Done or Failed.
// A step whose needs failed is only ever Skipped.
const (
	Started State = iota
	Waiting
	Warned
	Done
	Failed
	Skipped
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

// Warnf tells the user of something that does not stop the work.
func Warnf(ctx context.Context, format string, args ...any) { report(ctx, Warned, format, args) }

func report(ctx context.Context, state State, format string, args []any) {
	if f, ok := ctx.Value(reporterKey{}).(func(State, string)); ok {
		f(state, fmt.Sprintf(format, args...))
	}
}
