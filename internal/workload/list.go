package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/kube"
)

// List returns the workloads of a namespace, or of all if that is empty, oldest first.
// Every JobSet is one, whoever submitted it. A cluster without JobSet has none.
func List(ctx context.Context, c *kube.Client, namespace string) ([]Status, error) {
	all := []Status{}
	records := map[types.UID]*liveWorkload{}
	group, gctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		err := kube.Each(gctx, c, jobSets(namespace), func(js *liveJobSet) { all = append(all, jobSetStatus(js)) })
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	group.Go(func() error {
		return withRecords(c, namespace, func(q kube.Query) error {
			return kube.Each(gctx, c, q, func(wl *liveWorkload) {
				for _, owner := range wl.Metadata.OwnerReferences {
					records[owner.UID] = wl
				}
			})
		})
	})
	if err := group.Wait(); err != nil {
		return nil, explainOutage(ctx, c, err)
	}
	for i := range all {
		all[i].consult(records[all[i].uid])
	}
	slices.SortFunc(all, func(a, b Status) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// withRecords reads Kueue's Workloads. They only add to what JobSets say, so it is no error if there are none to be had.
func withRecords(c *kube.Client, namespace string, read func(kube.Query) error) error {
	err := c.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
		return read(kube.Query{Resource: gvr, Namespace: namespace})
	})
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
	if js == nil && err == nil {
		err = fmt.Errorf("there is no workload %s in namespace %s of cluster %s; `slipway workload list` shows the ones there are", name, c.Namespace, c.Name)
	}
	return js, err
}
