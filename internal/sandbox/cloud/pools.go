package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

type pool struct {
	machine.Pool
	cluster     *cluster
	reservation *reservation
	aim         aim
	// suffix ends the names of its instance groups. A pool that is made again has another.
	suffix string
	// seats holds the sub-block of each VM, if the reservation has any. Those beyond vms are free again.
	seats  []*subBlock
	nics   []nic
	ranges []rangeRef
	// sliceVMs is the size of the pool's TPU slice, or 0 if the pool is not one slice.
	sliceVMs int
	// vms is how many VMs the pool holds, or has been promised by a running operation.
	vms int
	// built says that the Backend has been told of the pool.
	built bool
}

func (cl *cluster) pool(name string) *pool {
	for _, p := range cl.pools {
		if p.Spec.Name == name {
			return p
		}
	}
	return nil
}

func (cl *cluster) missingPool(name string) error {
	return notFound("Not found: %s/nodePools/%s.", cl.ref.path(), name)
}

func (s *Server) onPool(h func(*call, *pool) (any, error)) handler {
	return s.onCluster(func(c *call, cl *cluster) (any, error) {
		if p := cl.pool(c.args[3]); p != nil {
			return h(c, p)
		}
		return nil, cl.missingPool(c.args[3])
	})
}

func (p *pool) instanceGroup(zone string) string {
	cl := p.cluster
	name := fmt.Sprintf("gke-%.16s-%.24s-%s-grp", cl.ref.Name, p.Spec.Name, p.suffix)
	return key{cl.ref.Project, zone, name}.path(groupCollection)
}

func (p *pool) view(c *call) *container.NodePool {
	out := *p.Spec
	out.SelfLink, out.InstanceGroupUrls = p.cluster.link(c)+"/nodePools/"+out.Name, nil
	for _, zone := range out.Locations {
		out.InstanceGroupUrls = append(out.InstanceGroupUrls, computeURL+p.instanceGroup(zone))
	}
	return &out
}

func getPool(c *call, p *pool) (any, error) { return p.view(c), nil }

func listPools(c *call, cl *cluster) (any, error) {
	return &container.ListNodePoolsResponse{NodePools: cl.view(c).NodePools}, nil
}

func (s *Server) createPool(c *call, cl *cluster) (any, error) {
	var req container.CreateNodePoolRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	return s.addPool(c, cl, read(req.NodePool))
}

func (s *Server) addPool(c *call, cl *cluster, spec *container.NodePool) (any, error) {
	if cl.pool(spec.Name) != nil {
		return nil, alreadyExists("Already exists: %s/nodePools/%s.", cl.ref.path(), spec.Name)
	}
	p, err := s.newPool(cl, spec)
	if err != nil {
		return nil, err
	}
	var work build
	if err = cmp.Or(checkAutoUpgrade(p), s.admitChange(cl, spec.Name)); err == nil {
		work, err = s.prepare(c, p, p)
	}
	if err != nil {
		s.disconnectPool(p)
		return nil, err
	}
	cl.pools = append(cl.pools, p)
	return s.start(c, "CREATE_NODE_POOL", cl, spec.Name, work, p.created), nil
}

// build is the part of an operation that gives a pool its nodes.
type build func(context.Context) error

// prepare claims the VMs that p needs to become next. Quota is checked up
// front; a lack of capacity shows only when the build fails.
func (s *Server) prepare(c *call, p, next *pool) (build, error) {
	ref, zone := p.cluster.ref, next.Spec.Locations[0]
	if more := next.NodesPerZone*len(next.Spec.Locations) - p.vms; more > 0 {
		var shortage error
		subject := p.Spec.Name
		// A fault that is aimed at a type of capacity should not break a new cluster by way of its first pool.
		if p.cluster.spec.Status != provisioning {
			subject += " capacity=" + next.capacity()
		}
		switch {
		case s.strikes(Quota, c, subject):
			metric, each := quotaMetric(next)
			return nil, forbidden("Insufficient regional quota to satisfy request: resource %q: request requires '%d.0' and is short '%[2]d.0'. "+
				"project has a quota of '0.0' with '0.0' available.", metric, each*more)
		case s.strikes(Stockout, c, subject):
			shortage = exhausted("GCE_STOCKOUT", fmt.Sprintf("Google Compute Engine: Not all instances running in IGM. Expected %d, running %d. "+
				"Current errors: [GCE_STOCKOUT]: Instance creation failed: The zone 'projects/%s/zones/%s' does not have enough resources "+
				"available to fulfill the request. Try a different zone, or try again later.", p.vms+more, p.vms, ref.Project, zone))
		case p.Spec.Status == provisioning && s.strikes(PoolError, c, subject):
			shortage = fmt.Errorf("the pool's resources were brought up, but only 0 nodes out of %d have registered", more)
		case next.reservation != nil:
			shortage = s.draw(p, next, more)
		}
		if shortage != nil {
			return func(context.Context) error { return shortage }, nil
		}
		p.vms += more
	}
	p.built = true
	handed := next.Pool
	handed.Spec = clone(next.view(c))
	handed.Spec.Status = running
	return func(ctx context.Context) error { return s.opts.Backend.SetPool(ctx, ref, handed) }, nil
}

// quotaMetric names the quota that a pool draws on, and how much of it one VM takes.
func quotaMetric(p *pool) (metric string, each int) {
	metric, each = "CPUS", p.Type.CPUs
	switch {
	case p.Type.TPUChips > 0:
		metric, each = p.Type.TPU, p.Type.TPUChips
	case p.Type.GPUs > 0:
		metric, each = strings.Replace(p.Type.GPU, "tesla-", "", 1)+"-gpus", p.Type.GPUs
	}
	if p.Spec.Config.Spot || p.Spec.Config.Preemptible {
		metric = "preemptible-" + metric
	}
	return strings.ToUpper(strings.ReplaceAll(metric, "-", "_")), each
}

// created ends a pool's creation. A pool that failed stays, without VMs, until it is deleted.
func (p *pool) created(err error) {
	p.Spec.Status = running
	if err != nil {
		p.vms = 0
		p.fail(err)
	}
}

func (p *pool) fail(err error) {
	p.Spec.Status, p.Spec.StatusMessage, p.Spec.Conditions = failed, err.Error(), conditions(err)
}

func (s *Server) deletePool(c *call, p *pool) (any, error) {
	cl, name := p.cluster, p.Spec.Name
	if err := s.admitChange(cl, name); err != nil {
		return nil, err
	}
	p.Spec.Status = stopping
	var work func(context.Context) error
	if p.built {
		work = func(ctx context.Context) error { return s.opts.Backend.DeletePool(ctx, cl.ref, name) }
	}
	return s.start(c, "DELETE_NODE_POOL", cl, name, work, func(err error) {
		if err != nil {
			p.fail(err)
			return
		}
		cl.pools = slices.DeleteFunc(cl.pools, func(other *pool) bool { return other == p })
		s.disconnectPool(p)
	}), nil
}
