package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// List returns the workloads of a namespace, or of all if that is empty, oldest first.
// Every JobSet is one, whoever submitted it. A cluster without JobSet has none.
func List(ctx context.Context, c *kube.Client, namespace string) ([]Status, error) {
	var (
		sets    []*liveJobSet
		lines   *lineup
		ignored bool
	)
	group, gctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if sets, err = kube.ListMany[*liveJobSet](gctx, c, jobSets(namespace)); apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	group.Go(func() (err error) {
		lines, err = surveyLines(gctx, c, namespace)
		return err
	})
	group.Go(func() error {
		ignored = explain.Ignores(readFrameworks(gctx, c), "JobSet") != nil
		return nil
	})
	err := group.Wait()
	if err == nil {
		err = lines.complete(ctx, c, heldBack(sets))
	}
	if err != nil {
		return nil, explainOutage(ctx, c, err)
	}
	all := Statuses(sets, lines.Peers, lines.queues)
	for i := range all {
		if ignored && all[i].Reason == unreported {
			all[i].Reason = "Kueue's JobSet integration is off"
		}
	}
	slices.SortFunc(all, func(a, b Status) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// heldBack returns the UIDs of the jobs whose status depends on what Kueue says.
func heldBack(sets []*liveJobSet) (uids []string) {
	for _, js := range sets {
		if js.Spec.Suspend {
			uids = append(uids, string(js.Metadata.UID))
		}
	}
	return uids
}

// LiveJobSet is what to decode a JobSet into for Statuses.
type LiveJobSet = liveJobSet

// Statuses is List, in no order, for a caller that watches the objects itself.
func Statuses(sets []*LiveJobSet, peers explain.Peers, queues []kueue.LocalQueue) []Status {
	all := make([]Status, len(sets))
	for i, js := range sets {
		all[i] = jobSetStatus(js)
	}
	consultAll(all, peers, queues)
	return all
}

// consultAll adds what Kueue says of each job, and its place in line.
func consultAll(all []Status, peers explain.Peers, queues []kueue.LocalQueue) {
	records, places := byJob(peers), peers.Places(queues)
	for i := range all {
		s := &all[i]
		if s.consult(records[s.uid]); s.State == Queued || s.State == Preempted {
			s.Place = places[s.uid]
		}
	}
}

// optional is for Kueue's objects, which only add to what JobSets say: it is no error if there are none to be had.
func optional(err error) error {
	if errors.Is(err, kube.ErrNoKueue) || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// Get returns one workload of the client's namespace as its JobSet shows it, without Kueue's reasons.
func Get(ctx context.Context, c *kube.Client, name string) (Status, error) {
	js, err := get(ctx, c, name)
	if err != nil {
		return Status{}, err
	}
	return jobSetStatus(js), nil
}

func get(ctx context.Context, c *kube.Client, name string) (*liveJobSet, error) {
	js, err := kube.Get[liveJobSet](ctx, c, jobSets(c.Namespace), name)
	if js != nil || err != nil {
		return js, err
	}
	// This read only improves the message, so its failure changes nothing.
	if job, _ := kube.Get[LiveJob](ctx, c, PlainJobs(c.Namespace), name); job != nil && job.Metadata.Labels[LabelBatch] != "" {
		return nil, fmt.Errorf("%s is a batch job: use `slipway job logs`, `job info` or `job cancel`", name)
	}
	return nil, noWorkload(c, name)
}

// LabelBatch marks the Jobs of batch, run and shell.
const LabelBatch = "slipway.dev/batch"

func noWorkload(c *kube.Client, name string) error {
	return fmt.Errorf("there is no workload %s in namespace %s of cluster %s; `slipway workload list` shows the ones there are", name, c.Namespace, c.Name)
}

// Names returns the names of the workloads in the client's namespace.
func Names(ctx context.Context, c *kube.Client) ([]string, error) {
	all, err := listMetadata(ctx, c, jobSets(c.Namespace))
	return names(all), err
}

func listMetadata(ctx context.Context, c *kube.Client, q kube.Query) ([]metav1.PartialObjectMetadata, error) {
	return kube.List[metav1.PartialObjectMetadata](ctx, c, q.Metadata())
}
