package cloud_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	token   = "test-token"
	project = "demo-project"
	region  = "us-east5"
	zone    = "us-east5-b"
	parent  = "projects/" + project + "/locations/" + region
	demo    = parent + "/clusters/demo"
	address = "127.0.0.1:6443"
)

var discoveryDir = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
})

// backend records what it is told.
type backend struct {
	mu       sync.Mutex
	clusters map[cloud.ClusterRef]bool
	pools    map[string]machine.Pool
	settings *container.Cluster
	// before, if set, runs first in each call. It may hold the call up or fail it.
	before func(context.Context) error
}

func (b *backend) do(ctx context.Context, change func()) error {
	b.mu.Lock()
	before := b.before
	b.mu.Unlock()
	if before != nil {
		if err := before(ctx); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	return nil
}

func (b *backend) StartCluster(ctx context.Context, ref cloud.ClusterRef) (cloud.Endpoint, error) {
	return cloud.Endpoint{Address: address, CACert: []byte("ca")}, b.do(ctx, func() { b.clusters[ref] = true })
}

func (b *backend) Configure(ctx context.Context, _ cloud.ClusterRef, settings *container.Cluster) error {
	return b.do(ctx, func() { b.settings = settings })
}

func (b *backend) StopCluster(ctx context.Context, ref cloud.ClusterRef) error {
	return b.do(ctx, func() { delete(b.clusters, ref) })
}

func (b *backend) SetPool(ctx context.Context, _ cloud.ClusterRef, p machine.Pool) error {
	return b.do(ctx, func() { b.pools[p.Spec.Name] = p })
}

func (b *backend) DeletePool(ctx context.Context, _ cloud.ClusterRef, name string) error {
	return b.do(ctx, func() { delete(b.pools, name) })
}

func (b *backend) pool(name string) machine.Pool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pools[name]
}

func (b *backend) intercept(before func(context.Context) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.before = before
}

// hold keeps every call waiting until release is called.
func (b *backend) hold() (release func()) {
	gate := make(chan struct{})
	b.intercept(func(ctx context.Context) error {
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return func() { close(gate) }
}

// world is an emulator with Google's clients aimed at it.
type world struct {
	*cloud.Server
	t        *testing.T
	url      string
	client   *http.Client
	backend  *backend
	gke      *container.ProjectsLocationsService
	clusters *container.ProjectsLocationsClustersService
	pools    *container.ProjectsLocationsClustersNodePoolsService
	compute  *compute.Service
}

func newWorld(t *testing.T, opDuration time.Duration) *world {
	t.Helper()
	dir, err := discoveryDir()
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, backend: &backend{clusters: map[cloud.ClusterRef]bool{}, pools: map[string]machine.Pool{}}}
	w.Server = must(cloud.New(cloud.Options{DiscoveryDir: strings.TrimSpace(string(dir)), Token: token, OpDuration: opDuration, Backend: w.backend}))
	server := httptest.NewServer(w.Server)
	t.Cleanup(server.Close)
	t.Cleanup(w.Close)
	w.url, w.client = server.URL, oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
	w.gke = must(container.NewService(t.Context(), w.options("CONTAINER")...)).Projects.Locations
	w.clusters, w.pools = w.gke.Clusters, w.gke.Clusters.NodePools
	w.compute = must(compute.NewService(t.Context(), w.options("COMPUTE")...))
	return w
}

// withCluster returns a world in which the cluster demo is running.
func withCluster(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, 0)
	w.succeeds(w.createCluster(parent, demoCluster()))
	return w
}

func (w *world) options(service string) []option.ClientOption {
	endpoint := cloud.EndpointOverrides(w.url)["CLOUDSDK_API_ENDPOINT_OVERRIDES_"+service]
	return []option.ClientOption{option.WithHTTPClient(w.client), option.WithEndpoint(endpoint)}
}

func demoCluster() *container.Cluster {
	return &container.Cluster{
		Name: "demo", Locations: []string{zone}, ReleaseChannel: &container.ReleaseChannel{Channel: "RAPID"},
		NodePools: []*container.NodePool{cpuPool("default-pool", 2)},
	}
}

func cpuPool(name string, nodes int64) *container.NodePool {
	return &container.NodePool{Name: name, InitialNodeCount: nodes, Config: &container.NodeConfig{MachineType: "n2-standard-8"}}
}

// slice is a v6e-16.
func slice(name string) *container.NodePool {
	return &container.NodePool{
		Name: name, InitialNodeCount: 4, Config: &container.NodeConfig{MachineType: "ct6e-standard-4t"},
		PlacementPolicy: &container.PlacementPolicy{Type: "COMPACT", TpuTopology: "4x4"},
	}
}

func (w *world) createCluster(parent string, c *container.Cluster) (*container.Operation, error) {
	return w.clusters.Create(parent, &container.CreateClusterRequest{Cluster: c}).Do()
}

func (w *world) createPool(p *container.NodePool) (*container.Operation, error) {
	return w.pools.Create(demo, &container.CreateNodePoolRequest{NodePool: p}).Do()
}

func (w *world) update(u *container.ClusterUpdate) (*container.Operation, error) {
	return w.clusters.Update(demo, &container.UpdateClusterRequest{Update: u}).Do()
}

func poolPath(name string) string { return demo + "/nodePools/" + name }

func (w *world) pool(name string) *container.NodePool { return must(w.pools.Get(poolPath(name)).Do()) }

// ends waits for an operation that must have been accepted.
func (w *world) ends(op *container.Operation, err error) *container.Operation {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if op.Status == "DONE" {
			return op
		}
		op, err = w.gke.Operations.Get("projects/" + project + "/locations/" + op.Location + "/operations/" + op.Name).Do()
	}
	w.t.Fatalf("the operation was refused or did not end: %v", err)
	return nil
}

func (w *world) succeeds(op *container.Operation, err error) {
	w.t.Helper()
	if op = w.ends(op, err); op.Error != nil {
		w.t.Fatalf("%s failed: %s", op.OperationType, op.Error.Message)
	}
}

func (w *world) computeSucceeds(op *compute.Operation, err error) {
	w.t.Helper()
	switch {
	case err != nil:
	case op.Region == "":
		op, err = w.compute.GlobalOperations.Wait(project, op.Name).Do()
	default:
		op, err = w.compute.RegionOperations.Wait(project, op.Region[strings.LastIndex(op.Region, "/")+1:], op.Name).Do()
	}
	if err != nil || op.Status != "DONE" || op.Error != nil {
		w.t.Fatalf("operation %+v, error %v", op, err)
	}
}

// send makes a request that no generated client would.
func (w *world) send(method, path, body string) ([]byte, error) {
	response, err := w.client.Do(must(http.NewRequestWithContext(w.t.Context(), method, w.url+path, strings.NewReader(body))))
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := googleapi.CheckResponse(response); err != nil {
		return nil, err
	}
	return io.ReadAll(response.Body)
}

// must is for set-up steps and reads whose failure no test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func wantRefusal(t *testing.T, err error, code int, text string) {
	t.Helper()
	_ = refusal(t, err, code, text)
}

// refusal is wantRefusal for a test that goes on to look at the error.
func refusal(t *testing.T, err error, code int, text string) *googleapi.Error {
	t.Helper()
	var e *googleapi.Error
	if !errors.As(err, &e) || e.Code != code || !strings.Contains(e.Message+e.Body, text) {
		t.Fatalf("got %v, want a %d that mentions %q", err, code, text)
	}
	return e
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func customNetwork(name string) *compute.Network {
	return &compute.Network{Name: name, ForceSendFields: []string{"AutoCreateSubnetworks"}}
}

func subnet(name, network, block string) *compute.Subnetwork {
	return &compute.Subnetwork{Name: name, Network: "global/networks/" + network, IpCidrRange: block}
}

func (w *world) insertNetwork(n *compute.Network) (*compute.Operation, error) {
	return w.compute.Networks.Insert(project, n).Do()
}

func (w *world) insertSubnet(s *compute.Subnetwork) (*compute.Operation, error) {
	return w.compute.Subnetworks.Insert(project, region, s).Do()
}
