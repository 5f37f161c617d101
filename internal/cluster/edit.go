package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/plan"
)

// editable is a field that GKE changes in place. The update replaces it whole, so
// it is sent as it is now with the stated parts laid over it.
type editable struct {
	// field is its path in the resource, and sendAs in the update. A final * stands for each field there.
	field, sendAs string
	// recreates says that GKE re-creates the pool's nodes.
	recreates bool
}

// edits is how a live resource gets to have the fields that are stated.
type edits struct {
	// stated is what they were found from.
	stated apijson.Tree
	// updates hold one top-level field each, as GKE demands, in the order of the table.
	updates []apijson.Tree
	changed []apijson.Difference
	// fixed are the differences that no update can make.
	fixed     []apijson.Difference
	recreates bool
}

func findEdits(table []editable, stated, live apijson.Tree) edits {
	e := edits{stated: stated, fixed: apijson.Diff(stated, live)}
	whole := apijson.Merge(live, stated)
	for _, rule := range table {
		parent, each := strings.CutSuffix(rule.field, ".*")
		e.fixed = slices.DeleteFunc(e.fixed, func(d apijson.Difference) bool {
			if !d.Under(parent) {
				return false
			}
			child := ""
			if each {
				child = "." + strings.Split(d.Path[len(parent)+1:], ".")[0]
			}
			e.add(apijson.At(rule.sendAs+child, apijson.Get(whole, parent+child)))
			e.changed, e.recreates = append(e.changed, d), e.recreates || rule.recreates
			return true
		})
	}
	return e
}

func (e *edits) add(update apijson.Tree) {
	if i := slices.IndexFunc(e.updates, func(other apijson.Tree) bool { return subject(other) == subject(update) }); i >= 0 {
		e.updates[i] = apijson.Merge(e.updates[i], update)
	} else {
		e.updates = append(e.updates, update)
	}
}

// subject is the one field of an update.
func subject(update apijson.Tree) string { return slices.Collect(maps.Keys(update))[0] }

// has reports whether an update of the same field is among the edits.
func (e edits) has(update apijson.Tree) bool {
	return slices.ContainsFunc(e.updates, func(other apijson.Tree) bool { return subject(other) == subject(update) })
}

func (e *edits) changes(field string) bool {
	return slices.ContainsFunc(e.changed, func(d apijson.Difference) bool { return d.Under(field) })
}

func (e *edits) fields() []plan.Field {
	fields := make([]plan.Field, len(e.changed))
	for i, d := range e.changed {
		fields[i] = plan.Field{Path: d.Path, From: apijson.Text(d.Live), To: apijson.Text(d.Want)}
	}
	return fields
}
