package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-dev/slipway/internal/kube"
)

const labelJobUID = "kueue.x-k8s.io/job-uid"

// Wait watches a workload of the client's namespace until it has finished, and tells
// report of each change. It returns the last status that it saw, even with an error.
func Wait(ctx context.Context, c *kube.Client, name string, report func(Status)) (Status, error) {
	js, err := get(ctx, c, name)
	if err != nil {
		return Status{}, err
	}
	s, err := track(ctx, c, js, report)
	if err == nil && s.State == Failed {
		// The cause is a courtesy; the pods may have gone, or be closed to this user.
		if pods, err := listPods(ctx, c, js); err == nil {
			if cause := firstFailure(js, pods); cause != "" {
				s.Reason = cause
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
	last, m := status(js, nil), js.Metadata
	if last.State.Finished() {
		return last, nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		mu     sync.Mutex
		record *liveWorkload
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
		_ = withRecords(c, m.Namespace, func(q kube.Query) error {
			q.Labels = labels.Set{labelJobUID: string(m.UID)}.String()
			return kube.Watch(ctx, c, q, func(live []*liveWorkload) (bool, error) {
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

// firstFailure names the worker whose failure came first. The others were most likely stopped because of it.
func firstFailure(js *liveJobSet, pods []*corev1.Pod) string {
	const terminated = 143
	var (
		cause     string
		when      time.Time
		bystander bool
	)
	for _, pod := range pods {
		for _, c := range pod.Status.ContainerStatuses {
			end := c.State.Terminated
			if end == nil || end.ExitCode == 0 {
				continue
			}
			stopped := end.ExitCode == terminated || pod.DeletionTimestamp != nil
			if cause != "" && (stopped && !bystander || stopped == bystander && !end.FinishedAt.Time.Before(when)) {
				continue
			}
			when, bystander = end.FinishedAt.Time, stopped
			cause = fmt.Sprintf("worker %s exited with code %d", js.worker(pod).name, end.ExitCode)
			if end.Reason != "" && end.Reason != "Error" {
				cause += " (" + end.Reason + ")"
			}
		}
	}
	return cause
}
