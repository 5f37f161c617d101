package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

const labelJobUID = "kueue.x-k8s.io/job-uid"

// record is the query for the job's Workload.
func (js *liveJobSet) record(workloads schema.GroupVersionResource) kube.Query {
	return kube.Query{Resource: workloads, Namespace: js.Metadata.Namespace, Labels: labels.Set{labelJobUID: string(js.Metadata.UID)}.String()}
}

// Wait watches a workload of the client's namespace until it has finished, and tells
// report of each change. It returns the last status that it saw, even with an error.
func Wait(ctx context.Context, c *kube.Client, name string, report func(Status)) (Status, error) {
	ctx = plan.Patient(ctx)
	js, err := get(ctx, c, name)
	if err != nil {
		return Status{}, err
	}
	s, err := track(ctx, c, js, report)
	if err == nil && s.State == Failed {
		// The cause is a courtesy; the pods may have gone, or be closed to this user.
		if pods, err := listPods(ctx, c, js); err == nil {
			if first := explain.FirstFailure(js.workers(pods)); first != nil {
				s.Reason = first.String()
			}
		}
	}
	return s, err
}

var (
	errFinished = errors.New("finished")
	errDeleted  = errors.New("was deleted before it finished")
)

// track watches a JobSet and Kueue's record of it.
func track(ctx context.Context, c *kube.Client, js *liveJobSet, report func(Status)) (Status, error) {
	last, m, records := status(js, nil), js.Metadata, js.record
	if last.State.Finished() {
		return last, nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		mu     sync.Mutex
		record *explain.Workload
		group  sync.WaitGroup
	)
	update := func(change func()) (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		if change(); ctx.Err() == nil {
			if last = status(js, record); last.State.Finished() {
				stop(errFinished)
			} else {
				report(last)
			}
		}
		return false, nil
	}
	group.Go(func() {
		stop(kube.Watch(ctx, c, jobSets(m.Namespace).Named(m.Name), func(live []*liveJobSet) (bool, error) {
			if len(live) == 0 || live[0].Metadata.UID != m.UID {
				return true, fmt.Errorf("workload %s %w", m.Name, errDeleted)
			}
			return update(func() { js = live[0] })
		}))
	})
	group.Go(func() {
		// The JobSet decides the result, so the wait goes on without Kueue's reasons if they cannot be read.
		_ = c.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
			return kube.Watch(ctx, c, records(gvr), func(live []*explain.Workload) (bool, error) {
				return update(func() { record = append(live, nil)[0] })
			})
		})
	})
	group.Wait()
	if last.State.Finished() {
		return last, nil
	}
	return last, context.Cause(ctx)
}
