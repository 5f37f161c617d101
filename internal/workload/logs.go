package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// LogOptions says which of a workload's output to read.
type LogOptions struct {
	// Worker is a worker's name or rank. Empty means all, or the head of a Pathways job that runs a command.
	Worker string
	// Container is one container, which may be a sidecar. Empty means all but the sidecars.
	Container string
	// Follow goes on, through queueing and restarts, until the workload has finished.
	Follow bool
	// Tail is how many of each container's earlier lines to start with. Negative means all.
	Tail int64
	// Notef is told why there is nothing to read, or why a part is missing.
	Notef func(format string, args ...any)
	// Report, if set, is told of each status while following.
	Report func(Status)
}

// Line is one line of a container's output.
type Line struct {
	Worker    string `json:"worker"`
	Container string `json:"container"`
	// Text is the bytes as they were written, with the newline if there was one.
	Text string `json:"text"`
	// Label tells the line's source from the others. It is empty when there is only one.
	Label string `json:"-"`
}

// logReader reads the output of one workload.
type logReader struct {
	LogOptions
	client  *kube.Client
	js      *liveJobSet
	several bool

	mu   sync.Mutex
	emit func(Line) error
}

// source is one run of one container.
type source struct {
	pod, container, id string
	line               Line
}

// Logs passes a workload's output to emit, one line at a time: worker by worker, or as it comes when following.
func Logs(ctx context.Context, c *kube.Client, name string, o LogOptions, emit func(Line) error) error {
	js, err := get(ctx, c, name)
	if err != nil {
		return err
	}
	// The Pathways workers' own logs would drown the output of the user's one command.
	if jobs := js.Spec.ReplicatedJobs; o.Worker+o.Container == "" && len(jobs) > 0 && jobs[0].Name == headJob && len(jobs[0].pod().InitContainers) > 0 {
		o.Worker = js.workerAt(headJob, 0, 0).name
	}
	count, err := js.selected(o)
	if err != nil {
		return err
	}
	pods, err := listPods(ctx, c, js)
	if err != nil {
		return err
	}
	r := &logReader{LogOptions: o, client: c, js: js, several: count > 1, emit: emit}
	sources, s := r.sources(pods), jobSetStatus(js)
	switch {
	case o.Follow && !s.State.Finished():
		return r.follow(ctx, sources)
	case len(sources) > 0:
		return r.readAll(ctx, sources)
	case s.State.Finished() && o.Worker != "" && len(pods) > 0:
		o.Notef("Worker %s of workload %s left no log. Without --worker, this prints those of the pods that remain.", o.Worker, name)
	case s.State.Finished():
		o.Notef("The pods of workload %s have been deleted, and their logs with them.", name)
	default:
		o.Notef("Workload %s has no output yet; --follow waits for it.", name)
	}
	return nil
}

// sources returns the containers that are asked for and have started.
func (r *logReader) sources(pods []*corev1.Pod) []source {
	var sources []source
	for _, pod := range pods {
		w, containers := r.js.worker(pod), pod.Status.ContainerStatuses
		if r.Container != "" {
			containers = slices.DeleteFunc(slices.Concat(containers, pod.Status.InitContainerStatuses), func(c corev1.ContainerStatus) bool { return c.Name != r.Container })
		}
		for _, c := range containers {
			if !w.is(r.Worker) || c.ContainerID == "" {
				continue
			}
			line := Line{Worker: w.name, Container: c.Name}
			if r.several {
				if line.Label = w.name; len(containers) > 1 {
					line.Label += "/" + c.Name
				}
			}
			sources = append(sources, source{pod.Name, c.Name, c.ContainerID, line})
		}
	}
	return sources
}

// readAll prints sources in order, while the next few are being opened.
func (r *logReader) readAll(ctx context.Context, sources []source) error {
	const ahead = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(ahead)
	turn := make(chan struct{})
	close(turn)
	var unread []error
	for _, src := range sources {
		mine, next := turn, make(chan struct{})
		turn = next
		group.Go(func() error {
			defer close(next)
			body, err := r.open(ctx, src, &corev1.PodLogOptions{TailLines: r.tail()})
			if <-mine; err != nil {
				// One lost node must not hide what the other workers said.
				if !apierrors.IsNotFound(err) {
					unread = append(unread, err)
				}
				return nil
			}
			return eachLine(body, func(text string) error { return r.send(src, text) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(unread...)
}

// follow streams each container from when it starts, until the workload has ended and all have been read.
func (r *logReader) follow(ctx context.Context, running []source) error {
	streams, ctx := errgroup.WithContext(plan.Patient(ctx))
	seen := map[string]bool{}
	start := func(sources []source, tail *int64) {
		for _, src := range sources {
			if !seen[src.id] {
				seen[src.id] = true
				streams.Go(func() error { return r.stream(ctx, src, tail) })
			}
		}
	}
	if start(running, r.tail()); len(running) == 0 {
		r.Notef("Waiting for workload %s to start.", r.js.Metadata.Name)
	}
	streams.Go(func() error {
		watching, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		news := &commentary{notef: r.Notef, last: jobSetStatus(r.js)}
		streams.Go(func() error {
			_, err := track(watching, r.client, r.js, func(s Status) {
				if news.status(s); r.Report != nil {
					r.Report(s)
				}
			})
			stop(cmp.Or(err, errFinished))
			return nil
		})
		err := kube.Watch(watching, r.client, r.js.pods(), func(pods []*corev1.Pod) (bool, error) {
			pods = r.js.own(pods)
			news.pods(pods)
			start(r.sources(pods), nil)
			return false, nil
		})
		if errors.Is(err, errDeleted) {
			r.Notef("Workload %s was deleted.", r.js.Metadata.Name)
			return nil
		} else if !errors.Is(err, errFinished) {
			return err
		}
		// The news of the end may have overtaken that of the last pods.
		pods, err := listPods(ctx, r.client, r.js)
		start(r.sources(pods), nil)
		return err
	})
	return streams.Wait()
}
