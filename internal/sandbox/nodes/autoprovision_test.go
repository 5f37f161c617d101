package nodes

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// provisioner accepts every pool.
type provisioner struct {
	*Fleet
	made int
}

func (p *provisioner) CreatePool(ctx context.Context, spec *container.NodePool) error {
	p.made++
	spec.Name = fmt.Sprintf("nap-%d", p.made)
	pool := machine.Pool{Spec: spec}
	pool.Type, _ = machine.Lookup(spec.Config.MachineType)
	if spec.PlacementPolicy != nil {
		pool.TPUTopology = spec.PlacementPolicy.TpuTopology
	}
	return p.SetPool(ctx, pool)
}

func (c cluster) autoprovisionUpTo(accelerator string, most int64) {
	c.mu.Lock()
	c.opts.Provisioner = &provisioner{Fleet: c.Fleet}
	c.mu.Unlock()
	c.Configure(&container.Cluster{Locations: []string{zone}, Autoscaling: &container.ClusterAutoscaling{
		EnableNodeAutoprovisioning: true, ResourceLimits: []*container.ResourceLimit{{ResourceType: accelerator, Maximum: most}},
	}})
}

func (c cluster) wantPools(want int) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pools) != want {
		c.Errorf("%d pools, want %d", len(c.pools), want)
	}
}

func sliceLeader(job, topology string) *corev1.Pod {
	pod := leader(job)
	pod.Name, pod.Spec.NodeSelector = job, map[string]string{tpuLabel: "tpu-v6e-slice", topologyLabel: topology}
	return pod
}

func TestEachSliceGetsAPoolWithinTheLimitsUntilItIsIdle(t *testing.T) {
	withCluster(t, nil, func(c cluster) {
		c.autoprovisionUpTo("tpu-v6e-slice", 32)
		for _, job := range []string{"x", "y", "z"} {
			c.addPod(sliceLeader(job, "4x4"))
		}
		c.wantNodes(8)
		c.wantPools(2)
		for _, job := range []string{"z", "y", "x"} {
			c.must(nil, c.core.Pods("default").Delete(c.Context(), job, metav1.DeleteOptions{}))
		}
		c.pass(5 * time.Minute)
		c.wantNodes(0)
		c.wantPools(0)
	})
}

func TestAnIdleAutoprovisionedSliceGivesWayToAnotherShape(t *testing.T) {
	idle := tpuPool("p", "4x4", size(4))
	idle.Spec.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, Autoprovisioned: true}
	withCluster(t, []machine.Pool{idle}, func(c cluster) {
		c.autoprovisionUpTo("tpu-v6e-slice", 16)
		c.addPod(sliceLeader("too-large", "8x8"))
		c.wantNodes(4)
		c.addPod(sliceLeader("small", "2x4"))
		if got := c.wantNodes(2)[0].Labels[topologyLabel]; got != "2x4" {
			c.Errorf("the nodes have the topology %s", got)
		}
	})
}

func TestAGPUPodGetsTheSmallestMachineInItsReservation(t *testing.T) {
	withCluster(t, nil, func(c cluster) {
		c.autoprovisionUpTo("nvidia-l4", 8)
		c.addPod(pendingPod(gpuResource, "1", func(pod *corev1.Pod) {
			pod.Name, pod.Spec.NodeSelector = "no-limit", map[string]string{gpuLabel: "nvidia-h100-80gb"}
		}))
		want := map[string]string{gpuLabel: "nvidia-l4", gke + "reservation-name": "r", gke + "reservation-project": "owner"}
		c.addPod(pendingPod(gpuResource, "2", func(pod *corev1.Pod) { pod.Spec.NodeSelector = maps.Clone(want) }))
		want[corev1.LabelInstanceTypeStable] = "g2-standard-24"
		node := c.wantNodes(1)[0]
		for key, value := range want {
			if node.Labels[key] != value {
				c.Errorf("%s is %q, want %q", key, node.Labels[key], value)
			}
		}
	})
}

func TestSubSlicesNestAndACubeIsOnePartition(t *testing.T) {
	v6e, cube := tpuPool("p", "4x8"), tpuPool("p", "4x4x4")
	cube.Type.Family, cube.ProvisionOnly = "tpu7x", true
	for _, tc := range []struct {
		pool  machine.Pool
		label string
		want  int
	}{
		{v6e, "slice-2x4", 4}, {v6e, "slice-4x4", 2}, {v6e, "slice-4x8", 1}, {v6e, "slice-8x8", 0},
		{cube, "partition-4x4x4", 1}, {cube, "slice-4x4", 0},
	} {
		ids := map[string]bool{}
		for i := range sliceSize(tc.pool) {
			ids[newNode(Options{}, tc.pool, vm{zone: zone, index: i}).Labels[gke+"gke-tpu-"+tc.label+"-id"]] = true
		}
		if delete(ids, ""); len(ids) != tc.want {
			t.Errorf("%s has %d of %s, want %d", tc.pool.TPUTopology, len(ids), tc.label, tc.want)
		}
	}
}
