package mirror

import (
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// serveSliceController answers for the Kueue slice controller with an idle Deployment of its name.
func serveSliceController(w http.ResponseWriter, _ *http.Request) {
	const namespace = "slice-controller-system"
	labels := map[string]string{"app.kubernetes.io/name": "slice-controller", standInLabel: "true"}
	first, _ := yaml.Marshal(&corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	second, err := yaml.Marshal(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: "slice-controller-controller-manager", Namespace: namespace, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "stand-in", Image: standInImage}}},
			},
		},
	})
	serve(w, "application/yaml", slices.Concat(first, []byte("---\n"), second), err)
}
