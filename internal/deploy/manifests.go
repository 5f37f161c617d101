package deploy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/words"
)

// guestManager applies manifests to objects that something else made. Under slipway's usual
// name, an apply would drop the fields that another part of slipway had set on them.
const guestManager = kube.Manager + "-manifests"

// groupPlan is a group, placed and compared.
type groupPlan struct {
	key     string
	builtin *Builtin
	items   []item

	// late objects need a kind or a namespace that another step brings.
	early, late kube.Deltas
	awaited     []item
	// The inventory as it is, as it is while the plan runs, and as it is to be.
	stored, during, after inventory
}

func (p *planner) placeGroup(g *group) *groupPlan {
	gp := &groupPlan{key: g.key, builtin: g.builtin}
	for _, it := range g.items {
		it.Unstructured = storable(p.kinds.place(it.Unstructured, it.namespace))
		if g.builtin != nil && p.wanted.has(it.Unstructured) {
			continue
		}
		if g.key != identitiesKey {
			p.wanted.add(it, &p.problems)
		}
		gp.items = append(gp.items, it)
	}
	return gp
}

// implyNamespaces adds those that entries name. A release's is added too if
// a manifest goes in it, since the release may not start without that manifest.
func (p *planner) implyNamespaces(g *groupPlan) {
	for _, it := range g.items {
		names := []string{it.namespace}
		if g.key != identitiesKey && slices.ContainsFunc(p.releases, func(r *releasePlan) bool { return r.Namespace == it.GetNamespace() }) {
			names = append(names, it.GetNamespace())
		}
		for _, name := range names {
			if ns := namespaceNamed(name); name != "" && !systemNamespace(name) && !p.wanted.has(ns) {
				implied := item{Want: kube.Stated(ns), path: it.path, noWait: true, implied: true}
				p.wanted.add(implied, &p.problems)
				g.items = append(g.items, implied)
			}
		}
	}
}

// MadeBy returns the key whose manifests made a live object, if any did. A copy that someone else created has the mark but not the manager.
func MadeBy(live metav1.Object) string {
	if slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.Manager }) {
		return live.GetAnnotations()[keyMark]
	}
	return ""
}

func (g *groupPlan) guest() string {
	if g.key == identitiesKey {
		return identityManager
	}
	return guestManager
}

// claim marks w as the group's own, unless the object is there already and is someone else's.
func (g *groupPlan) claim(w kube.Want, live *unstructured.Unstructured) kube.Want {
	annotations := w.GetAnnotations()
	if delete(annotations, keyMark); g.key == identitiesKey || live != nil && MadeBy(live) == "" {
		w.Manager, w.Replaceable = g.guest(), false
	} else {
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[keyMark], w.Replaceable = g.key, !guarded(w.Unstructured)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	w.SetAnnotations(annotations)
	return w
}

func (p *planner) compareGroups(ctx context.Context) error {
	for _, g := range p.groups {
		if err := p.compare(ctx, g); err != nil {
			return err
		}
		if err := p.takeStock(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) compare(ctx context.Context, g *groupPlan) error {
	objs := make([]*unstructured.Unstructured, len(g.items))
	for i, it := range g.items {
		objs[i] = it.Unstructured
	}
	found, err := p.client.LiveAll(ctx, objs)
	if err != nil {
		return err
	}
	var (
		wants []kube.Want
		lives []*unstructured.Unstructured
		own   = provisions{namespaces: map[string]bool{}}
	)
	g.after = inventory{}
	for i, it := range g.items {
		if !it.implied || found[i] == nil || MadeBy(found[i]) != "" {
			wants, lives = append(wants, g.claim(it.Want, found[i])), append(lives, found[i])
			g.after.add(it.Unstructured)
			own.add(it.Unstructured)
		}
	}
	for i, it := range g.items {
		// The server judges what exists as it is compared. What is new would otherwise fail only half-way through the run.
		if found[i] == nil && g.builtin == nil {
			for _, mistake := range p.client.Mistakes(ctx, it.Unstructured) {
				it.problemf(&p.problems, "%s: %s", title(it.Unstructured), mistake)
			}
		}
	}
	deltas, err := p.client.DiffLive(ctx, wants, lives)
	if err != nil {
		return err
	}
	changed := map[*unstructured.Unstructured]kube.Delta{}
	for _, d := range deltas {
		changed[d.Unstructured] = d
	}
	for i, it := range g.items {
		d, differs := changed[it.Unstructured]
		if differs && p.mustWait(g, it, own) {
			g.late = append(g.late, d)
		} else if differs {
			g.early = append(g.early, d)
		}
		if !it.noWait && kube.RollsOut(it.Unstructured) && (differs || !p.ready(found[i])) {
			g.awaited = append(g.awaited, it)
		}
	}
	return nil
}

// ready notes an object that is as it should be and yet not ready, which is how a failed rollout leaves it.
func (p *planner) ready(live *unstructured.Unstructured) bool {
	lacks, err := kube.Rollout{}.Pending(live)
	if err != nil {
		lacks = err.Error()
	}
	if lacks != "" {
		p.Notef("%s is not ready (%s), and apply waits for it", title(live), lacks)
	}
	return lacks == ""
}

// provisions are the kinds and namespaces that a group defines.
type provisions struct {
	crds       []*unstructured.Unstructured
	namespaces map[string]bool
}

func (v *provisions) add(obj *unstructured.Unstructured) {
	switch obj.GetKind() {
	case "Namespace":
		v.namespaces[obj.GetName()] = true
	case "CustomResourceDefinition":
		v.crds = append(v.crds, obj)
	}
}

// mustWait reports whether an object needs something of another step. What no step can bring is a mistake.
func (p *planner) mustWait(g *groupPlan, it item, own provisions) bool {
	noKind := !p.kinds.serves(it.Unstructured) && !defines(own.crds, it.Unstructured)
	noNamespace := !p.namespaces[it.GetNamespace()] && !own.namespaces[it.GetNamespace()]
	settled := p.client != nil && len(p.Needs)+len(p.releaseSteps()) == 0 && g.builtin == nil
	switch {
	case noKind && (builtinKind(it.Unstructured) || settled && !defines(p.set.definitions(), it.Unstructured)):
		it.problemf(&p.problems, "cluster %s has no kind %s in %s; check the spelling, or add the manifest or chart that defines it",
			p.client.Name, it.GetKind(), it.GetAPIVersion())
	case noNamespace && settled && !p.wanted.has(namespaceNamed(it.GetNamespace())):
		it.problemf(&p.problems, "cluster %s has no namespace %s; add a Namespace to the manifests", p.client.Name, it.GetNamespace())
	}
	// A chart refuses to install over a service account that is there before it.
	return noKind || noNamespace || queued(it.Unstructured) || g.key == identitiesKey
}

func (p *planner) addGroup(g *groupPlan) {
	others := slices.Concat(p.applied(), p.releaseSteps(), p.Needs)
	first := plan.Step{ID: applyID(g.key), Title: "Apply " + g.key, Changes: g.early.Changes()}
	ready := plan.Step{ID: readyID(g.key), Title: "Wait for the rollout of " + g.key, Needs: []plan.ID{applyID(g.key), lateID(g.key)}}
	if g.builtin != nil {
		first.Needs, ready.Needs = g.builtin.Needs, slices.Concat(ready.Needs, g.builtin.Needs, g.builtin.WaitNeeds)
		others = slices.Concat(others, first.Needs, []plan.ID{first.ID})
	} else {
		ready.Needs, ready.After = slices.Concat(ready.Needs, p.Needs), p.releaseSteps()
	}
	if record := !maps.Equal(g.during, g.stored); record || len(g.early) > 0 {
		if len(g.early) == 0 {
			first.Title = "Record the objects of " + g.key
		}
		first.Run = func(ctx context.Context) error {
			if record {
				if err := g.during.save(ctx, p.Cluster.Client(), g.key); err != nil {
					return err
				}
			}
			return g.apply(ctx, p.Cluster.Client(), g.early)
		}
		p.Add(first)
	}
	if len(g.late) > 0 {
		p.Add(plan.Step{
			ID: lateID(g.key), Title: "Apply what " + g.key + " builds on other steps", Changes: g.late.Changes(), Needs: others,
			Run: func(ctx context.Context) error { return g.apply(ctx, p.Cluster.Client(), g.late) },
		})
	}
	if len(g.awaited) > 0 {
		ready.Run = func(ctx context.Context) error { return g.await(ctx, p.Cluster.Client()) }
		p.Add(ready)
	}
}

func (g *groupPlan) apply(ctx context.Context, c *kube.Client, deltas kube.Deltas) error {
	var replaced, created []*unstructured.Unstructured
	var at []int
	for i, d := range deltas {
		switch d.Change.Action {
		case plan.Replace:
			replaced = append(replaced, d.Unstructured)
		case plan.Create:
			created, at = append(created, d.Unstructured), append(at, i)
		default:
		}
	}
	// What was missing when the plan was made may have come with the cluster, or with another step.
	lives, err := c.LiveAll(ctx, created)
	if err != nil {
		return err
	}
	wants := deltas.Wants()
	for n, i := range at {
		wants[i] = g.claim(wants[i], lives[n])
	}
	if err := remove(ctx, c, replaced); err != nil {
		return err
	}
	plan.Waitf(ctx, "%s", words.Count(len(wants), "object"))
	return c.Apply(ctx, wants)
}

func (g *groupPlan) await(ctx context.Context, c *kube.Client) error {
	waits := map[kube.Rollout][]*unstructured.Unstructured{}
	for _, it := range g.awaited {
		r := rollout(it.timeout)
		waits[r] = append(waits[r], it.Unstructured)
	}
	var (
		all  sync.WaitGroup
		errs = make([]error, len(waits))
	)
	for i, r := range slices.Collect(maps.Keys(waits)) {
		all.Go(func() { errs[i] = c.Await(ctx, waits[r], r) })
	}
	all.Wait()
	return errors.Join(errs...)
}
