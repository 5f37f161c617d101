package cluster

import (
	"cmp"
	"slices"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
)

// setting is fields of GKE's Cluster that a key of the spec states. A new cluster
// is asked for with them, and an existing one is compared with them and updated.
type setting struct {
	key    string
	fields apijson.Tree
}

const (
	fieldIdentity     = "workloadIdentityConfig.workloadPool"
	fieldLustre       = "addonsConfig.lustreCsiDriverConfig.enabled"
	fieldPrivateNodes = "networkConfig.defaultEnablePrivateNodes"
	fieldDNSAccess    = "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic"
	fieldIPEndpoints  = "controlPlaneEndpointsConfig.ipEndpointsConfig"
	fieldAuthorized   = fieldIPEndpoints + ".authorizedNetworksConfig"
)

// switches are the keys that set one field each. A nil value states nothing.
func switches(c *spec.Cluster) []setting {
	drivers := c.CSIDrivers
	return []setting{
		toggle("csi_drivers.gcsfuse", fieldFuse, drivers.GCSFuse),
		toggle("csi_drivers.filestore", "addonsConfig.gcpFilestoreCsiDriverConfig.enabled", drivers.Filestore),
		toggle("csi_drivers.parallelstore", "addonsConfig.parallelstoreCsiDriverConfig.enabled", drivers.Parallelstore),
		toggle("csi_drivers.pd", "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled", drivers.PD),
		toggle("csi_drivers.lustre", fieldLustre, drivers.Lustre),
		toggle("csi_drivers.lustre_legacy_port", "addonsConfig.lustreCsiDriverConfig.enableLegacyLustrePort", drivers.LustreLegacyPort),
		toggle("private", fieldPrivateNodes, privateNodes(c)),
		toggle("master_global_access", fieldIPEndpoints+".globalAccess", c.MasterGlobalAccess),
	}
}

// wantsIdentity reports whether the spec asks for Workload Identity, or for something that needs it.
func wantsIdentity(c *spec.Cluster) bool {
	return spec.On(c.WorkloadIdentity) || spec.On(c.CSIDrivers.GCSFuse)
}

func privateNodes(c *spec.Cluster) *bool {
	if spec.On(c.PrivateEndpoint) {
		return new(true)
	}
	return c.Private
}

func toggle(key, field string, on *bool) setting {
	if on == nil {
		return setting{key: key}
	}
	return setting{key, apijson.At(field, *on)}
}

// settingsOf returns all that a spec states of the cluster itself. Of two that overlap, the later wins.
func settingsOf(c *spec.Cluster) []setting {
	all := append(switches(c), featureSwitches(c)...)
	state := func(key, field string, value any) { all = append(all, setting{key, apijson.At(field, value)}) }
	if wantsIdentity(c) {
		state("workload_identity", fieldIdentity, c.Project+".svc.id.goog")
	}
	if wantsCubes(c) {
		state("pools", "addonsConfig.sliceControllerConfig.enabled", true)
	}
	if c.Network != "" {
		state("network", "network", c.Network)
	}
	if c.Subnetwork != "" {
		state("subnetwork", "subnetwork", c.Subnetwork)
	}
	if private := spec.On(privateNodes(c)); private || c.AuthorizedNetworks != nil {
		state("private", fieldAuthorized+".enabled", private || len(c.AuthorizedNetworks) > 0)
	}
	if c.AuthorizedNetworks != nil {
		blocks := []container.CidrBlock{}
		for _, cidr := range slices.Compact(slices.Sorted(slices.Values(c.AuthorizedNetworks))) {
			blocks = append(blocks, container.CidrBlock{CidrBlock: cidr})
		}
		state("authorized_networks", fieldAuthorized+".cidrBlocks", blocks)
	}
	if c.PrivateEndpoint != nil {
		state("private_endpoint", fieldIPEndpoints+".enablePublicEndpoint", !*c.PrivateEndpoint)
	}
	if c.PrivateEndpointSubnetwork != "" {
		state("private_endpoint_subnetwork", fieldIPEndpoints+".privateEndpointSubnetwork", c.PrivateEndpointSubnetwork)
	}
	raw, _ := apijson.Normalize[container.Cluster](c.Raw, "raw")
	all = append(all, setting{"raw", raw})
	return slices.DeleteFunc(all, func(s setting) bool { return s.fields == nil })
}

func statedBy(settings []setting) (all apijson.Tree) {
	for _, s := range settings {
		all = apijson.Merge(all, s.fields)
	}
	return all
}

// keyFor names the key that states a field, for a message.
func keyFor(settings []setting, field string) string {
	key := ""
	for _, s := range settings {
		if apijson.Get(s.fields, field) != nil {
			key = s.key
		}
	}
	return cmp.Or(unless(key, "raw"), "raw."+field)
}

// everyPool returns what a spec states of each pool that slipway looks after.
func everyPool(c *spec.Cluster) (all apijson.Tree) {
	if wantsIdentity(c) {
		all = apijson.At(fieldMetadataMode, "GKE_METADATA")
	}
	if private := privateNodes(c); private != nil {
		all = apijson.Merge(all, apijson.At("networkConfig.enablePrivateNodes", *private))
	}
	return all
}
