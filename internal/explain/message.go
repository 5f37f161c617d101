package explain

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// Brief shortens Kueue's message on a Workload that has no quota, for a table.
func Brief(w *Workload) string {
	switch message := w.refusal(); {
	case mentions(message, preemptionClause):
		return "waiting for preempted jobs to stop"
	case len(shortagesIn(message).busy) > 0:
		return "waiting for quota"
	case mentions(message, "allows to fit only", "doesn't allow to fit"):
		return "waiting for room in the topology"
	case mentions(message, "no topology domains"):
		return "no node of its topology is ready"
	case flavorsRefused(message) && len(shortagesIn(message).beyond) == 0, strings.Count(message, "maximum capacity (0)") == max(strings.Count(message, "insufficient quota"), 1):
		// The message may be only of the flavors after the job's own; see passedOver.
		return "waiting for room in the topology, unless no flavor suits it"
	case len(shortagesIn(message).beyond) > 0:
		return "larger than the quota"
	default:
		return strings.TrimPrefix(message, "couldn't assign flavors to ")
	}
}

const preemptionClause = "Pending the preemption"

// shortage is one resource of one flavor of which Kueue found too little.
type shortage struct {
	resource corev1.ResourceName
	flavor   string
	// missing is set where the quota is only in use.
	missing string
}

// shortages is what is in use by others, and what no wait would give.
type shortages struct{ busy, beyond []shortage }

var shortageClause = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`insufficient (unused )?quota for (\S+) in flavor ([^\s,]+)(?:, (\S+) more needed|[^>]*> maximum capacity \((0\))?)?`)
})

func shortagesIn(message string) (found shortages) {
	var empty []shortage
	for _, m := range shortageClause().FindAllStringSubmatch(message, -1) {
		switch s := (shortage{corev1.ResourceName(m[2]), m[3], m[4]}); {
		case m[1] != "":
			found.busy = append(found.busy, s)
		case m[5] != "":
			empty = append(empty, s)
		default:
			found.beyond = append(found.beyond, s)
		}
	}
	of := func(list []shortage) func(shortage) bool {
		return func(s shortage) bool {
			return slices.ContainsFunc(list, func(other shortage) bool { return other.flavor == s.flavor })
		}
	}
	found.busy = slices.DeleteFunc(found.busy, of(slices.Concat(found.beyond, empty)))
	// A flavor with none at all of a resource is for other machines, unless Kueue ruled out no other.
	if found.beyond = slices.DeleteFunc(found.beyond, of(empty)); len(found.beyond) == 0 && !flavorsRefused(message) {
		found.beyond = empty
	}
	// Chips say more than the cpu and memory that come with them.
	for _, list := range [][]shortage{found.busy, found.beyond} {
		slices.SortStableFunc(list, func(a, b shortage) int {
			return strings.Count(string(b.resource), "/") - strings.Count(string(a.resource), "/")
		})
	}
	return found
}

func flavorsRefused(message string) bool {
	return mentions(message, "doesn't match node affinity", "untolerated taint", "TopologyAwareScheduling", "does not contain the requested level", "more than one TAS flavor")
}
