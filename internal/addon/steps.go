package addon

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// prepare writes all that the controller needs before it can start.
func (in *installation) prepare(ctx context.Context) error {
	client := in.cluster.Client()
	if err := client.Apply(ctx, []kube.Want{in.home}); err != nil {
		return err
	}
	if in.previous != nil {
		// The old controller cannot work with the new CRDs, so first learn whether a policy would refuse its successor.
		trial := kube.Object(in.deployment)
		trial.SetName(probeName)
		if err := client.Probe(ctx, trial); err != nil {
			return fmt.Errorf("the cluster would refuse the new Deployment, so %s is left as it was: %w", in.Name, err)
		}
	}
	begun := record{Version: in.version, Pinned: in.pinned}
	if in.replaces() {
		begun.Previous = in.previous
	}
	if err := in.writeRecord(ctx, client, begun); err != nil {
		return err
	}
	if err := in.makeWay(ctx, client); err != nil {
		return err
	}
	wants := append(slices.Clone(in.rest), kube.Stated(in.config))
	for _, c := range in.crds {
		wants = append(wants, kube.Stated(c.object))
	}
	if err := client.Apply(ctx, wants); err != nil {
		return err
	}
	for _, c := range in.crds {
		if err := c.want.awaitServed(ctx, client, c.want.storage()); err != nil {
			return err
		}
	}
	return nil
}

// makeWay clears what an older release has put in the way of this one.
func (in *installation) makeWay(ctx context.Context, client *kube.Client) error {
	if err := client.Delete(ctx, in.leftovers...); err != nil {
		return err
	}
	moving := in.moving()
	if in.previous == nil && len(moving) == 0 {
		return nil
	}
	for _, w := range slices.Concat(in.hooks, in.rest) {
		// Other kinds have no lists that an apply merges, so it replaces all that matters in them.
		if isWebhookConfiguration(w.Unstructured) || w.GetKind() == "Service" {
			if err := in.adopt(ctx, client, w); err != nil {
				return err
			}
		}
		if isWebhookConfiguration(w.Unstructured) {
			if err := in.trimWebhooks(ctx, client, w.Unstructured, moving); err != nil {
				return err
			}
		}
	}
	for _, c := range in.crds {
		if len(c.stranded()) > 0 {
			if err := c.cross(ctx, client, in.renamed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *installation) adopt(ctx context.Context, client *kube.Client, w kube.Want) error {
	if in.previous == nil {
		return nil
	}
	return client.Adopt(ctx, w.Unstructured, installers(in.previous))
}

// start runs the controller, and completes the record once it answers and has converted what is stored.
func (in *installation) start(ctx context.Context) error {
	client := in.cluster.Client()
	if err := in.deploy(ctx, client); err != nil {
		return err
	}
	// Only now, or a Deployment that was refused would leave webhooks that block every pod in the cluster.
	if err := client.Apply(ctx, in.hooks); err != nil {
		return err
	}
	w := waiter{client: client, name: in.Name, deployment: in.deployment.ObjectMeta, probe: in.probe(in.version)}
	if err := w.wait(ctx, w.rolledOut, w.answers); err != nil {
		return err
	}
	for _, c := range in.crds {
		if !c.stale() {
			continue
		}
		switch err := c.store(ctx, client, c.want.storage(), nil); {
		case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
			// The release reads the old version too, so one object that fails its newer rules need not stop the cluster.
			plan.Warnf(ctx, "some %s stay in their old API version until the next upgrade: %v", c.want.Spec.Names.Plural, err)
		case err != nil:
			return err
		}
	}
	return in.writeRecord(ctx, client, record{Version: in.version, Pinned: in.pinned, Complete: true})
}

func (in *installation) deploy(ctx context.Context, client *kube.Client) error {
	want := wantDeployment(in.deployment)
	var err error
	if in.replaces() {
		err = client.Delete(ctx, kube.Object(&appsv1.Deployment{TypeMeta: in.deployment.TypeMeta, ObjectMeta: in.previous.ObjectMeta}))
	} else {
		err = in.adopt(ctx, client, want)
	}
	if err != nil {
		return err
	}
	return client.Apply(ctx, []kube.Want{want})
}
