package cloud

import (
	"slices"

	compute "google.golang.org/api/compute/v1"
)

const groupCollection = "instanceGroupManagers"

// getInstanceGroup serves the group that holds a pool's VMs in one zone, which is where a pool's size is kept.
func (s *Server) getInstanceGroup(_ *call, k key) (any, error) {
	for _, cl := range s.clusters {
		for _, p := range cl.pools {
			if slices.Contains(p.Spec.Locations, k.location) && p.instanceGroup(k.location) == k.path(groupCollection) {
				return &compute.InstanceGroupManager{
					Kind: "compute#instanceGroupManager", Name: k.name, Zone: computeURL + k.scope(),
					SelfLink: computeURL + k.path(groupCollection), TargetSize: int64(p.NodesPerZone),
					ForceSendFields: []string{"TargetSize"},
				}, nil
			}
		}
	}
	return nil, k.missing(groupCollection)
}
