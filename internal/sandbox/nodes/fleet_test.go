package nodes

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// cluster is a fleet on a fake API server, in a bubble where waiting takes no time.
type cluster struct {
	*testing.T
	*Fleet
	core     typedcorev1.CoreV1Interface
	requests dynamic.ResourceInterface
}

func withCluster(t *testing.T, pools []machine.Pool, test func(cluster)) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		dyn := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
			map[schema.GroupVersionResource]string{requestResource(): "ProvisioningRequestList"})
		ctx, cancel := context.WithCancel(t.Context())
		fleet, err := start(ctx, Options{ClusterName: "c"}, client, dyn, patience{idle: time.Minute, done: time.Minute, booking: time.Hour, logs: time.Hour})
		c := cluster{t, fleet, client.CoreV1(), dyn.Resource(requestResource()).Namespace("default")}
		defer c.pass(time.Second)
		defer cancel()
		c.must(nil, err)
		for _, p := range pools {
			c.must(nil, fleet.SetPool(ctx, p))
		}
		test(c)
	})
}

func (c cluster) must(_ any, err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (cluster) pass(d time.Duration) { time.Sleep(d) }

func (c cluster) wantNodes(want int) []corev1.Node {
	c.Helper()
	c.pass(time.Second)
	list, err := c.core.Nodes().List(c.Context(), metav1.ListOptions{})
	if c.must(nil, err); len(list.Items) != want {
		c.Fatalf("%d nodes, want %d", len(list.Items), want)
	}
	return list.Items
}

func (c cluster) addPod(pod *corev1.Pod) {
	c.must(c.core.Pods("default").Create(c.Context(), pod, metav1.CreateOptions{}))
	c.pass(time.Second)
}

func (c cluster) updatePod(pod *corev1.Pod) {
	c.must(c.core.Pods("default").Update(c.Context(), pod, metav1.UpdateOptions{}))
}

// ask requests nodes for TPU pods whose template, as users write it, has only limits.
func (c cluster) ask(name string, pods int64) {
	spec := pendingPod(tpuResource, "4").Spec
	spec.Tolerations, spec.Containers[0].Resources = nil, corev1.ResourceRequirements{Limits: spec.Containers[0].Resources.Requests}
	template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}, Template: corev1.PodTemplateSpec{Spec: spec}}
	c.must(c.core.PodTemplates("default").Create(c.Context(), template, metav1.CreateOptions{}))
	c.must(c.requests.Create(c.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "autoscaling.x-k8s.io/v1", "kind": "ProvisioningRequest",
		"metadata": map[string]any{"name": name, "uid": name},
		"spec": map[string]any{
			"provisioningClassName": queuedClass,
			"podSets":               []any{map[string]any{"count": pods, "podTemplateRef": map[string]any{"name": name}}},
		},
	}}, metav1.CreateOptions{}))
}

func (c cluster) wantCondition(name, condition string, want metav1.ConditionStatus) requestStatus {
	c.Helper()
	c.pass(time.Second)
	r, err := c.requests.Get(c.Context(), name, metav1.GetOptions{})
	c.must(nil, err)
	var status requestStatus
	if c.must(nil, convert(r.Object["status"], &status)); !meta.IsStatusConditionPresentAndEqual(status.Conditions, condition, want) {
		c.Fatalf("request %s: want %s=%s, got %+v", name, condition, want, status.Conditions)
	}
	return status
}

func TestAnUpdateKeepsWhatTheUserChanged(t *testing.T) {
	labelled := func(key string) poolOption { return config(container.NodeConfig{Labels: map[string]string{key: "1"}}) }
	withCluster(t, []machine.Pool{cpuPool("p", size(3), labelled("old"))}, func(c cluster) {
		node := c.wantNodes(3)[0]
		node.Spec.Unschedulable = true
		c.must(c.core.Nodes().Update(c.Context(), &node, metav1.UpdateOptions{}))

		c.must(nil, c.SetPool(c.Context(), cpuPool("p", size(1), labelled("new"))))
		if node = c.wantNodes(1)[0]; !node.Spec.Unschedulable || node.Labels["old"] != "" || node.Labels["new"] != "1" {
			c.Errorf("cordoned: %t, labels: %v", node.Spec.Unschedulable, node.Labels)
		}
		c.must(nil, c.DeletePool(c.Context(), "p"))
		c.wantNodes(0)
	})
}

func TestAnAddedSliceStaysWhileAnyOfItIsUsed(t *testing.T) {
	pool := tpuPool("p", "4x4", upTo(4))
	withCluster(t, []machine.Pool{pool}, func(c cluster) {
		pod := leader("x")
		c.addPod(pod)
		pod.Spec.NodeName = c.wantNodes(4)[2].Name
		c.updatePod(pod)
		c.must(nil, c.SetPool(c.Context(), pool))
		c.pass(time.Hour)

		pod.Status.Phase = corev1.PodSucceeded
		c.updatePod(pod)
		c.pass(30 * time.Minute)
		c.wantNodes(4) // for the sake of the pod's logs
		c.must(nil, c.core.Pods("default").Delete(c.Context(), pod.Name, metav1.DeleteOptions{}))
		c.wantNodes(0)
	})
}

func TestAPreemptedSliceReturnsOnceItsPodsHaveStopped(t *testing.T) {
	withCluster(t, []machine.Pool{tpuPool("p", "2x4", size(2))}, func(c cluster) {
		wantTerminating := func(want bool) {
			for _, node := range c.wantNodes(2) {
				tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == TerminationTaint })
				down := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Reason == "KubeletNotReady" })
				if tainted != want || down != want {
					c.Errorf("%s: tainted %t, down %t, want %t", node.Name, tainted, down, want)
				}
			}
		}
		pod := leader("x")
		pod.Spec.NodeName = c.wantNodes(2)[1].Name
		c.addPod(pod)
		result := make(chan error)
		go func() { result <- c.Preempt(c.Context(), "p") }()
		wantTerminating(true)

		pod.Status.Phase = corev1.PodFailed
		c.updatePod(pod)
		c.must(nil, <-result)
		wantTerminating(false)
		if c.Preempt(c.Context(), "absent") == nil {
			c.Error("an unknown name is accepted")
		}
	})
}

func queuedSlices() []machine.Pool {
	return []machine.Pool{tpuPool("a", "4x4", upTo(4), queued), tpuPool("b", "4x4", upTo(4), queued)}
}

func TestRequestsTakeTurns(t *testing.T) {
	withCluster(t, queuedSlices(), func(c cluster) {
		c.ask("first", 8)
		resize := c.wantCondition("first", provisioned, metav1.ConditionTrue).Details["ResizeRequestName"]
		for _, node := range c.wantNodes(8) {
			if got := node.Labels[requestLabel]; got == "" || got != resize {
				c.Errorf("%s is labelled %q, want %q", node.Name, got, resize)
			}
		}
		pod := leader("x")
		pod.Annotations = map[string]string{consumeAnnotation: "first"}
		c.addPod(pod)
		pod, err := c.core.Pods("default").Get(c.Context(), pod.Name, metav1.GetOptions{})
		if c.must(nil, err); !slices.Contains(pod.Spec.Tolerations, toleration(queuedKey)) {
			c.Errorf("the request's pod tolerates only %v", pod.Spec.Tolerations)
		}

		c.ask("second", 4)
		c.pass(2 * time.Hour)
		c.wantCondition("second", provisioned, metav1.ConditionFalse)
		pod.Status.Phase = corev1.PodSucceeded
		c.updatePod(pod)
		c.pass(time.Minute)
		c.wantCondition("second", provisioned, metav1.ConditionTrue)
		c.wantNodes(4)

		c.must(nil, c.requests.Delete(c.Context(), "second", metav1.DeleteOptions{}))
		c.wantNodes(0)
	})
}

func TestFinishedPodsKeepTheirNodesButNotFromTheNextRequest(t *testing.T) {
	withCluster(t, queuedSlices()[:1], func(c cluster) {
		c.ask("first", 4)
		pod := leader("x")
		pod.Spec.NodeName, pod.Status.Phase = c.wantNodes(4)[0].Name, corev1.PodFailed
		c.addPod(pod)
		c.must(nil, c.requests.Delete(c.Context(), "first", metav1.DeleteOptions{}))
		c.wantNodes(4)

		c.ask("second", 4)
		resize := c.wantCondition("second", provisioned, metav1.ConditionTrue).Details["ResizeRequestName"]
		if node := c.wantNodes(4)[0]; node.Name != pod.Spec.NodeName || node.Labels[requestLabel] != resize {
			c.Errorf("%s is labelled %q, want %s and %q", node.Name, node.Labels[requestLabel], pod.Spec.NodeName, resize)
		}
		c.must(nil, c.requests.Delete(c.Context(), "second", metav1.DeleteOptions{}))
		c.pass(time.Hour)
		c.wantNodes(0)
	})
}

func TestRequestsThatComeToNothingLeaveNoNodes(t *testing.T) {
	withCluster(t, queuedSlices(), func(c cluster) {
		c.ask("too-large", 9)
		c.wantCondition("too-large", failed, metav1.ConditionTrue)
		c.FailProvisioning(1)
		c.ask("unlucky", 4)
		c.wantCondition("unlucky", failed, metav1.ConditionTrue)
		c.wantNodes(0)

		c.ask("unused", 4)
		c.wantNodes(4)
		c.pass(time.Hour)
		c.wantCondition("unused", bookingExpired, metav1.ConditionTrue)
		c.wantNodes(0)
	})
}
