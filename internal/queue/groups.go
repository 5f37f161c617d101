package queue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

const nominalQuota = "nominalQuota"

// source is who says that a flavor is in a queue, or what a quota is.
type source int

const (
	computed source = iota // slipway, from the pools
	stated                 // the user's file
	found                  // someone else, in the live queue
)

// group is a resource group: a table of flavors by resources. Cells may be missing until it is filled.
type group struct {
	resources []string
	rows      []*row
	// rest, here and in a row, is the fields as they were read, for the sake of those that we do not know.
	rest map[string]any
}

// row is a flavor's quotas.
type row struct {
	flavor string
	source source
	cells  map[string]*cell
	rest   map[string]any
	// pools are those that the flavor's jobs run on.
	pools []Pool
}

// cell is the quota of one resource in one flavor.
type cell struct {
	source source
	fields map[string]any
}

func newCell(s source, q resource.Quantity) *cell {
	return &cell{s, map[string]any{nominalQuota: q.String()}}
}

// quota is 0 for a missing cell.
func (c *cell) quota() resource.Quantity {
	if c == nil {
		return resource.Quantity{}
	}
	return amount(c.fields[nominalQuota])
}

func (c *cell) positive() bool { return new(c.quota()).Sign() > 0 }

func quantity(v any) (resource.Quantity, error) {
	switch v := v.(type) {
	case string:
		return resource.ParseQuantity(v)
	case float64:
		return resource.ParseQuantity(strconv.FormatFloat(v, 'f', -1, 64))
	}
	return resource.ParseQuantity(fmt.Sprint(v))
}

// amount reads a quantity that has been checked, here or by the API server.
func amount(v any) resource.Quantity {
	q, _ := quantity(v)
	return q
}

type groups []*group

func groupsOf(queue *object, s source) (gs groups) {
	for _, fields := range each[map[string]any](field[any](queue, "spec", "resourceGroups")) {
		g := &group{resources: each[string](fields["coveredResources"]), rest: fields}
		for _, flavor := range each[map[string]any](fields["flavors"]) {
			r := &row{flavor: as[string](flavor["name"]), source: s, cells: map[string]*cell{}, rest: flavor}
			for _, quota := range each[map[string]any](flavor["resources"]) {
				c := &cell{s, maps.Clone(quota)}
				delete(c.fields, "name")
				r.cells[as[string](quota["name"])] = c
			}
			g.rows = append(g.rows, r)
		}
		gs = append(gs, g)
	}
	return gs
}

func (gs groups) encode() []any {
	encoded := []any{}
	for _, g := range gs {
		var flavors []any
		for _, r := range g.rows {
			var quotas []any
			for _, name := range g.resources {
				quotas = append(quotas, union(r.cells[name].fields, map[string]any{"name": name}))
			}
			flavors = append(flavors, union(r.rest, map[string]any{"name": r.flavor, "resources": quotas}))
		}
		encoded = append(encoded, union(g.rest, map[string]any{"coveredResources": untyped(g.resources), "flavors": flavors}))
	}
	return encoded
}

func (g *group) covers(resources ...string) bool {
	return slices.ContainsFunc(resources, func(name string) bool { return slices.Contains(g.resources, name) })
}

func (g *group) cover(resources ...string) {
	for _, name := range resources {
		if !g.covers(name) {
			g.resources = append(g.resources, name)
		}
	}
}

func (g *group) flavors() []string {
	names := make([]string, len(g.rows))
	for i, r := range g.rows {
		names[i] = r.flavor
	}
	return names
}

// covering returns the first group that covers any of resources, or nil.
func (gs groups) covering(resources ...string) *group {
	return first(gs, func(g *group) bool { return g.covers(resources...) })
}

func (gs groups) rows() (all []*row) {
	for _, g := range gs {
		all = append(all, g.rows...)
	}
	return all
}

func (gs groups) row(flavor string) *row {
	for _, g := range gs {
		if r := first(g.rows, func(r *row) bool { return r.flavor == flavor }); r != nil {
			return r
		}
	}
	return nil
}

// absorb adds a group. Kueue allows a resource or a flavor in only one, so those that share
// either with it become one group with it, in which the cells that were there before win.
func (gs *groups) absorb(added *group) *group {
	var all *group
	*gs = slices.DeleteFunc(append(*gs, added), func(g *group) bool {
		shares := func(r *row) bool { return groups{added}.row(r.flavor) != nil }
		if g != added && !g.covers(added.resources...) && !slices.ContainsFunc(g.rows, shares) {
			return false
		}
		if all == nil {
			all = g
			return false
		}
		all.cover(g.resources...)
		for _, r := range g.rows {
			if held := (groups{all}).row(r.flavor); held == nil {
				all.rows = append(all.rows, r)
			} else {
				held.cells = union(r.cells, held.cells)
			}
		}
		all.rest = union(g.rest, all.rest)
		return true
	})
	return all
}

// follow puts what gs has in common with model in model's order. Other resources go last, and other flavors stay where they are.
func (gs groups) follow(model groups) {
	var order []string
	for _, m := range model {
		order = append(order, slices.Min(m.resources))
	}
	for _, m := range slices.Backward(model) {
		for _, g := range gs {
			g.resources = append(where(m.resources, func(name string) bool { return g.covers(name) }), where(g.resources, func(name string) bool { return !m.covers(name) })...)
			reorder(g.rows, m.flavors(), func(r *row) string { return r.flavor })
		}
	}
	reorder(gs, order, func(g *group) string { return slices.Min(g.resources) })
}

func reorder[T any](items []T, order []string, name func(T) string) {
	var slots []int
	var moved []T
	for i, item := range items {
		if slices.Contains(order, name(item)) {
			slots, moved = append(slots, i), append(moved, item)
		}
	}
	slices.SortFunc(moved, func(a, b T) int { return slices.Index(order, name(a)) - slices.Index(order, name(b)) })
	for i, slot := range slots {
		items[slot] = moved[i]
	}
}

// union returns a new map, in which over's values win.
func union[V any](under, over map[string]V) map[string]V {
	all := make(map[string]V, len(under)+len(over))
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

func first[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func where[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}
