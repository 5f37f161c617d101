package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

const releaseKind = "release"

func (p *planner) addReleases() {
	// What goes makes room first: a release under a new name may have the old one's objects.
	removed := []plan.ID{pruneID}
	tenants := map[string]*atomic.Int32{}
	for _, r := range p.releases {
		if r.unwanted {
			removed = append(removed, r.id())
		}
		r.tenants = tenants
		for _, obj := range r.ground {
			key := kube.Key(obj)
			tenants[key] = cmp.Or(tenants[key], new(atomic.Int32))
			tenants[key].Add(1)
		}
	}
	for i, r := range p.releases {
		step := plan.Step{ID: r.id(), Needs: p.applied(), After: removed}
		switch {
		case r.unwanted:
			step.Title, step.Needs, step.After = "Uninstall release "+r.Name, append(step.Needs, pruneID), nil
			step.Changes = []plan.Change{{Action: plan.Delete, Kind: releaseKind, Name: r.String(), Risk: "it is no longer in " + r.key}}
			step.Run = func(ctx context.Context) error { return r.Uninstall(ctx, p.client, r.history, p.options(r)) }
		case r.Chart != nil:
			step.Title, step.Changes = "Install release "+r.Name, []plan.Change{r.change()}
			if r.history.Good != nil {
				step.Title = "Upgrade release " + r.Name
			}
			step.Needs = append(step.Needs, p.needsOf(r, p.releases[:i])...)
			step.Run = func(ctx context.Context) error { return p.install(ctx, r) }
		case len(r.changes) > 0:
			step.Title = "Restore release " + r.Name
			step.Run = func(ctx context.Context) error { return p.restore(ctx, r) }
		default:
			continue
		}
		step.Changes = append(step.Changes, r.changes...)
		for _, dropped := range p.removals {
			if dropped.release == r && dropped.byHelm() {
				step.Changes = append(step.Changes, dropped.change())
			}
		}
		p.Add(step)
	}
}

func (r *releasePlan) change() plan.Change {
	change := plan.Change{Action: plan.Create, Kind: releaseKind, Name: r.String(), Detail: "chart " + r.Chart.Name + " " + r.Chart.Version}
	if r.local == nil {
		address, _, _ := strings.Cut(r.source.Repository, "?")
		change.Detail += " from " + address
	}
	last := r.history.Last
	if last == nil {
		return change
	}
	change.Action = plan.Update
	if last.Chart != r.Chart.Name || last.Version != r.Chart.Version {
		change.Fields = []plan.Field{{Path: "chart", From: last.Chart + " " + last.Version, To: r.Chart.Name + " " + r.Chart.Version}}
	}
	change.Fields = append(change.Fields, last.Values.Diff(r.values, kube.SecretsOf(slices.Concat(last.Objects, r.Objects, r.Hooks)...))...)
	if !r.history.Settled() {
		change.Detail += fmt.Sprintf("; revision %d was left %s", last.Number, last.Status)
	} else if len(change.Fields) == 0 {
		change.Detail += "; its files or their source changed"
	}
	if foreign(r.history) {
		change.Risk = "takes over a release that slipway did not install, and replaces all its values"
	}
	return change
}

// needsOf returns the steps that bring the kinds and namespaces that a release uses.
// Only the releases before it count, which keeps the order free of cycles.
func (p *planner) needsOf(r *releasePlan, before []*releasePlan) []plan.ID {
	brought := slices.Concat(r.CRDs, r.Objects, r.Hooks, p.set.definitions())
	waits := slices.ContainsFunc(slices.Concat(r.Objects, r.Hooks), func(obj *unstructured.Unstructured) bool {
		ns := obj.GetNamespace()
		return queued(obj) || !p.kinds.serves(obj) && !defines(brought, obj) ||
			ns != r.Namespace && ns != "" && !p.namespaces[ns] && !p.wanted.has(namespaceNamed(ns))
	})
	if !waits {
		return nil
	}
	needs := slices.Clone(p.Needs)
	for _, other := range before {
		needs = append(needs, other.id())
	}
	return needs
}

// options has Helm spare what something else wants, and leave guarded objects to the step that checks them.
func (p *planner) options(r *releasePlan) helm.Options {
	o := helm.Options{Rollout: rollout(r.timeout), NoWait: r.noWait, Keep: func(obj *unstructured.Unstructured) bool {
		owner, wanted := p.wanted[kube.Key(obj)]
		return guarded(obj) || wanted && owner.path != r.path
	}}
	// A pod may be waiting for a pool that this run is still making.
	o.Rollout.Patient = o.Rollout.Patient || len(p.Needs) > 0
	return o
}

func (p *planner) install(ctx context.Context, r *releasePlan) error {
	c, o := p.Cluster.Client(), p.options(r)
	h, err := helm.Read(ctx, c, r.Ref)
	if err != nil {
		return err
	}
	if (h.Last == nil) != (r.history.Last == nil) || h.Last != nil && h.Last.Number != r.history.Last.Number {
		return errors.New("someone has changed the release since the plan was made")
	}
	fresh, err := missing(ctx, c, slices.Concat(r.ground, r.Hooks, r.Objects))
	if err != nil {
		return err
	}
	switch err = r.erect(ctx, c, o.Rollout); {
	case err != nil:
	case h.Good == nil:
		err = r.wanted().Install(ctx, c, h, o)
	default:
		err = r.wanted().Upgrade(ctx, c, h, o)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, r.clear(ctx, c, fresh, h.Good == nil))
}

// restore puts back what has drifted, which takes no new revision.
func (p *planner) restore(ctx context.Context, r *releasePlan) error {
	o := p.options(r)
	err := r.erect(ctx, p.client, o.Rollout)
	if err == nil {
		err = p.client.Apply(ctx, r.drift.Wants())
	}
	if err == nil && !r.noWait {
		err = p.client.Await(ctx, kube.Objects(r.drift.Wants()), o.Rollout)
	}
	return kube.Redact(err, r.values.Secrets())
}
