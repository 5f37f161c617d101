package addon

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// size is a controller's resources on clusters of up to so many nodes. The steps are
// wide because each one restarts the controller.
type size struct {
	nodes                    int
	cpu, memory, memoryLimit string
}

func (c controller) sizeFor(nodes int) size {
	return c.sizes[slices.IndexFunc(c.sizes, func(s size) bool { return nodes <= s.nodes || s.nodes == 0 })]
}

// fit returns the resources of base, raised to this size and to what live has.
// A value that an administrator set on live is kept, high or low. live may be nil.
func (s size) fit(base corev1.ResourceRequirements, live *appsv1.Deployment) corev1.ResourceRequirements {
	cpu := resource.MustParse(s.cpu)
	requests := highest(base.Requests, corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: resource.MustParse(s.memory)})
	limits := highest(base.Limits, corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(s.memoryLimit)})
	if _, limited := limits[corev1.ResourceCPU]; limited {
		limits = highest(limits, corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(2*cpu.MilliValue(), resource.DecimalSI)})
	}
	if live != nil {
		keep(requests, manager(live).Resources.Requests, live, "requests")
		keep(limits, manager(live).Resources.Limits, live, "limits")
	}
	for name, limit := range limits {
		if request, ok := requests[name]; ok && request.Cmp(limit) > 0 {
			requests[name] = limit
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

func highest(a, b corev1.ResourceList) corev1.ResourceList {
	both := b.DeepCopy()
	for name, q := range a {
		if q.Cmp(both[name]) >= 0 {
			both[name] = q
		}
	}
	return both
}

func keep(ours, theirs corev1.ResourceList, live *appsv1.Deployment, list string) {
	for name, q := range theirs {
		if mine, ok := ours[name]; ok && q.Cmp(mine) > 0 || edited(live, fmt.Sprintf("%s.resources.%s.%s", managerPath, list, name)) {
			ours[name] = q
		}
	}
}

// growth is the change that gives an install of ours room for so many nodes. It needs no release manifest.
func (c controller) growth(ctx context.Context, client *kube.Client, found installed, nodes int) (kube.Deltas, error) {
	if found.record == nil || found.owner != "" {
		return nil, nil
	}
	have := manager(found.deployment).Resources
	want := c.sizeFor(nodes).fit(have, found.deployment)
	if equality.Semantic.DeepEqual(have, want) {
		return nil, nil
	}
	// An apply must state every field that we own, or it would remove the rest.
	ours, err := appsapply.ExtractDeployment(found.deployment, kube.Manager)
	if err != nil {
		return nil, err
	}
	if ours.Spec == nil || ours.Spec.Template == nil || ours.Spec.Template.Spec == nil {
		return nil, nil // Someone has made the Deployment anew.
	}
	for i, container := range ours.Spec.Template.Spec.Containers {
		if *container.Name == manager(found.deployment).Name {
			ours.Spec.Template.Spec.Containers[i].WithResources(coreapply.ResourceRequirements().WithRequests(want.Requests).WithLimits(want.Limits))
		}
	}
	return client.Diff(ctx, []kube.Want{kube.Default(kube.Object(ours))})
}
