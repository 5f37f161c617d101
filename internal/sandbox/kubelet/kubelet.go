// Package kubelet plays the kubelet of every node of one sandbox cluster. It
// takes bound pods through their life cycle, reports their status as a real
// kubelet would, and serves their logs. It pulls no image and mounts no volume.
package kubelet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/slipway-dev/slipway/internal/sandbox/nodes"
)

// Runtime runs the pods for which the sandbox has the real program.
type Runtime interface {
	// Claims reports whether Run stands in for the pod's first container.
	Claims(*corev1.Pod) bool
	// Run blocks while the program runs, and calls ready once it serves. It is
	// called again after a short back-off when it returns. ctx ends when the pod
	// is to stop.
	Run(ctx context.Context, pod *corev1.Pod, logs io.Writer, ready func()) error
}

// Options configure a Kubelet.
type Options struct {
	// Config is an administrator's.
	Config *rest.Config
	// Dir receives the pods' logs and scratch folders.
	Dir string
	// RunCommands runs the commands of workloads' pods as local processes.
	RunCommands bool
	// Registry is the address of the registry whose images give those commands their files.
	Registry string
	// Cert is the log server's, and ClientCAs sign the API server's client certificate.
	Cert      tls.Certificate
	ClientCAs *x509.CertPool
	// Runtime may be nil.
	Runtime Runtime
}

// Kubelet is a running kubelet.
type Kubelet struct {
	opts   Options
	pace   pace
	client kubernetes.Interface
	nodes  cache.Store
	port   int
	// writes holds a token for each status write under way. Pods that wait for
	// one send their changes together.
	writes  chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	workers map[cache.ObjectName]*worker
	started uint32 // pods so far, which numbers their addresses
}

// pace is how long simulated things take.
type pace struct {
	job     time.Duration // a simulated job
	backOff time.Duration // the first wait before a restart or another attempt
}

// Start runs a kubelet until ctx ends, which kills every process that it started.
func Start(ctx context.Context, opts Options) (*Kubelet, error) {
	config := rest.CopyConfig(opts.Config)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return start(ctx, opts, client, pace{job: 3 * time.Second, backOff: 250 * time.Millisecond})
}

func start(ctx context.Context, opts Options, client kubernetes.Interface, pace pace) (*Kubelet, error) {
	if opts.ClientCAs == nil {
		return nil, errors.New("the kubelet needs the authority that signs the API server's client certificate")
	}
	core := informers.NewSharedInformerFactory(client, 0).Core().V1()
	podInformer, nodeInformer := core.Pods().Informer(), core.Nodes().Informer()
	k := &Kubelet{
		opts: opts, pace: pace, client: client, nodes: nodeInformer.GetStore(),
		writes: make(chan struct{}, 16), workers: map[cache.ObjectName]*worker{},
	}
	_, podErr := podInformer.AddEventHandler(handler(func(pod *corev1.Pod) { k.podChanged(ctx, pod) }, k.podRemoved))
	_, nodeErr := nodeInformer.AddEventHandler(handler(k.nodeChanged, func(node *corev1.Node) { k.endPodsOn(node, nodeGone()) }))
	if err := errors.Join(podErr, nodeErr); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("listen for log requests: %w", err)
	}
	k.port = listener.Addr().(*net.TCPAddr).Port
	k.running.Go(func() { k.serve(ctx, listener) })
	k.running.Go(func() { nodeInformer.RunWithContext(ctx) })
	k.running.Go(func() { podInformer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), nodeInformer.HasSynced, podInformer.HasSynced) {
		return nil, fmt.Errorf("wait for the cluster's nodes and pods: %w", ctx.Err())
	}
	return k, nil
}

// Port returns the loopback port of the log server.
func (k *Kubelet) Port() int { return k.port }

// Wait returns once the context given to Start has ended and every container has stopped.
func (k *Kubelet) Wait() { k.running.Wait() }

func handler[T any](changed, removed func(T)) cache.ResourceEventHandler {
	call := func(f func(T), obj any) {
		if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if typed, ok := obj.(T); ok {
			f(typed)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { call(changed, obj) },
		UpdateFunc: func(_, obj any) { call(changed, obj) },
		DeleteFunc: func(obj any) { call(removed, obj) },
	}
}

func (k *Kubelet) podChanged(ctx context.Context, pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	name := cache.MetaObjectToName(pod)
	w := k.workers[name]
	if w != nil && w.pod.UID != pod.UID {
		w.forget() // the watch missed its deletion
		w = nil
	}
	if w == nil {
		k.started++
		w = newWorker(ctx, k, pod, k.started)
		k.workers[name] = w
		defer k.running.Go(w.run)
	}
	if pod.DeletionTimestamp != nil {
		w.markDeleted(seconds(pod.DeletionGracePeriodSeconds))
	}
}

func (k *Kubelet) podRemoved(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	name := cache.MetaObjectToName(pod)
	if w := k.workers[name]; w != nil {
		w.forget()
		delete(k.workers, name)
	}
}

func (k *Kubelet) nodeChanged(node *corev1.Node) {
	if isShuttingDown(node) {
		k.endPodsOn(node, nodeShutdown())
	}
}

func (k *Kubelet) endPodsOn(node *corev1.Node, why *ending) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		if w.pod.Spec.NodeName == node.Name {
			w.end(why)
		}
	}
}

// admit returns why a node cannot take a new pod, or nil.
func (k *Kubelet) admit(ctx context.Context, nodeName string) *ending {
	cached, _, _ := k.nodes.GetByKey(nodeName)
	if node, ok := cached.(*corev1.Node); ok && !isShuttingDown(node) {
		return nil
	}
	// The scheduler may have seen the node come before we did.
	node, err := k.client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nodeGone()
	case err == nil && isShuttingDown(node):
		return nodeShutdown()
	}
	return nil
}

func isShuttingDown(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == nodes.TerminationTaint })
}

func seconds(n *int64) time.Duration {
	if n == nil {
		return corev1.DefaultTerminationGracePeriodSeconds * time.Second
	}
	return time.Duration(*n) * time.Second
}
