package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// readPeers reads the Workloads of all namespaces, since they share quota, or of one if the user may see no more.
func readPeers(ctx context.Context, c *kube.Client, namespace string) (peers explain.Peers, err error) {
	if peers.All, err = listWorkloads(ctx, c, ""); apierrors.IsForbidden(err) {
		peers.Partial = true
		peers.All, err = listWorkloads(ctx, c, namespace)
	}
	return peers, err
}

func listWorkloads(ctx context.Context, c *kube.Client, namespace string) (all []*explain.Workload, err error) {
	err = c.WithKueue("workloads", func(gvr schema.GroupVersionResource) (err error) {
		all, err = kube.ListMany[*explain.Workload](ctx, c, kube.Query{Resource: gvr, Namespace: namespace})
		return err
	})
	return all, err
}

// byJob finds Workloads by their job's UID. Of several, the newest is the one in force.
func byJob(peers explain.Peers) map[types.UID]*explain.Workload {
	records := map[types.UID]*explain.Workload{}
	for _, w := range peers.All {
		if old := records[w.Owner().UID]; old == nil || old.Metadata.CreationTimestamp.Before(&w.Metadata.CreationTimestamp) {
			records[w.Owner().UID] = w
		}
	}
	return records
}

// lineup is what a list of jobs needs of Kueue: the Workloads of the jobs that are held back, and whatever
// else waits in their lines. Most of a large cluster's Workloads are neither, and are not read.
type lineup struct {
	explain.Peers
	queues []kueue.LocalQueue

	query kube.Query
	// unread is nil if All is every Workload of the query. Otherwise All is empty, and this has the names of those that wait.
	unread map[string]bool
}

// surveyLines does all that can be done before the jobs of a namespace, or of all if that is empty, are known.
func surveyLines(ctx context.Context, c *kube.Client, namespace string) (*lineup, error) {
	l := &lineup{}
	var reads errgroup.Group
	var allQueues bool
	reads.Go(func() error {
		err := listKueue(ctx, c, "localqueues", "", &l.queues)
		if allQueues = !apierrors.IsForbidden(err); !allQueues {
			err = listKueue(ctx, c, "localqueues", cmp.Or(namespace, c.Namespace), &l.queues)
		}
		return optional(err)
	})
	err := l.survey(ctx, c, namespace)
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	switch {
	case namespace == "" && apierrors.IsForbidden(err):
		l.Partial, err = true, l.survey(ctx, c, c.Namespace)
	case !allQueues:
		l.Partial = true // Who else leads to the same ClusterQueues cannot be told.
	case namespace != "" && err == nil && l.shared(namespace):
		if err = l.survey(ctx, c, ""); apierrors.IsForbidden(err) {
			l.Partial = true
		}
	}
	return l, optional(err)
}

// shared reports whether jobs of other namespaces can stand in the same line as those of this one.
func (l *lineup) shared(namespace string) bool {
	own := map[kueue.ClusterQueueReference]bool{}
	for _, q := range l.queues {
		if q.Namespace == namespace {
			own[q.Spec.ClusterQueue] = true
		}
	}
	return slices.ContainsFunc(l.queues, func(q kueue.LocalQueue) bool { return q.Namespace != namespace && own[q.Spec.ClusterQueue] })
}

// survey reads the Workloads if they are few, and otherwise only which of them wait. If it fails, l stays as it was.
func (l *lineup) survey(ctx context.Context, c *kube.Client, namespace string) error {
	return c.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
		q := kube.Query{Resource: gvr, Namespace: namespace}
		all, whole, err := kube.ListStart[*explain.Workload](ctx, c, q)
		var unread map[string]bool
		if err == nil && !whole {
			// A release whose table lacks a column only makes more of them seem to wait.
			all, unread = nil, map[string]bool{}
			q.Since, err = c.EachRow(ctx, q, func(row *kube.Row) {
				if row.Text("Reserved in") == "" && row.Text("Finished") != "True" {
					unread[row.Text("Name")] = true
				}
			})
		}
		if err == nil {
			l.All, l.query, l.unread = all, q, unread
		}
		return err
	})
}

// complete reads what the survey left out. Held is the jobs that are held back.
func (l *lineup) complete(ctx context.Context, c *kube.Client, held []string) (err error) {
	// A selector of so many UIDs keeps a URL under the 8 kB that any proxy takes.
	const perSelector, mostStrays = 150, 32
	if l.unread == nil || len(held) == 0 {
		return nil
	}
	if len(l.unread) <= len(held)+mostStrays {
		var byUID []kube.Query
		for uids := range slices.Chunk(held, perSelector) {
			byUID = append(byUID, l.query.Labelled(labelJobUID+" in ("+strings.Join(uids, ",")+")"))
		}
		if err := l.add(ctx, c, byUID); err != nil {
			return err
		}
	}
	// What is left are jobs of another kind, or of another namespace.
	if len(l.unread) > mostStrays {
		l.All, err = listWorkloads(ctx, c, l.query.Namespace)
		return err
	}
	var byName []kube.Query
	for name := range l.unread {
		byName = append(byName, l.query.Named(name))
	}
	return l.add(ctx, c, byName)
}

func (l *lineup) add(ctx context.Context, c *kube.Client, queries []kube.Query) error {
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	for _, q := range queries {
		reads.Go(func() error {
			return kube.Each(ctx, c, q, func(w *explain.Workload) {
				mu.Lock()
				defer mu.Unlock()
				l.All = append(l.All, w)
				delete(l.unread, w.Metadata.Name)
			})
		})
	}
	return reads.Wait()
}
