package nodes

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// limits are the most that autoscaling may bring a cluster to, by GKE's names
// for the resources: cpu in cores, memory in GiB, and each accelerator's label.
type limits map[string]int64

func acceleratorOf(labels map[string]string) string {
	return cmp.Or(labels[tpuLabel], labels[gpuLabel])
}

func tally(total limits, node *corev1.Node) {
	has := node.Status.Capacity
	total["cpu"] += has.Cpu().Value()
	total["memory"] += has.Memory().Value() / gib
	if name := acceleratorOf(node.Labels); name != "" {
		total[name] += has.Name(tpuResource, "").Value() + has.Name(gpuResource, "").Value()
	}
}

// allow reports whether a slice may join the nodes. All of them count, whoever made their pools.
func (l limits) allow(nodes []*corev1.Node, slice []*member) bool {
	if len(l) == 0 {
		return true
	}
	held, added := limits{}, limits{}
	for _, node := range nodes {
		tally(held, node)
	}
	for _, m := range slice {
		tally(added, m.node)
	}
	for name, n := range added {
		if most, limited := l[name]; limited && held[name]+n > most {
			return false
		}
	}
	return true
}
