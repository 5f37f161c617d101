// Package cluster compares a spec with what the cloud and the cluster report,
// and plans the steps between the two. Flags and files both come this way.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/deploy"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Env is how planning reaches the world.
type Env struct {
	Cloud *gcp.Client
	// Kube takes Cloud's place for a cluster that is known only by a kubeconfig context.
	Kube   *kube.Client
	Loader *manifest.Loader
	// Prune names objects that have left the file and are to be deleted although they would be kept.
	Prune []string
}

// Planned is a plan for one cluster.
type Planned struct {
	plan.Plan
	// Ref is zero for a cluster that is known only by a context.
	Ref gcp.Ref
	// Target names the cluster for people.
	Target string

	fleet *fleet
}

func targetOf(ref gcp.Ref) string {
	return fmt.Sprintf("cluster %s (project %s, %s)", ref.Name, ref.Project, ref.Location)
}

// Billed says which job pools exist now, for the message that follows a failure. It is empty if there are none.
func (p *Planned) Billed() string {
	var names []string
	for _, pool := range p.fleet.list() {
		if pool.runsJobs(p.Ref.Name) {
			names = append(names, pool.name)
		}
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "1 pool exists and is being billed: " + names[0]
	}
	return fmt.Sprintf("%d pools exist and are being billed: %s", len(names), someOf(names))
}

// planner holds what one Plan call has learnt so far.
type planner struct {
	Env
	Planned
	spec *spec.Cluster
	kube kube.Handle
	// controlPlane is zero for a cluster that is known only by a context.
	controlPlane controlPlane
	// queues is nil where they are not managed.
	queues queuesync.Reading

	sources
	// planned is the pools as they should end up, and poolSteps are the steps that get them there.
	planned   []nodePool
	poolSteps []plan.ID

	defaultsToCoreDNS bool
	madeByXPK         bool
}

// sources is what the files that a spec names hold.
type sources struct {
	queueConfig *queuesync.Config
	deployed    *deploy.Set
}

func readSources(ctx context.Context, loader *manifest.Loader, c *spec.Cluster) (s sources, err error) {
	var queueErr error
	s.queueConfig, queueErr = queuesync.Load(ctx, loader, c.Kueue)
	if s.deployed, err = deploy.Load(ctx, loader, c.Addons); err == nil {
		return s, queueErr
	}
	return s, errors.Join(queueErr, err)
}

// Plan observes and compares; it changes nothing. The spec must have passed Check. What is wrong
// with the files that it names, or shows only beside what exists, is reported as spec.Problems.
func Plan(ctx context.Context, env Env, c *spec.Cluster) (*Planned, error) {
	if env.Kube == nil {
		c = c.WithDrivers()
	}
	p := &planner{Env: env, spec: c}
	var err error
	if p.sources, err = readSources(ctx, env.Loader, c); err != nil {
		return nil, err
	}
	if env.Kube != nil {
		err = p.planContext(ctx)
	} else {
		err = p.planGKE(ctx)
	}
	if err == nil {
		err = p.planFeatures(ctx)
	}
	return &p.Planned, err
}

// planContext manages what is inside a cluster, and takes quota from the nodes that are there.
func (p *planner) planContext(ctx context.Context) error {
	p.Target, p.fleet = "context "+p.Kube.Name, newFleet(nil)
	p.bind(ctx, p.Kube)
	var nodes []corev1.Node
	if err := p.Kube.EachNode(ctx, func(n *corev1.Node) { nodes = append(nodes, *n) }); err != nil {
		return err
	}
	pools := queue.PoolsFromNodes(nodes)
	if p.spec.Adapt {
		if err := p.adopt(ctx, poolsOfNodes(pools, nodes)); err != nil {
			return err
		}
	}
	if spec.On(p.spec.Pathways) && !slices.ContainsFunc(pools, func(p queue.Pool) bool { return p.Pathways }) {
		return spec.Problems{{Path: "pathways", Message: "Pathways needs the node pool " + queue.PathwaysPool + ", which this cluster lacks and --context cannot make; name the cluster with --cluster"}}
	}
	controllers, err := p.planControllers(ctx, len(nodes))
	if err != nil {
		return err
	}
	queues, err := p.observeQueues(controllers.KueueVersion)
	if err != nil {
		return err
	}
	return p.planInside(ctx, controllers, queues, pools, func() []queue.Pool { return pools })
}

func (p *planner) planGKE(ctx context.Context) error {
	c := p.spec
	cp, err := observeControlPlane(ctx, p.Cloud, c)
	if err != nil {
		return err
	}
	p.controlPlane, p.Ref, p.Target = cp, cp.ref, targetOf(cp.ref)
	p.defaultsToCoreDNS = defaultsToCoreDNS(c, cp.live)
	p.madeByXPK = cp.live != nil && cp.live.ResourceLabels["gke_product_type"] == "xpk" && cp.live.ResourceLabels[labelCluster] == ""
	var client *kube.Client
	if cp.reachable() {
		if client, err = p.Cloud.Kubernetes(cp.live); err != nil {
			return err
		}
	}
	p.bind(ctx, client)
	var live []nodePool
	if cp.live != nil {
		if live, err = readPools(ctx, p.Cloud, cp.live); err != nil {
			return err
		}
	}
	if err := p.adopt(ctx, live); err != nil {
		return err
	}
	c, p.fleet = p.spec, newFleet(live)
	steps, host, err := cp.plan(c, &p.kube)
	if err != nil {
		return err
	}
	p.Merge(steps)
	p.fleet.limits = host.limits

	w := cp.wishes(c, host)
	changes, err := choosePools(c, live, w)
	if err != nil {
		return err
	}
	controllers, err := p.planControllers(ctx, jobNodes(c.Name, changes.result()))
	if err != nil {
		return err
	}
	queues, err := p.observeQueues(controllers.KueueVersion)
	if err := cmp.Or(err, checkSlicing(c, controllers.KueueVersion)); err != nil {
		return err
	}
	// Queues are read in the version of Kueue that is planned, for a count of nodes. A few of them ask for other kinds of pools.
	if queues != nil && (queues.TopologyAware() || queues.WantsProvisioning()) {
		w.dense, w.queued = queues.TopologyAware(), queues.WantsProvisioning()
		if changes, err = choosePools(c, live, w); err != nil {
			return err
		}
	}
	p.noteOtherZones(changes.keep)
	if err := cp.leaveIdentity(c, &changes); err != nil {
		return err
	}
	if err := p.planPools(ctx, host, changes); err != nil {
		return err
	}
	return p.planInside(ctx, controllers, queues, p.fleet.quota(c.Name, p.planned), func() []queue.Pool { return p.fleet.quota(c.Name, p.fleet.list()) })
}

func choosePools(c *spec.Cluster, live []nodePool, w wishes) (poolChanges, error) {
	changes, problems := matchPools(c, live, w)
	return changes, cmp.Or(keepsPools(c, changes), problems.Err(), checkPathways(c, changes.result()))
}

// noteOtherZones says where the machines are, if that is not the spec's zone. It is no mistake, since a zone also just locates the cluster.
func (p *planner) noteOtherZones(kept []nodePool) {
	zone := p.spec.Zone
	var elsewhere []string
	for _, pool := range kept {
		if len(p.spec.Pools) > 0 && zone != spec.Region(zone) && pool.runsJobs(p.spec.Name) && !strings.Contains(pool.zone, zone) {
			elsewhere = append(elsewhere, pool.name+" ("+pool.zone+")")
		}
	}
	if len(elsewhere) > 0 {
		p.Notef("machines cannot move, so these pools stay outside %s: %s", zone, someOf(elsewhere))
	}
}

func jobNodes(cluster string, pools []nodePool) (n int) {
	for _, p := range quotaPools(cluster, pools) {
		n += p.Nodes
	}
	return n
}

func (p *planner) planPools(ctx context.Context, h host, changes poolChanges) error {
	notes, err := consultReservations(ctx, p.Cloud, p.Ref.Project, &changes)
	if err != nil {
		return err
	}
	p.Merge(notes)
	steps, err := poolSteps{cloud: p.Cloud, ref: p.Ref, host: h, fleet: p.fleet, risk: poolRisks(ctx, p.kube.Client())}.plan(ctx, changes)
	if err != nil {
		return err
	}
	p.Merge(steps)
	p.planned, p.poolSteps = changes.result(), steps.IDs()
	return p.planNetworks(ctx, h, changes)
}
