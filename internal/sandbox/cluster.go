package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/controller"
	"github.com/slipway-dev/slipway/internal/sandbox/controlplane"
	"github.com/slipway-dev/slipway/internal/sandbox/journal"
	"github.com/slipway-dev/slipway/internal/sandbox/kubelet"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
	"github.com/slipway-dev/slipway/internal/sandbox/machine"
	"github.com/slipway-dev/slipway/internal/sandbox/managed"
	"github.com/slipway-dev/slipway/internal/sandbox/nodes"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

// clusters is the emulator's cloud.Backend.
type clusters struct {
	orders
	token   string
	journal *journal.Journal
	wire    *wire.Wire
	cloud   *cloud.Server
	// registry is the address of the one registry that pods' files come from.
	registry string

	mu      sync.Mutex
	running map[cloud.ClusterRef]*cluster
}

// cluster is a control plane with its nodes.
type cluster struct {
	dir string
	// started is closed once the fields below are set.
	started     chan struct{}
	plane       *controlplane.Plane
	controllers *controller.Runtime
	kubelet     *kubelet.Kubelet
	fleet       *nodes.Fleet
	stopNodes   context.CancelFunc
	services    serviceLinks
}

func (cs *clusters) StartCluster(ctx context.Context, ref cloud.ClusterRef) (cloud.Endpoint, error) {
	began := time.Now()
	dir, err := os.MkdirTemp(".", ref.Name+"-")
	if err != nil {
		return cloud.Endpoint{}, err
	}
	c := &cluster{dir: dir, started: make(chan struct{})}
	c.services.set(false)
	c.plane, err = controlplane.Start(ctx, controlplane.Options{
		Components: cs.Components, Dir: dir, Token: cs.token, Middleware: cs.journal.Kubernetes, Wire: cs.wire, Dial: c.dial,
	})
	if err != nil {
		return cloud.Endpoint{}, fmt.Errorf("start the control plane: %w", err)
	}
	if err := c.startNodes(ctx, cloud.Autoprovisioner{Server: cs.cloud, Cluster: ref}, cs); err != nil {
		return cloud.Endpoint{}, errors.Join(fmt.Errorf("start the nodes: %w", err), c.stop())
	}
	close(c.started)
	cs.wire.NoteStart(Boot, began)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running[ref] = c
	return cloud.Endpoint{Address: c.plane.Address, CACert: c.plane.CA.CertPEM}, nil
}

// startNodes starts what runs until stop. Ctx bounds only the start.
func (c *cluster) startNodes(ctx context.Context, gke cloud.Autoprovisioner, cs *clusters) error {
	var life context.Context
	life, c.stopNodes = context.WithCancel(c.plane.Context())
	defer context.AfterFunc(ctx, c.stopNodes)()
	cert, err := c.plane.CA.Issue("kubelet")
	if err != nil {
		return err
	}
	if c.controllers, err = controller.New(cs.Components, c.plane, filepath.Join(c.dir, "controllers")); err != nil {
		return err
	}
	if c.kubelet, err = kubelet.Start(life, kubelet.Options{
		Config: c.plane.Config, Dir: filepath.Join(c.dir, "pods"), RunCommands: cs.Options.RunCommands,
		Cert: cert.TLS(), ClientCAs: c.plane.CA.Pool(), Runtime: timedRuntime{c.controllers, cs.wire}, Registry: cs.registry,
	}); err != nil {
		return err
	}
	c.fleet, err = nodes.Start(life, nodes.Options{
		Config: c.plane.Config, ClusterName: gke.Cluster.Name, KubeletPort: c.kubelet.Port(), Provisioner: gke,
	})
	return err
}

// dial is the cluster's network. It leads to the kubelet and to the controllers
// behind Services, and nowhere else.
func (c *cluster) dial(ctx context.Context, address string) (net.Conn, error) {
	select {
	case <-c.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if address == loopback.Address(c.kubelet.Port()) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, fmt.Errorf("the sandbox has no route to %q", address)
	}
	port, err := c.controllers.Resolve(ctx, target.Addr().String(), int32(target.Port()))
	if err != nil {
		return nil, err
	}
	return c.services.dial(ctx, loopback.Address(port))
}

func (c *cluster) stop() error {
	c.stopNodes()
	c.plane.Stop()
	if c.kubelet != nil {
		c.kubelet.Wait()
	}
	return remove(c.dir)
}

func (cs *clusters) StopCluster(_ context.Context, ref cloud.ClusterRef) error {
	cs.mu.Lock()
	c := cs.running[ref]
	delete(cs.running, ref)
	cs.mu.Unlock()
	if c == nil {
		return nil
	}
	return c.stop()
}

func (cs *clusters) Configure(ctx context.Context, ref cloud.ClusterRef, settings *container.Cluster) error {
	fleet, err := cs.fleet(ref)
	if err != nil {
		return err
	}
	fleet.Configure(settings)
	return managed.Sync(ctx, cs.all()[ref].plane.Config, settings)
}

func (cs *clusters) SetPool(ctx context.Context, ref cloud.ClusterRef, pool machine.Pool) error {
	fleet, err := cs.fleet(ref)
	if err != nil {
		return err
	}
	return fleet.SetPool(ctx, pool)
}

func (cs *clusters) DeletePool(ctx context.Context, ref cloud.ClusterRef, name string) error {
	fleet, err := cs.fleet(ref)
	if err != nil {
		return err
	}
	return fleet.DeletePool(ctx, name)
}

func (cs *clusters) fleet(ref cloud.ClusterRef) (*nodes.Fleet, error) {
	c := cs.all()[ref]
	if c == nil {
		return nil, fmt.Errorf("cluster %s is not running", ref.Name)
	}
	if err := c.plane.Err(); err != nil {
		return nil, fmt.Errorf("the control plane of %s has stopped: %w", ref.Name, err)
	}
	return c.fleet, nil
}

func (cs *clusters) all() map[cloud.ClusterRef]*cluster {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return maps.Clone(cs.running)
}

func (cs *clusters) problems() (problems []string) {
	for ref := range cs.all() {
		if _, err := cs.fleet(ref); err != nil {
			problems = append(problems, err.Error())
		}
	}
	slices.Sort(problems)
	return problems
}

func (cs *clusters) stopAll() {
	var stopping sync.WaitGroup
	for _, c := range cs.all() {
		stopping.Go(func() { _ = c.stop() }) // Down removes what is left
	}
	stopping.Wait()
}
