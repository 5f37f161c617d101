package kube

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

func asProtobuf(t *testing.T, list runtime.Object) string {
	t.Helper()
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	data, err := runtime.Encode(encoder, list)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestProtobufLeavesOutOnlyWhatItSays(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "a", Labels: map[string]string{"long": strings.Repeat("x", 300)}}
	node := corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{Unschedulable: true}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady}}}}
	pod := corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "c", Image: "i"}, {Name: "d"}}}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	wholeNode, wholePod := node.DeepCopy(), pod.DeepCopy()
	wholeNode.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "m"}}
	wholeNode.Status.Images = []corev1.ContainerImage{{Names: []string{"i"}}}
	wholePod.ManagedFields, wholePod.Status.ContainerStatuses = wholeNode.ManagedFields, []corev1.ContainerStatus{{Name: "c"}}
	first := &wholePod.Spec.Containers[0]
	first.Command, first.Args, first.Env = []string{"sh"}, []string{"-c"}, []corev1.EnvVar{{Name: "K"}}

	body := asProtobuf(t, &corev1.NodeList{Items: []corev1.Node{*wholeNode, node}})
	c := answering(t, &body)
	var nodes []corev1.Node
	err := c.EachNode(t.Context(), func(n *corev1.Node) { nodes = append(nodes, *n) })
	if diff := cmp.Diff([]corev1.Node{node, node}, nodes); diff != "" || err != nil {
		t.Error(diff, err)
	}
	body = asProtobuf(t, &corev1.PodList{Items: []corev1.Pod{*wholePod}})
	var pods []corev1.Pod
	err = c.EachPod(t.Context(), "", "", func(p *corev1.Pod) { pods = append(pods, *p) })
	if diff := cmp.Diff([]corev1.Pod{pod}, pods); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAProtobufListThatIsCutShortIsAnError(t *testing.T) {
	whole := asProtobuf(t, &corev1.NodeList{Items: make([]corev1.Node, 2)})
	var body string
	c := answering(t, &body)
	for n := range len(whole) + 1 {
		body = whole[:n]
		seen := 0
		if err := c.EachNode(t.Context(), func(*corev1.Node) { seen++ }); err == nil && seen != 2 || err != nil && n == len(whole) {
			t.Errorf("%d of %d bytes gave %d nodes and error %v", n, len(whole), seen, err)
		}
	}
}
