package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/nodes"
)

// The kinds of Fault beyond the cloud's.
const (
	// Preempt takes away the node that Match names, or a busy node of the pool that it names.
	Preempt = "preempt"
	// Provisioning fails ProvisioningRequests for lack of capacity.
	Provisioning = "provisioning"
	// Clear removes every fault that has yet to strike.
	Clear = "clear"
)

// FaultKinds lists the values of Fault.Kind.
func FaultKinds() []string { return append(cloud.FaultKinds(), Preempt, Provisioning, Clear) }

// Fault is a failure of the cloud or of a cluster's nodes.
type Fault struct {
	cloud.Fault
	// Cluster is NAME or PROJECT/LOCATION/NAME, for Preempt and Provisioning. It
	// may be empty when there is only one.
	Cluster string `json:"cluster,omitempty"`
}

// Check refuses an unknown kind, and a setting that the kind has no use for.
func (f Fault) Check() error {
	onNodes := f.Kind == Preempt || f.Kind == Provisioning
	switch {
	case !slices.Contains(FaultKinds(), f.Kind):
		return fmt.Errorf("no fault is called %q; the kinds are %s", f.Kind, strings.Join(FaultKinds(), ", "))
	case f.Cluster != "" && !onNodes:
		return fmt.Errorf("--cluster is only for %s and %s; narrow a cloud fault with --match", Preempt, Provisioning)
	case f.Match == "" && f.Kind == Preempt:
		return errors.New("name the pool or node to preempt with --match")
	case f.Match != "" && (f.Kind == Provisioning || f.Kind == Clear):
		return fmt.Errorf("%s takes no --match", f.Kind)
	case f.Count != 0 && (f.Kind == Preempt || f.Kind == Clear):
		return fmt.Errorf("%s happens once, and takes no --count", f.Kind)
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
		}
		return nil
	}
	if slices.Contains(cloud.FaultKinds(), f.Kind) {
		return d.cloud.Inject(f.Fault)
	}
	fleet, err := d.clusters.named(f.Cluster)
	switch {
	case err != nil:
		return err
	case f.Kind == Preempt:
		return fleet.Preempt(ctx, f.Match)
	case f.Count < 0:
		fleet.FailProvisioning(math.MaxInt)
	default:
		fleet.FailProvisioning(max(f.Count, 1))
	}
	return nil
}

func (cs *clusters) named(name string) (*nodes.Fleet, error) {
	var found []cloud.ClusterRef
	var known []string
	for ref := range cs.all() {
		full := path.Join(ref.Project, ref.Location, ref.Name)
		known = append(known, full)
		if name == "" || name == ref.Name || name == full {
			found = append(found, ref)
		}
	}
	switch {
	case len(found) == 1:
		return cs.fleet(found[0])
	case len(known) == 0:
		return nil, errors.New("the sandbox has no cluster yet")
	}
	slices.Sort(known)
	return nil, fmt.Errorf("give --cluster one of the sandbox's clusters: %s", strings.Join(known, ", "))
}
