// Package explain says why a job waits or has failed, from a snapshot of its cluster. It does no I/O.
//
// Each stage of a job's life has a file, with its codes and an ordered list of rules.
// A new reason is one more rule in that list.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/slipway-dev/slipway/internal/words"
)

// Code names a cause for scripts. The wording around it may change; a code does not.
type Code string

// Unknown means that no rule knows the job's state.
const Unknown Code = "unknown"

// Explanation is the answer to "why is it not running?".
type Explanation struct {
	Code Code `json:"code"`
	// Cause is one sentence.
	Cause    string   `json:"cause"`
	Evidence []string `json:"evidence,omitempty"`
	// Log is the last lines of the worker at fault.
	Log []string `json:"log,omitempty"`
	Fix string   `json:"fix,omitempty"`
	// Place is set for a job that stands in line.
	Place *Place `json:"place,omitempty"`
	// Conditions is set where the cause is Unknown.
	Conditions []Condition `json:"conditions,omitempty"`
	// Unread is what could not be looked at, and so may hide the true cause.
	Unread []string `json:"unread,omitempty"`
}

// Condition is a raw condition, with the kind of object that has it.
type Condition struct {
	Of string `json:"of"`
	metav1.Condition
}

// rule returns nil where it does not apply. It may assume that no rule before it did.
type rule func(*Snapshot) *Explanation

// Why explains a snapshot.
func Why(s *Snapshot) Explanation {
	var rules []rule
	switch {
	case s.Job.Succeeded || s.Job.Failure != "":
		rules = endRules()
	case s.Job.Suspended:
		rules = slices.Concat(holdRules(), queueRules(), admissionRules(), pendingRules())
	default:
		rules = podRules()
	}
	e := firstOf(s, rules)
	if e == nil {
		e = because(Unknown, "slipway does not know the cause").
			fix("`slipway inspector --workload %s` gathers more for whoever runs the cluster", s.Job.Name)
	}
	if e.Code == Unknown {
		e.Conditions = s.Conditions()
	}
	e.Unread = s.Unread
	return *e
}

func firstOf(s *Snapshot, rules []rule) *Explanation {
	for _, apply := range rules {
		if e := apply(s); e != nil {
			return e
		}
	}
	return nil
}

// Conditions returns those of the job and of its Workload.
func (s *Snapshot) Conditions() []Condition {
	var all []Condition
	for _, c := range s.Job.Conditions {
		all = append(all, Condition{s.Job.Kind, c})
	}
	if s.Workload != nil {
		for _, c := range s.Workload.Status.Conditions {
			all = append(all, Condition{"Workload", c})
		}
	}
	return all
}

func because(code Code, format string, args ...any) *Explanation {
	return &Explanation{Code: code, Cause: sentence(format, args...)}
}

func (e *Explanation) note(format string, args ...any) *Explanation {
	e.Evidence = append(e.Evidence, sentence(format, args...))
	return e
}

// quote adds what a program said, if it said anything.
func (e *Explanation) quote(who, message string) *Explanation {
	if message == "" {
		return e
	}
	return e.note("%s says: %s", who, message)
}

func (e *Explanation) fix(format string, args ...any) *Explanation {
	e.Fix = sentence(format, args...)
	return e
}

func sentence(format string, args ...any) string {
	return strings.TrimRight(fmt.Sprintf(format, args...), ".: \n") + "."
}

func (s *Snapshot) since(t time.Time) string { return age(s.Now.Sub(t)) }

func age(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

// few writes the first few items, in the order given.
func few(items []string) string { return words.Few(items, 5) }

// Holds returns the condition of a type if it is true.
func Holds(conditions []metav1.Condition, kind string) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}

func mentions(text string, fragments ...string) bool {
	return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(text, f) })
}
