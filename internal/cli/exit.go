package cli

import (
	"errors"

	"github.com/slipway-dev/slipway/internal/spec"
)

// The exit codes, which scripts depend on.
const (
	exitFailed         = 1
	exitUsage          = 2
	exitChanges        = 3
	exitTimedOut       = 124
	exitWorkloadFailed = 125
)

// errSilent sets an exit code where the result has already said everything.
var errSilent = errors.New("see above")

// exitError is a failure with an exit code of its own.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	if _, ok := errors.AsType[spec.Problems](err); ok {
		return exitUsage
	}
	return exitFailed
}
