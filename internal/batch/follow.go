package batch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/workload"
)

var errDone = errors.New("done")

// watch calls check, one call at a time, after each change to a job, its pods or Kueue's record of it.
func watch(ctx context.Context, c *kube.Client, job *batchv1.Job, check func(*batchv1.Job, Status, []*corev1.Pod) (done bool)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		mu     sync.Mutex
		group  sync.WaitGroup
		latest = job
		record workload.Record
		pods   []*corev1.Pod
	)
	update := func(change func()) {
		mu.Lock()
		defer mu.Unlock()
		if change(); ctx.Err() == nil && check(latest, status(latest, record, pods), pods) {
			stop(errDone)
		}
	}
	group.Go(func() {
		stop(kube.Watch(ctx, c, jobsOf(c).Named(job.Name), func(live []*batchv1.Job) (bool, error) {
			if len(live) == 0 || live[0].UID != job.UID {
				return true, fmt.Errorf("job %s was cancelled", job.Name)
			}
			update(func() { latest = live[0] })
			return false, nil
		}))
	})
	group.Go(func() {
		stop(kube.Watch(ctx, c, podsOf(job), func(live []*corev1.Pod) (bool, error) {
			update(func() { pods = inOrder(live) })
			return false, nil
		}))
	})
	group.Go(func() {
		workload.WatchRecord(ctx, c, job.UID, func(live workload.Record) { update(func() { record = live }) })
	})
	group.Wait()
	if err := context.Cause(ctx); !errors.Is(err, errDone) {
		return err
	}
	return nil
}

// Output receives what a job prints.
type Output struct {
	// Emit is called for one line at a time.
	Emit func(workload.Line) error
	// Notef is told why a part is missing.
	Notef func(format string, args ...any)
}

func started(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].ContainerID != ""
}

func (o Output) read(ctx context.Context, c *kube.Client, t tasks, pod *corev1.Pod, follow bool) error {
	line := workload.Line{Worker: t.name(pod), Container: containerName}
	if t.several {
		line.Label = line.Worker
	}
	return workload.PodLog(ctx, c, pod, line, workload.LogOptions{Follow: follow, Tail: -1, Notef: o.Notef}, o.Emit)
}

// Logs passes on a job's output so far, task by task.
func Logs(ctx context.Context, c *kube.Client, job *batchv1.Job, o Output) error {
	pods, err := listPods(ctx, c, job)
	t, errs := tasksOf(job), []error{err}
	for _, pod := range pods {
		if started(pod) {
			errs = append(errs, o.read(ctx, c, t, pod, false))
		}
	}
	if len(errs) == 1 && err == nil {
		o.Notef("Job %s has no pod that has started; --follow waits for one.", job.Name)
	}
	return errors.Join(errs...)
}

// Follow passes on a job's output as it comes, and tells report of its status, until it has finished.
// It returns the last status that it saw, even with an error.
func Follow(ctx context.Context, c *kube.Client, job *batchv1.Job, o Output, report func(Status)) (last Status, err error) {
	var mu sync.Mutex
	emit := o.Emit
	o.Emit = func(line workload.Line) error {
		mu.Lock()
		defer mu.Unlock()
		return emit(line)
	}
	streams, ctx := errgroup.WithContext(plan.Patient(ctx))
	t, seen := tasksOf(job), map[string]bool{}
	start := func(pods []*corev1.Pod) {
		for _, pod := range pods {
			if started(pod) && !seen[pod.Name] {
				seen[pod.Name] = true
				streams.Go(func() error { return o.read(ctx, c, t, pod, true) })
			}
		}
	}
	streams.Go(func() error {
		final := job
		err := watch(ctx, c, job, func(live *batchv1.Job, s Status, pods []*corev1.Pod) bool {
			if final, last = live, s; !s.State.Finished() {
				report(s)
			}
			start(pods)
			return s.State.Finished()
		})
		if err != nil {
			return err
		}
		// The news of the end may have overtaken that of the last pods.
		pods, err := listPods(ctx, c, job)
		if start(pods); final.Status.Failed > 0 {
			last.Reason = failure(final, pods)
		}
		return err
	})
	err = streams.Wait()
	return last, err
}
