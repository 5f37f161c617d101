// Package nodes turns the node pools of one sandbox cluster into Node objects,
// and plays GKE's cluster autoscaler for them.
package nodes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// Options say which cluster a Fleet serves.
type Options struct {
	// Config is an administrator's. The cluster must serve ProvisioningRequests.
	Config      *rest.Config
	ClusterName string
	// KubeletPort is the loopback port on which every node's kubelet answers.
	KubeletPort int
	// Provisioner is needed once node auto-provisioning is on.
	Provisioner Provisioner
}

// Fleet is the nodes of one cluster. Its methods are safe for concurrent use.
type Fleet struct {
	opts     Options
	patience patience
	client   kubernetes.Interface
	dynamic  dynamic.Interface
	pods     cache.Store
	requests cache.Store
	// writes holds a token for each write of a node that is under way.
	writes chan struct{}

	mu       sync.Mutex
	pools    map[string]*pool
	bookings map[types.UID]*booking
	failures int // how many of the next ProvisioningRequests are to fail
	auto     autoprovisioning
	// joining says that GKE's slice controller is on.
	joining atomic.Bool

	changeMu sync.Mutex
	change   chan struct{} // closed at the next change to pods, requests or pools
}

// Start returns a fleet with no pools, whose autoscaler runs until ctx ends.
func Start(ctx context.Context, opts Options) (*Fleet, error) {
	config := rest.CopyConfig(opts.Config)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dyn, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return start(ctx, opts, client, dyn, patience{
		idle: 30 * time.Second, done: 5 * time.Second, booking: 10 * time.Minute, logs: 10 * time.Minute,
	})
}

func start(ctx context.Context, opts Options, client kubernetes.Interface, dyn dynamic.Interface, patience patience) (*Fleet, error) {
	pods := informers.NewSharedInformerFactory(client, 0).Core().V1().Pods().Informer()
	requests := dynamicinformer.NewDynamicSharedInformerFactory(dyn, 0).ForResource(requestResource()).Informer()
	f := &Fleet{
		opts: opts, patience: patience, client: client, dynamic: dyn,
		pods: pods.GetStore(), requests: requests.GetStore(), writes: make(chan struct{}, parallelWrites),
		pools: map[string]*pool{}, bookings: map[types.UID]*booking{}, change: make(chan struct{}),
	}
	for _, informer := range []cache.SharedIndexInformer{pods, requests} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { f.notify() },
			UpdateFunc: func(_, _ any) { f.notify() },
			DeleteFunc: func(any) { f.notify() },
		}); err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
	}
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, requests.HasSynced) {
		return nil, fmt.Errorf("wait for the pods and provisioning requests of %s: %w", opts.ClusterName, ctx.Err())
	}
	go f.autoscale(ctx)
	go f.joinCubes(ctx)
	return f, nil
}

// SetPool creates or updates a pool, and returns when its nodes are Ready.
// Nodes that the autoscaler added stay, unless NodesPerZone changes.
func (f *Fleet) SetPool(ctx context.Context, spec machine.Pool) error {
	if spec.Spec.Config == nil || len(spec.Spec.Locations) == 0 {
		return fmt.Errorf("pool %s has no node configuration or no zone", spec.Spec.Name)
	}
	// The caller goes on using its own.
	var own container.NodePool
	if err := convert(spec.Spec, &own); err != nil {
		return err
	}
	spec.Spec = &own

	f.mu.Lock()
	p := f.pools[own.Name]
	if p == nil {
		p = &pool{opts: f.opts, registered: map[string]*corev1.Node{}}
		f.pools[own.Name] = p
	}
	p.update(spec)
	f.mu.Unlock()
	defer f.notify()
	return f.register(ctx, p)
}

// DeletePool removes a pool's nodes. A pool that does not exist is not an error.
func (f *Fleet) DeletePool(ctx context.Context, name string) error {
	f.mu.Lock()
	p := f.pools[name]
	if p == nil {
		f.mu.Unlock()
		return nil
	}
	p.members, p.Spec.Autoscaling = nil, nil
	f.mu.Unlock()

	if err := f.register(ctx, p); err != nil {
		return err
	}
	f.mu.Lock()
	delete(f.pools, name)
	f.mu.Unlock()
	f.notify()
	return nil
}

// FailProvisioning makes the next count ProvisioningRequests fail for lack of capacity.
func (f *Fleet) FailProvisioning(count int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures = count
}

// changed returns a channel that is closed at the next change.
func (f *Fleet) changed() <-chan struct{} {
	f.changeMu.Lock()
	defer f.changeMu.Unlock()
	return f.change
}

func (f *Fleet) notify() {
	f.changeMu.Lock()
	defer f.changeMu.Unlock()
	close(f.change)
	f.change = make(chan struct{})
}

func (f *Fleet) sortedPools() []*pool {
	return slices.SortedFunc(maps.Values(f.pools), func(a, b *pool) int { return cmp.Compare(a.Spec.Name, b.Spec.Name) })
}

// listPods returns the pods that hold or want room on a node, and those that no longer do.
func (f *Fleet) listPods() (live, finished []*corev1.Pod) {
	for _, obj := range f.pods.List() {
		pod := obj.(*corev1.Pod)
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			finished = append(finished, pod)
		} else {
			live = append(live, pod)
		}
	}
	return live, finished
}

// convert copies from into to by way of JSON.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
