package addon

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// unmake deletes objects of one of GKE's own add-ons, and waits while the add-on is still there to finalize them.
func unmake(k *kube.Handle, id plan.ID, title, risk string, objects ...*unstructured.Unstructured) (p plan.Plan) {
	step := plan.Step{ID: id, Title: title, Run: func(ctx context.Context) error {
		if err := k.Client().Delete(ctx, objects...); err != nil {
			return err
		}
		return k.Client().AwaitGone(ctx, objects)
	}}
	for _, obj := range objects {
		change := kube.ChangeOf(plan.Delete, obj)
		change.Risk = risk
		step.Changes = append(step.Changes, change)
	}
	if len(objects) > 0 {
		p.Add(step)
	}
	return p
}
