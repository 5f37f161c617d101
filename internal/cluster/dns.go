package cluster

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

// defaultsToCoreDNS holds for a cluster that slipway makes, unless Cloud DNS answers for it. live is nil for a new one.
func defaultsToCoreDNS(c *spec.Cluster, live *gcp.Cluster) bool {
	provider, _, _ := unstructured.NestedString(c.Raw, "networkConfig", "dnsConfig", "clusterDns")
	if live != nil && live.NetworkConfig != nil && live.NetworkConfig.DnsConfig != nil {
		provider = live.NetworkConfig.DnsConfig.ClusterDns
	}
	return c.Pools != nil && provider != "CLOUD_DNS" && (live == nil || live.ResourceLabels[labelCluster] != "")
}
