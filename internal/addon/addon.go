// Package addon installs and upgrades what runs in a cluster beside the jobs.
// Each add-on has a file of its own; the life cycle of a controller is shared.
package addon

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// After these steps the controller's webhook answers. They are absent from a plan when it already does.
const (
	KueueReady  plan.ID = "addon/kueue"
	JobSetReady plan.ID = "addon/jobset"
)

// Request is the add-ons that a cluster should have.
type Request struct {
	// Cluster has no client while the cluster is yet to be made. It must have one before the steps run.
	Cluster *kube.Handle
	Loader  *manifest.Loader
	// Kueue and JobSet are managed only where Install is true.
	Kueue, JobSet spec.Controller
	// Nodes is the most nodes that the cluster's job pools will have.
	Nodes int
	// Guest says that the cluster is another tool's. Its controllers are upgraded only if a version is asked for, or they are too old to use.
	Guest bool
}

// Result is the way there.
type Result struct {
	Plan plan.Plan
	// KueueVersion is what will be running afterwards. It is empty if there will be no Kueue.
	KueueVersion string
}

// Plan works out the steps, and changes nothing. It downloads a release only to install it.
func Plan(ctx context.Context, r Request) (Result, error) {
	if err := Check(r.Kueue, r.JobSet).Err(); err != nil {
		return Result{}, err
	}
	var (
		ofJobSet, ofKueue       outcome
		jobSetError, kueueError error
		both                    sync.WaitGroup
	)
	both.Go(func() { ofJobSet, jobSetError = jobSet().plan(ctx, r, r.JobSet) })
	both.Go(func() { ofKueue, kueueError = kueue().plan(ctx, r, r.Kueue) })
	both.Wait()
	if err := joinProblems(kueueError, jobSetError); err != nil {
		return Result{}, err
	}
	result := Result{KueueVersion: ofKueue.version}
	result.Plan.Merge(ofJobSet.Plan)
	result.Plan.Merge(ofKueue.Plan)
	return result, nil
}

// joinProblems keeps two refusals as one list, so that a caller who looks for Problems finds both.
func joinProblems(a, b error) error {
	first, _ := errors.AsType[spec.Problems](a)
	second, _ := errors.AsType[spec.Problems](b)
	if first != nil && second != nil {
		return slices.Concat(first, second)
	}
	return errors.Join(a, b)
}
