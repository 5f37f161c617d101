package addon

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestResourcesGrowInStepsAndNeverShrink(t *testing.T) {
	const (
		shipped  = "{requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: 2, memory: 512Mi}}"
		smallest = "{requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 2, memory: 4Gi}}"
		largest  = "{requests: {cpu: 4, memory: 24Gi}, limits: {cpu: 8, memory: 32Gi}}"
		limit    = `{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"manager\"}":{"f:resources":{"f:limits":{"f:memory":{}}}}}}}}}`
	)
	for name, tc := range map[string]struct {
		nodes              int
		live, holder, want string
	}{
		"no nodes":               {0, "", "", smallest},
		"within the first step":  {128, smallest, "slipway", smallest},
		"beyond the last":        {65000, smallest, "slipway", largest},
		"a cluster that shrank":  {4, largest, "slipway", largest},
		"an old release's limit": {4, shipped, "installer", smallest},
		"a limit that someone lowered": {65000, "{limits: {memory: 2Gi}}", "kubectl-edit",
			"{requests: {cpu: 4, memory: 2Gi}, limits: {cpu: 8, memory: 2Gi}}"},
	} {
		var live *appsv1.Deployment
		if tc.live != "" {
			live = deploymentOf("kueue")
			manager(live).Resources = parse[corev1.ResourceRequirements](t, tc.live)
			live.ManagedFields = []metav1.ManagedFieldsEntry{
				{Manager: "installer", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:selector":{}}}`)},
				{Manager: tc.holder, FieldsV1: metav1.NewFieldsV1(limit)},
			}
		}
		got := kueue().sizeFor(tc.nodes).fit(parse[corev1.ResourceRequirements](t, shipped), live)
		if !equality.Semantic.DeepEqual(got, parse[corev1.ResourceRequirements](t, tc.want)) {
			t.Errorf("%s: got %v, want %s", name, &got, tc.want)
		}
	}
}

func TestBothControllersFitOnOneDefaultSystemNode(t *testing.T) {
	var pod corev1.Pod
	for _, c := range []controller{kueue(), jobSet()} {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Resources: c.sizeFor(1<<20).fit(corev1.ResourceRequirements{}, nil)})
	}
	// Three quarters of an e2-standard-16 leaves GKE more than it reserves.
	if need := requested(&pod); need.cpu > 12_000 || need.memory > 48<<30 {
		t.Errorf("they need %s", need)
	}
}
