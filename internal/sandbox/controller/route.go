package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// route sends Service traffic to the instance until the result is called.
func (in *instance) route() (withdraw func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.serving = append(in.serving, in)
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.serving = slices.DeleteFunc(in.serving, func(other *instance) bool { return other == in })
	}
}

// Resolve does what kube-proxy would: it returns the local port of a ready
// controller behind a port of the Service with this cluster IP.
func (r *Runtime) Resolve(ctx context.Context, clusterIP string, port int32) (int, error) {
	services, err := r.client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.clusterIP", clusterIP).String(),
	})
	if err != nil {
		return 0, err
	}
	if len(services.Items) == 0 {
		return 0, fmt.Errorf("no Service has the address %s", clusterIP)
	}
	service := &services.Items[0]
	r.mu.Lock()
	defer r.mu.Unlock()
	// The newest comes first, as the others may be on their way out.
	for _, in := range slices.Backward(r.serving) {
		if local, ok := in.behind(service, port); ok {
			return local, nil
		}
	}
	return 0, fmt.Errorf("no endpoints available for service %q", service.Name)
}

func (in *instance) behind(service *corev1.Service, port int32) (int, bool) {
	selector := service.Spec.Selector
	if in.pod.Namespace != service.Namespace || len(selector) == 0 || !labels.SelectorFromSet(selector).Matches(labels.Set(in.pod.Labels)) {
		return 0, false
	}
	for _, p := range service.Spec.Ports {
		if p.Port == port {
			local, ok := in.ports[in.containerPort(p.TargetPort)]
			return local, ok
		}
	}
	return 0, false
}

func (in *instance) containerPort(target intstr.IntOrString) int32 {
	for _, p := range in.container.Ports {
		if target.Type == intstr.String && p.Name == target.StrVal {
			return p.ContainerPort
		}
	}
	return target.IntVal
}
