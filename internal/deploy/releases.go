package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// sourceLabel holds a digest of where a release's chart came from, or of a local chart's files.
const sourceLabel = "slipway.dev/source"

// releasePlan is a release, compared with the cluster.
type releasePlan struct {
	*release
	history helm.History
	// unwanted marks a release of ours that has left the file.
	unwanted bool
	// problem is what is wrong with the chart or its values.
	problem error

	// Chart is nil if the release needs no new revision. Rendered then holds the objects that it has.
	Chart *helm.Chart
	helm.Rendered
	// ground is the scaffold and the CRDs, which go in before the release.
	ground []*unstructured.Unstructured
	// drift is how the cluster differs from the release as it was installed.
	drift   kube.Deltas
	changes []plan.Change
	// tenants counts, for each object of the ground, the releases that stand on it and have not failed.
	tenants map[string]*atomic.Int32
}

func (r *releasePlan) id() plan.ID { return plan.ID("release/" + r.String()) }

func (r *release) labels() map[string]string {
	if r.local != nil {
		return map[string]string{keyMark: r.key, sourceLabel: r.local.Digest()}
	}
	return map[string]string{keyMark: r.key, sourceLabel: r.source.Digest()}
}

func foreign(h helm.History) bool { return h.Last != nil && h.Last.Labels[keyMark] == "" }

// matches reports whether the cluster has this release of a chart already.
func (r *releasePlan) matches(chart, version string) bool {
	last, labels := r.history.Last, r.labels()
	return r.history.Settled() && last.Chart == chart && helm.SameVersion(last.Version, version) && len(last.Values.Diff(r.values, nil)) == 0 &&
		(foreign(r.history) || last.Labels[keyMark] == labels[keyMark] && last.Labels[sourceLabel] == labels[sourceLabel])
}

func (r *releasePlan) wanted() helm.Release {
	return helm.Release{Ref: r.Ref, Chart: r.Chart, Values: r.values, Labels: r.labels()}
}

// observe reads the release and, unless it is pinned and as it should be, gets its chart.
func (r *releasePlan) observe(ctx context.Context, req Request, coming []string) (err error) {
	c := req.Cluster.Client()
	if r.history, err = helm.Read(ctx, c, r.Ref); err != nil {
		return fmt.Errorf("release %s: %w", r.Ref, err)
	}
	chart := r.local
	if chart == nil && (!r.source.Pinned() || !r.matches(r.source.Chart, r.source.Version)) {
		if chart, r.problem = helm.Fetch(ctx, req.Loader, req.Google, r.source); r.problem != nil {
			return context.Cause(ctx)
		}
	}
	if chart == nil || r.matches(chart.Name, chart.Version) {
		r.Objects = r.history.Last.Objects
		return nil
	}
	r.Chart = chart
	r.Rendered, r.problem = r.wanted().Render(ctx, c, r.history.Good != nil, coming)
	return context.Cause(ctx)
}

// placed leaves out what has only a generated name, and so cannot be found again.
func (p *planner) placed(objs []*unstructured.Unstructured, namespace string) []*unstructured.Unstructured {
	var named []*unstructured.Unstructured
	for _, obj := range objs {
		if obj.GetName() != "" {
			named = append(named, storable(p.kinds.place(obj, namespace)))
		}
	}
	return named
}

func (p *planner) placeRelease(r *releasePlan) {
	r.Rendered = helm.Rendered{CRDs: p.placed(r.CRDs, ""), Objects: p.placed(r.Objects, r.Namespace), Hooks: p.placed(r.Hooks, r.Namespace)}
	for _, obj := range r.Objects {
		if first, taken := p.wanted[kube.Key(obj)]; !taken || first.path != r.path {
			p.wanted.add(item{Want: kube.Stated(obj), path: r.path}, &p.problems)
		}
	}
}

func (p *planner) wantsRelease(ref helm.Ref) bool {
	return slices.ContainsFunc(p.set.releases, func(r *release) bool { return r.Ref == ref })
}

func (p *planner) compareReleases(ctx context.Context) error {
	for _, last := range p.installed {
		if key := last.Labels[keyMark]; slices.Contains(p.set.chartKeys, key) && !p.wantsRelease(last.Ref) {
			h, err := helm.Read(ctx, p.client, last.Ref)
			if err != nil {
				return fmt.Errorf("release %s: %w", last.Ref, err)
			}
			if h.Last != nil && !foreign(h) {
				p.releases = append(p.releases, &releasePlan{release: &release{Ref: last.Ref, key: key}, history: h, unwanted: true})
			}
		}
	}
	announced := map[string]bool{}
	for _, r := range p.releases {
		if r.Chart == nil && foreign(r.history) {
			p.Notef("release %s is as the file says; slipway did not install it, and leaves it alone", r.Ref)
			continue
		}
		if !r.unwanted {
			if err := p.findGround(ctx, r, announced); err != nil {
				return err
			}
			if err := p.findDrift(ctx, r); err != nil {
				return err
			}
		}
		if err := p.findDropped(ctx, r); err != nil {
			return err
		}
	}
	for _, live := range p.scaffolds {
		if key := live.GetLabels()[keyMark]; slices.Contains(p.set.chartKeys, key) && !p.scaffoldFor(live) && !p.wanted.has(live) {
			p.removals = append(p.removals, &removal{live: live, from: key, last: true})
		}
	}
	return nil
}

// findGround works out what must be made before a release. announced holds what other releases will make.
func (p *planner) findGround(ctx context.Context, r *releasePlan, announced map[string]bool) error {
	for _, obj := range slices.Concat(r.scaffold(), r.CRDs) {
		owner, defined := p.wanted[kube.Key(obj)]
		if defined && owner.path == r.path {
			r.Mark(obj) // The chart defines its own namespace, and takes over only what has its mark.
		}
		if !defined || owner.path == r.path || owner.implied {
			r.ground = append(r.ground, obj)
		}
	}
	lacking, err := missing(ctx, p.client, r.ground)
	for _, obj := range lacking {
		if key := kube.Key(obj); !announced[key] && !p.wanted[key].implied {
			announced[key], r.changes = true, append(r.changes, kube.ChangeOf(plan.Create, obj))
		}
	}
	return err
}

// findDrift compares the objects of the installed release with the cluster.
func (p *planner) findDrift(ctx context.Context, r *releasePlan) error {
	good := r.history.Good
	if good == nil {
		return nil
	}
	var wants []kube.Want
	for _, obj := range p.placed(good.Objects, r.Namespace) {
		// Jobs and pods come to an end, and may be cleared away.
		if obj.GetKind() == "Job" || obj.GetKind() == "Pod" || !p.wanted.has(obj) {
			continue
		}
		w := kube.Stated(obj)
		if r.key != chartsKey && r.Chart == nil {
			w = kube.Default(obj)
		}
		r.Mark(obj)
		w.Manager = helm.Manager
		wants = append(wants, w)
	}
	lives, err := p.client.LiveAll(ctx, kube.Objects(wants))
	if err != nil {
		return err
	}
	secrets := slices.Concat(good.Values.Secrets(), r.values.Secrets())
	if r.drift, err = p.client.DiffLive(ctx, wants, lives); err != nil {
		p.Notef("release %s cannot be compared with the cluster: %v", r.Ref, kube.Redact(err, secrets))
	}
	for _, change := range r.drift.Changes() {
		// A template may have put a secret value anywhere, in any encoding.
		for i, f := range change.Fields {
			if len(secrets) > 0 {
				change.Fields[i].From, change.Fields[i].To = hide(f.From), hide(f.To)
			}
		}
		// A new revision puts everything back, so only what that takes from others is news.
		if change.Detail = "of release " + r.Name; r.Chart == nil || change.Risk != "" {
			r.changes = append(r.changes, change)
		}
	}
	return context.Cause(ctx)
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return kube.Hidden
}

// findDropped finds the objects that a release has, and is not to have.
func (p *planner) findDropped(ctx context.Context, r *releasePlan) error {
	// Helm goes by one revision. An interrupted upgrade has objects in two.
	known, other := r.history.Good, r.history.Last
	if r.unwanted {
		known, other = other, known
	}
	seen := map[string]bool{}
	for _, revision := range slices.Compact([]*helm.Revision{known, other}) {
		if revision == nil {
			continue
		}
		if err := p.kinds.learn(ctx, revision.Objects); err != nil {
			return err
		}
		lives, err := p.client.LiveAll(ctx, slices.DeleteFunc(p.placed(revision.Objects, r.Namespace), p.wanted.has))
		if err != nil {
			return err
		}
		for _, live := range lives {
			if r.Owns(live) && !seen[kube.Key(live)] {
				seen[kube.Key(live)] = true
				dropped := &removal{live: live, from: "release " + r.Name}
				if revision == known {
					dropped.release, dropped.last = r, true
				}
				p.removals = append(p.removals, dropped)
			}
		}
	}
	return nil
}
