package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Named returns q narrowed to one object, for a watch.
func (q Query) Named(name string) Query {
	q.Fields = fields.OneTermEqualSelector("metadata.name", name).String()
	return q
}

// Watch calls check with all the objects that match q, in no order, at first and after
// every change, until it is done or fails. It outlives broken connections, expired
// tokens and API server restarts, up to watchLimit.
func Watch[T any](ctx context.Context, c *Client, q Query, check func([]*T) (done bool, err error)) error {
	ctx, stop := context.WithCancelCause(plan.Patient(ctx))
	defer stop(nil)
	view := &view[T]{objects: map[types.NamespacedName]*T{}, changed: make(chan struct{}, 1)}
	resource := c.Dynamic.Resource(q.Resource).Namespace(q.Namespace)
	var trouble troubles
	failed := func(err error) error {
		switch {
		case ctx.Err() != nil:
		case !view.loaded() && err != nil && !transient(err), trouble.final(err):
			stop(err)
		case err != nil:
			plan.Waitf(ctx, "reconnecting to cluster %s: %v", c.Name, err)
		}
		return err
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// No resource version: a cached answer might predate what the caller has just written.
			list, err := listKeyed[T](ctx, c, q)
			if err == nil {
				return list, nil // Only a watch that opens ends the trouble, since a user may have the one right and not the other.
			}
			return list, failed(err)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.LabelSelector, o.FieldSelector = q.Labels, q.Fields
			w, err := resource.Watch(ctx, o)
			if err != nil {
				err = fmt.Errorf("watch %s in cluster %s: %w", q.Resource.Resource, c.Name, err)
			}
			return w, failed(err)
		},
	}
	go cache.NewReflector(listThenWatch{source}, &unstructured.Unstructured{}, view, 0).RunWithContext(ctx)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-view.changed:
			if done, err := check(view.snapshot()); done || err != nil {
				return err
			}
		}
	}
}

const (
	// watchLimit is how long a watch goes on without an answer. A wait may be days old, so it is generous.
	watchLimit = 3 * plan.OutageLimit
	// finalRefusal is how many refusals in a row are believed. A token may be renewed after the
	// first, and an API server that has just started has yet to read its roles and definitions.
	finalRefusal = 3
)

// troubles is a watch's failures since it last opened.
type troubles struct {
	since    time.Time
	refusals int
}

// final takes the result of a request, and reports whether to give up.
func (t *troubles) final(err error) bool {
	if err == nil {
		*t = troubles{}
		return false
	}
	if t.since.IsZero() {
		t.since = time.Now()
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		t.refusals++
	}
	return t.refusals >= finalRefusal || time.Since(t.since) > watchLimit
}

// listThenWatch turns streamed lists off, because an older server's refusal of one would read as a failure.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// view is the reflector's store. It signals changes, where an informer would be polled.
type view[T any] struct {
	mu      sync.Mutex
	objects map[types.NamespacedName]*T
	synced  bool
	changed chan struct{}
}

func (v *view[T]) loaded() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.synced
}

func (v *view[T]) snapshot() []*T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Values(v.objects))
}

func (v *view[T]) change(f func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	select {
	case v.changed <- struct{}{}:
	default:
	}
	return f()
}

func (v *view[T]) put(obj any) error {
	if item, listed := obj.(*keyed[T]); listed {
		v.objects[item.key] = item.value
		return nil
	}
	u := obj.(*unstructured.Unstructured)
	typed := new(T)
	v.objects[nameOf(u)] = typed
	return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed)
}

func (v *view[T]) Add(obj any) error    { return v.change(func() error { return v.put(obj) }) }
func (v *view[T]) Update(obj any) error { return v.Add(obj) }
func (v *view[T]) Resync() error        { return nil }

func (v *view[T]) Delete(obj any) error {
	return v.change(func() error {
		delete(v.objects, nameOf(obj.(*unstructured.Unstructured)))
		return nil
	})
}

func (v *view[T]) Replace(list []any, _ string) error {
	return v.change(func() error {
		clear(v.objects)
		v.synced = true
		for _, obj := range list {
			if err := v.put(obj); err != nil {
				return err
			}
		}
		return nil
	})
}
