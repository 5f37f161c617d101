// Package doctor checks what slipway depends on, and says how to mend what is wrong. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-dev/slipway/internal/gcp"
)

// Status is how a check came out.
type Status string

// Only a failure makes a report fail. A warning is a lack that stops some uses, or something that could not be checked.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Fix has a step on each line. It is empty only where the status is OK.
	Fix string `json:"fix,omitempty"`
}

// Report is every check that could be made. Those that depend on one that failed are left out.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// NewReport sums checks up.
func NewReport(checks []Check) Report {
	return Report{OK: !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed }), Checks: checks}
}

func passed(name, format string, args ...any) Check {
	return Check{Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// trouble reports an error. The cloud's errors have their remedy on a last line, which takes the place of fix.
func trouble(name string, status Status, err error, fix string) Check {
	detail := err.Error()
	if e, ok := errors.AsType[*gcp.Error](err); ok && e.Error() != e.Message {
		end := strings.LastIndex(detail, "\n")
		detail, fix = detail[:end], detail[end+1:]
	}
	return Check{Name: name, Status: status, Detail: detail, Fix: fix}
}

// together runs checks in parallel, and returns their findings in the order given.
func together(ctx context.Context, checks ...func(context.Context) []Check) []Check {
	found := make([][]Check, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { found[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(found...)
}
