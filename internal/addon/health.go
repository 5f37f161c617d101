package addon

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Health is the state of a cluster's Kueue or JobSet.
type Health struct {
	// Namespace and Deployment are empty if the controller is not installed.
	Namespace, Deployment string
	// Version is empty if it cannot be told.
	Version string
	// Oldest is the oldest supported release, where Version is older still.
	Oldest string
	// Owner is the tool that manages the install, unless that is slipway or nobody.
	Owner string
	// Fault says what keeps it from working.
	Fault string
	// Answers says that its webhook took a dry run. With no Fault, false means that the caller may not try one.
	Answers bool
}

// KueueHealth examines Kueue, and changes nothing.
func KueueHealth(ctx context.Context, client *kube.Client) (Health, error) {
	return kueue().health(ctx, client)
}

// JobSetHealth examines JobSet, and changes nothing.
func JobSetHealth(ctx context.Context, client *kube.Client) (Health, error) {
	return jobSet().health(ctx, client)
}

func (c controller) health(ctx context.Context, client *kube.Client) (Health, error) {
	found, err := c.observe(ctx, client)
	d := found.deployment
	if d == nil || err != nil {
		return Health{}, err
	}
	h := Health{Namespace: d.Namespace, Deployment: d.Name, Version: found.version, Owner: found.owner}
	if h.Version != "" && c.tooOld(h.Version) {
		h.Oldest = c.Releases[0]
		return h, nil
	}
	if d.Status.AvailableReplicas == 0 || *d.Spec.Replicas == 0 {
		holdup, err := findHoldup(ctx, client, d.ObjectMeta)
		h.Fault = explainHoldup(ctx, client, holdup)
		return h, err
	}
	switch err := client.ProbeOnce(ctx, c.probe(cmp.Or(h.Version, c.Default))); {
	case err == nil:
		h.Answers = true
	case kube.WebhookDown(err), meta.IsNoMatchError(err):
		h.Fault = err.Error()
	// The probe's namespace is absent where the controller was installed in another.
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return h, err
	}
	return h, nil
}
