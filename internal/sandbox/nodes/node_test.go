package nodes

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const zone = "us-east5-b"

type poolOption func(*machine.Pool)

func testPool(name string, kind machine.Type, options ...poolOption) machine.Pool {
	p := machine.Pool{Type: kind, Spec: &container.NodePool{Name: name, Locations: []string{zone}, Config: &container.NodeConfig{}}}
	for _, option := range options {
		option(&p)
	}
	return p
}

func cpuPool(name string, options ...poolOption) machine.Pool {
	return testPool(name, machine.Type{Name: "n2-standard-4", Family: "n2", Arch: "amd64", CPUs: 4, MemoryMiB: 16 << 10}, options...)
}

func gpuPool(name string, options ...poolOption) machine.Pool {
	return testPool(name, machine.Type{
		Name: "a2-highgpu-1g", Family: "a2", Arch: "amd64", CPUs: 12, MemoryMiB: 85 << 10, GPU: "nvidia-tesla-a100", GPUs: 1, VMsPerHost: 2,
	}, options...)
}

func tpuPool(name, topology string, options ...poolOption) machine.Pool {
	p := testPool(name, machine.Type{
		Name: "ct6e-standard-4t", Family: "ct6e", Arch: "amd64", CPUs: 180, MemoryMiB: 720 << 10, TPU: "tpu-v6e-slice", TPUChips: 4,
	}, options...)
	p.TPUTopology = topology
	return p
}

func size(n int) poolOption { return func(p *machine.Pool) { p.NodesPerZone = n } }

func upTo(n int64) poolOption {
	return func(p *machine.Pool) {
		p.Spec.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, TotalMaxNodeCount: n}
	}
}

func config(c container.NodeConfig) poolOption { return func(p *machine.Pool) { p.Spec.Config = &c } }

func queued(p *machine.Pool) {
	p.Spec.Config.FlexStart = true
	p.Spec.QueuedProvisioning = &container.QueuedProvisioning{Enabled: true}
}

func TestNodesLookLikeGKEs(t *testing.T) {
	for name, tc := range map[string]struct {
		pool        machine.Pool
		labels      map[string]string // an empty value means absent
		taints      []string
		allocatable map[corev1.ResourceName]string
	}{
		"plain": {
			pool: cpuPool("p"),
			labels: map[string]string{
				poolLabel: "p", gke + "machine-family": "n2", gke + "gke-provisioning": "standard", gke + "gke-spot": "",
				corev1.LabelTopologyRegion: "us-east5", corev1.LabelTopologyZone: zone, gke + "gce-topology-host": "",
			},
			allocatable: map[corev1.ResourceName]string{"cpu": "3920m", "memory": "13622Mi", "pods": "110", tpuResource: "0"},
		},
		"spot TPU": {
			pool: tpuPool("p", "4x4", config(container.NodeConfig{Spot: true})),
			labels: map[string]string{
				gke + "gke-tpu-accelerator": "tpu-v6e-slice", gke + "gke-tpu-topology": "4x4", gke + "gke-accelerator-count": "4",
				gke + "gke-spot": "true", gke + "gke-provisioning": "spot",
			},
			taints:      []string{"google.com/tpu=present:NoSchedule"},
			allocatable: map[corev1.ResourceName]string{tpuResource: "4", "cpu": "179480m"},
		},
		"queued GPU": {
			pool:        gpuPool("p", queued),
			labels:      map[string]string{gke + "gke-accelerator": "nvidia-tesla-a100", gke + "gke-flex-start": "true", queuedKey: "true"},
			taints:      []string{"nvidia.com/gpu=present:NoSchedule", "cloud.google.com/gke-queued=true:NoSchedule"},
			allocatable: map[corev1.ResourceName]string{gpuResource: "1"},
		},
		"attached GPUs, the user's labels, and a taint that GKE adds anyway": {
			pool: cpuPool("p", config(container.NodeConfig{
				Accelerators: []*container.AcceleratorConfig{{AcceleratorType: "nvidia-tesla-t4", AcceleratorCount: 2}},
				Labels:       map[string]string{"team": "vision"},
				Taints:       []*container.NodeTaint{{Key: "a", Value: "b", Effect: "NO_EXECUTE"}, {Key: "nvidia.com/gpu", Value: "present", Effect: "NO_SCHEDULE"}},
			})),
			labels:      map[string]string{gke + "gke-accelerator": "nvidia-tesla-t4", "team": "vision"},
			taints:      []string{"a=b:NoExecute", "nvidia.com/gpu=present:NoSchedule"},
			allocatable: map[corev1.ResourceName]string{gpuResource: "2"},
		},
		"Arm, from a block of a shared reservation": {
			pool: cpuPool("p", func(p *machine.Pool) { p.Type.Arch = "arm64" }, config(container.NodeConfig{
				ReservationAffinity: &container.ReservationAffinity{
					ConsumeReservationType: "SPECIFIC_RESERVATION", Values: []string{"projects/owner/reservations/r/reservationBlocks/b"},
				},
			})),
			labels: map[string]string{gke + "reservation-name": "r", gke + "reservation-project": "owner", gke + "reservation-blocks": "b"},
			taints: []string{"kubernetes.io/arch=arm64:NoSchedule"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := newNode(Options{ClusterName: "c"}, tc.pool, vm{zone: zone})
			for key, want := range tc.labels {
				if got := node.Labels[key]; got != want {
					t.Errorf("label %s is %q, want %q", key, got, want)
				}
			}
			var taints []string
			for _, taint := range node.Spec.Taints {
				taints = append(taints, taint.ToString())
			}
			if diff := cmp.Diff(tc.taints, taints); diff != "" {
				t.Errorf("taints (-want +got):\n%s", diff)
			}
			for resource, want := range tc.allocatable {
				if got := node.Status.Allocatable[resource]; got.String() != want {
					t.Errorf("allocatable %s is %s, want %s", resource, &got, want)
				}
			}
		})
	}
}

func TestDenseNodesShareHosts(t *testing.T) {
	p := gpuPool(strings.Repeat("p", 40), func(p *machine.Pool) { p.Dense = true })
	distinct := map[string]map[string]bool{"gce-topology-block": {}, "gce-topology-subblock": {}, "gce-topology-host": {}}
	names := map[string]bool{}
	for i := range 40 {
		node := newNode(Options{ClusterName: strings.Repeat("c", 40)}, p, vm{zone: zone, index: i})
		if problems := validation.IsDNS1123Label(node.Name); len(problems) > 0 {
			t.Fatalf("name %s: %v", node.Name, problems)
		}
		names[node.Name] = true
		for level, values := range distinct {
			values[node.Labels[gke+level]] = true
		}
	}
	got := []int{len(distinct["gce-topology-block"]), len(distinct["gce-topology-subblock"]), len(distinct["gce-topology-host"]), len(names)}
	if diff := cmp.Diff([]int{1, 2, 20, 40}, got); diff != "" {
		t.Errorf("blocks, subblocks, hosts and nodes (-want +got):\n%s", diff)
	}
}
