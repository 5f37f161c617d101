package cloud

import (
	"cmp"

	container "google.golang.org/api/container/v1beta1"
)

// changePool checks an edit now, and makes it when its operation ends. If that fails, the pool stays as it was.
func (s *Server) changePool(c *call, kind string, p *pool, edit func(next *pool) error) (any, error) {
	if err := s.admitChange(p.cluster, p.Spec.Name); err != nil {
		return nil, err
	}
	if p.Spec.Status == failed {
		return nil, failedPrecondition("Node pool %q is in state ERROR and can only be deleted.", p.Spec.Name)
	}
	next := *p
	next.Spec = clone(p.Spec)
	if err := edit(&next); err != nil {
		return nil, err
	}
	if err := s.resolve(&next); err != nil {
		return nil, err
	}
	if next.Type != p.Type && next.Type.TPUChips+p.Type.TPUChips > 0 {
		return nil, invalid("The machine type of a TPU node pool cannot be changed.")
	}
	work, err := s.prepare(c, p, &next)
	if err != nil {
		return nil, err
	}
	p.Spec.Status = reconciling
	return s.start(c, kind, p.cluster, p.Spec.Name, work, func(err error) {
		if err == nil {
			*p = next
		}
		p.Spec.Status, p.vms = running, p.NodesPerZone*len(p.Spec.Locations)
	}), nil
}

func (s *Server) updatePool(c *call, p *pool) (any, error) {
	var req container.UpdateNodePoolRequest
	var sent sentFields
	if err := c.decode(&req, &sent); err != nil {
		return nil, err
	}
	fields := sent.names("name", "projectId", "zone", "clusterId", "nodePoolId", "etag")
	if len(fields) == 0 {
		return nil, invalid("At least one field of the node pool to update must be specified.")
	}
	return s.changePool(c, "UPGRADE_NODES", p, func(next *pool) error {
		err := checkEtag(req.Etag, p.Spec.Etag)
		for _, field := range fields {
			err = cmp.Or(err, next.apply(field, &req))
		}
		return err
	})
}

// apply makes the change that one field of an update asks for. Lists and maps are replaced whole.
func (p *pool) apply(field string, req *container.UpdateNodePoolRequest) error {
	config := p.Spec.Config
	switch field {
	case "nodeVersion", "imageType":
		return p.setSoftware(req.NodeVersion, req.ImageType)
	case "labels":
		config.Labels = req.Labels.Labels
	case "resourceLabels":
		config.ResourceLabels = req.ResourceLabels.Labels
	case "taints":
		config.Taints = req.Taints.Taints
	case "tags":
		config.Tags = req.Tags.Tags
	case "bootDisk":
		config.BootDisk = req.BootDisk
		config.DiskType, config.DiskSizeGb = cmp.Or(req.BootDisk.DiskType, config.DiskType), cmp.Or(req.BootDisk.SizeGb, config.DiskSizeGb)
	case "nodeNetworkConfig":
		if req.NodeNetworkConfig.AcceleratorNetworkProfile != "" || len(req.NodeNetworkConfig.AdditionalNodeNetworkConfigs) > 0 {
			return invalid("A node pool's networks cannot be changed.")
		}
		p.Spec.NetworkConfig.EnablePrivateNodes = req.NodeNetworkConfig.EnablePrivateNodes
	case "locations":
		if len(req.Locations) > 0 {
			p.Spec.Locations = req.Locations
		}
	default:
		return copyField(field, req, config, p.Spec)
	}
	return nil
}

// setSoftware changes the version and the image, each unless it is empty.
func (p *pool) setSoftware(version, image string) (err error) {
	p.Spec.Config.ImageType = cmp.Or(image, p.Spec.Config.ImageType)
	if version != "" {
		p.Spec.Version, err = nodeVersion(version, p.cluster.spec)
	}
	return err
}

func (s *Server) setPoolSize(c *call, p *pool) (any, error) {
	var req container.SetNodePoolSizeRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	return s.changePool(c, "SET_NODE_POOL_SIZE", p, func(next *pool) error {
		if p.sliceVMs > 1 && int(req.NodeCount) != p.NodesPerZone {
			return invalid("Node pool %q is a multi-host TPU slice and cannot be resized.", p.Spec.Name)
		}
		next.NodesPerZone, next.Spec.InitialNodeCount = int(req.NodeCount), req.NodeCount
		return nil
	})
}

func (s *Server) setPoolAutoscaling(c *call, p *pool) (any, error) {
	var req container.SetNodePoolAutoscalingRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	return s.autoscalePool(c, p, req.Autoscaling)
}

func (s *Server) autoscalePool(c *call, p *pool, autoscaling *container.NodePoolAutoscaling) (any, error) {
	if autoscaling == nil {
		return nil, invalid("Field \"autoscaling\" is required.")
	}
	return s.changePool(c, "UPDATE_CLUSTER", p, func(next *pool) error {
		next.Spec.Autoscaling = autoscaling
		return nil
	})
}

func (s *Server) setPoolManagement(c *call, p *pool) (any, error) {
	var req container.SetNodePoolManagementRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if req.Management == nil {
		return nil, invalid("Field \"management\" is required.")
	}
	return s.changePool(c, "SET_NODE_POOL_MANAGEMENT", p, func(next *pool) error {
		next.Spec.Management = req.Management
		if !p.Spec.Management.AutoUpgrade {
			return nil
		}
		return checkAutoUpgrade(next)
	})
}
