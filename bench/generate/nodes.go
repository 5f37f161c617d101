package generate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

const poolLabel = "cloud.google.com/gke-nodepool"

// machines is the nodes of one type, slice after slice.
type machines struct {
	shape  catalog.Shape
	flavor kueue.ResourceFlavorReference
	nodes  []*corev1.Node
}

func (m *machines) slices() int { return len(m.nodes) / m.shape.VMsPerSlice }

func (g *generator) findMachines(nodes []*corev1.Node, flavors []*kueue.ResourceFlavor) error {
	has := func(node *corev1.Node, want map[string]string) bool {
		return len(want) > 0 && labels.SelectorFromValidatedSet(want).Matches(labels.Set(node.Labels))
	}
	for _, k := range stocks() {
		shape, err := catalog.Parse(k.name)
		if err != nil {
			return err
		}
		m, want := &machines{shape: shape}, shape.NodeLabels()
		for _, node := range nodes {
			if has(node, want) {
				m.nodes = append(m.nodes, node)
			}
		}
		if want := k.count * g.size.tenths; m.slices() != want {
			return fmt.Errorf("the cluster has %d %s of %s, not %d", m.slices(), k.unit, k.name, want)
		}
		slices.SortStableFunc(m.nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Labels[poolLabel], b.Labels[poolLabel]) })
		i := slices.IndexFunc(flavors, func(f *kueue.ResourceFlavor) bool { return has(m.nodes[0], f.Spec.NodeLabels) })
		if i < 0 {
			return fmt.Errorf("the cluster has no flavor for %s", k.name)
		}
		m.flavor = kueue.ResourceFlavorReference(flavors[i].Name)
		g.kinds = append(g.kinds, m)
	}
	return nil
}

// weather adds to a simulated node what a kubelet and a node problem detector
// report, which is most of a real node's size.
func (g *generator) weather(node *corev1.Node) *corev1.Node {
	node.Annotations = map[string]string{
		"container.googleapis.com/instance_id":                   fmt.Sprint(g.random.Int64()),
		"csi.volume.kubernetes.io/nodeid":                        `{"pd.csi.storage.gke.io":"projects/demo-project/zones/` + node.Labels[corev1.LabelTopologyZone] + `/instances/` + node.Name + `"}`,
		"node.alpha.kubernetes.io/ttl":                           "15",
		"node.gke.io/last-applied-node-labels":                   labels.Set(node.Labels).String(),
		"volumes.kubernetes.io/controller-managed-attach-detach": "true",
	}
	info := &node.Status.NodeInfo
	info.MachineID, info.SystemUUID, info.BootID = g.hex(32), string(g.uid()), string(g.uid())
	info.KernelVersion, info.ContainerRuntimeVersion = "6.12.55+", "containerd://2.1.5"
	at := node.CreationTimestamp
	for _, problem := range []string{"KernelDeadlock", "ReadonlyFilesystem", "FrequentKubeletRestart", "FrequentContainerdRestart", "FrequentUnregisterNetDevice", "NetworkUnavailable"} {
		node.Status.Conditions = slices.Insert(node.Status.Conditions, 0, corev1.NodeCondition{
			Type: corev1.NodeConditionType(problem), Status: corev1.ConditionFalse, LastHeartbeatTime: at, LastTransitionTime: at,
			Reason: "No" + problem, Message: "the node shows no sign of " + problem,
		})
	}
	for i := range 8 + g.random.IntN(18) {
		name := fmt.Sprintf("us-docker.pkg.dev/demo-project/images/%s-%d", pick(g, models()...), i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{name + "@sha256:" + g.hex(64), name + ":" + g.hex(8)}, SizeBytes: g.random.Int64N(8 << 30),
		})
	}
	manage(node, "v1", "kubelet", "kubelet")
	return node
}
