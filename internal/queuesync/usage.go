package queuesync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
)

// Usage is how a cluster's queues are used. A list that was not asked for is nil.
type Usage struct {
	ClusterQueues []Queue `json:"cluster_queues,omitzero"`
	LocalQueues   []Queue `json:"local_queues,omitzero"`
}

// Queue is a ClusterQueue or a LocalQueue.
type Queue struct {
	Name         string `json:"name"`
	Namespace    string `json:"namespace,omitempty"`
	ClusterQueue string `json:"cluster_queue,omitempty"`
	Cohort       string `json:"cohort,omitempty"`
	Team         string `json:"team,omitempty"`
	// Running counts admitted workloads. Waiting counts the rest, with those that hold quota while their nodes are ordered.
	Running int32 `json:"running"`
	Waiting int32 `json:"waiting"`
	// Inactive is Kueue's reason for admitting nothing from the queue.
	Inactive  string     `json:"inactive,omitempty"`
	Resources []Resource `json:"resources"`
}

// Resource is one resource of one flavor. Only a ClusterQueue has quota, and borrows.
type Resource struct {
	Flavor   string              `json:"flavor"`
	Name     corev1.ResourceName `json:"name"`
	Quota    *resource.Quantity  `json:"quota,omitempty"`
	Used     resource.Quantity   `json:"used"`
	Borrowed *resource.Quantity  `json:"borrowed,omitempty"`
}

// LiveQueue has the fields of both kinds of queue, in both API versions.
type LiveQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterQueue   string                `json:"clusterQueue"`
		Cohort         string                `json:"cohort"`
		CohortName     string                `json:"cohortName"`
		ResourceGroups []kueue.ResourceGroup `json:"resourceGroups"`
	} `json:"spec"`
	Status kueue.ClusterQueueStatus `json:"status"`
}

// Selection says which queues to read.
type Selection struct {
	ClusterQueues, LocalQueues bool
	// Namespace is that of the LocalQueues. Empty is all of them, or the client's for a user who may not see more.
	Namespace string
}

// ReadUsage reads quota, use, borrowing and waiting, as Kueue reports them.
func ReadUsage(ctx context.Context, c *kube.Client, s Selection) (u Usage, err error) {
	group, ctx := errgroup.WithContext(ctx)
	if s.ClusterQueues {
		group.Go(func() (err error) {
			u.ClusterQueues, err = readQueues(ctx, c, "clusterqueues", "")
			return err
		})
	}
	if s.LocalQueues {
		group.Go(func() (err error) {
			if u.LocalQueues, err = readQueues(ctx, c, "localqueues", s.Namespace); apierrors.IsForbidden(err) && s.Namespace == "" {
				u.LocalQueues, err = readQueues(ctx, c, "localqueues", c.Namespace)
			}
			return err
		})
	}
	err = group.Wait()
	return u, err
}

func readQueues(ctx context.Context, c *kube.Client, plural, namespace string) ([]Queue, error) {
	queues := []Queue{}
	err := c.WithKueue(plural, func(r schema.GroupVersionResource) error {
		return kube.Each(ctx, c, kube.Query{Resource: r, Namespace: namespace}, func(live *LiveQueue) { queues = append(queues, live.Usage()) })
	})
	return queues, err
}

func (live *LiveQueue) Usage() Queue {
	status := live.Status
	q := Queue{
		Name: live.Name, Namespace: live.Namespace, ClusterQueue: live.Spec.ClusterQueue,
		Cohort: cmp.Or(live.Spec.CohortName, live.Spec.Cohort), Team: live.Labels[queue.LabelTeam],
		Running: status.AdmittedWorkloads, Waiting: status.PendingWorkloads + status.ReservingWorkloads - status.AdmittedWorkloads,
		Resources: []Resource{},
	}
	if active := meta.FindStatusCondition(status.Conditions, kueue.ClusterQueueActive); active != nil && active.Status == metav1.ConditionFalse {
		q.Inactive = active.Message
	}
	for _, group := range live.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, r := range flavor.Resources {
				q.Resources = append(q.Resources, Resource{Flavor: string(flavor.Name), Name: r.Name, Quota: &r.NominalQuota, Borrowed: &resource.Quantity{}})
			}
		}
	}
	for _, flavor := range status.FlavorsReservation {
		for _, held := range flavor.Resources {
			i := slices.IndexFunc(q.Resources, func(r Resource) bool { return r.Flavor == string(flavor.Name) && r.Name == held.Name })
			if i >= 0 {
				q.Resources[i].Used, q.Resources[i].Borrowed = held.Total, &held.Borrowed
			} else if !held.Total.IsZero() {
				q.Resources = append(q.Resources, Resource{Flavor: string(flavor.Name), Name: held.Name, Used: held.Total})
			}
		}
	}
	return q
}

// Notable keeps, of each queue's resources, what each flavor is counted in and anything else that is in use.
func Notable(queues []Queue) []Queue {
	// A queue that only borrows has no quota to tell by, so all queues are looked at.
	counted := map[string]corev1.ResourceName{}
	for _, q := range queues {
		for _, r := range q.Resources {
			if was, ok := counted[r.Flavor]; r.Quota != nil && !r.Quota.IsZero() && (!ok || prominence(r.Name) > prominence(was)) {
				counted[r.Flavor] = r.Name
			}
		}
	}
	queues = slices.Clone(queues)
	for i, q := range queues {
		queues[i].Resources = slices.DeleteFunc(slices.Clone(q.Resources), func(r Resource) bool { return r.Used.IsZero() && counted[r.Flavor] != r.Name })
	}
	return queues
}

// prominence puts devices, whose names have a domain, before cpu, and cpu before the rest.
func prominence(name corev1.ResourceName) int {
	return slices.Index([]bool{name == corev1.ResourceCPU, strings.Contains(string(name), "/")}, true)
}

// Amount writes a quantity of a resource for people.
func Amount(name corev1.ResourceName, q *resource.Quantity) string {
	switch {
	case q == nil:
		return ""
	case name == corev1.ResourceCPU:
		return fmt.Sprintf("%.10g", q.AsApproximateFloat64())
	case name == corev1.ResourceMemory && q.Value() >= 10<<30:
		return fmt.Sprintf("%dGi", q.Value()>>30)
	}
	return q.String()
}
