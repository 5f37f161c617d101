package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
)

const (
	pruneID plan.ID = "deploy/prune"
	sweepID plan.ID = "deploy/prune/definitions"
)

// removal is a live object that is no longer wanted.
type removal struct {
	live *unstructured.Unstructured
	// from is the key or the release that had it.
	from string
	// group lists it in an inventory, and release has Helm delete it. Both may be nil.
	group   *groupPlan
	release *releasePlan
	// guest marks an object that manifests were applied to, and did not make.
	guest bool
	// last marks one that must outlast the releases.
	last bool

	named, doomed bool
	// leave takes a guest's fields off the object.
	leave kube.Deltas
}

// takeStock finds what has left a group.
func (p *planner) takeStock(ctx context.Context, g *groupPlan) (err error) {
	if record := p.records[g.key]; record != nil {
		if g.stored, err = parseInventory(record); err != nil {
			return err
		}
	}
	g.during = maps.Clone(g.after)
	var left []*unstructured.Unstructured
	for key, e := range g.stored {
		if _, stays := g.after[key]; !stays {
			g.during[key] = e
			left = append(left, e.object())
		}
	}
	if _, err := g.during.record(g.key); err != nil {
		p.problems.Addf(g.key, "%v", err)
	}
	lives, err := p.client.LiveAll(ctx, left)
	for _, live := range lives {
		// The live object is the one to go by: an entry written before its kind was served may have the wrong scope.
		switch {
		case live == nil, g.key != identitiesKey && p.wanted.has(live):
		case MadeBy(live) == g.key && p.scaffoldFor(live):
			g.after.add(live)
		case MadeBy(live) == g.key, MadeBy(live) == "", g.key == identitiesKey:
			p.removals = append(p.removals, &removal{live: live, from: g.key, group: g, guest: MadeBy(live) != g.key})
		}
	}
	return err
}

// sift decides which removals to carry out.
func (p *planner) sift(ctx context.Context) error {
	slices.SortFunc(p.removals, func(a, b *removal) int { return strings.Compare(kube.Key(a.live), kube.Key(b.live)) })
	for _, name := range p.Prune {
		p.name(name)
	}
	leaving := map[types.UID]bool{}
	// A namespace is judged last, by what the others leave in it.
	for rank := range ranks {
		for _, r := range p.removals {
			if rankOf(r.live) != rank {
				continue
			}
			why, err := p.reasonToKeep(ctx, r, leaving)
			if err != nil {
				return err
			}
			if r.doomed = why == ""; r.doomed {
				leaving[r.live.GetUID()] = true
			} else if err := p.keep(ctx, r, why); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) name(given string) {
	kind, name, _ := strings.Cut(given, "/")
	if kind == "" || name == "" {
		p.problems = append(p.problems, spec.Problem{Where: "--prune", Message: fmt.Sprintf("%q is not KIND/NAME or KIND/NAMESPACE/NAME", given)})
		return
	}
	var found []string
	for _, r := range p.removals {
		if strings.EqualFold(kind, r.live.GetKind()) && (name == r.live.GetName() || name == kube.Name(r.live)) {
			r.named, found = true, append(found, pruneName(r.live))
		}
	}
	if found = slices.Compact(found); len(found) == 0 {
		p.Notef("--prune %s has no effect: nothing of that name has left the file and is still in the cluster", given)
	} else if len(found) > 1 {
		p.problems = append(p.problems, spec.Problem{Where: "--prune", Message: fmt.Sprintf("%s could be %s; name one", given, strings.Join(found, " or "))})
	}
}

func pruneName(obj *unstructured.Unstructured) string { return obj.GetKind() + "/" + kube.Name(obj) }

func (p *planner) reasonToKeep(ctx context.Context, r *removal, leaving map[types.UID]bool) (string, error) {
	switch inUse := p.inUse(r.live); {
	case inUse && r.named:
		p.problems = append(p.problems, spec.Problem{Where: "--prune", Message: "the file still has objects that need " + title(r.live)})
		return "", nil
	case r.named:
		return "", nil
	case inUse:
		return "the file still has objects that need it", nil
	case r.guest:
		return "slipway did not make it", nil
	case helm.Keeps(r.live):
		return "its helm.sh/resource-policy says so", nil
	case rankOf(r.live) == rankVolume:
		return "it may hold data", nil
	}
	return holds(ctx, p.client, r.live, func(obj *unstructured.Unstructured) bool {
		return leaving[obj.GetUID()] || slices.ContainsFunc(p.releases, func(r *releasePlan) bool { return r.unwanted && r.Records(obj) })
	})
}

// inUse reports whether a wanted object, which may not be there yet, is in a namespace or of a CRD.
func (p *planner) inUse(live *unstructured.Unstructured) bool {
	switch rankOf(live) {
	case rankNamespace:
		_, used := p.namespaces[live.GetName()]
		return used
	case rankDefinition:
		kind, _ := kube.Defines(live)
		for _, it := range p.wanted {
			if it.GroupVersionKind().GroupKind() == kind {
				return true
			}
		}
	}
	return false
}

func (p *planner) keep(ctx context.Context, r *removal, why string) (err error) {
	note := fmt.Sprintf("%s has left %s and is kept: %s", title(r.live), r.from, why)
	if !p.inUse(r.live) {
		note += "; add --prune " + pruneName(r.live) + " to delete it"
	}
	p.Notef("%s", note)
	if !r.guest {
		if r.group != nil {
			r.group.after.add(r.live)
		}
		return nil
	}
	// To apply nothing is to give up the fields that were applied before.
	nothing := kube.Want{Unstructured: stubOf(r.live), Manager: r.group.guest()}
	nothing.SetUID(r.live.GetUID())
	r.leave, err = p.client.DiffLive(ctx, []kube.Want{nothing}, []*unstructured.Unstructured{r.live})
	if apierrors.IsInvalid(err) {
		return nil // The object cannot do without them, so they stay.
	}
	for i := range r.leave {
		r.leave[i].Change.Risk = "removes the fields that " + r.from + " set"
	}
	return err
}

func (r *removal) change() plan.Change {
	change := kube.ChangeOf(plan.Delete, r.live)
	var risks []string
	// An uninstall says so once for all its objects.
	if !r.byHelm() || !r.release.unwanted {
		risks = append(risks, "it is no longer in "+r.from)
	}
	running := 0
	for _, field := range []string{".status.readyReplicas", ".status.numberReady", ".status.active"} {
		running += status.GetIntField(r.live.Object, field, 0)
	}
	if running > 0 {
		risks = append(risks, "this stops "+words.Count(running, "running pod"))
	}
	if r.named && guarded(r.live) {
		risks = append(risks, "whatever it holds is deleted with it")
	}
	change.Risk = strings.Join(risks, "; ")
	return change
}

// byHelm reports whether the object goes with its release's upgrade or uninstall.
func (r *removal) byHelm() bool { return r.release != nil && !guarded(r.live) && !helm.Keeps(r.live) }

func (p *planner) addPruning() {
	prune := plan.Step{ID: pruneID, Title: "Prune what is no longer wanted", Needs: p.applied()}
	sweep := plan.Step{ID: sweepID, Title: "Finish pruning", Needs: []plan.ID{pruneID}}
	var (
		first  []*unstructured.Unstructured
		last   []*removal
		leaves kube.Deltas
	)
	for _, r := range p.removals {
		switch {
		case !r.doomed:
			leaves = append(leaves, r.leave...)
		case r.byHelm():
		case guarded(r.live) || r.last:
			last, sweep.Changes = append(last, r), append(sweep.Changes, r.change())
		default:
			first, prune.Changes = append(first, r.live), append(prune.Changes, r.change())
		}
	}
	if prune.Changes = append(prune.Changes, leaves.Changes()...); len(prune.Changes) > 0 {
		prune.Run = func(ctx context.Context) error {
			if err := p.client.Apply(ctx, leaves.Wants()); err != nil {
				return err
			}
			return remove(ctx, p.client, first)
		}
		p.Add(prune)
	}
	for _, g := range p.groups {
		sweep.Needs = append(sweep.Needs, applyID(g.key))
	}
	for _, r := range p.releases {
		sweep.Needs = append(sweep.Needs, r.id())
	}
	if len(last) > 0 || slices.ContainsFunc(p.groups, func(g *groupPlan) bool { return !maps.Equal(g.during, g.after) }) {
		sweep.Run = func(ctx context.Context) error { return p.sweep(ctx, last) }
		p.Add(sweep)
	}
}

// sweep deletes volumes, CRDs and namespaces, and then shortens the inventories.
func (p *planner) sweep(ctx context.Context, removals []*removal) error {
	for rank := range ranks {
		var doomed []*unstructured.Unstructured
		for _, r := range removals {
			if rankOf(r.live) != rank {
				continue
			}
			// Someone may have put something in it since the plan was shown.
			why, err := holds(ctx, p.client, r.live, func(*unstructured.Unstructured) bool { return r.named })
			if err != nil {
				return err
			}
			if why == "" {
				doomed = append(doomed, r.live)
				continue
			}
			plan.Warnf(ctx, "%s is kept after all: %s", title(r.live), why)
			if r.group != nil {
				r.group.after.add(r.live)
			}
		}
		if err := remove(ctx, p.client, doomed); err != nil {
			return err
		}
	}
	for _, g := range p.groups {
		if !maps.Equal(g.during, g.after) {
			if err := g.after.save(ctx, p.client, g.key); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove deletes objects and waits until they are gone. Custom resources go
// first, while the controllers that run their finalizers are still there.
func remove(ctx context.Context, c *kube.Client, objs []*unstructured.Unstructured) error {
	for _, custom := range []bool{true, false} {
		batch := slices.DeleteFunc(slices.Clone(objs), func(obj *unstructured.Unstructured) bool { return builtinKind(obj) == custom })
		if err := c.Delete(ctx, batch...); err != nil {
			return err
		}
		if err := c.AwaitGone(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
