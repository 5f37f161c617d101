package kube

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	return plan.Change{Action: action, Kind: obj.GetKind(), Name: Name(obj), UID: string(obj.GetUID())}
}

// Diff compares wants with the cluster, and changes nothing. A nil client stands for a
// cluster that does not exist yet. A change that takes a field from someone else has a Risk.
func (c *Client) Diff(ctx context.Context, wants []Want) (Deltas, error) {
	lives, err := c.LiveAll(ctx, Objects(wants))
	if err != nil {
		return nil, err
	}
	return c.DiffLive(ctx, wants, lives)
}

// DiffLive is Diff for a caller that has read the cluster's copies already.
func (c *Client) DiffLive(ctx context.Context, wants []Want, lives []*unstructured.Unstructured) (Deltas, error) {
	deltas := make(Deltas, len(wants))
	changed := func() Deltas {
		return slices.DeleteFunc(slices.Clone(deltas), func(d Delta) bool { return d.Change.Action == "" })
	}
	// Definitions go first, because the server cannot judge an object by a schema that it has yet to be given.
	for _, definitions := range []bool{true, false} {
		redefined := definedBy(changed().Wants())
		err := forEach(ctx, len(wants), func(ctx context.Context, i int) (err error) {
			if w := wants[i]; definitions == (stageOf(w.GetKind()) == stageDefinitions) {
				deltas[i].Want = w
				deltas[i].Change, err = c.diff(ctx, w, lives[i], redefined[w.GroupVersionKind().GroupKind()])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return changed(), nil
}

func (c *Client) diff(ctx context.Context, w Want, live *unstructured.Unstructured, redefined bool) (plan.Change, error) {
	if live == nil {
		return ChangeOf(plan.Create, w.Unstructured), nil
	}
	o := compareOwnership(w, live)
	if o.settled {
		return plan.Change{}, nil
	}
	change := ChangeOf(plan.Update, live)
	result, err := c.patch(ctx, o.want, patchOptions{manager: w.Manager, force: true, dryRun: true})
	switch {
	case transient(err) || apierrors.IsNotFound(err) || err != nil && redefined:
		// The webhook or the schema that would judge the object may be what the plan is about to mend.
		change.Fields = statedFields(live, o.want)
	case w.Replaceable && immutable(err):
		change.Action, change.Fields = plan.Replace, statedFields(live, o.want)
		change.Risk = "a field that cannot change in place differs, so the object is deleted and made again"
		return change, nil
	case err != nil:
		return plan.Change{}, describe(w.Unstructured, err)
	default:
		if change.Fields = changedFields(live, result); len(change.Fields) == 0 {
			return plan.Change{}, nil
		}
	}
	attribute(&change, o.owners)
	return change, nil
}

func statedFields(live, want *unstructured.Unstructured) []plan.Field {
	return slices.DeleteFunc(changedFields(live, want), func(f plan.Field) bool { return f.To == "" })
}

// immutable reports whether an object was refused only for changing what cannot change. Each kind has its own words for that.
func immutable(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return false
	}
	return !slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return !slices.ContainsFunc([]string{"immutable", "cannot change roleRef", "updates to statefulset spec", "pod updates may not change"},
			func(words string) bool { return strings.Contains(cause.Message, words) })
	})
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
