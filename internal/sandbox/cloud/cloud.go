// Package cloud emulates the parts of Google Cloud that a GKE cluster needs:
// GKE itself, and some of Compute Engine, Cloud Storage, Resource Manager,
// Filestore, Vertex AI, Artifact Registry and Service Usage.
//
// It keeps state, fills in defaults, runs operations in the background and
// refuses what the real services are documented to refuse. It knows nothing of
// its clients. Control planes and nodes are the business of a Backend.
package cloud

import (
	"context"
	"errors"
	"sync"
	"time"

	registry "google.golang.org/api/artifactregistry/v1"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"
	storage "google.golang.org/api/storage/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// Options configure a Server.
type Options struct {
	// DiscoveryDir holds the files that Documents names.
	DiscoveryDir string
	// Token is the bearer token that every request must carry.
	Token string
	// OpDuration is the least time that an operation takes. The Backend works meanwhile.
	OpDuration time.Duration
	Backend    Backend
	// Registry, if set, is the address under which repositories keep their images.
	Registry string
}

// ClusterRef names a cluster. Location is a region or a zone.
type ClusterRef struct {
	Project, Location, Name string
}

// Endpoint is where a cluster's API server listens.
type Endpoint struct {
	// Address is a host and port.
	Address string
	// CACert is the PEM certificate of the authority that signed the server's.
	CACert []byte
}

// Backend runs the clusters that the emulator accepts. Calls for different
// clusters, and for different pools of one cluster, are concurrent. A context
// ends when the Server is closed. An error fails the operation.
type Backend interface {
	// StartCluster returns when the API server is ready.
	StartCluster(ctx context.Context, cluster ClusterRef) (Endpoint, error)
	// Configure gives a started cluster what its settings call for. It is called
	// again at each update. The settings are the Backend's to keep.
	Configure(ctx context.Context, cluster ClusterRef, settings *container.Cluster) error
	// StopCluster discards a cluster that was started, with all its pools.
	StopCluster(ctx context.Context, cluster ClusterRef) error
	// SetPool creates or updates a pool, and returns when its Nodes exist. The pool is the Backend's to keep.
	SetPool(ctx context.Context, cluster ClusterRef, pool machine.Pool) error
	// DeletePool removes a pool that SetPool was called for.
	DeletePool(ctx context.Context, cluster ClusterRef, name string) error
}

// Server is the emulator. It is an http.Handler.
type Server struct {
	opts     Options
	apis     []*api
	handlers map[string]handler

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu guards all that follows. Handlers run with it held; the Backend is called without.
	mu           sync.Mutex
	projects     map[string]string // id by number
	clusters     map[ClusterRef]*cluster
	operations   []*operation
	policies     map[key]*compute.ResourcePolicy
	reservations map[key]*reservation
	computeOps   map[key]*computeOperation
	buckets      map[string]*storage.Bucket
	iam          map[string]*iamPolicy // by resource name
	filestores   map[key]*filestore
	tensorboards map[key]*tensorboard
	repositories map[key]*registry.Repository
	longOps      map[string]*longOperation // by service and id
	faults       []*Fault
	chance       *chance
	struck       []Strike
	vpc
}

// key names a resource. Its location is a region, a zone or global.
type key struct {
	project, location, name string
}

// New returns an emulator with nothing in it.
func New(opts Options) (*Server, error) {
	if opts.DiscoveryDir == "" || opts.Token == "" || opts.Backend == nil {
		return nil, errors.New("the cloud emulator needs a folder of discovery documents, a token and a backend")
	}
	s := &Server{
		opts:         opts,
		apis:         apis(opts.DiscoveryDir),
		projects:     map[string]string{demoNumber: demoProject},
		clusters:     map[ClusterRef]*cluster{},
		policies:     map[key]*compute.ResourcePolicy{},
		reservations: map[key]*reservation{},
		computeOps:   map[key]*computeOperation{},
		buckets:      map[string]*storage.Bucket{},
		iam:          map[string]*iamPolicy{},
		filestores:   map[key]*filestore{},
		tensorboards: map[key]*tensorboard{},
		repositories: map[key]*registry.Repository{},
		longOps:      map[string]*longOperation{},
	}
	s.handlers = s.routes()
	s.serveVPC()
	s.furnish(demoProject)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Close ends the running operations and waits for their calls to the Backend
// to return. It does not stop clusters.
func (s *Server) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
}

// background runs work without the lock, and then finish with it, once both
// the work is done and OpDuration has passed.
func (s *Server) background(work func(context.Context) error, finish func(error)) {
	timer := time.NewTimer(s.opts.OpDuration)
	s.running.Go(func() {
		defer timer.Stop()
		var err error
		if work != nil {
			err = work(s.ctx)
		}
		select {
		case <-timer.C:
		case <-s.ctx.Done():
			err = s.ctx.Err()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		finish(err)
	})
}
