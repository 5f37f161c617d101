package workload

import (
	"context"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

func controllerNamespace(name string) string { return strings.ToLower(name) + "-system" }

// ReadController looks for "Kueue" or "JobSet" where their releases and charts put them.
// Few researchers may, so with an error it returns a controller that has no fault.
func ReadController(ctx context.Context, c *kube.Client, name string) (explain.Controller, error) {
	controller := explain.Controller{Name: name, Namespace: controllerNamespace(name)}
	var deployment *appsv1.Deployment
	var reading sync.WaitGroup
	reading.Go(func() {
		q := kube.Query{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: controller.Namespace}
		deployment, _ = kube.Get[appsv1.Deployment](ctx, c, q, strings.ToLower(name)+"-controller-manager")
	})
	pods, err := kube.List[corev1.Pod](ctx, c, kube.Core("pods", controller.Namespace))
	if reading.Wait(); err == nil {
		controller.Deployment, controller.Pods = deployment, pods
	}
	return controller, err
}

// readFrameworks returns the kinds of job that Kueue is configured for, or nil where that cannot be told.
func readFrameworks(ctx context.Context, c *kube.Client) []string {
	settings, err := kube.Get[corev1.ConfigMap](ctx, c, kube.Core("configmaps", controllerNamespace("Kueue")), "kueue-manager-config")
	var config struct{ Integrations struct{ Frameworks []string } }
	if settings == nil || err != nil || yaml.Unmarshal([]byte(settings.Data["controller_manager_config.yaml"]), &config) != nil {
		return nil
	}
	return config.Integrations.Frameworks
}
