package addon

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// remake is an object of one of GKE's own add-ons, whose controller does not carry out changes to it.
type remake struct {
	want *unstructured.Unstructured
	// have is nil if there is none. It stays as it is, whoever made it, unless changed lists something.
	have    *unstructured.Unstructured
	changed []plan.Field
	risk    string
	// first is applied before want.
	first []kube.Want
}

func (r remake) steps(k *kube.Handle, id plan.ID, title string) []plan.Step {
	change := kube.ChangeOf(plan.Create, r.want)
	var old []*unstructured.Unstructured
	if r.have != nil {
		if len(r.changed) == 0 {
			return nil
		}
		change.Action, change.Fields, change.Risk, old = plan.Replace, r.changed, r.risk, append(old, r.have)
	}
	return []plan.Step{{ID: id, Title: title, Changes: []plan.Change{change}, Run: func(ctx context.Context) error {
		if err := k.Client().Delete(ctx, old...); err != nil {
			return err
		}
		if err := k.Client().AwaitGone(ctx, old); err != nil {
			return err
		}
		// GKE installs an add-on's definitions some time after it reports the add-on as on.
		if err := awaitKind(ctx, k.Client(), r.want); err != nil {
			return err
		}
		return k.Client().Apply(ctx, append(r.first, kube.Stated(r.want)))
	}}}
}

const addonLimit = 10 * time.Minute

func awaitKind(ctx context.Context, k *kube.Client, obj *unstructured.Unstructured) error {
	deadline := time.Now().Add(addonLimit)
	return plan.Poll(ctx, 2*time.Second, func() (bool, error) {
		_, err := k.Locate(ctx, obj)
		if !meta.IsNoMatchError(err) || time.Now().After(deadline) {
			return true, err
		}
		plan.Waitf(ctx, "waiting for GKE to define %s", obj.GetKind())
		return false, nil
	})
}
