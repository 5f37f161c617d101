package cloud

import (
	"math/rand/v2"

	compute "google.golang.org/api/compute/v1"
)

const policyCollection = "resourcePolicies"

var isTopology = pattern(`[1-9][0-9]{0,3}(x[1-9][0-9]{0,3}){1,2}`)

func (s *Server) insertPolicy(c *call, k key) (any, error) {
	policy := &compute.ResourcePolicy{}
	if err := c.decode(policy); err != nil {
		return nil, err
	}
	if err := checkPolicy(policy); err != nil {
		return nil, err
	}
	k.name = policy.Name
	if s.policies[k] != nil {
		return nil, alreadyExists("The resource '%s' already exists", k.path(policyCollection))
	}
	s.addPolicy(k, policy, creating)
	return s.startComputeOperation(c, "insert", policy.SelfLink, policy.Id, func() { policy.Status = ready }), nil
}

func checkPolicy(p *compute.ResourcePolicy) error {
	if err := checkName("resource.name", p.Name, maxComputeName); err != nil {
		return err
	}
	if p.SnapshotSchedulePolicy != nil || p.InstanceSchedulePolicy != nil || p.DiskConsistencyGroupPolicy != nil {
		return notEmulated("resource policies for disks and schedules")
	}
	if (p.WorkloadPolicy == nil) == (p.GroupPlacementPolicy == nil) {
		return invalidField("resource", p.Name, "A resource policy must be of exactly one type.")
	}
	switch w := p.WorkloadPolicy; {
	case w == nil:
	case w.Type == "":
		return invalidField("resource.workloadPolicy.type", "", "A workload policy needs a type.")
	case w.AcceleratorTopology == "" && w.AcceleratorTopologyMode != "":
		return invalidField("resource.workloadPolicy.acceleratorTopologyMode", w.AcceleratorTopologyMode, "It needs an accelerator topology.")
	case w.AcceleratorTopology != "" && (!isTopology(w.AcceleratorTopology) || w.Type != "HIGH_THROUGHPUT"):
		return invalidField("resource.workloadPolicy.acceleratorTopology", w.AcceleratorTopology,
			"Must be of the form AxB or AxBxC, in a policy of type HIGH_THROUGHPUT.")
	}
	return nil
}

func (s *Server) addPolicy(k key, p *compute.ResourcePolicy, status string) {
	p.Kind, p.Id, p.Name, p.Status, p.CreationTimestamp = "compute#resourcePolicy", rand.Uint64(), k.name, status, now()
	p.Region, p.SelfLink = computeURL+k.scope(), computeURL+k.path(policyCollection)
	s.policies[k] = p
}

func (s *Server) getPolicy(_ *call, k key) (any, error) {
	if p := s.policies[k]; p != nil {
		return p, nil
	}
	return nil, k.missing(policyCollection)
}

func (s *Server) listPolicies(c *call, _ key) (any, error) {
	return computeList(c, "compute#resourcePolicyList", s.policies, func(_ key, p *compute.ResourcePolicy) any { return p })
}

func (s *Server) deletePolicy(c *call, k key) (any, error) {
	policy := s.policies[k]
	if policy == nil {
		return nil, k.missing(policyCollection)
	}
	if policy.Status != ready {
		return nil, k.notReady(policyCollection)
	}
	if user := s.policyUser(k); user != "" {
		return nil, inUse("resource_policy", k.path(policyCollection), user)
	}
	policy.Status = deleting
	return s.startComputeOperation(c, "delete", policy.SelfLink, policy.Id, func() { delete(s.policies, k) }), nil
}

// policyUser returns the path of something that uses a policy, or "".
func (s *Server) policyUser(k key) string {
	if user := s.groupUsing(func(p *pool) bool { return p.policyKey() == k }); user != "" {
		return user
	}
	for _, r := range s.reservations {
		if r.policyKey() == k {
			return r.key().path(reservationCollection)
		}
	}
	return ""
}
