package kube

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Delta is a wanted object that the cluster lacks, or holds differently.
type Delta struct {
	Want
	Change plan.Change
}

// Deltas is the difference between what is wanted and a cluster.
type Deltas []Delta

// Changes describes the deltas for a plan.
func (ds Deltas) Changes() []plan.Change {
	changes := make([]plan.Change, len(ds))
	for i, d := range ds {
		changes[i] = d.Change
	}
	return changes
}

// Wants returns what Apply must be given to close the deltas.
func (ds Deltas) Wants() []Want {
	wants := make([]Want, len(ds))
	for i, d := range ds {
		wants[i] = d.Want
	}
	return wants
}

// ChangeOf describes an action on a whole object.
func ChangeOf(action plan.Action, obj *unstructured.Unstructured) plan.Change {
	return plan.Change{Action: action, Kind: obj.GetKind(), Name: Name(obj)}
}

// Diff compares wants with the cluster, and changes nothing. A nil client stands for a
// cluster that does not exist yet. A change that takes a field from someone else has a Risk.
func (c *Client) Diff(ctx context.Context, wants []Want) (Deltas, error) {
	deltas := make(Deltas, len(wants))
	err := forEach(ctx, len(wants), func(ctx context.Context, i int) (err error) {
		deltas[i].Want = wants[i]
		deltas[i].Change, err = c.diff(ctx, wants[i])
		return err
	})
	return slices.DeleteFunc(deltas, func(d Delta) bool { return d.Change.Action == "" }), err
}

func (c *Client) diff(ctx context.Context, w Want) (plan.Change, error) {
	if c == nil {
		return ChangeOf(plan.Create, w.Unstructured), nil
	}
	live, err := c.Live(ctx, w.Unstructured)
	if err != nil || live == nil {
		return ChangeOf(plan.Create, w.Unstructured), err
	}
	o := compareOwnership(w, live)
	if o.settled {
		return plan.Change{}, nil
	}
	change := ChangeOf(plan.Update, live)
	result, err := c.patch(ctx, o.want, patchOptions{force: true, dryRun: true})
	switch {
	case transient(err) || apierrors.IsNotFound(err):
		// The webhook that would judge the object may be what the plan is about to mend.
		change.Fields = slices.DeleteFunc(changedFields(live, o.want), func(f plan.Field) bool { return f.To == "" })
	case err != nil:
		return plan.Change{}, fmt.Errorf("%s %s: %w", w.GetKind(), Name(live), err)
	default:
		if change.Fields = changedFields(live, result); len(change.Fields) == 0 {
			return plan.Change{}, nil
		}
	}
	attribute(&change, o.owners)
	return change, nil
}

// Live reads the cluster's copy of obj. It is nil if there is none, or no such kind.
func (c *Client) Live(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	q, err := c.Locate(ctx, obj)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return Get[unstructured.Unstructured](ctx, c, q, obj.GetName())
}

// forEach runs f for each index, several at a time, and stops at the first failure.
func forEach(ctx context.Context, n int, f func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i := range n {
		group.Go(func() error { return f(ctx, i) })
	}
	return group.Wait()
}
