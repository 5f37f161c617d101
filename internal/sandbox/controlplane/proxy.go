package controlplane

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
	"github.com/slipway-dev/slipway/internal/sandbox/pki"
)

// egressConfig sends whatever the API server addresses to the cluster's network
// through our socket, as GKE sends it through Konnectivity.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      uds:
        udsName: ` + egressSocket + "\n"

// serveFront opens Address. Credentials pass through to the API server, which
// alone judges them.
func (p *Plane) serveFront(serving *pki.Pair) error {
	target, err := url.Parse(p.Config.Host)
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: &http.Transport{
			TLSClientConfig:    &tls.Config{RootCAs: p.CA.Pool(), MinVersion: tls.VersionTLS12},
			ForceAttemptHTTP2:  true,
			DisableCompression: true,
		},
		ErrorLog: log.New(io.Discard, "", 0), // every watch that a client ends would be logged
		// An API server that is down gives no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	cert, network := serving.TLS(), p.options.Wire
	port, err := loopback.ServeThrough(p.life, network.KubernetesListener, network.Kubernetes(p.options.Middleware(p.faults.befall(proxy))), &cert)
	p.Address = loopback.Address(port)
	return err
}

func (p *Plane) serveEgress() error {
	listener, err := net.Listen("unix", p.path(egressSocket))
	if err != nil {
		return err
	}
	loopback.ServeOn(p.life, listener, http.HandlerFunc(p.tunnel), nil)
	return nil
}

// tunnel answers one CONNECT request.
func (p *Plane) tunnel(w http.ResponseWriter, r *http.Request) {
	downstream, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = downstream.Close() }()
	upstream, err := p.options.Dial(p.life, r.RequestURI)
	if err != nil {
		// The API server passes on the status line and drops any body.
		_, _ = io.WriteString(downstream, "HTTP/1.1 503 "+err.Error()+"\r\nContent-Length: 0\r\n\r\n")
		return
	}
	defer func() { _ = upstream.Close() }()
	if _, err := io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(upstream, buffered)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(downstream, upstream)
}
