package cloud_test

import (
	"context"
	"errors"
	"testing"
	"time"

	container "google.golang.org/api/container/v1beta1"
)

func TestAClusterFromCreationToNothing(t *testing.T) {
	w := newWorld(t, 0)
	release := w.backend.hold()
	op := must(w.createCluster(parent, demoCluster()))
	equal(t, "target", op.TargetLink, "https://container.googleapis.com/v1beta1/projects/123456789012/locations/us-east5/clusters/demo")
	equal(t, "status", must(w.clusters.Get(demo).Do()).Status, "PROVISIONING")
	wantRefusal(t, errorOf(w.createCluster(parent, demoCluster())), 409, "Already exists")
	wantRefusal(t, errorOf(w.createPool(slice("a"))), 400, "CLUSTER_ALREADY_HAS_OPERATION")
	release()
	w.succeeds(op, nil)

	c := must(w.clusters.Get(demo).Do())
	equal(t, "status", c.Status+" "+c.NodePools[0].Status, "RUNNING RUNNING")
	equal(t, "version", c.CurrentMasterVersion, "1.35.2-gke.1842000")
	equal(t, "endpoint", c.Endpoint, address)
	equal(t, "DNS endpoint", c.ControlPlaneEndpointsConfig.DnsEndpointConfig.Endpoint, address)
	equal(t, "CA", c.MasterAuth.ClusterCaCertificate, "Y2E=")
	equal(t, "subnetwork", c.NetworkConfig.Subnetwork, "projects/demo-project/regions/us-east5/subnetworks/default")
	equal(t, "nodes", w.backend.pool("default-pool").NodesPerZone, 2)

	release = w.backend.hold()
	op = must(w.clusters.Delete(demo).Do())
	equal(t, "status", must(w.clusters.Get(demo).Do()).Status, "STOPPING")
	release()
	w.succeeds(op, nil)
	wantRefusal(t, errorOf(w.clusters.Get(demo).Do()), 404, "Not found")
	equal(t, "resources left", len(w.Inventory())+len(w.backend.clusters), 0)
}

func TestZonalAndRegionalClustersAreDistinct(t *testing.T) {
	w := newWorld(t, 0)
	for _, location := range []string{region, zone} {
		w.succeeds(w.createCluster("projects/demo-project/locations/"+location, &container.Cluster{Name: "demo", InitialNodeCount: 1}))
	}
	all := must(w.clusters.List("projects/demo-project/locations/-").Do()).Clusters
	equal(t, "nodes in three zones", all[0].CurrentNodeCount, 3)
	equal(t, "zonal link", all[1].SelfLink, "https://container.googleapis.com/v1beta1/projects/demo-project/zones/us-east5-b/clusters/demo")
	equal(t, "clusters in the region", len(must(w.clusters.List(parent).Do()).Clusters), 1)
	equal(t, "clusters of another project", len(must(w.clusters.List("projects/other/locations/-").Do()).Clusters), 0)
	equal(t, "operations", len(must(w.gke.Operations.List("projects/demo-project/locations/-").Do()).Operations), 2)
}

func TestBadClustersAreRefused(t *testing.T) {
	w := newWorld(t, 0)
	for text, spoil := range map[string]func(*container.Cluster){
		"cluster.name":           func(c *container.Cluster) { c.Name = "Demo" },
		"unsupported in release": func(c *container.Cluster) { c.InitialClusterVersion = "1.33" },
		"cluster.locations":      func(c *container.Cluster) { c.Locations = []string{"us-west4-a"} },
		"resource_labels":        func(c *container.Cluster) { c.ResourceLabels = map[string]string{"team": "ML"} },
		"specify both":           func(c *container.Cluster) { c.InitialNodeCount = 1 },
		"greater than zero":      func(c *container.Cluster) { c.NodePools = nil },
		"must be unique":         func(c *container.Cluster) { c.NodePools = append(c.NodePools, cpuPool("default-pool", 1)) },
		"Auto_upgrade":           func(c *container.Cluster) { c.NodePools[0].Management = &container.NodeManagement{} },
		"Dataplane V2":           func(c *container.Cluster) { c.NetworkConfig = &container.NetworkConfig{EnableMultiNetworking: true} },
		"CIDR range":             func(c *container.Cluster) { c.ClusterIpv4Cidr = "10.0.0.1/14" },
		"svc.id.goog": func(c *container.Cluster) {
			c.WorkloadIdentityConfig = &container.WorkloadIdentityConfig{WorkloadPool: "other"}
		},
	} {
		t.Run(text, func(t *testing.T) {
			c := demoCluster()
			spoil(c)
			wantRefusal(t, errorOf(w.createCluster(parent, c)), 400, text)
		})
	}
	equal(t, "resources", len(w.Inventory()), 0)
}

func TestClusterUpdatesChangeOneThing(t *testing.T) {
	w := withCluster(t)
	identity := &container.WorkloadIdentityConfig{WorkloadPool: "demo-project.svc.id.goog"}
	fuse := &container.AddonsConfig{GcsFuseCsiDriverConfig: &container.GcsFuseCsiDriverConfig{Enabled: true}}
	wantRefusal(t, errorOf(w.update(&container.ClusterUpdate{DesiredWorkloadIdentityConfig: identity, DesiredAddonsConfig: fuse})), 400, "Exactly one")
	wantRefusal(t, errorOf(w.update(&container.ClusterUpdate{DesiredAddonsConfig: fuse})), 400, "Workload Identity")
	wantRefusal(t, errorOf(w.update(&container.ClusterUpdate{DesiredMasterVersion: "1.34"})), 400, "moves forward")
	for _, u := range []*container.ClusterUpdate{
		{DesiredWorkloadIdentityConfig: identity},
		{DesiredAddonsConfig: fuse},
		{DesiredMasterVersion: "latest"},
		{DesiredDefaultEnablePrivateNodes: true},
		{DesiredControlPlaneEndpointsConfig: &container.ControlPlaneEndpointsConfig{
			IpEndpointsConfig: &container.IPEndpointsConfig{ForceSendFields: []string{"EnablePublicEndpoint"}},
		}},
	} {
		w.succeeds(w.update(u))
	}
	c := must(w.clusters.Get(demo).Do())
	equal(t, "new add-on", c.AddonsConfig.GcsFuseCsiDriverConfig.Enabled, true)
	equal(t, "add-on left out", c.AddonsConfig.GcePersistentDiskCsiDriverConfig.Enabled, true)
	equal(t, "versions", c.CurrentMasterVersion+" "+c.CurrentNodeVersion, "1.35.3-gke.1389000 1.35.2-gke.1842000")
	equal(t, "private nodes", c.PrivateClusterConfig.EnablePrivateNodes, true)
	equal(t, "switch sent as false", c.ControlPlaneEndpointsConfig.IpEndpointsConfig.EnablePublicEndpoint, false)
	equal(t, "switch left out", c.ControlPlaneEndpointsConfig.IpEndpointsConfig.Enabled, true)
}

func TestChangingTheAutoscalingProfileKeepsTheLimits(t *testing.T) {
	w := withCluster(t)
	profile := &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true, AutoscalingProfile: "OPTIMIZE_UTILIZATION"}
	wantRefusal(t, errorOf(w.update(&container.ClusterUpdate{DesiredClusterAutoscaling: profile})), 400, "Resource limits")
	w.succeeds(w.update(&container.ClusterUpdate{DesiredClusterAutoscaling: &container.ClusterAutoscaling{
		EnableNodeAutoprovisioning: true,
		ResourceLimits:             []*container.ResourceLimit{{ResourceType: "cpu", Maximum: 8}, {ResourceType: "memory", Maximum: 32}},
	}}))
	w.succeeds(w.update(&container.ClusterUpdate{DesiredClusterAutoscaling: profile}))
	got := must(w.clusters.Get(demo).Do()).Autoscaling
	equal(t, "profile", got.AutoscalingProfile, "OPTIMIZE_UTILIZATION")
	equal(t, "limits", len(got.ResourceLimits), 2)
}

func TestLabelsNeedTheCurrentFingerprint(t *testing.T) {
	w := withCluster(t)
	set := w.clusters.SetResourceLabels(demo, &container.SetLabelsRequest{
		ResourceLabels: map[string]string{"team": "ml"}, LabelFingerprint: must(w.clusters.Get(demo).Do()).LabelFingerprint,
	})
	w.succeeds(set.Do())
	equal(t, "label", must(w.clusters.Get(demo).Do()).ResourceLabels["team"], "ml")
	wantRefusal(t, errorOf(set.Do()), 400, "fingerprint")
}

func TestABackendFailureLeavesAClusterThatCanBeDeleted(t *testing.T) {
	w := newWorld(t, 0)
	w.backend.intercept(func(context.Context) error { return errors.New("etcd did not start") })
	equal(t, "error", w.ends(w.createCluster(parent, demoCluster())).Error.Message, "etcd did not start")
	equal(t, "status", must(w.clusters.Get(demo).Do()).Status, "ERROR")
	wantRefusal(t, errorOf(w.createPool(slice("a"))), 400, "ERROR")
	w.succeeds(w.clusters.Delete(demo).Do())
}

func TestTheBackendWorksWhileTheOperationsTimePasses(t *testing.T) {
	w := newWorld(t, time.Hour)
	called := make(chan struct{}, 2)
	w.backend.intercept(func(context.Context) error { called <- struct{}{}; return nil })
	op := must(w.createCluster(parent, demoCluster()))
	<-called // the control plane
	<-called // its pool
	equal(t, "status", must(w.gke.Operations.Get(parent+"/operations/"+op.Name).Do()).Status, "RUNNING")
	w.Close()
	equal(t, "status after Close", w.Inventory()[0].Status, "ERROR")
}
