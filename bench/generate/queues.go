package generate

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// team is a namespace's queues, and what its running jobs use.
type team struct {
	local   *kueue.LocalQueue
	cluster *kueue.ClusterQueue
	used    map[quota]resource.Quantity
}

type quota struct {
	flavor   kueue.ResourceFlavorReference
	resource corev1.ResourceName
}

func (g *generator) findTeams() error {
	locals, localErr := list[kueue.LocalQueue](g.store, localQueueKeys)
	clusters, clusterErr := list[kueue.ClusterQueue](g.store, clusterQueueKeys)
	if err := errors.Join(localErr, clusterErr); err != nil {
		return err
	}
	for i := range g.size.teams() {
		l := slices.IndexFunc(locals, func(q *kueue.LocalQueue) bool { return q.Namespace == teamName(i) })
		c := slices.IndexFunc(clusters, func(q *kueue.ClusterQueue) bool { return l >= 0 && q.Name == string(locals[l].Spec.ClusterQueue) })
		if c < 0 {
			return fmt.Errorf("the cluster has no queue for %s", teamName(i))
		}
		g.teams = append(g.teams, &team{locals[l], clusters[c], map[quota]resource.Quantity{}})
	}
	return nil
}

func (t *team) count(j *job, usage corev1.ResourceList) {
	switch j.state {
	case waiting:
		t.local.Status.PendingWorkloads++
	case running:
		t.local.Status.AdmittedWorkloads++
		for name, amount := range usage {
			key := quota{j.machines.flavor, name}
			total := t.used[key]
			total.Add(amount)
			t.used[key] = total
		}
	}
}

// putQueues stores the queues with the status that the jobs add up to.
func (g *generator) putQueues() {
	for _, t := range g.teams {
		local, cluster := &t.local.Status, &t.cluster.Status
		local.FlavorsUsage, cluster.FlavorsUsage = nil, nil
		for _, group := range t.cluster.Spec.ResourceGroups {
			for _, flavor := range group.Flavors {
				inLocal, inCluster := kueue.LocalQueueFlavorUsage{Name: flavor.Name}, kueue.FlavorUsage{Name: flavor.Name}
				for _, r := range flavor.Resources {
					use := kueue.ResourceUsage{Name: r.Name, Total: t.used[quota{flavor.Name, r.Name}]}
					if use.Total.Cmp(r.NominalQuota) > 0 {
						use.Borrowed = use.Total.DeepCopy()
						use.Borrowed.Sub(r.NominalQuota)
					}
					inLocal.Resources = append(inLocal.Resources, kueue.LocalQueueResourceUsage{Name: r.Name, Total: use.Total})
					inCluster.Resources = append(inCluster.Resources, use)
				}
				local.FlavorsUsage, cluster.FlavorsUsage = append(local.FlavorsUsage, inLocal), append(cluster.FlavorsUsage, inCluster)
			}
		}
		local.FlavorsReservation, cluster.FlavorsReservation = local.FlavorsUsage, cluster.FlavorsUsage
		local.ReservingWorkloads, cluster.ReservingWorkloads = local.AdmittedWorkloads, local.AdmittedWorkloads
		cluster.PendingWorkloads, cluster.AdmittedWorkloads = local.PendingWorkloads, local.AdmittedWorkloads
		g.put(localQueueKeys, t.local)
		g.put(clusterQueueKeys, t.cluster)
	}
}
