// Package plan holds work as a graph of steps, and runs it. It knows nothing
// of clusters: a step is a description of its changes and a function.
package plan

import (
	"context"
	"fmt"
	"slices"
)

// ID names a step, as in "pool/train-0".
type ID string

// Step is one piece of work. A plan holds steps only where there is something
// to do, so an edge to a step that is not in the plan is already satisfied.
type Step struct {
	ID ID `json:"id"`
	// Title says what the step does, in the imperative: "Create pool train-0".
	Title string `json:"title"`
	// Needs are steps that must succeed first. If one fails, this one is skipped.
	Needs []ID `json:"needs,omitempty"`
	// After are steps that must end first, whether or not they succeed.
	After []ID `json:"after,omitempty"`
	// Changes is what the user is shown and asked to confirm. A step that only waits has none.
	Changes []Change `json:"changes,omitempty"`
	// Run does the work. It may be interrupted, and must be safe to plan and run again.
	Run func(context.Context) error `json:"-"`
}

// Action is what a change does to its subject.
type Action string

// The actions, from mildest to most severe.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Change is one difference between what is wanted and what exists.
type Change struct {
	Action Action  `json:"action"`
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Detail string  `json:"detail,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Risk says what the change destroys or overrides. A change with a risk must be confirmed.
	Risk string `json:"risk,omitempty"`
	// UID tells the subject from one that is made again under its name.
	UID string `json:"-"`
	// Stakes, unless nil, lists in full what the words of Risk sum up, such as the jobs that would be stopped.
	Stakes []string `json:"-"`
}

func (c Change) risky() bool { return c.Risk != "" }

// Field is one changed value. An empty From or To means that the field is absent.
type Field struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Owner is whoever else set the value that is there now.
	Owner string `json:"owner,omitempty"`
}

// Plan is the steps that take something from what exists to what is wanted.
type Plan struct {
	Steps []Step `json:"steps"`
	// Notes are things that the user should know, and that no step changes.
	Notes []string `json:"notes,omitempty"`
}

// Add appends steps.
func (p *Plan) Add(steps ...Step) { p.Steps = append(p.Steps, steps...) }

// Notef appends a note.
func (p *Plan) Notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Merge appends another plan, each of whose steps also comes to need needs.
func (p *Plan) Merge(other Plan, needs ...ID) {
	for _, s := range other.Steps {
		s.Needs = slices.Concat(s.Needs, needs)
		p.Add(s)
	}
	p.Notes = append(p.Notes, other.Notes...)
}

// After returns a copy of the plan whose steps also come after others, however those end.
func (p *Plan) After(others ...ID) Plan {
	after := Plan{Steps: slices.Clone(p.Steps), Notes: p.Notes}
	for i, s := range after.Steps {
		after.Steps[i].After = slices.Concat(s.After, others)
	}
	return after
}

// IDs returns the ID of every step.
func (p *Plan) IDs() []ID {
	ids := make([]ID, len(p.Steps))
	for i, s := range p.Steps {
		ids[i] = s.ID
	}
	return ids
}

// Changes returns the changes of all steps, in the order in which they were added.
func (p *Plan) Changes() []Change {
	var all []Change
	for _, s := range p.Steps {
		all = append(all, s.Changes...)
	}
	return all
}

// Risky reports whether any change must be confirmed.
func (p *Plan) Risky() bool {
	return slices.ContainsFunc(p.Changes(), Change.risky)
}
