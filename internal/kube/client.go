// Package kube is a thin adapter over client-go: typed reads with no discovery,
// watches, and server-side apply that knows which fields are ours.
package kube

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/trace"
)

// Manager is slipway's name in server-side apply. The fields that it owns are ours.
const Manager = "slipway"

// parallel is how many requests are in flight at once. The API server's own
// flow control guards it, so there is no rate limit on this side.
const parallel = 96

// few is how many objects are read or watched one by one. More are listed.
const few = 32

// Client reaches one cluster over one connection pool.
type Client struct {
	// Name is what the user calls the cluster, for messages.
	Name string
	// Namespace is the namespace of objects that name none.
	Namespace string
	Core      kubernetes.Interface
	Dynamic   dynamic.Interface
	// Config is for libraries that make their own clients.
	Config *rest.Config

	kinds      kindCache
	connection *connection
}

// client-go logs retries and broken watches to standard error; we report what matters ourselves.
var silence = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// New makes a client. It sends nothing.
func New(name string, config *rest.Config) (*Client, error) {
	silence()
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = Manager
	config.WarningHandler = rest.NoWarnings{}
	if err := confine(name, config); err != nil {
		return nil, err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return trace.Transport("kubernetes", next) })
	c := &Client{Name: name, Namespace: "default", Config: config}
	own := rest.CopyConfig(config)
	own.WrapTransport = transport.Wrappers(func(bare http.RoundTripper) http.RoundTripper {
		c.connection = &connection{bare: bare, settled: make(chan struct{})}
		return c.connection
	}, config.WrapTransport)
	http, err := rest.HTTPClientFor(own)
	if err == nil {
		c.Core, err = kubernetes.NewForConfigAndClient(config, http)
	}
	if err == nil {
		c.Dynamic, err = dynamic.NewForConfigAndClient(config, http)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the client of cluster %s: %w", name, err)
	}
	return c, nil
}

// FromContext makes a client for a context of the user's kubeconfig, which it only reads.
func FromContext(context string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	raw, err := loaded.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	entry, ok := raw.Contexts[context]
	if !ok {
		return nil, spec.Invalidf("the kubeconfig has no context %q; `kubectl config get-contexts` lists them", context)
	}
	config, err := loaded.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read context %s of the kubeconfig: %w", context, err)
	}
	c, err := New(context, config)
	if err == nil && entry.Namespace != "" {
		c.Namespace = entry.Namespace
	}
	return c, err
}
