package top

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Feed keeps a copy of a cluster up to date, with one watch for each kind of object.
type Feed struct {
	client *kube.Client
	known  []Pool
	// changed holds one signal however many changes there were, so a slow reader skips snapshots.
	changed chan struct{}

	mu      sync.Mutex
	loading map[string]bool
	unread  map[string]string
	broken  time.Time
	err     error

	nodes         []*node
	pods          []*pod
	jobSets       []*workload.LiveJobSet
	plainJobs     []*workload.LiveJob
	workloads     []*explain.Workload
	localQueues   []*kueue.LocalQueue
	clusterQueues []*queuesync.LiveQueue
}

// Watch follows a cluster until ctx ends. Namespace, if set, limits the jobs; known is the pools that may have no nodes.
func Watch(ctx context.Context, c *kube.Client, namespace string, known []Pool) *Feed {
	f := &Feed{client: c, known: known, changed: make(chan struct{}, 1), loading: map[string]bool{}, unread: map[string]string{}}
	ctx = plan.WithReporter(ctx, func(plan.State, string) { f.change(func() { f.broken = time.Now() }) })
	f.mu.Lock()
	defer f.mu.Unlock()
	placed := kube.Core("pods", "")
	placed.Fields = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed,metadata.namespace!=kube-system"
	queues := kueue.GroupVersion.WithResource
	follow(ctx, f, kube.Core("nodes", ""), false, &f.nodes)
	follow(ctx, f, placed, true, &f.pods)
	follow(ctx, f, kube.Query{Resource: jobset.GroupVersion.WithResource("jobsets"), Namespace: namespace}, namespace == "", &f.jobSets)
	follow(ctx, f, workload.PlainJobs(namespace), namespace == "", &f.plainJobs)
	follow(ctx, f, kube.Query{Resource: queues("workloads")}, true, &f.workloads)
	follow(ctx, f, kube.Query{Resource: queues("localqueues")}, true, &f.localQueues)
	follow(ctx, f, kube.Query{Resource: queues("clusterqueues")}, false, &f.clusterQueues)
	return f
}

func (f *Feed) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// follow keeps into up to date. If the query may narrow, a user who cannot see all namespaces gets the client's.
func follow[T any](ctx context.Context, f *Feed, q kube.Query, mayNarrow bool, into *[]*T) {
	kind := q.Resource.Resource
	f.loading[kind] = true
	watchAs := func(version schema.GroupVersionResource) error {
		q.Resource = version
		return kube.Watch(ctx, f.client, q, func(all []*T) (bool, error) {
			f.change(func() {
				*into, f.broken = all, time.Time{}
				delete(f.loading, kind)
			})
			return false, nil
		})
	}
	watch := func() error {
		if q.Resource.Group == kube.KueueGroup {
			return f.client.WithKueue(kind, watchAs)
		}
		return watchAs(q.Resource)
	}
	go func() {
		err := watch()
		if mayNarrow && apierrors.IsForbidden(err) {
			q.Namespace = f.client.Namespace
			f.change(func() { f.unread[kind] = "you may watch these only in namespace " + q.Namespace })
			err = watch()
		}
		f.change(func() {
			*into = nil
			switch delete(f.loading, kind); {
			case apierrors.IsForbidden(err):
				f.unread[kind] = "you may not watch these"
			case apierrors.IsNotFound(err), errors.Is(err, kube.ErrNoKueue):
				f.unread[kind] = "the cluster has no such API"
			default:
				f.err = err
			}
		})
	}()
}

// Next waits until every kind has been read and something has changed since the last call.
func (f *Feed) Next(ctx context.Context) (*Snapshot, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-f.changed:
			if s, err := f.snapshot(); s != nil || err != nil {
				return s, err
			}
		}
	}
}

func (f *Feed) snapshot() (*Snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.err != nil:
		return nil, f.err
	case len(f.loading) > 0:
		return nil, nil
	}
	s := &Snapshot{Cluster: f.client.Name, Time: time.Now(), Pools: tally(f.known, f.nodes, f.pods), Queues: []queuesync.Queue{}, broken: f.broken}
	if f.unread["nodes"] != "" {
		s.Pools = []Pool{} // The known pools are not known to be empty.
	}
	for _, q := range f.clusterQueues {
		s.Queues = append(s.Queues, q.Usage())
	}
	slices.SortFunc(s.Queues, func(a, b queuesync.Queue) int { return strings.Compare(a.Name, b.Name) })
	var local []kueue.LocalQueue
	for _, q := range f.localQueues {
		local = append(local, *q)
	}
	jobs := slices.Clone(f.jobSets)
	for _, job := range f.plainJobs {
		jobs = append(jobs, job.JobSet())
	}
	s.Jobs = workload.Statuses(jobs, explain.Peers{All: f.workloads, Partial: f.unread["workloads"] != ""}, local)
	slices.SortFunc(s.Jobs, inOrder)
	kindsBy := map[string][]string{}
	for _, kind := range slices.Sorted(maps.Keys(f.unread)) {
		kindsBy[f.unread[kind]] = append(kindsBy[f.unread[kind]], kind)
	}
	for _, why := range slices.Sorted(maps.Keys(kindsBy)) {
		s.Unread = append(s.Unread, strings.Join(kindsBy[why], ", ")+": "+why)
	}
	return s, nil
}
