package gpu

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Pool is a node pool of any type.
type Pool struct {
	Shape catalog.Shape
	// Networks are its nodes' interfaces after the first, unless GKE made them.
	Networks []spec.Attachment
}

// Request is what the add-ons are worked out from.
type Request struct {
	// Cluster is nil for one that is yet to be made.
	Cluster *kube.Client
	Loader  *manifest.Loader
	Pools   []Pool
	Given   spec.GPUAddons
	// Manifests are the user's, as they are about to be. Restated reports whether they take the place of all that was applied under a key.
	Manifests []*unstructured.Unstructured
	Restated  func(key string) bool
	// MadeBy returns the key under which slipway made a live object, or "".
	MadeBy func(metav1.Object) string
	// GIB says that the user has an installer of their own for RDMA.
	GIB bool
}

// Addon is the objects under one of Keys. With none, what slipway put there is to go.
type Addon struct {
	Wants []kube.Want
	// Present says that an earlier run installed it.
	Present bool
}

// Result is what a cluster should have.
type Result struct {
	// Addons lacks the keys that no pool has a use for.
	Addons map[string]Addon
	// Choices is the record of the switches, where it has to be written.
	Choices *kube.Want
}

// state is the objects that slipway's add-ons have made, and everyone else's.
type state struct {
	remembered                 spec.GPUAddons
	ours                       map[string]string // a DaemonSet's name, by key
	theirs                     []appsv1.DaemonSet
	ourNetworks, theirNetworks Networks
}

// Plan changes nothing. For a cluster with no use for the add-ons it reads nothing either, unless a switch is given.
func Plan(ctx context.Context, r Request) (Result, error) {
	r.Pools = slices.DeleteFunc(slices.Clone(r.Pools), func(p Pool) bool { return p.Shape.NCCLInstaller == "" })
	if len(r.Pools) == 0 && r.Given == (spec.GPUAddons{}) {
		return Result{}, nil
	}
	s, err := r.observe(ctx)
	if err != nil {
		return Result{}, err
	}
	return r.decide(ctx, s)
}

func (r Request) observe(ctx context.Context) (s state, err error) {
	var sets []appsv1.DaemonSet
	var nets Networks
	if c := r.Cluster; c != nil {
		reads, ctx := errgroup.WithContext(ctx)
		reads.Go(func() (err error) { s.remembered, err = Choices(ctx, c); return err })
		reads.Go(func() (err error) { sets, err = kube.List[appsv1.DaemonSet](ctx, c, DaemonSets()); return err })
		reads.Go(func() (err error) { nets, err = ReadNetworks(ctx, c); return err })
		if err := reads.Wait(); err != nil {
			return s, err
		}
	}
	var ours []appsv1.DaemonSet
	if ours, s.theirs, err = divide(r, "DaemonSet.apps", sets); err != nil {
		return s, err
	}
	s.ours = map[string]string{}
	for _, set := range ours {
		s.ours[r.MadeBy(&set)] = set.Name
	}
	if s.ourNetworks.networks, s.theirNetworks.networks, err = divide(r, kindNetwork+"."+networkGroup, nets.networks); err != nil {
		return s, err
	}
	s.ourNetworks.params, s.theirNetworks.params, err = divide(r, kindParamSet+"."+networkGroup, nets.params)
	return s, err
}

// divide sorts the objects of a kind into those of the add-ons, and the others that there will be once the user's manifests are applied.
func divide[T any, P interface {
	*T
	metav1.Object
}](r Request, kind string, live []T) (ours, theirs []T, err error) {
	for i := range live {
		if key := r.MadeBy(P(&live[i])); slices.Contains(Keys(), key) {
			ours = append(ours, live[i])
		} else if !r.Restated(key) {
			theirs = append(theirs, live[i])
		}
	}
	for _, obj := range r.Manifests {
		if obj.GroupVersionKind().GroupKind().String() == kind {
			typed, err := decode[T](obj)
			if err != nil {
				return nil, nil, spec.Invalidf("%v", err)
			}
			theirs = append(theirs, *typed)
		}
	}
	return ours, theirs, nil
}

func (r Request) decide(ctx context.Context, s state) (Result, error) {
	choices, record := choose(r.Given, s.remembered)
	result := Result{Addons: map[string]Addon{}, Choices: record}
	if spec.Off(choices.NetworkObjects) {
		result.Addons[keyNetworks] = Addon{}
	} else if wants := networkObjects(r.Pools, s.ourNetworks, s.theirNetworks); len(wants) > 0 {
		result.Addons[keyNetworks] = Addon{Wants: wants}
	}

	// An add-on may serve several types, and someone else's may serve only some of them.
	var needed []daemon
	served := map[string][]string{}
	for _, pool := range r.Pools {
		for _, d := range daemonsFor(pool.Shape, choices) {
			result.Addons[d.key] = Addon{}
			i := slices.IndexFunc(s.theirs, func(set appsv1.DaemonSet) bool { return d.doneBy(&set, pool.Shape) })
			switch {
			case i >= 0 && spec.Off(r.Given.HostNCCL) && withoutHostNCCL(s.theirs[i].DeepCopy()):
				return result, spec.Problems{{Path: "gpu_addons.host_nccl", Message: "DaemonSet " + s.theirs[i].Name +
					" installs NCCL, and is not slipway's to change; take --install-nccl out of it, or delete it and slipway installs its own"}}
			case i >= 0:
				served[d.key] = append(served[d.key], pool.Shape.Accelerator)
			case d.off, r.GIB && strings.HasPrefix(d.key, keyNCCL+"rdma"), slices.Contains(needed, d):
			default:
				needed = append(needed, d)
			}
		}
	}

	sets := make([]*appsv1.DaemonSet, len(needed))
	downloads, ctx := errgroup.WithContext(ctx)
	for i, d := range needed {
		downloads.Go(func() (err error) { sets[i], err = d.load(ctx, r.Loader); return err })
	}
	if err := downloads.Wait(); err != nil {
		return result, err
	}
	for i, d := range needed {
		set, name := sets[i], d.name+d.suffix
		if slices.ContainsFunc(s.theirs, func(other appsv1.DaemonSet) bool { return other.Name == name }) {
			name += "-" + kube.Manager
		}
		rename(set, name)
		if others := served[d.key]; others != nil {
			keepOff(set, slices.Compact(slices.Sorted(slices.Values(others))))
		}
		want := kube.Default
		if spec.Off(choices.HostNCCL) && withoutHostNCCL(set) {
			want = kube.Stated
		}
		result.Addons[d.key] = Addon{Wants: []kube.Want{want(kube.Object(set))}, Present: s.ours[d.key] == name}
	}
	return result, nil
}
