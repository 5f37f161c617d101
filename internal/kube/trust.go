package kube

import (
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/trust"
)

// confine keeps a client's credentials to its own cluster. client-go follows redirects, which
// any aggregated API may send, and it and oauth2 sign each request on the way anew.
// It also keeps writes to the times when the run has the cluster's lock. Reconnecting goes on top, so each attempt meets both rules.
func confine(name string, config *rest.Config) error {
	if config.Insecure {
		return spec.Invalidf("context %s has insecure-skip-tls-verify, and slipway always verifies a server; give the cluster its certificate-authority in the kubeconfig", name)
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	config.WrapTransport = transport.Wrappers(func(next http.RoundTripper) http.RoundTripper {
		return trust.Transport{Next: plan.Guarded(unconverted{next}), Only: server}
	}, config.WrapTransport, reconnect())
	return nil
}
