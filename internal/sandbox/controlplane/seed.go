package controlplane

import (
	"context"
	"fmt"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// seed adds what a new GKE cluster has beyond plain Kubernetes.
func (p *Plane) seed() error {
	if err := p.createProvisioningRequestCRD(); err != nil {
		return fmt.Errorf("create the ProvisioningRequest CRD: %w", err)
	}
	// The API server makes kube-system in the background, so these may have to wait for it.
	for _, deployment := range []*appsv1.Deployment{
		systemDeployment("kube-dns", "kubedns", "registry.k8s.io/dns/k8s-dns-kube-dns:1.23.1", "100m", "70Mi"),
		systemDeployment("kube-dns-autoscaler", "autoscaler", "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.9.0", "20m", "10Mi"),
	} {
		if err := p.await(deployment.Name, func(ctx context.Context) error {
			_, err := p.client.AppsV1().Deployments(metav1.NamespaceSystem).Create(ctx, deployment, metav1.CreateOptions{})
			return ignoreExists(err)
		}); err != nil {
			return err
		}
	}
	return p.await("the DNS Service", func(ctx context.Context) error {
		_, err := p.client.CoreV1().Services(metav1.NamespaceSystem).Create(ctx, dnsService(), metav1.CreateOptions{})
		return ignoreExists(err)
	})
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (p *Plane) createProvisioningRequestCRD() error {
	text, err := os.ReadFile(p.options.Components.ProvisioningRequestCRD())
	if err != nil {
		return err
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(p.Config)
	if err != nil {
		return err
	}
	_, err = client.Resource(crdResource()).Create(p.life, &crd, metav1.CreateOptions{})
	return err
}

func systemMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem, Labels: map[string]string{"k8s-app": name}}
}

func systemDeployment(name, container, image, cpu, memory string) *appsv1.Deployment {
	meta := systemMeta(name)
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels},
				Spec: corev1.PodSpec{
					PriorityClassName: "system-cluster-critical",
					Tolerations: []corev1.Toleration{
						{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists},
						{Key: "components.gke.io/gke-managed-components", Operator: corev1.TolerationOpExists},
					},
					Containers: []corev1.Container{{
						Name:  container,
						Image: image,
						Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
							corev1.ResourceCPU:    resource.MustParse(cpu),
							corev1.ResourceMemory: resource.MustParse(memory),
						}},
					}},
				},
			},
		},
	}
}

func dnsService() *corev1.Service {
	meta := systemMeta("kube-dns")
	return &corev1.Service{
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			ClusterIP: "34.118.224.10",
			Selector:  meta.Labels,
			Ports: []corev1.ServicePort{
				{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(53)},
				{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53, TargetPort: intstr.FromInt32(53)},
			},
		},
	}
}
