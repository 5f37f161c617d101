package cloud

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"
)

// sentFields are a message's fields as they came, which tells false and empty from absent.
type sentFields map[string]json.RawMessage

// names lists the fields that hold a value, apart from those given.
func (f sentFields) names(except ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool {
		return slices.Contains(except, name) || string(f[name]) == "null"
	})
}

// copyField copies a field of an update to the first of the targets that has
// one of the same name, less "desired", and type. Most of GKE's updates are that.
func copyField(name string, update any, targets ...any) error {
	goName := strings.ToUpper(name[:1]) + name[1:]
	from := reflect.ValueOf(update).Elem().FieldByName(goName)
	for _, target := range targets {
		to := reflect.ValueOf(target).Elem().FieldByName(strings.TrimPrefix(goName, "Desired"))
		if from.IsValid() && to.IsValid() && from.Type() == to.Type() {
			to.Set(from)
			return nil
		}
	}
	return notEmulated("updates of " + name)
}

func (s *Server) updateCluster(c *call, cl *cluster) (any, error) {
	var req container.UpdateClusterRequest
	var raw struct{ Update sentFields }
	if err := c.decode(&req, &raw); err != nil {
		return nil, err
	}
	fields := raw.Update.names("desiredNodePoolId", "etag")
	if len(fields) != 1 {
		return nil, invalid("Exactly one field of the update must be specified; got %d %v.", len(fields), fields)
	}
	field, u := fields[0], req.Update
	if err := checkEtag(u.Etag, cl.spec.Etag); err != nil {
		return nil, err
	}
	if field == "desiredNodePoolAutoscaling" || field == "desiredNodeVersion" || field == "desiredImageType" {
		return s.updatePoolThroughCluster(c, cl, field, u)
	}
	return s.updateField(c, cl, field, u, raw.Update[field])
}

func (s *Server) setAddons(c *call, cl *cluster) (any, error) {
	var req container.SetAddonsConfigRequest
	var sent sentFields
	if err := c.decode(&req, &sent); err != nil {
		return nil, err
	}
	if req.AddonsConfig == nil {
		return nil, invalid("Field \"addons_config\" is required.")
	}
	return s.updateField(c, cl, "desiredAddonsConfig", &container.ClusterUpdate{DesiredAddonsConfig: req.AddonsConfig}, sent["addonsConfig"])
}

func (s *Server) updateMaster(c *call, cl *cluster) (any, error) {
	var req container.UpdateMasterRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if req.MasterVersion == "" {
		return nil, invalid("Field \"master_version\" is required.")
	}
	return s.updateField(c, cl, "desiredMasterVersion", &container.ClusterUpdate{DesiredMasterVersion: req.MasterVersion}, nil)
}

func (s *Server) updateField(c *call, cl *cluster, field string, u *container.ClusterUpdate, sent json.RawMessage) (any, error) {
	kind := "UPDATE_CLUSTER"
	if field == "desiredMasterVersion" {
		kind = "UPGRADE_MASTER"
	}
	return s.changeCluster(c, kind, cl, func(next *container.Cluster) error { return cl.apply(next, field, u, sent) })
}

// apply makes the change that one field of an update asks for.
func (cl *cluster) apply(next *container.Cluster, field string, u *container.ClusterUpdate, sent json.RawMessage) error {
	switch field {
	case "desiredAddonsConfig":
		// Add-ons that are left out stay as they are.
		var addons sentFields
		err := json.Unmarshal(sent, &addons)
		for _, name := range addons.names() {
			err = cmp.Or(err, copyField(name, u.DesiredAddonsConfig, next.AddonsConfig))
		}
		return err
	case "desiredClusterAutoscaling":
		want := u.DesiredClusterAutoscaling
		profile := cmp.Or(want.AutoscalingProfile, next.Autoscaling.AutoscalingProfile)
		// gcloud changes the profile by sending it without limits, and with autoprovisioning's switch as it stands.
		switched := want.EnableNodeAutoprovisioning != next.Autoscaling.EnableNodeAutoprovisioning
		if want.AutoscalingProfile == "" || switched || len(want.ResourceLimits) > 0 {
			next.Autoscaling = want
		}
		next.Autoscaling.AutoscalingProfile = profile
	case "desiredControlPlaneEndpointsConfig":
		return overlayEndpoints(next.ControlPlaneEndpointsConfig, sent)
	case "desiredMasterAuthorizedNetworksConfig":
		next.ControlPlaneEndpointsConfig.IpEndpointsConfig.AuthorizedNetworksConfig = u.DesiredMasterAuthorizedNetworksConfig
	case "desiredEnablePrivateEndpoint":
		next.ControlPlaneEndpointsConfig.IpEndpointsConfig.EnablePublicEndpoint = !u.DesiredEnablePrivateEndpoint
	case "desiredGcfsConfig":
		ensure(&ensure(&next.NodePoolDefaults).NodeConfigDefaults).GcfsConfig = u.DesiredGcfsConfig
	case "desiredWorkloadIdentityConfig":
		next.WorkloadIdentityConfig = u.DesiredWorkloadIdentityConfig
		for _, p := range cl.pools {
			if next.WorkloadIdentityConfig.WorkloadPool == "" && read(p.Spec.Config.WorkloadMetadataConfig).Mode == "GKE_METADATA" {
				return failedPrecondition("Workload Identity cannot be disabled while node pool %q uses GKE_METADATA.", p.Spec.Name)
			}
		}
	case "desiredReleaseChannel":
		next.ReleaseChannel.Channel = cmp.Or(u.DesiredReleaseChannel.Channel, noChannel)
		_, err := masterVersion(next.CurrentMasterVersion, next.ReleaseChannel.Channel)
		return err
	case "desiredMasterVersion":
		return cl.upgradeMaster(next, u.DesiredMasterVersion)
	case "desiredLocations", "desiredDatapathProvider", "desiredPrivateClusterConfig", "privateClusterConfig":
		// These have fields of the same name, but do more than set them.
		return notEmulated("updates of " + field)
	default:
		return copyField(field, u, next, next.NetworkConfig)
	}
	return nil
}

func (cl *cluster) upgradeMaster(next *container.Cluster, alias string) error {
	version, err := masterVersion(alias, next.ReleaseChannel.Channel)
	if err != nil {
		return err
	}
	if step := minorOf(version) - minorOf(next.CurrentMasterVersion); step < 0 || step > 1 {
		return invalid("Master cannot be changed from %q to %q: it moves forward by at most one minor version at a time.",
			next.CurrentMasterVersion, version)
	}
	for _, p := range cl.pools {
		err = cmp.Or(err, checkSkew(p.Spec.Version, version))
	}
	next.CurrentMasterVersion = version
	return err
}

func (s *Server) updatePoolThroughCluster(c *call, cl *cluster, field string, u *container.ClusterUpdate) (any, error) {
	name := u.DesiredNodePoolId
	if name == "" {
		if len(cl.pools) != 1 {
			return nil, invalid("desired_node_pool_id is required unless the cluster has exactly one node pool.")
		}
		name = cl.pools[0].Spec.Name
	}
	p := cl.pool(name)
	if p == nil {
		return nil, cl.missingPool(name)
	}
	if field == "desiredNodePoolAutoscaling" {
		return s.autoscalePool(c, p, u.DesiredNodePoolAutoscaling)
	}
	return s.changePool(c, "UPGRADE_NODES", p, func(next *pool) error {
		return next.setSoftware(u.DesiredNodeVersion, u.DesiredImageType)
	})
}

func (s *Server) setClusterLabels(c *call, cl *cluster) (any, error) {
	var req container.SetLabelsRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	return s.changeCluster(c, "UPDATE_CLUSTER", cl, func(next *container.Cluster) error {
		if req.LabelFingerprint != next.LabelFingerprint {
			return failedPrecondition("Labels could not be set due to fingerprint mismatch.")
		}
		next.ResourceLabels, next.LabelFingerprint = req.ResourceLabels, randomHex(8)
		return nil
	})
}

// changeCluster checks an edit now, and makes it when its operation ends.
func (s *Server) changeCluster(c *call, kind string, cl *cluster, edit func(*container.Cluster) error) (any, error) {
	if err := s.admitChange(cl, ""); err != nil {
		return nil, err
	}
	next := clone(cl.spec)
	if err := edit(next); err != nil {
		return nil, err
	}
	if err := checkCluster(cl.ref, next); err != nil {
		return nil, err
	}
	next.Etag, cl.spec.Status = randomHex(32), reconciling
	return s.start(c, kind, cl, "", s.configure(cl.ref, next), func(err error) {
		if err == nil {
			cl.spec = next
		}
		cl.spec.Status = running
	}), nil
}
