package nodes

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// Provisioner creates and deletes node pools. It tells the Fleet of them in the usual way, before it returns.
type Provisioner interface {
	CreatePool(ctx context.Context, spec *container.NodePool) error
	DeletePool(ctx context.Context, name string) error
}

// autoprovisioning is the state of node auto-provisioning, which is off while limits is nil.
type autoprovisioning struct {
	limits limits
	zones  []string
	// busy says that a pool is being created or deleted. They go one at a time.
	busy bool
	// refused holds when each errand last failed.
	refused map[string]time.Time
}

// errand is a call to the Provisioner.
type errand struct {
	// what tells it from other errands.
	what string
	run  func(context.Context) error
}

// refusalTime is how long an errand that failed is left alone.
const refusalTime = 5 * time.Second

// Configure takes on the cluster's settings for node auto-provisioning and super-slicing.
func (f *Fleet) Configure(cluster *container.Cluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.notify()
	addons := cluster.AddonsConfig
	f.joining.Store(addons != nil && addons.SliceControllerConfig != nil && addons.SliceControllerConfig.Enabled)
	settings := cluster.Autoscaling
	f.auto.limits, f.auto.zones, f.auto.refused = nil, cluster.Locations, map[string]time.Time{}
	if !settings.EnableNodeAutoprovisioning {
		return
	}
	f.auto.limits = limits{}
	for _, limit := range settings.ResourceLimits {
		f.auto.limits[limit.ResourceType] = limit.Maximum
	}
	if len(settings.AutoprovisioningLocations) > 0 {
		f.auto.zones = settings.AutoprovisioningLocations
	}
}

// autoprovision chooses the next errand, if there is one: a pool for one of
// the pods that no pool can take, or else the end of a pool that is empty.
func (f *Fleet) autoprovision(s *pass, l *layout, unplaced []*demand, inUse func(node string) bool) *errand {
	if f.auto.limits == nil || f.auto.busy {
		return nil
	}
	due := func(what string) bool { return s.expired(f.auto.refused[what], refusalTime) }
	for _, d := range unplaced {
		p, slice := f.design(l, d)
		if p == nil {
			continue
		}
		if !f.auto.limits.allow(l.nodes, slice) {
			f.makeRoom(slice[0].node, inUse)
			continue
		}
		if what, _ := p.Spec.MarshalJSON(); due(string(what)) { // it is made of strings and numbers
			return &errand{string(what), func(ctx context.Context) error { return f.opts.Provisioner.CreatePool(ctx, p.Spec) }}
		}
	}
	for _, p := range f.sortedPools() {
		name := p.Spec.Name
		if len(p.members) > 0 || !isAutoprovisioned(p.Pool) || !strings.HasPrefix(name, "nap-") {
			p.emptySince = time.Time{}
			continue
		}
		if p.emptySince.IsZero() {
			p.emptySince = s.now
		}
		if s.expired(p.emptySince, f.patience.idle) && due(name) {
			return &errand{name, func(ctx context.Context) error { return f.opts.Provisioner.DeletePool(ctx, name) }}
		}
	}
	return nil
}

// runErrand leaves the autoscaler free meanwhile, to fill the pool as soon as it exists.
func (f *Fleet) runErrand(ctx context.Context, e *errand) {
	err := e.run(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.notify()
	if f.auto.busy = false; err != nil && ctx.Err() == nil {
		f.auto.refused[e.what] = time.Now()
		slog.Warn("node auto-provisioning will try again", "cluster", f.opts.ClusterName, "error", err)
	}
}

func isAutoprovisioned(p machine.Pool) bool {
	return p.Spec.Autoscaling != nil && p.Spec.Autoscaling.Autoprovisioned
}

// makeRoom takes the idle VMs out of one auto-provisioned pool that has the node's
// accelerator. GKE would have done so after ten minutes, wanted or not.
func (f *Fleet) makeRoom(node *corev1.Node, inUse func(node string) bool) {
	for _, p := range f.sortedPools() {
		if before := len(p.members); isAutoprovisioned(p.Pool) && p.Type.TPU+p.Type.GPU == acceleratorOf(node.Labels) {
			if p.removeSlices(func(m *member) bool { return !inUse(m.node.Name) }); len(p.members) < before {
				f.notify()
				return
			}
		}
	}
}

// design returns the smallest new pool that would take a pod, with its first
// slice. It returns nil unless the pod selects an accelerator that has a limit.
func (f *Fleet) design(l *layout, d *demand) (*pool, []*member) {
	selector := d.pod.Spec.NodeSelector
	accelerator := acceleratorOf(selector)
	if _, limited := f.auto.limits[accelerator]; !limited {
		return nil, nil
	}
	fits := l.filter(d)
	for _, t := range machine.With(accelerator) {
		// A TPU pod takes all of a VM's chips, and names the shape of its slice.
		if t.TPUChips > 0 && (d.requests.Name(tpuResource, "").Value() != int64(t.TPUChips) || selector[topologyLabel] == "") {
			continue
		}
		for _, zone := range f.auto.zones {
			p := &pool{opts: f.opts, Pool: poolFor(selector, t, zone)}
			if slice := p.nextSlice(nil, zone, ""); len(slice) > 0 && fits(slice[0].node) && f.auto.limits.allow(nil, slice) {
				return p, slice
			}
		}
	}
	return nil, nil
}

// poolFor reads a pool's settings out of a pod's node selector.
func poolFor(selector map[string]string, t machine.Type, zone string) machine.Pool {
	config := &container.NodeConfig{
		MachineType: t.Name, Spot: selector[gke+"gke-spot"] == "true", FlexStart: selector[gke+"gke-flex-start"] == "true",
		ReservationAffinity: reservationFor(selector),
	}
	spec := &container.NodePool{
		Name: "nap", Locations: []string{zone}, Config: config,
		Autoscaling: &container.NodePoolAutoscaling{Enabled: true, Autoprovisioned: true, MaxNodeCount: maxNodesPerZone},
	}
	if config.FlexStart {
		spec.Management = &container.NodeManagement{AutoUpgrade: true}
		config.ReservationAffinity = &container.ReservationAffinity{ConsumeReservationType: "NO_RESERVATION"}
	}
	p := machine.Pool{Spec: spec, Type: t, TPUTopology: selector[topologyLabel]}
	if size := sliceSize(p); size > 1 {
		spec.Autoscaling.MaxNodeCount = int64(size)
		spec.PlacementPolicy = &container.PlacementPolicy{Type: "COMPACT", TpuTopology: p.TPUTopology}
	}
	if policy := selector[gke+"placement-policy-name"]; policy != "" {
		spec.PlacementPolicy = &container.PlacementPolicy{PolicyName: policy}
	}
	p.Dense = spec.PlacementPolicy != nil
	return p
}

// reservationFor undoes reservationLabels.
func reservationFor(selector map[string]string) *container.ReservationAffinity {
	if selector[gke+"reservation-name"] == "" {
		return nil
	}
	var path []string
	for _, part := range reservationParts() {
		if name := selector[part.label]; name != "" {
			path = append(path, part.collection, name)
		}
	}
	if path[0] == "reservations" {
		path = slices.Delete(path, 0, 1)
	}
	return &container.ReservationAffinity{
		ConsumeReservationType: "SPECIFIC_RESERVATION", Key: "compute.googleapis.com/reservation-name", Values: []string{strings.Join(path, "/")},
	}
}
