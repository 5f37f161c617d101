package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
)

// readPools describes a cluster's pools, in order of name.
func readPools(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster) ([]nodePool, error) {
	pools := make([]nodePool, len(live.NodePools))
	group, ctx := errgroup.WithContext(ctx)
	for i, np := range live.NodePools {
		group.Go(func() (err error) {
			pools[i], err = completePool(ctx, cloud, live.Ref, np)
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(pools, byName)
	return pools, err
}

// completePool adds what only Compute Engine knows: the size of a pool that can be
// resized, and the topology of a slice that names only its policy.
func completePool(ctx context.Context, cloud *gcp.Client, ref gcp.Ref, live *container.NodePool) (nodePool, error) {
	size := gcp.ReadPool(live).Nodes
	p := readPool(live, size, "")
	topology := ""
	if p.policy != "" && live.PlacementPolicy.TpuTopology == "" && p.shape.Kind != catalog.GPU {
		policy, err := cloud.Policy(ctx, ref, p.policy)
		if err != nil && !gcp.IsNotFound(err) {
			return p, fmt.Errorf("read the placement policy of pool %s: %w", p.name, err)
		}
		if err == nil && policy.WorkloadPolicy != nil {
			topology = policy.WorkloadPolicy.AcceleratorTopology
			p = readPool(live, size, topology)
			p.cube = p.shape.SuperSlicing && policy.WorkloadPolicy.AcceleratorTopologyMode == provisionOnly
		}
	}
	if p.autoscales || p.isSlice() || p.status() != "RUNNING" && p.status() != "RECONCILING" {
		return p, nil
	}
	size, err := cloud.PoolSize(ctx, live)
	return readPool(live, size, topology), err
}

// occupancy is what is on a cluster's nodes, by node pool.
type occupancy struct {
	pools map[string]*poolUse
	// pods counts the running pods that are not the system's.
	pods int
}

type poolUse struct {
	nodes, healthy    int
	chips, chipsInUse int64
	// workloads names the jobs with pods on the pool, as namespace/name.
	workloads []string
	// sample is the labels of one of the nodes.
	sample map[string]string
}

func (o occupancy) of(pool string) poolUse {
	if use := o.pools[pool]; use != nil {
		return *use
	}
	return poolUse{}
}

// readOccupancy looks at all nodes, and at the running pods of a namespace, or of all if that is empty.
func readOccupancy(ctx context.Context, k *kube.Client, namespace string) (occupancy, error) {
	o := occupancy{pools: map[string]*poolUse{}}
	poolOf := map[string]*poolUse{}
	type tenant struct {
		node, workload string
		chips          int64
	}
	var tenants []tenant
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return k.EachNode(ctx, func(n *corev1.Node) {
			name := n.Labels[catalog.LabelNodePool]
			if o.pools[name] == nil {
				o.pools[name] = &poolUse{sample: n.Labels}
			}
			use := o.pools[name]
			poolOf[n.Name] = use
			use.nodes++
			use.chips += chips(n.Status.Allocatable)
			use.healthy += rank(kube.NodeReady(n))
		})
	})
	group.Go(func() error {
		return k.EachPod(ctx, namespace, "status.phase=Running,metadata.namespace!="+metav1.NamespaceSystem, func(pod *corev1.Pod) {
			if namespace == "" && (strings.HasSuffix(pod.Namespace, "-system") || strings.HasPrefix(pod.Namespace, "gke-")) {
				return
			}
			t := tenant{node: pod.Spec.NodeName, workload: workloadOf(pod)}
			for _, c := range pod.Spec.Containers {
				t.chips += chips(c.Resources.Limits)
			}
			tenants = append(tenants, t)
		})
	})
	if err := group.Wait(); err != nil {
		return o, err
	}
	o.pods = len(tenants)
	for _, t := range tenants {
		if use := poolOf[t.node]; use != nil {
			use.chipsInUse += t.chips
			use.workloads = append(use.workloads, t.workload)
		}
	}
	for _, use := range o.pools {
		use.workloads = slices.DeleteFunc(use.workloads, func(name string) bool { return name == "" })
		slices.Sort(use.workloads)
		use.workloads = slices.Compact(use.workloads)
	}
	return o, nil
}

func chips(resources corev1.ResourceList) int64 {
	tpus, gpus := resources[catalog.ResourceTPU], resources[catalog.ResourceGPU]
	return tpus.Value() + gpus.Value()
}

// workloadOf names what a user would call the pod. It is empty for a DaemonSet's, which comes and goes with its node.
func workloadOf(pod *corev1.Pod) string {
	name := pod.Name
	if owner := metav1.GetControllerOf(pod); owner != nil {
		if name = strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); owner.Kind == "DaemonSet" {
			return ""
		}
	}
	if set := pod.Labels[jobset.JobSetNameKey]; set != "" {
		name = set
	}
	return pod.Namespace + "/" + name
}
