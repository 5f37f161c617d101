package gpu

import (
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

const (
	networkGroup = "networking.gke.io"
	kindNetwork  = "Network"
	kindParamSet = "GKENetworkParamSet"
	// deviceType is that of a Network whose whole interface is moved into one pod.
	deviceType = "Device"
)

type network struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Type          string `json:"type"`
		ParametersRef struct {
			Group string `json:"group"`
			Kind  string `json:"kind"`
			Name  string `json:"name"`
		} `json:"parametersRef"`
	} `json:"spec"`
}

type paramSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		VPC        string `json:"vpc"`
		VPCSubnet  string `json:"vpcSubnet"`
		DeviceMode string `json:"deviceMode"`
	} `json:"spec"`
}

// Networks is a cluster's Network and GKENetworkParamSet objects.
type Networks struct {
	networks []network
	params   []paramSet
}

// ReadNetworks takes one round trip. A cluster without multi-networking has none.
func ReadNetworks(ctx context.Context, c *kube.Client) (Networks, error) {
	var n Networks
	var reads errgroup.Group
	reads.Go(func() error { return listServed(ctx, c, "networks", &n.networks) })
	reads.Go(func() error { return listServed(ctx, c, "gkenetworkparamsets", &n.params) })
	err := reads.Wait()
	return n, err
}

func listServed[T any](ctx context.Context, c *kube.Client, resource string, into *[]T) (err error) {
	q := kube.Query{Resource: schema.GroupVersionResource{Group: networkGroup, Version: "v1", Resource: resource}}
	if *into, err = kube.List[T](ctx, c, q); apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Reaching returns the Network by which pods get a node's interface, or "" if there is none.
func (n Networks) Reaching(a spec.Attachment) string {
	for _, net := range n.networks {
		if slices.ContainsFunc(n.params, func(p paramSet) bool {
			return p.Name == net.Spec.ParametersRef.Name && path.Base(p.Spec.VPC) == path.Base(a.Network) && path.Base(p.Spec.VPCSubnet) == path.Base(a.Subnetwork)
		}) {
			return net.Name
		}
	}
	return ""
}

// Likely returns a family's Networks where its pool cannot be seen: those with the usual
// names, or else all the cluster's devices if there are just as many. It is nil otherwise.
func (n Networks) Likely(f Family) []string {
	var devices []string
	for _, net := range n.networks {
		if net.Spec.Type == deviceType {
			devices = append(devices, net.Name)
		}
	}
	switch {
	case !slices.ContainsFunc(f.Networks, func(name string) bool { return !slices.Contains(devices, name) }):
		return f.Networks
	case len(devices) == len(f.Networks):
		return devices
	}
	return nil
}

func (n Networks) has(name string) bool {
	return slices.ContainsFunc(n.networks, func(o network) bool { return o.Name == name }) ||
		slices.ContainsFunc(n.params, func(o paramSet) bool { return o.Name == name })
}

// networkObjects returns objects for the pools' networks that theirs do not reach.
// Those that slipway made before, ours, keep their names, since running pods refer to them.
func networkObjects(pools []Pool, ours, theirs Networks) []kube.Want {
	var wanted Networks
	for _, pool := range pools {
		family, _ := For(pool.Shape)
		for i, a := range pool.Networks {
			if theirs.Reaching(a)+wanted.Reaching(a) != "" {
				continue
			}
			name := ours.Reaching(a)
			if name == "" || theirs.has(name) {
				name = path.Base(a.Subnetwork)
				taken := func(name string) bool { return ours.has(name) || theirs.has(name) || wanted.has(name) }
				if len(pool.Networks) == len(family.Networks) && !taken(family.Networks[i]) {
					name = family.Networks[i]
				}
				for taken(name) {
					name += "-x"
				}
			}
			wanted.add(name, a, pool.isRDMA(a))
		}
	}
	var wants []kube.Want
	for i := range wanted.networks {
		wants = append(wants, kube.Stated(kube.Object(&wanted.params[i])), kube.Stated(kube.Object(&wanted.networks[i])))
	}
	return wants
}

// isRDMA tells the interfaces apart with no cloud call: those for RDMA are all in one VPC, and any other has its own.
func (p Pool) isRDMA(a spec.Attachment) bool {
	return p.Shape.GPUDirect == "rdma" && slices.ContainsFunc(p.Networks, func(b spec.Attachment) bool { return b != a && b.Network == a.Network })
}

// NetworkObjects returns the GKENetworkParamSet and the Network by which pods get one interface of their node.
func NetworkObjects(name string, a spec.Attachment, rdma bool) []*unstructured.Unstructured {
	var n Networks
	n.add(name, a, rdma)
	return []*unstructured.Unstructured{kube.Object(&n.params[0]), kube.Object(&n.networks[0])}
}

func (n *Networks) add(name string, a spec.Attachment, rdma bool) {
	p := paramSet{TypeMeta: metav1.TypeMeta{APIVersion: networkGroup + "/v1", Kind: kindParamSet}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	p.Spec.VPC, p.Spec.VPCSubnet, p.Spec.DeviceMode = path.Base(a.Network), path.Base(a.Subnetwork), "NetDevice"
	if rdma {
		p.Spec.DeviceMode = "RDMA"
	}
	net := network{TypeMeta: metav1.TypeMeta{APIVersion: p.APIVersion, Kind: kindNetwork}, ObjectMeta: p.ObjectMeta}
	net.Spec.Type = deviceType
	ref := &net.Spec.ParametersRef
	ref.Group, ref.Kind, ref.Name = networkGroup, kindParamSet, name
	n.params, n.networks = append(n.params, p), append(n.networks, net)
}
