package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// ImageCache keeps an image on every node of a type, by running an idle pod from it there.
type ImageCache struct {
	// Key names the DaemonSet. Another image under the same key takes the first one's place.
	Key   string
	Image string
	Shape catalog.Shape
}

const (
	cacheLabel = "k8s-app"
	// pullAnnotation differs on every run, so that a tag which has been pushed again is pulled again.
	pullAnnotation = "slipway.dev/pulled-at"
)

// Plan replaces the cache's pods, and waits until every node that is there has the image.
func (ic ImageCache) Plan(ctx context.Context, c *kube.Client) (p plan.Plan, err error) {
	run := time.Now().UTC().Format(time.RFC3339Nano)
	want := kube.Stated(kube.Object(ic.daemonSet(c.Namespace, run)))
	selector := labels.SelectorFromSet(ic.Shape.NodeLabels())
	var nodes []string
	change := kube.ChangeOf(plan.Create, want.Unstructured)

	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() error {
		return c.EachNode(readCtx, func(n *corev1.Node) {
			if selector.Matches(labels.Set(n.Labels)) && kube.NodeReady(n) {
				nodes = append(nodes, n.Name)
			}
		})
	})
	reads.Go(func() error {
		q := kube.Query{Resource: appsv1.SchemeGroupVersion.WithResource("daemonsets"), Namespace: c.Namespace}
		live, err := kube.Get[appsv1.DaemonSet](readCtx, c, q, ic.Key)
		if live != nil {
			if change.Action = plan.Update; !slices.Equal(live.Spec.Template.Spec.Containers[0].Command, idle()) {
				return spec.Invalidf("--cache-key: DaemonSet %s/%s is not an image cache; choose another key", c.Namespace, ic.Key)
			}
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return p, err
	}
	if len(nodes) == 0 {
		p.Notef("the cluster has no %s node now; each will pull the image as it joins", ic.Shape.Name)
	}
	change.Detail = ic.Image
	p.Add(plan.Step{ID: "cache", Title: "Pull " + ic.Image, Changes: []plan.Change{change}, Run: func(ctx context.Context) error {
		if err := c.Apply(ctx, []kube.Want{want}); err != nil {
			return err
		}
		return ic.await(ctx, c, run, nodes)
	}})
	return p, nil
}

// idle is xpk's command, by which a cache of either tool's is known.
func idle() []string { return []string{"sleep", "inf"} }

func (ic ImageCache) daemonSet(namespace, run string) *appsv1.DaemonSet {
	pods := map[string]string{cacheLabel: ic.Key}
	return &appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ic.Key, Labels: pods},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{
				Type:          appsv1.RollingUpdateDaemonSetStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))},
			},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods, Annotations: map[string]string{pullAnnotation: run}},
				Spec: corev1.PodSpec{
					NodeSelector:                  ic.Shape.NodeLabels(),
					Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					AutomountServiceAccountToken:  new(false),
					TerminationGracePeriodSeconds: new(int64(1)),
					Containers:                    []corev1.Container{{Name: ic.Key, Image: ic.Image, ImagePullPolicy: corev1.PullAlways, Command: idle()}},
				},
			},
		},
	}
}

func (ic ImageCache) await(ctx context.Context, c *kube.Client, run string, nodes []string) error {
	const limit = 30 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("some nodes did not have it after %s", limit))
	defer cancel()
	q := kube.Core("pods", c.Namespace).Labelled(labels.Set{cacheLabel: ic.Key}.String())
	return kube.Watch(ctx, c, q, func(pods []*corev1.Pod) (bool, error) {
		pulled := map[string]bool{}
		for _, pod := range pods {
			if pod.Annotations[pullAnnotation] != run || len(pod.Status.ContainerStatuses) == 0 {
				continue
			}
			// An image that has no sleep command fails to start, and has been pulled all the same.
			status := pod.Status.ContainerStatuses[0]
			pulled[pod.Spec.NodeName] = status.ImageID != "" || status.State.Running != nil
			if w := status.State.Waiting; w != nil && (w.Reason == "ImagePullBackOff" || w.Reason == "InvalidImageName") {
				return true, fmt.Errorf("node %s cannot pull it: %s: %s", pod.Spec.NodeName, w.Reason, w.Message)
			}
		}
		left := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return pulled[node] })
		if len(left) > 0 {
			plan.Waitf(ctx, "%d of %d nodes have it; waiting for %s", len(nodes)-len(left), len(nodes), strings.Join(left[:min(len(left), 2)], ", "))
		}
		return len(left) == 0, nil
	})
}
