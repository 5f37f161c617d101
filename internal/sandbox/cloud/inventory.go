package cloud

import (
	"cmp"
	"slices"
	"strconv"
)

// Resource is one thing that exists in the emulator.
type Resource struct {
	// Kind is "cluster", "nodePool", "resourcePolicy", "reservation" or "bucket".
	Kind     string `json:"kind"`
	Project  string `json:"project"`
	Location string `json:"location"`
	// Name is CLUSTER/POOL for a node pool.
	Name   string `json:"name"`
	Status string `json:"status"`
}

// Inventory lists everything that exists, in a stable order. Operations are history, and left out.
func (s *Server) Inventory() []Resource {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := []Resource{}
	for ref, cl := range s.clusters {
		all = append(all, Resource{"cluster", ref.Project, ref.Location, ref.Name, cl.spec.Status})
		for _, p := range cl.pools {
			all = append(all, Resource{"nodePool", ref.Project, ref.Location, ref.Name + "/" + p.Spec.Name, p.Spec.Status})
		}
	}
	for k, policy := range s.policies {
		all = append(all, Resource{"resourcePolicy", k.project, k.location, k.name, policy.Status})
	}
	for k := range s.reservations {
		all = append(all, Resource{"reservation", k.project, k.location, k.name, ready})
	}
	for name, b := range s.buckets {
		all = append(all, Resource{"bucket", s.projects[strconv.FormatUint(b.ProjectNumber, 10)], b.Location, name, ready})
	}
	slices.SortFunc(all, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Project, b.Project),
			cmp.Compare(a.Location, b.Location), cmp.Compare(a.Name, b.Name))
	})
	return all
}
