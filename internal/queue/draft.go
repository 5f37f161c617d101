package queue

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// AnnotationWritten is on a ClusterQueue. Its resource groups and admission checks are lists that
// server-side apply owns only as a whole, so this says which parts of them slipway put there.
const AnnotationWritten = "slipway.dev/written"

// written is the value of that annotation.
type written struct {
	// Flavors gives, for a flavor, words such as "cpu" (its nominal quota), "cpu:lendingLimit",
	// and wholeFlavor if the flavor itself is in the queue on our account.
	Flavors map[string]string `json:"flavors,omitempty"`
	Checks  []string          `json:"checks,omitempty"`
	// Defaults says that the queue needs our default fields, even if it has left the user's file.
	Defaults bool `json:"defaults,omitempty"`
}

const wholeFlavor = "*"

func (w written) has(flavor, word string) bool {
	return slices.Contains(strings.Fields(w.Flavors[flavor]), word)
}

func wordFor(resource, key string) string {
	return strings.TrimSuffix(resource+":"+key, ":"+nominalQuota)
}

func writtenIn(live *object) (w written) {
	// Without a readable annotation everything is someone else's, which loses nothing.
	_ = json.Unmarshal([]byte(field[string](live, "metadata", "annotations", AnnotationWritten)), &w)
	return w
}

// Additions names what others put in the two lists of a live ClusterQueue of ours. Managed
// fields no longer show that once slipway has written the list again.
func Additions(live *object) (added []string) {
	w := writtenIn(live)
	if w.Flavors == nil && !w.Defaults {
		return nil
	}
	for _, r := range groupsOf(live, found).rows() {
		if !w.has(r.flavor, wholeFlavor) {
			added = append(added, "flavor "+r.flavor)
			continue
		}
		for resource, c := range r.cells {
			for key := range c.fields {
				if !w.has(r.flavor, wordFor(resource, key)) {
					added = append(added, "the "+key+" of "+resource+" in flavor "+r.flavor)
				}
			}
		}
	}
	for _, r := range rulesOf(live) {
		if !slices.Contains(w.Checks, r.check) {
			added = append(added, "check "+r.check)
		}
	}
	slices.Sort(added)
	return added
}

// draft is a ClusterQueue while it is being put together.
type draft struct {
	*builder
	name   string
	groups groups
	rules  []rule
	// before is the live queue's groups, and wrote is our part in them.
	before groups
	wrote  written
	// defaulted is the next written.Defaults.
	defaulted bool
}

// newDraft starts a queue with what the user's file states and what others added to the live one.
func (b *builder) newDraft(name string) *draft {
	file, live := b.file.get(kindClusterQueue, name), b.live.get(kindClusterQueue, name)
	d := &draft{builder: b, name: name, groups: groupsOf(file, stated), before: groupsOf(live, found), wrote: writtenIn(live)}
	for _, g := range groupsOf(live, found) {
		g.rows = where(g.rows, func(r *row) bool { return !d.manages(r.flavor) && d.groups.row(r.flavor) == nil })
		for _, r := range g.rows {
			maps.DeleteFunc(r.cells, func(resource string, _ *cell) bool { return d.wrote.has(r.flavor, resource) })
		}
		g.resources = where(g.resources, func(resource string) bool {
			return slices.ContainsFunc(g.rows, func(r *row) bool { return r.cells[resource] != nil })
		})
		if len(g.resources) > 0 {
			d.groups.absorb(g)
		}
	}
	for _, r := range rulesOf(file) {
		r.source = stated
		d.rules = append(d.rules, r)
	}
	for _, r := range rulesOf(live) {
		if d.rule(r.check) == nil && !slices.Contains(d.wrote.Checks, r.check) {
			r.source = found
			d.rules = append(d.rules, r)
		}
	}
	return d
}

// manages reports whether a flavor of the live queue comes and goes with the pools or the user's file.
func (d *draft) manages(flavor string) bool {
	return d.wrote.has(flavor, wholeFlavor) || generated(d.live.get(kindFlavor, flavor)) ||
		slices.ContainsFunc(d.Pools, func(p Pool) bool { return d.madeByXPK(flavor, p) })
}

// keepAddedResources carries over the quotas that others gave to flavors that are ours or the file's.
func (d *draft) keepAddedResources() {
	for _, g := range d.groups {
		for _, r := range g.rows {
			was := d.before.row(r.flavor)
			if was == nil {
				continue
			}
			for _, resource := range slices.Sorted(maps.Keys(was.cells)) {
				if holder := d.groups.covering(resource); r.cells[resource] == nil && !d.wrote.has(r.flavor, resource) && (holder == nil || holder == g) {
					g.cover(resource)
					r.cells[resource] = was.cells[resource]
				}
			}
		}
	}
}

// fill gives every flavor a quota of each resource in its group.
func (d *draft) fill(quota func(*row, string) resource.Quantity) {
	for _, g := range d.groups {
		for _, r := range g.rows {
			for _, resource := range g.resources {
				if r.cells[resource] == nil {
					r.cells[resource] = newCell(computed, quota(r, resource))
				}
			}
		}
	}
}

// finish writes the draft's two lists into a ClusterQueue.
func (d *draft) finish(queue *object, shares bool) {
	d.groups.follow(d.before)
	d.groups.follow(groupsOf(d.file.get(kindClusterQueue, d.name), stated))
	now := written{Flavors: map[string]string{}, Defaults: d.defaulted}
	for _, r := range d.groups.rows() {
		if words := d.settle(r, shares); len(words) > 0 {
			now.Flavors[r.flavor] = strings.Join(words, " ")
		}
	}
	if len(d.groups)+len(d.before) > 0 {
		set(queue, d.groups.encode(), "spec", "resourceGroups")
	}
	now.Checks = d.writeRules(queue)
	if text, _ := json.Marshal(now); string(text) != "{}" { // Strings cannot fail to marshal.
		set(queue, string(text), "metadata", "annotations", AnnotationWritten)
	}
}

// settle gives a row's cells the limits that others put on them, and returns the words for the rest.
func (d *draft) settle(r *row, shares bool) (words []string) {
	if r.source != found {
		words = append(words, wholeFlavor)
	}
	was := d.before.row(r.flavor)
	for resource, c := range r.cells {
		if c.source == found {
			continue
		}
		for key := range c.fields {
			words = append(words, wordFor(resource, key))
		}
		if was == nil || was.cells[resource] == nil {
			continue
		}
		if c.source == stated && !c.quota().Equal(was.cells[resource].quota()) {
			d.result.Contested = append(d.result.Contested, d.name)
		}
		for key, value := range was.cells[resource].fields {
			if c.fields[key] == nil && !d.wrote.has(r.flavor, wordFor(resource, key)) {
				c.fields[key] = value
			}
		}
	}
	for _, c := range r.cells {
		// Kueue refuses a limit that has outlived its cohort, or the quota that it lends from.
		if !shares {
			delete(c.fields, "borrowingLimit")
			delete(c.fields, "lendingLimit")
		} else if lent := c.fields["lendingLimit"]; lent != nil && new(c.quota()).Cmp(amount(lent)) < 0 {
			c.fields["lendingLimit"] = c.fields[nominalQuota]
		}
	}
	slices.Sort(words)
	return words
}
