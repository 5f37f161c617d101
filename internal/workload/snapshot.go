package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
)

// Snapshot is what decides whether a job can ever run in one namespace of a cluster.
type Snapshot struct {
	Cluster, Namespace string
	NamespaceLabels    map[string]string
	explain.Queues
	Priorities []schedulingv1.PriorityClass
	// Pools is nil where they are not known, or GKE makes more as jobs need them.
	Pools []Pool
	// Policy is the placement policy of a node of the job's type. It stands in for Pools.
	Policy  string
	Storage storage.Shelf
	// Denied is set if the user may not read all of the above.
	Denied error
	// Existing is the workload that has the job's name already.
	Existing *Status
	outlook

	wiring wiring
}

// Pool is a live node pool.
type Pool gcp.Pool

// Observe reads, all at once, what Plan needs. The cluster is nil where only Kubernetes is at hand.
func Observe(ctx context.Context, c *kube.Client, cluster *gcp.Cluster, w *spec.Workload) (*Snapshot, error) {
	s := &Snapshot{Cluster: c.Name, Namespace: c.Namespace, Pools: livePools(cluster)}
	reads := append(queueReads(ctx, c, &s.Queues),
		func() (err error) { s.Storage, err = storage.Look(ctx, c, cluster); return err },
		func() (err error) {
			s.Priorities, err = kube.List[schedulingv1.PriorityClass](ctx, c, kube.Query{Resource: schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")})
			return err
		},
		func() error {
			ns, err := kube.Get[corev1.Namespace](ctx, c, kube.Core("namespaces", ""), c.Namespace)
			if ns != nil {
				s.NamespaceLabels = ns.Labels
			}
			return err
		},
		func() error {
			js, err := kube.Get[liveJobSet](ctx, c, jobSets(c.Namespace), w.Name)
			if js != nil {
				s.Existing = new(jobSetStatus(js))
			}
			return err
		},
	)
	if shape, _ := catalog.Parse(w.Type); shape.NeedsPolicy && s.Pools == nil {
		reads = append(reads, func() error {
			nodes, err := c.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(shape.NodeLabels()), Limit: 1})
			if err == nil && len(nodes.Items) > 0 {
				s.Policy = nodes.Items[0].Labels[catalog.LabelPlacementPolicy]
			}
			return err
		})
	}
	reads = append(reads, s.wiring.reads(ctx, c, cluster, w.Type)...)
	var group errgroup.Group
	group.Go(func() error { s.look(ctx, c, w); return nil })
	denials := make([]error, len(reads))
	for i, read := range reads {
		group.Go(func() (err error) {
			if err = read(); apierrors.IsForbidden(err) {
				denials[i], err = err, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, explainOutage(ctx, c, err)
	}
	s.Denied = cmp.Or(denials...)
	s.everyQueue = s.LocalQueues
	s.LocalQueues = slices.DeleteFunc(slices.Clone(s.LocalQueues), func(q kueue.LocalQueue) bool { return q.Namespace != c.Namespace })
	return s, nil
}

// queueReads returns the reads that fill q. It gets the LocalQueues of all namespaces, if the user may see them.
func queueReads(ctx context.Context, c *kube.Client, q *explain.Queues) []func() error {
	return []func() error{
		func() error { return listLocalQueues(ctx, c, &q.LocalQueues) },
		func() error { return listKueue(ctx, c, "clusterqueues", "", &q.ClusterQueues) },
		func() error { return listKueue(ctx, c, "resourceflavors", "", &q.Flavors) },
		func() error { return listNewKind(ctx, c, "cohorts", &q.Cohorts) },
		func() error { return listNewKind(ctx, c, "topologies", &q.Topologies) },
	}
}

func listLocalQueues(ctx context.Context, c *kube.Client, into *[]kueue.LocalQueue) error {
	err := listKueue(ctx, c, "localqueues", "", into)
	if apierrors.IsForbidden(err) {
		err = listKueue(ctx, c, "localqueues", c.Namespace, into)
	}
	return err
}

func listKueue[T any](ctx context.Context, c *kube.Client, resource, namespace string, into *[]T) error {
	return c.WithKueue(resource, func(gvr schema.GroupVersionResource) (err error) {
		*into, err = kube.List[T](ctx, c, kube.Query{Resource: gvr, Namespace: namespace})
		return err
	})
}

// listNewKind reads a kind that older releases of Kueue serve only as alpha, or not at all.
func listNewKind[T any](ctx context.Context, c *kube.Client, resource string, into *[]T) error {
	err := listKueue(ctx, c, resource, "", into)
	if errors.Is(err, kube.ErrNoKueue) {
		*into, err = kube.List[T](ctx, c, kube.Query{Resource: schema.GroupVersionResource{Group: kube.KueueGroup, Version: "v1alpha1", Resource: resource}})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func livePools(cluster *gcp.Cluster) []Pool {
	if cluster == nil || cluster.Autoscaling != nil && cluster.Autoscaling.EnableNodeAutoprovisioning {
		return nil
	}
	pools := []Pool{}
	for _, live := range cluster.NodePools {
		if live.Status != "ERROR" {
			pools = append(pools, Pool(gcp.ReadPool(live)))
		}
	}
	return pools
}

// holds reports whether the pool's machines are of a shape.
func (p Pool) holds(shape catalog.Shape) bool {
	switch {
	case p.MachineType != shape.MachineType:
		return false
	case shape.Kind != catalog.TPU:
		return true
	case p.Topology == "" && p.Policy != "":
		return p.Nodes == shape.VMsPerSlice
	}
	live, _ := catalog.Identify(p.MachineType, p.Topology, 0)
	return live == shape
}

// offers reports whether the pool was bought as the job asks. A reservation's machines count as on-demand ones.
func (p Pool) offers(w *spec.Workload) bool {
	if w.Capacity == spec.Reserved {
		return reservationName(p.Reservation) == reservationName(w.Reservation)
	}
	return w.Capacity == "" || w.Capacity == p.Capacity && p.Forerunner == "" || w.Capacity == spec.OnDemand && p.Capacity == spec.Reserved
}

func (p Pool) String() string {
	kind := p.MachineType
	if p.Topology == "" && p.Policy != "" {
		kind += " placed by " + p.Policy
	} else if shape, ok := catalog.Identify(p.MachineType, p.Topology, 0); ok {
		kind = shape.Name
	}
	if p.Capacity == spec.Reserved {
		return fmt.Sprintf("%s (reservation %s)", kind, reservationName(p.Reservation))
	}
	return fmt.Sprintf("%s (%s)", kind, cmp.Or(p.Forerunner, string(p.Capacity)))
}
