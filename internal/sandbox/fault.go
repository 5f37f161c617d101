package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/controlplane"
)

// The kinds of Fault beyond the cloud's.
const (
	// Preempt takes away the node that Match names, or a busy node of the pool that it names.
	Preempt = "preempt"
	// Provisioning fails ProvisioningRequests for lack of capacity.
	Provisioning = "provisioning"
	// BrokenWatch cuts the watches and followed logs that clients have open.
	BrokenWatch = "broken-watch"
	// Restart kills the API server and starts it again.
	Restart = "restart"
	// WebhookDown keeps the API server from every webhook, until Clear.
	WebhookDown = "webhook-down"
	// Clear removes every fault that has yet to strike.
	Clear = "clear"
)

// FaultKinds lists the values of Fault.Kind.
func FaultKinds() []string {
	return append(cloud.FaultKinds(), Preempt, Provisioning, BrokenWatch, Restart, WebhookDown, Clear)
}

// mishap returns what a kind of cloud fault is to a Kubernetes API, or 0 if it is nothing.
func mishap(kind string) controlplane.Mishap {
	return map[string]controlplane.Mishap{
		cloud.ExpiredToken: controlplane.Expired, cloud.RateLimit: controlplane.Throttled,
		cloud.ServerError: controlplane.Unavailable, cloud.Drop: controlplane.Dropped,
	}[kind]
}

// Fault is a failure of the cloud or of a cluster.
type Fault struct {
	cloud.Fault
	// Cluster is NAME or PROJECT/LOCATION/NAME. It turns a fault of the cloud on that cluster's
	// Kubernetes API. For the other kinds it may be empty when there is only one.
	Cluster string `json:"cluster,omitempty"`
}

// Check refuses an unknown kind, and a setting that the kind has no use for.
func (f Fault) Check() error {
	is := func(kinds ...string) bool { return slices.Contains(kinds, f.Kind) }
	switch {
	case !slices.Contains(FaultKinds(), f.Kind):
		return fmt.Errorf("no fault is called %q; the kinds are %s", f.Kind, strings.Join(FaultKinds(), ", "))
	case f.Cluster != "" && mishap(f.Kind) == 0 && is(append(cloud.FaultKinds(), Clear)...):
		return fmt.Errorf("%s takes no --cluster; narrow a cloud fault with --match", f.Kind)
	case f.Match == "" && is(Preempt):
		return errors.New("name the pool or node to preempt with --match")
	case f.Match != "" && is(Provisioning, Restart, WebhookDown, cloud.Random, Clear):
		return fmt.Errorf("%s takes no --match", f.Kind)
	case f.Count != 0 && is(Preempt, BrokenWatch, Restart, Clear):
		return fmt.Errorf("%s happens once, and takes no --count", f.Kind)
	case f.Count != 0 && is(WebhookDown, cloud.Random):
		return fmt.Errorf("%s lasts until it is cleared, and takes no --count", f.Kind)
	case is(cloud.Random) && !(f.Rate > 0 && f.Rate <= 1):
		return errors.New("give --rate the share of requests to strike, above 0 and up to 1, such as 0.2")
	case !is(cloud.Random) && (f.Rate != 0 || f.Seed != 0):
		return fmt.Errorf("--rate and --seed are only for %s", cloud.Random)
	}
	return nil
}

func (d *daemon) inject(ctx context.Context, f Fault) error {
	if err := f.Check(); err != nil {
		return err
	}
	if f.Kind == Clear {
		d.cloud.ClearFaults()
		for _, c := range d.clusters.all() {
			c.fleet.FailProvisioning(0)
			c.plane.ClearFaults()
			c.services.set(false)
		}
		return nil
	}
	if slices.Contains(cloud.FaultKinds(), f.Kind) && f.Cluster == "" {
		return d.cloud.Inject(f.Fault)
	}
	c, err := d.clusters.named(f.Cluster)
	switch {
	case err != nil:
		return err
	case f.Kind == Preempt:
		return c.fleet.Preempt(ctx, f.Match)
	case f.Kind == BrokenWatch:
		return c.plane.BreakStreams(f.Match)
	case f.Kind == Restart:
		return c.plane.RestartAPIServer(ctx)
	case f.Kind == WebhookDown:
		c.services.set(true)
	case f.Kind != Provisioning:
		c.plane.Arrange(mishap(f.Kind), f.Match, cmp.Or(f.Count, 1))
	case f.Count < 0:
		c.fleet.FailProvisioning(math.MaxInt)
	default:
		c.fleet.FailProvisioning(max(f.Count, 1))
	}
	return nil
}

func (cs *clusters) named(name string) (*cluster, error) {
	running := cs.all()
	var found []cloud.ClusterRef
	var known []string
	for ref := range running {
		full := path.Join(ref.Project, ref.Location, ref.Name)
		known = append(known, full)
		if name == "" || name == ref.Name || name == full {
			found = append(found, ref)
		}
	}
	switch {
	case len(found) == 1:
		_, err := cs.fleet(found[0])
		return running[found[0]], err
	case len(known) == 0:
		return nil, errors.New("the sandbox has no cluster yet")
	}
	slices.Sort(known)
	return nil, fmt.Errorf("give --cluster one of the sandbox's clusters: %s", strings.Join(known, ", "))
}
