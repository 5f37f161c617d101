package cloud

import (
	"cmp"
	"slices"
	"strconv"
)

// Resource is one thing that exists in the emulator.
type Resource struct {
	// Kind is "cluster", "nodePool", "resourcePolicy", "reservation", "network", "subnetwork",
	// "firewall", "router", "bucket", "filestore", "tensorboard" or "repository".
	Kind     string `json:"kind"`
	Project  string `json:"project"`
	Location string `json:"location"`
	// Name is CLUSTER/POOL for a node pool, and the display name for a TensorBoard.
	Name   string `json:"name"`
	Status string `json:"status"`
}

// Inventory lists everything that exists, in a stable order. Left out are operations, which are
// history, and what came with a project or with another resource, such as the default network.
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
	for k, in := range s.filestores {
		all = append(all, Resource{"filestore", k.project, k.location, k.name, in.State})
	}
	for k, board := range s.tensorboards {
		all = append(all, Resource{"tensorboard", k.project, k.location, board.DisplayName, ready})
	}
	for k := range s.repositories {
		all = append(all, Resource{"repository", k.project, k.location, k.name, ready})
	}
	all = append(all, slices.Concat(s.networks.inventory(), s.subnets.inventory(), s.firewalls.inventory(), s.routers.inventory())...)
	slices.SortFunc(all, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Project, b.Project),
			cmp.Compare(a.Location, b.Location), cmp.Compare(a.Name, b.Name))
	})
	return all
}
