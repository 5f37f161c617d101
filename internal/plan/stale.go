package plan

import (
	"errors"
	"slices"
)

// ErrStale is what a step returns when it has done its work, and has learnt that the rest of the plan
// rests on what is no longer so. No further step starts, and whoever ran the plan must make a new one.
var ErrStale = errors.New("the cluster keeps changing under the plan")

// Beyond returns the changes that would destroy or override something that an accepted plan did not show.
// To destroy less is no surprise, and neither is a change that would not have been asked about.
func (p *Plan) Beyond(accepted *Plan) []Change {
	shown := map[loss]bool{}
	for _, c := range accepted.destructive() {
		for _, l := range c.losses() {
			shown[l] = true
		}
	}
	return slices.DeleteFunc(p.destructive(), func(c Change) bool {
		return !slices.ContainsFunc(c.losses(), func(l loss) bool { return !shown[l] })
	})
}

// destructive returns the changes that a confirmation is for. A step may give one risk for all that it removes.
func (p *Plan) destructive() (changes []Change) {
	for _, s := range p.Steps {
		asks := slices.ContainsFunc(s.Changes, Change.risky)
		for _, c := range s.Changes {
			if c.risky() || asks && (c.Action == Delete || c.Action == Replace) {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// loss is one thing that a user gives up by accepting a change.
type loss struct {
	action          Action
	kind, name, uid string
	stake           string
	field           Field
}

func (c Change) losses() []loss {
	with := func(stake string, field Field) loss { return loss{c.Action, c.Kind, c.Name, c.UID, stake, field} }
	all := []loss{with("", Field{})}
	if c.Stakes == nil {
		all = append(all, with(c.Risk, Field{}))
	}
	for _, stake := range c.Stakes {
		all = append(all, with(stake, Field{}))
	}
	for _, f := range c.Fields {
		all = append(all, with("", f))
	}
	return all
}
