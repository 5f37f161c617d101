package deploy

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Request is what a plan is made for.
type Request struct {
	// Cluster has no client yet while a new cluster is planned.
	Cluster *kube.Handle
	Loader  *manifest.Loader
	// Google signs in to Google's own OCI registries. It may be nil.
	Google oauth2.TokenSource
	// Needs are the steps of this run that make Kueue, JobSet, the pools and the queues ready. When there
	// are none, a kind or a namespace that is missing cannot be on its way, and is a mistake.
	Needs []plan.ID
	// Prune names, as Kind/name or Kind/namespace/name, objects to delete that would be kept.
	Prune []string
}

// rollout takes a timeout that the user gave at its word.
func rollout(timeout spec.Timeout) kube.Rollout {
	return kube.Rollout{Timeout: timeout.Duration(), Patient: timeout != ""}
}

// planner is a plan in the making.
type planner struct {
	plan.Plan
	Request
	set      *Set
	client   *kube.Client
	problems spec.Problems

	// What is in the cluster.
	records    map[string]*corev1.ConfigMap
	installed  []helm.Revision
	scaffolds  []*unstructured.Unstructured
	kinds      *kinds
	namespaces map[string]bool

	wanted   owners
	groups   []*groupPlan
	releases []*releasePlan
	removals []*removal
}

// Plan compares the set with a cluster, and changes nothing. Charts that have changed are fetched and
// rendered now, so that a bad one stops the run before its first write. The steps run in this order:
// manifests; pruning; uninstalls; installs; manifests that need a chart's CRDs; rollouts; the pruning
// of CRDs, namespaces and volumes.
func (s *Set) Plan(ctx context.Context, req Request) (plan.Plan, error) {
	p := &planner{Request: req, set: s, client: req.Cluster.Client(), wanted: owners{}}
	p.Notes = slices.Clone(s.notes)
	for _, phase := range []func(context.Context) error{p.observe, p.place, p.compareGroups, p.compareReleases, p.sift} {
		if err := phase(ctx); err != nil {
			return plan.Plan{}, err
		}
		if len(p.problems) > 0 {
			return plan.Plan{}, p.problems
		}
	}
	p.noteUnmanaged()
	for _, g := range p.groups {
		p.addGroup(g)
	}
	p.addReleases()
	p.addPruning()
	return p.Plan, nil
}

// observe reads what is ours in the cluster, and meanwhile gets each chart.
func (p *planner) observe(ctx context.Context) error {
	reads, ctx := errgroup.WithContext(ctx)
	// What serves only for a note may be none of this user's business.
	read := func(needed bool, f func() error) {
		reads.Go(func() error {
			if err := f(); needed || !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	if p.client != nil {
		read(slices.ContainsFunc(p.set.groups, func(g *group) bool { return g.builtin == nil || len(g.items) > 0 }), func() (err error) {
			p.records, err = readInventories(ctx, p.client)
			return err
		})
		read(len(p.set.chartKeys) > 0, func() (err error) {
			p.installed, err = helm.List(ctx, p.client, keyMark)
			return err
		})
		if len(p.set.chartKeys) > 0 {
			reads.Go(func() (err error) {
				p.scaffolds, err = readScaffolds(ctx, p.client)
				return err
			})
		}
	}
	coming := apisOf(p.set.definitions())
	for _, r := range p.set.releases {
		rp := &releasePlan{release: r}
		p.releases = append(p.releases, rp)
		reads.Go(func() error { return rp.observe(ctx, p.Request, coming) })
	}
	err := reads.Wait()
	for _, r := range p.releases {
		if r.problem != nil {
			p.problems.Addf(r.path, "%v", r.problem)
		}
	}
	return err
}

// place gives every object its namespace, and with that its identity.
func (p *planner) place(ctx context.Context) error {
	var all []*unstructured.Unstructured
	for _, g := range p.set.groups {
		for _, it := range g.items {
			all = append(all, it.Unstructured)
		}
	}
	for _, r := range p.releases {
		all = slices.Concat(all, r.CRDs, r.Objects, r.Hooks)
	}
	if len(all) > 0 {
		all = append(all, namespaceNamed("default")) // An entry's namespace implies one, although no manifest has it.
	}
	p.kinds = newKinds(p.client, all)
	if err := p.kinds.learn(ctx, all); err != nil {
		return err
	}
	// Built-in manifests are added last, and so give way to the user's.
	for _, g := range p.set.groups {
		p.groups = append(p.groups, p.placeGroup(g))
	}
	for _, r := range p.releases {
		p.placeRelease(r)
	}
	for _, g := range p.groups {
		p.implyNamespaces(g)
	}
	return p.findNamespaces(ctx)
}

// findNamespaces looks up those that wanted objects are in.
func (p *planner) findNamespaces(ctx context.Context) error {
	p.namespaces = map[string]bool{}
	for _, g := range p.groups {
		for _, it := range g.items {
			p.namespaces[it.GetNamespace()] = false
		}
	}
	for _, r := range p.releases {
		p.namespaces[r.Namespace] = false
		for _, obj := range r.Objects {
			p.namespaces[obj.GetNamespace()] = false
		}
	}
	var ask []*unstructured.Unstructured
	for name := range p.namespaces {
		if p.namespaces[name] = name == "" || systemNamespace(name); !p.namespaces[name] {
			ask = append(ask, namespaceNamed(name))
		}
	}
	lives, err := p.client.LiveAll(ctx, ask)
	for i, live := range lives {
		p.namespaces[ask[i].GetName()] = live != nil
	}
	return err
}

// systemNamespace reports whether every cluster has a namespace.
func systemNamespace(name string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, name)
}

func (p *planner) noteUnmanaged() {
	for _, key := range slices.Sorted(maps.Keys(p.records)) {
		if !p.set.Manages(key) && !slices.Contains(p.set.left, key) {
			p.Notef("%s is not given, so what slipway applied under it is left alone", key)
		}
	}
	for _, r := range p.installed {
		if key := r.Labels[keyMark]; !p.set.Manages(key) && !p.wantsRelease(r.Ref) {
			p.Notef("%s is not given, so release %s is left alone", key, r.Ref)
		}
	}
}

// applied returns the first steps of the user's manifests, which wait for nothing else.
func (p *planner) applied() []plan.ID {
	var ids []plan.ID
	for _, g := range p.groups {
		if g.builtin == nil {
			ids = append(ids, applyID(g.key))
		}
	}
	return ids
}

// releaseSteps returns the steps that install or upgrade a release.
func (p *planner) releaseSteps() []plan.ID {
	var ids []plan.ID
	for _, r := range p.releases {
		if r.Chart != nil {
			ids = append(ids, r.id())
		}
	}
	return ids
}
