package addon

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

const probeName = "slipway-probe"

// waiter waits for a controller to come up.
type waiter struct {
	client     *kube.Client
	name       string
	deployment metav1.ObjectMeta
	probe      *unstructured.Unstructured
}

// wait awaits each fact in turn. Meanwhile it says what holds the controller's
// pods up, and gives up when that has lasted longer than it could take to mend itself.
func (w waiter) wait(ctx context.Context, facts ...func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		stop(w.watchOver(ctx))
		close(watched)
	}()
	defer func() {
		stop(nil)
		<-watched
	}()
	for _, fact := range facts {
		if err := fact(ctx); err != nil {
			return err
		}
	}
	return nil
}

// rolledOut waits until only new pods are left, as an old one could otherwise answer the probe.
func (w waiter) rolledOut(ctx context.Context) error {
	return kube.Watch(ctx, w.client, deployments(w.deployment.Namespace).Named(w.deployment.Name), func(found []*appsv1.Deployment) (bool, error) {
		if len(found) == 0 {
			return false, fmt.Errorf("someone deleted Deployment %s/%s", w.deployment.Namespace, w.deployment.Name)
		}
		s := found[0].Status
		return s.ObservedGeneration >= found[0].Generation && s.UpdatedReplicas == s.Replicas && s.AvailableReplicas > 0, nil
	})
}

// answers waits for the webhook, which can lag a ready pod by many seconds.
func (w waiter) answers(ctx context.Context) error {
	return w.client.Probe(ctx, w.probe)
}

// watchOver returns only when the controller is stuck, or ctx ends.
func (w waiter) watchOver(ctx context.Context) error {
	since := map[kube.Cause]time.Time{}
	return plan.Poll(ctx, 3*time.Second, func() (bool, error) {
		h, err := findHoldup(ctx, w.client, w.deployment)
		if err != nil {
			// The wait itself reports a cluster that cannot be read.
			h = kube.Holdup{Cause: kube.Starting, Text: err.Error()}
		} else {
			plan.Waitf(ctx, "%s", h.Text)
		}
		if since[h.Cause].IsZero() {
			since[h.Cause] = time.Now()
		}
		if time.Since(since[h.Cause]) < h.Cause.Patience() {
			return false, nil
		}
		return false, fmt.Errorf("%s does not start: %s", w.name, explainHoldup(ctx, w.client, h))
	})
}
