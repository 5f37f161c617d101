package workload

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/gpu"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Fabric is how a cluster connects the GPUs of a job's type.
type Fabric struct {
	// Networks has, for each of a node's interfaces after the first, its Network, or "" if it has none.
	Networks []string
	// Installer is the DaemonSet of the NCCL plugin, where it is known.
	Installer *appsv1.DaemonSet
	// Domain says that the job gets a compute domain, for NVLink between its hosts.
	Domain bool
}

func (f Fabric) whole(family gpu.Family) bool {
	return len(f.Networks) >= len(family.Networks) && !slices.Contains(f.Networks[:len(family.Networks)], "")
}

// wiring is what a Fabric is worked out from.
type wiring struct {
	// attached is each pool of the job's type with its networks. It is nil where pools are not known.
	attached  map[string][]spec.Attachment
	networks  gpu.Networks
	denied    error
	installer *appsv1.DaemonSet
	domains   bool
}

// reads returns the requests that fill w in. There are none for a type that has no fabric.
func (w *wiring) reads(ctx context.Context, c *kube.Client, cluster *gcp.Cluster, deviceType string) []func() error {
	shape, _ := catalog.Parse(deviceType)
	family, ok := gpu.For(shape)
	if !ok {
		return nil
	}
	if cluster != nil {
		w.attached = map[string][]spec.Attachment{}
		for _, pool := range cluster.NodePools {
			if n := pool.NetworkConfig; n != nil && pool.Config != nil && pool.Config.MachineType == shape.MachineType {
				for _, extra := range n.AdditionalNodeNetworkConfigs {
					w.attached[pool.Name] = append(w.attached[pool.Name], spec.Attachment{Network: extra.Network, Subnetwork: extra.Subnetwork})
				}
			}
		}
	}
	// A user who may not read these can still have the job checked against its queue.
	reads := []func() error{func() (err error) {
		if w.networks, err = gpu.ReadNetworks(ctx, c); apierrors.IsForbidden(err) {
			w.denied, err = err, nil
		}
		return err
	}}
	if spansNVLink(shape) {
		reads = append(reads, func() (err error) { w.domains, err = servesDomains(ctx, c); return err })
	}
	if family.Sidecar != nil {
		reads = append(reads, func() (err error) {
			if w.installer, err = kube.Get[appsv1.DaemonSet](ctx, c, gpu.DaemonSets(), family.Installer); apierrors.IsForbidden(err) {
				return nil
			}
			return err
		})
	}
	return reads
}

// fabric takes the networks of the first of the job's pools that has the most. GKE then keeps the pods to nodes that have them.
func (w *wiring) fabric(j job, pools []Pool, sub *Submission) *Fabric {
	family, ok := gpu.For(j.shape)
	if !ok {
		return nil
	}
	f := &Fabric{Installer: w.installer, Domain: w.domains && j.Nodes > 1}
	if spansNVLink(j.shape) && j.Nodes > 1 && !w.domains {
		sub.warnf("the job has no compute domain, and so no NVLink between hosts, because the cluster lacks NVIDIA's DRA driver; nvidia_dra_driver in the cluster file installs it")
	}
	reached := 0
	for _, name := range slices.Sorted(maps.Keys(w.attached)) {
		if pools != nil && !slices.ContainsFunc(pools, func(p Pool) bool { return p.Name == name }) {
			continue
		}
		var networks []string
		for _, a := range w.attached[name] {
			networks = append(networks, w.networks.Reaching(a))
		}
		if n := len(slices.DeleteFunc(slices.Clone(networks), func(name string) bool { return name == "" })); n > reached {
			f.Networks, reached = networks, n
		}
	}
	if w.attached == nil {
		f.Networks = w.networks.Likely(family)
	}
	switch {
	case w.denied != nil:
		sub.warnf("the job has no GPU networks, because their names could not be read: %v", w.denied)
	case !f.whole(family) && j.Nodes > 1:
		sub.warnf("the %s nodes lack some of their %d GPU networks, or the Network objects for them, so traffic between hosts may take the slower ordinary network",
			j.shape.Name, len(family.Networks))
	}
	return f
}
