// Package helm is a thin adapter over the Helm SDK. Its releases are ordinary ones, which
// the helm command can list and roll back. It writes nothing on the user's machine.
package helm

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Manager is the helm command's name in server-side apply. Under any other, `helm rollback` would meet conflicts.
const Manager = "helm"

// setUp sets what the SDK keeps in globals. It logs warnings there that can quote a release's values.
var setUp = sync.OnceFunc(func() {
	helmkube.ManagedFieldsManager = Manager
	archive.MaxDecompressedChartSize = maxUnpacked
	slog.SetDefault(slog.New(slog.DiscardHandler))
})

// configure aims the SDK at a namespace of a cluster, until ctx ends.
func configure(ctx context.Context, c *kube.Client, namespace string) (*action.Configuration, error) {
	setUp()
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bound{ctx, next} })
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cfg := action.NewConfiguration()
	return cfg, cfg.Init(getter{config, memory.NewMemCacheClient(client), namespace}, namespace, "secret")
}

// bound gives requests a context, which most of the SDK does not take.
type bound struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b bound) RoundTrip(r *http.Request) (*http.Response, error) {
	return b.next.RoundTrip(r.WithContext(b.ctx))
}

// getter stands in for the kubeconfig and the discovery cache on disk.
type getter struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	namespace string
}

func (g getter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g getter) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(g.discovery), nil
}

func (g getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{
		ClusterInfo: clientcmdapi.Cluster{Server: g.config.Host},
		Context:     clientcmdapi.Context{Namespace: g.namespace},
	})
}
