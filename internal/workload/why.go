package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// Report is a workload's status, and why it is so.
type Report struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	State     State  `json:"status"`
	explain.Explanation
}

// Commander writes out `slipway workload VERB NAME`, aimed at the cluster.
type Commander func(verb, name string) string

// OfBatch writes out `slipway job VERB NAME`.
func (c Commander) OfBatch(verb, name string) string {
	return strings.Replace(c(verb, name), " workload ", " job ", 1)
}

// Why explains a JobSet or a Job of the client's namespace.
func Why(ctx context.Context, c *kube.Client, name string, command Commander) (Report, error) {
	q, err := inquire(ctx, c, name, command)
	if err != nil {
		return Report{}, err
	}
	return q.report(), nil
}

// inquiry gathers the snapshot of one job. It reads the job, then at once all that its state calls for.
// A third round trip is for the few waits that nodes or events explain.
type inquiry struct {
	explain.Snapshot
	client *kube.Client
	job    *found

	reading sync.WaitGroup
	mu      sync.Mutex
}

func inquire(ctx context.Context, c *kube.Client, name string, command Commander) (*inquiry, error) {
	job, err := findJob(ctx, c, name)
	if err != nil {
		return nil, err
	}
	q := &inquiry{client: c, job: job}
	q.Command = func(verb string) string {
		if verb == "logs" && q.Job.Batch {
			return command.OfBatch(verb, job.Metadata.Name)
		}
		return command(verb, job.Metadata.Name)
	}
	q.Job, q.Workers = job.describe(), job.workers(job.pods)
	q.read(func() error { return job.podsErr })
	state := jobSetStatus(job.liveJobSet).State
	if state == Queued {
		q.readLine(ctx)
	} else {
		q.readRun(ctx, state)
	}
	if state == Queued || state == Starting {
		q.reading.Go(func() { q.Kueue, _ = ReadController(ctx, c, "Kueue") })
		q.reading.Go(func() { q.Frameworks = readFrameworks(ctx, c) })
		if !job.isJob() {
			q.reading.Go(func() { q.JobSet, _ = ReadController(ctx, c, "JobSet") })
		}
	}
	q.reading.Wait()
	if state == Queued {
		if q.awaitKueue(ctx) {
			q.readLine(ctx)
			q.reading.Wait()
		}
		q.followUp(ctx)
	}
	slices.Sort(q.Unread)
	q.Unread, q.Now = slices.Compact(q.Unread), time.Now()
	return q, context.Cause(ctx)
}

func (q *inquiry) report() Report {
	return Report{q.Job.Name, q.Job.Namespace, q.Job.Kind, status(q.job.liveJobSet, q.Workload).State, explain.Why(&q.Snapshot)}
}

func (f *found) describe() explain.Job {
	s := jobSetStatus(f.liveJobSet)
	job := explain.Job{
		Kind: f.Kind, Name: s.Name, Namespace: s.Namespace, Queue: s.Queue, Created: s.Created, Restarts: s.Restarts,
		Suspended: f.Spec.Suspend, Ready: s.State == Running, Succeeded: s.State == Succeeded, Conditions: f.Status.Conditions,
		Batch: f.isJob() && f.Metadata.Labels[LabelBatch] != "",
	}
	if s.State == Failed {
		failed := explain.Holds(job.Conditions, "Failed")
		job.Failure = cmp.Or(failed.Message, failed.Reason, "it failed")
	}
	for i := range f.whole.Spec.ReplicatedJobs {
		set := podsOf(&f.whole.Spec.ReplicatedJobs[i])
		job.PodSets, job.Pods = append(job.PodSets, set), job.Pods+int(set.Count)
	}
	return job
}

// read starts a read whose failure costs only what it would have told.
func (q *inquiry) read(do func() error) {
	q.reading.Go(func() {
		if err := do(); err != nil {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.Unread = append(q.Unread, err.Error())
		}
	})
}

// awaitKueue gives Kueue until a job is a few seconds old to say its first word, so that asking straight after submitting gets an answer.
// It reports whether it had to wait.
func (q *inquiry) awaitKueue(ctx context.Context) bool {
	const patience = 3 * time.Second
	left := min(patience-time.Since(q.Job.Created), patience) // The two clocks may differ.
	if left <= 0 || q.Job.Queue == "" || q.WorkloadUnread || q.Workload != nil && len(q.Workload.Status.Conditions) > 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	_ = q.client.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
		return kube.Watch(ctx, q.client, q.job.record(gvr), func(live []*explain.Workload) (bool, error) {
			return len(live) > 0 && len(live[0].Status.Conditions) > 0, nil
		})
	})
	return true
}

// readLine reads what a job that is held back depends on.
func (q *inquiry) readLine(ctx context.Context) {
	q.read(func() (err error) {
		q.Peers, err = readPeers(ctx, q.client, q.Job.Namespace)
		q.Workload, q.WorkloadUnread = byJob(q.Peers)[q.job.Metadata.UID], err != nil
		return err
	})
	q.read(func() error {
		var group errgroup.Group
		queues := new(explain.Queues)
		for _, read := range queueReads(ctx, q.client, queues) {
			group.Go(read)
		}
		err := group.Wait()
		if err == nil {
			q.Queues = queues
		}
		return err
	})
	q.read(func() error { return listKueue(ctx, q.client, "admissionchecks", "", &q.Checks) })
}

func (q *inquiry) followUp(ctx context.Context) {
	defer q.reading.Wait()
	about := func(uid types.UID) string {
		return fields.OneTermEqualSelector("involvedObject.uid", string(uid)).String()
	}
	switch w := q.Workload; {
	case w == nil:
		q.readEvents(ctx, about(q.job.Metadata.UID), nil)
	case w.Unplaced():
		q.readNodes(ctx, "")
	case w.FailedCheck():
		q.readEvents(ctx, about(w.Metadata.UID), nil)
	case explain.Holds(w.Status.Conditions, "Finished") != nil && status(q.job.liveJobSet, w).State == Failed:
		q.Job.Failure = status(q.job.liveJobSet, w).Reason
	}
}

// readRun reads what a job that has been let run depends on.
func (q *inquiry) readRun(ctx context.Context, state State) {
	q.read(func() (err error) {
		q.Workload, err = readRecord(ctx, q.client, q.job.liveJobSet)
		q.WorkloadUnread = err != nil
		return optional(err)
	})
	if state == Starting {
		// Every waiting Workload has events, and they would be most of the list.
		q.readEvents(ctx, fields.OneTermNotEqualSelector("involvedObject.kind", "Workload").String(), q.job.parts())
	}
	culprit := explain.FirstFailure(q.Workers)
	switch {
	case state == Succeeded:
		return
	case q.Unscheduled():
		q.readNodes(ctx, "")
		q.read(func() error {
			claims, err := kube.List[corev1.PersistentVolumeClaim](ctx, q.client, kube.Core("persistentvolumeclaims", q.Job.Namespace))
			if err == nil {
				q.Claims = append([]corev1.PersistentVolumeClaim{}, claims...)
			}
			return err
		})
	case culprit != nil && culprit.Disrupted():
		q.readNodes(ctx, culprit.Pod.Spec.NodeName)
	}
	if culprit != nil && culprit.Exit != nil && !culprit.Disrupted() {
		q.read(func() error { return q.readLog(ctx, culprit) })
	}
}

// readRecord returns a job's Workload, or nil.
func readRecord(ctx context.Context, c *kube.Client, js *liveJobSet) (*explain.Workload, error) {
	var own explain.Peers
	err := c.WithKueue("workloads", func(gvr schema.GroupVersionResource) (err error) {
		own.All, err = kube.List[*explain.Workload](ctx, c, js.record(gvr))
		return err
	})
	return byJob(own)[js.Metadata.UID], err
}

// readNodes reads one node or all, and keeps only what placement depends on.
func (q *inquiry) readNodes(ctx context.Context, name string) {
	q.read(func() error {
		nodes := []corev1.Node{}
		keep := func(n *corev1.Node) {
			n.Annotations = nil
			nodes = append(nodes, *n)
		}
		var err error
		if name == "" {
			err = q.client.EachNode(ctx, keep)
		} else {
			err = kube.Each(ctx, q.client, kube.Core("nodes", "").Named(name), keep)
		}
		if err == nil {
			q.Nodes = nodes
		}
		return err
	})
}

// parts returns the names of the job, its Jobs, its pods and their claims.
func (f *found) parts() map[string]bool {
	parts := map[string]bool{f.Metadata.Name: true}
	for _, rj := range f.Spec.ReplicatedJobs {
		for i := range rj.Replicas {
			parts[fmt.Sprintf("%s-%s-%d", f.Metadata.Name, rj.Name, i)] = true
		}
	}
	for _, pod := range f.pods {
		parts[pod.Name] = true
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				parts[claim.ClaimName] = true
			}
		}
	}
	return parts
}

// readEvents keeps the events of the objects that are named, or all if none is. Those of an earlier job of the same name are dropped.
func (q *inquiry) readEvents(ctx context.Context, selector string, names map[string]bool) {
	q.read(func() error {
		events := kube.Core("events", q.Job.Namespace)
		events.Fields = selector
		err := kube.Each(ctx, q.client, events, func(e *corev1.Event) {
			if (names == nil || names[e.InvolvedObject.Name]) && (!kube.LastSeen(e).Before(q.Job.Created) || e.InvolvedObject.Kind == "PersistentVolumeClaim") {
				q.Events = append(q.Events, *e)
			}
		})
		slices.SortStableFunc(q.Events, func(a, b corev1.Event) int { return kube.LastSeen(&a).Compare(kube.LastSeen(&b)) })
		return err
	})
}

func (q *inquiry) readLog(ctx context.Context, c *explain.Culprit) error {
	const lines, width = 10, 500
	options := &corev1.PodLogOptions{Container: c.Container, Previous: c.Earlier, TailLines: new(int64(lines))}
	body, err := q.client.Core.CoreV1().Pods(c.Pod.Namespace).GetLogs(c.Pod.Name, options).Stream(ctx)
	if err != nil {
		return fmt.Errorf("read the log of worker %s: %w", c.Name, err)
	}
	return eachLine(body, func(line string) error {
		// A progress bar redraws one line over and over.
		line = strings.TrimRight(line, "\r\n")
		q.Log = append(q.Log, fmt.Sprintf("%.*s", width, line[strings.LastIndex(line, "\r")+1:]))
		return nil
	})
}
