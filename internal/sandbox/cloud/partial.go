package cloud

import (
	"slices"
	"strings"
)

// mayBePartial reports whether a call is for a list whose reply has a way to say that it is not whole.
func (c *call) mayBePartial() bool {
	return strings.HasSuffix(c.method.ID, ".list") && !strings.Contains(c.method.ID, ".nodePools.") &&
		slices.Contains([]string{"container", "compute", "file"}, c.service)
}

// partialList is a successful reply that has no items, and says so in its service's way.
func (s *Server) partialList(c *call) any {
	if c.service == "compute" {
		// Only aggregated lists, and a few that are not emulated, have "unreachables".
		return map[string]any{"warning": map[string]string{"code": "UNREACHABLE", "message": "The scope " + c.location + " cannot be reached."}}
	}
	var missed []string
	for ref := range s.clusters {
		if c.covers(ref.Project, ref.Location) {
			missed = append(missed, ref.Location)
		}
	}
	for k := range s.filestores {
		if c.covers(k.project, k.location) {
			missed = append(missed, k.location)
		}
	}
	if slices.Sort(missed); c.location != "-" {
		missed = []string{c.location}
	} else if len(missed) == 0 {
		missed = []string{"us-central1-a"}
	}
	field := map[string]string{"container": "missingZones", "file": "unreachable"}[c.service]
	return map[string][]string{field: slices.Compact(missed)}
}
