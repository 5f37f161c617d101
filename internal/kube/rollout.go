package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Rollout says what to wait for, and how long.
type Rollout struct {
	Timeout time.Duration
	// Patient waits out the whole Timeout, where otherwise a fault ends the wait once it outlasts its Patience.
	Patient bool
	// Finish waits for Jobs and Pods to succeed, where otherwise it is enough that they run.
	Finish bool
}

// RollsOut reports whether objects of obj's kind take time to be ready. A claim is not
// among them, since it may be bound only when a pod uses it; that pod then tells.
func RollsOut(obj *unstructured.Unstructured) bool {
	return makesPods(obj) || !scheme.Scheme.IsGroupRegistered(obj.GroupVersionKind().Group)
}

func makesPods(obj *unstructured.Unstructured) bool {
	return slices.Contains([]string{"Pod", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch"},
		obj.GroupVersionKind().GroupKind().String())
}

// Pending says what a live object still lacks, which is nothing once it is ready. The error means that it has failed.
func (r Rollout) Pending(live *unstructured.Unstructured) (string, error) {
	result, err := status.Compute(live)
	if err != nil {
		return "", nil // A custom status in a form of its own says nothing of readiness.
	}
	// A condition need not have a message.
	result.Message = cmp.Or(result.Message, "its status is "+result.Status.String())
	number := func(field string) int { return status.GetIntField(live.Object, ".status."+field, 0) }
	switch phase := status.GetStringField(live.Object, ".status.phase", ""); live.GroupVersionKind().GroupKind().String() {
	case "Pod":
		// kstatus takes any ended pod for ready, and a pod that waits for a node for failed.
		switch {
		case phase == string(corev1.PodFailed):
			return "", errors.New("it failed")
		case result.Status == status.FailedStatus, r.Finish && phase != string(corev1.PodSucceeded):
			return result.Message, nil
		}
	case "Job.batch":
		// kstatus takes a Job for ready once it has made a pod, even one that never starts.
		suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
		running := suspended || number("ready")+number("succeeded") > 0
		if result.Status != status.FailedStatus {
			if status.GetStringField(live.Object, ".status.completionTime", "") != "" || running && !r.Finish {
				return "", nil
			}
			return result.Message, nil
		}
	}
	switch result.Status {
	case status.CurrentStatus:
		return "", nil
	case status.FailedStatus:
		return "", errors.New(result.Message)
	}
	return result.Message, nil
}

// Await watches objects until each has been ready. If one fails or time runs out, the error says which pod and why.
func (c *Client) Await(ctx context.Context, objs []*unstructured.Unstructured, r Rollout) error {
	objs = slices.DeleteFunc(slices.Clone(objs), func(obj *unstructured.Unstructured) bool { return !RollsOut(obj) })
	w := &rollout{Rollout: r, client: c, pending: map[string]*unstructured.Unstructured{}}
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(w.watchOver(watched)) }()
	late := fmt.Errorf("not ready after %s", r.Timeout)
	waiting, cancel := context.WithTimeoutCause(watched, r.Timeout, late)
	defer cancel()
	err := c.watchEach(waiting, objs, w.see)
	if errors.Is(err, late) {
		if live, h := w.worst(ctx); live != nil {
			return describe(live, fmt.Errorf("%w: %s", late, h.Text))
		}
	}
	return err
}

// goneLimit is how long finalizers get.
const goneLimit = 5 * time.Minute

// AwaitGone waits until objects that have been deleted are gone.
func (c *Client) AwaitGone(ctx context.Context, objs []*unstructured.Unstructured) error {
	deadline := time.Now().Add(goneLimit)
	// A watch would break when the objects' own definition goes.
	return plan.Poll(ctx, time.Second, func() (bool, error) {
		var lives []*unstructured.Unstructured
		err := Retry(ctx, func() (err error) { lives, err = c.LiveAll(ctx, objs); return err })
		// One that is not terminating was made again by its controller.
		objs = slices.DeleteFunc(lives, func(live *unstructured.Unstructured) bool { return live == nil || live.GetDeletionTimestamp() == nil })
		if len(objs) == 0 || err != nil {
			return true, err
		}
		if time.Now().After(deadline) {
			return true, describe(objs[0], fmt.Errorf("still being deleted after %s; its finalizers are %v", goneLimit, objs[0].GetFinalizers()))
		}
		plan.Waitf(ctx, "waiting for %s %s to go", objs[0].GetKind(), Name(objs[0]))
		return false, nil
	})
}

// watchEach calls see for each object at every change, until it is done with that object.
func (c *Client) watchEach(ctx context.Context, objs []*unstructured.Unstructured, see func(context.Context, *unstructured.Unstructured) (bool, error)) error {
	sets := map[Query]map[string]*unstructured.Unstructured{}
	for _, obj := range objs {
		q, err := c.Locate(ctx, obj)
		if err != nil {
			return describe(obj, err)
		}
		if len(objs) <= few {
			q = q.Named(obj.GetName())
		}
		if sets[q] == nil {
			sets[q] = map[string]*unstructured.Unstructured{}
		}
		sets[q][obj.GetName()] = obj
	}
	group, ctx := errgroup.WithContext(ctx)
	for q, left := range sets {
		group.Go(func() error {
			return Watch(ctx, c, q, func(lives []*unstructured.Unstructured) (bool, error) {
				missing := maps.Clone(left)
				for _, live := range lives {
					if delete(missing, live.GetName()); left[live.GetName()] == nil {
						continue
					}
					if done, err := see(ctx, live); err != nil {
						return false, err
					} else if done {
						delete(left, live.GetName())
					}
				}
				for name, obj := range missing {
					// A Job may delete itself as soon as it ends.
					if _, expires, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "ttlSecondsAfterFinished"); !expires {
						return false, describe(obj, errors.New("someone deleted it before it was ready"))
					}
					delete(left, name)
				}
				return len(left) == 0, nil
			})
		})
	}
	return group.Wait()
}

// rollout is a wait in progress.
type rollout struct {
	Rollout
	client  *Client
	mu      sync.Mutex
	pending map[string]*unstructured.Unstructured
}

func (w *rollout) see(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	lacks, err := w.Pending(live)
	if err != nil {
		if h := w.holdup(ctx, live); h.Text != "" {
			err = fmt.Errorf("%w: %s", err, h.Text)
		}
		return false, describe(live, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending[Key(live)] = live; lacks == "" {
		delete(w.pending, Key(live))
	}
	return lacks == "", nil
}

// watchOver reports what holds the rollout up, and returns only when it is stuck or ctx ends.
func (w *rollout) watchOver(ctx context.Context) error {
	var (
		last  string
		since time.Time
	)
	return plan.Poll(ctx, 2*time.Second, func() (bool, error) {
		live, h := w.worst(ctx)
		if live == nil || ctx.Err() != nil {
			return false, nil
		}
		plan.Waitf(ctx, "%s %s: %s", live.GetKind(), Name(live), h.Text)
		if now := fmt.Sprint(Key(live), h.Cause); now != last {
			last, since = now, time.Now()
		}
		if h.Cause == Hopeless || h.Cause != Starting && !w.Patient && time.Since(since) > h.Cause.Patience() {
			return false, describe(live, errors.New(h.Text))
		}
		return false, nil
	})
}
