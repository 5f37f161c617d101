// Package controlplane runs one real Kubernetes control plane: etcd, the API
// server, the scheduler and the controller manager, as local processes.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
	"github.com/slipway-dev/slipway/internal/sandbox/pki"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

// Options describes a control plane.
type Options struct {
	Components components.Set
	// Dir takes the cluster's data, keys, sockets and logs. Give it relative to
	// the working folder: the path of a socket may have only 103 bytes.
	Dir string
	// Token makes its bearer a cluster administrator.
	Token string
	// Middleware wraps the handling of requests to Address.
	Middleware func(http.Handler) http.Handler
	// Wire lies between Address and its clients.
	Wire *wire.Wire
	// Dial connects the API server to an address inside the cluster: a Service's
	// cluster IP or a node.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Plane is a running control plane.
type Plane struct {
	// Address is the host and port for the sandbox's clients.
	Address string
	// CA signs every certificate of the cluster.
	CA *pki.Pair
	// Config gives the sandbox's own parts an administrator's direct access,
	// which Middleware does not see.
	Config *rest.Config

	options Options
	client  kubernetes.Interface
	// life ends with Stop, or with the reason why a program died.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// active is the life of the scheduler and the controllers, which Freeze ends early.
	active context.Context
	freeze context.CancelFunc

	faults faults
	// restarts takes a channel, which is closed once the API server has been killed.
	restarts chan chan struct{}
}

// Start returns once the cluster can run pods. Ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Plane, error) {
	p := &Plane{options: options}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.active, p.freeze = context.WithCancel(p.life)
	detach := context.AfterFunc(ctx, func() { p.end(context.Cause(ctx)) })
	defer detach()
	if err := p.boot(); err != nil {
		if cause := p.Err(); cause != nil {
			err = cause
		}
		p.Stop()
		return nil, err
	}
	return p, nil
}

// Stop kills the control plane and waits for its processes to go.
func (p *Plane) Stop() {
	p.end(nil)
	p.running.Wait()
}

// Doors are the paths that lead straight to a cluster's objects.
type Doors struct {
	Kubeconfig string `json:"kubeconfig"`
	EtcdSocket string `json:"etcdSocket"`
}

// Freeze kills the scheduler and the controllers, and leaves etcd and the API server.
func (p *Plane) Freeze() Doors {
	p.freeze()
	return Doors{p.path(kubeconfigFile), p.path(etcdSocket)}
}

// Context ends when the control plane stops.
func (p *Plane) Context() context.Context { return p.life }

// Err says why the control plane has stopped, and is nil while it runs.
func (p *Plane) Err() error { return context.Cause(p.life) }

func (p *Plane) boot() error {
	port, err := loopback.Reserve(p.life)
	if err != nil {
		return err
	}
	serving, err := p.writeCredentials(port)
	if err != nil {
		return err
	}
	if p.client, err = kubernetes.NewForConfig(p.Config); err != nil {
		return err
	}
	if err := errors.Join(p.serveEgress(), p.serveFront(serving)); err != nil {
		return err
	}

	p.keep(p.life, etcd())
	if err := p.await("etcd", p.etcdListens); err != nil {
		return err
	}
	p.keepAPIServer(apiServer(port))
	if err := p.await("the API server", p.apiServerReady); err != nil {
		return err
	}
	p.keep(p.active, controllerManager())
	p.keep(p.active, scheduler())
	if err := p.seed(); err != nil {
		return err
	}
	p.running.Go(p.collectGarbage)
	return p.await("the default service account", p.defaultAccountExists)
}

// writeCredentials fills in CA and Config, writes the files that the programs
// read, and returns the cluster's serving certificate.
func (p *Plane) writeCredentials(port int) (serving *pki.Pair, err error) {
	if err := os.MkdirAll(p.options.Dir, 0o700); err != nil {
		return nil, err
	}
	if p.CA, err = pki.NewCA("slipway-sandbox"); err != nil {
		return nil, err
	}
	for _, name := range []string{apiServerClient, accountSigner, servingName} {
		pair, err := p.CA.Issue(name)
		if err != nil {
			return nil, err
		}
		if err := pair.Write(p.path(name)); err != nil {
			return nil, err
		}
		serving = pair
	}
	p.Config = &rest.Config{
		Host:            "https://" + loopback.Address(port),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: p.CA.CertPEM},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	tokens := fmt.Sprintf("%s,sandbox-user,1,system:masters\n%s,system:sandbox,2,system:masters\n", p.options.Token, p.Config.BearerToken)
	return serving, errors.Join(
		os.WriteFile(p.path(caFile), p.CA.CertPEM, 0o600),
		os.WriteFile(p.path(tokenFile), []byte(tokens), 0o600),
		os.WriteFile(p.path(egressFile), []byte(egressConfig), 0o600),
		p.WriteKubeconfig(p.path(kubeconfigFile), p.Config.BearerToken),
	)
}

// WriteKubeconfig writes a file that leads the token's bearer directly to the API server.
func (p *Plane) WriteKubeconfig(path, token string) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.Config.Host, CertificateAuthorityData: p.CA.CertPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func (p *Plane) path(name string) string { return filepath.Join(p.options.Dir, name) }
