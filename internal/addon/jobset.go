package addon

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	jobsetv1 "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

const jobSetKey = "jobset"

func jobSet() controller {
	return controller{
		Versions: JobSetVersions(),
		key:      jobSetKey,
		ready:    JobSetReady,
		peer:     kueueKey,
		sizes: []size{
			{nodes: 512, cpu: "500m", memory: "256Mi", memoryLimit: "4Gi"},
			{nodes: 2048, cpu: "1", memory: "2Gi", memoryLimit: "8Gi"},
			{cpu: "4", memory: "8Gi", memoryLimit: "16Gi"},
		},
		probe: jobSetProbe,
	}
}

// jobSetProbe is in JobSet's own namespace, which our Kueue's webhooks pass over.
func jobSetProbe(string) *unstructured.Unstructured {
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}
	return kube.Object(&jobsetv1.JobSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: jobsetv1.GroupVersion.String(), Kind: "JobSet"},
		ObjectMeta: metav1.ObjectMeta{Name: probeName, Namespace: namespaceOf(jobSetKey)},
		Spec: jobsetv1.JobSetSpec{ReplicatedJobs: []jobsetv1.ReplicatedJob{{
			Name:     "probe",
			Template: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}}},
		}}},
	})
}
