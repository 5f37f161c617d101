package cloud_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

func rdmaNetwork(name, zone string) *compute.Network {
	n := customNetwork(name)
	n.NetworkProfile = "https://www.googleapis.com/compute/beta/projects/" + project + "/global/networkProfiles/" + zone + "-vpc-roce"
	return n
}

func withRanges(s *compute.Subnetwork, namesAndBlocks ...string) *compute.Subnetwork {
	for _, text := range namesAndBlocks {
		name, block, _ := strings.Cut(text, "=")
		s.SecondaryIpRanges = append(s.SecondaryIpRanges, &compute.SubnetworkSecondaryRange{RangeName: name, IpCidrRange: block})
	}
	return s
}

func (w *world) insertRule(name, network string, ports ...string) (*compute.Operation, error) {
	return w.compute.Firewalls.Insert(project, &compute.Firewall{
		Name: name, Network: "global/networks/" + network, Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: ports}},
	}).Do()
}

func (w *world) insertNAT(name, network string, subnets ...string) (*compute.Operation, error) {
	nat := &compute.RouterNat{Name: name, NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES"}
	for _, subnet := range subnets {
		nat.SourceSubnetworkIpRangesToNat = "LIST_OF_SUBNETWORKS"
		nat.Subnetworks = append(nat.Subnetworks, &compute.RouterNatSubnetworkToNat{Name: "regions/" + region + "/subnetworks/" + subnet})
	}
	return w.compute.Routers.Insert(project, region, &compute.Router{Name: name, Network: "global/networks/" + network, Nats: []*compute.RouterNat{nat}}).Do()
}

// withNetworks has the networks main, side and rdma, and in each a subnet of the same name.
func withNetworks(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, 0)
	for i, n := range []*compute.Network{customNetwork("main"), customNetwork("side"), rdmaNetwork("rdma", zone)} {
		w.computeSucceeds(w.insertNetwork(n))
		s := subnet(n.Name, n.Name, fmt.Sprintf("192.168.%d.0/24", i))
		if i == 0 {
			withRanges(s, "pods=10.4.0.0/14")
		}
		w.computeSucceeds(w.insertSubnet(s))
	}
	return w
}

func clusterInMain() *container.Cluster {
	c := demoCluster()
	c.Network, c.Subnetwork, c.IpAllocationPolicy = "main", "main", &container.IPAllocationPolicy{ClusterSecondaryRangeName: "pods"}
	c.NetworkConfig = &container.NetworkConfig{DatapathProvider: "ADVANCED_DATAPATH", EnableMultiNetworking: true}
	return c
}

func attached(machineType string, networks ...string) *container.NodePool {
	p := cpuPool("gpus", 1)
	p.Config.MachineType, p.NetworkConfig = machineType, &container.NodeNetworkConfig{}
	for _, name := range networks {
		p.NetworkConfig.AdditionalNodeNetworkConfigs = append(p.NetworkConfig.AdditionalNodeNetworkConfigs,
			&container.AdditionalNodeNetworkConfig{Network: name, Subnetwork: name})
	}
	return p
}

func TestNetworksKeepComputeEnginesRules(t *testing.T) {
	w := withNetworks(t)
	w.computeSucceeds(w.insertNAT("nat", "main", "main"))
	before := len(w.Inventory())
	autoRDMA, partial := rdmaNetwork("n", zone), subnet("s", "", "10.0.0.0/24")
	autoRDMA.AutoCreateSubnetworks, partial.Network = true, "main"
	for text, err := range map[string]error{
		"legacy mode":                      errorOf(w.insertNetwork(&compute.Network{Name: "n"})),
		"between 1300 and 8896":            errorOf(w.insertNetwork(&compute.Network{Name: "n", AutoCreateSubnetworks: true, Mtu: 9000})),
		"not allow auto mode":              errorOf(w.insertNetwork(autoRDMA)),
		"URL is malformed":                 errorOf(w.insertSubnet(partial)),
		"no host bits":                     errorOf(w.insertSubnet(subnet("s", "main", "10.0.0.1/24"))),
		"10.5.0.0/24 conflicts":            errorOf(w.insertSubnet(subnet("s", "main", "10.5.0.0/24"))),
		"10.0.0.0/25 conflicts":            errorOf(w.insertSubnet(withRanges(subnet("s", "main", "10.0.0.0/24"), "r=10.0.0.0/25"))),
		"cannot overlap with 10.128.0.0/9": errorOf(w.insertSubnet(subnet("s", "default", "10.128.0.0/24"))),
		"not allow secondary ranges":       errorOf(w.insertSubnet(withRanges(subnet("s", "rdma", "10.0.0.0/24"), "r=10.1.0.0/24"))),
		"not allow subnetworks outside":    errorOf(w.compute.Subnetworks.Insert(project, "us-west1", subnet("s", "rdma", "10.0.0.0/24")).Do()),
		"not allow VPC firewall rules":     errorOf(w.insertRule("r", "rdma")),
		"a range of ports":                 errorOf(w.insertRule("r", "main", "0-65536")),
		"not allow Cloud Routers":          errorOf(w.insertNAT("r", "rdma")),
		"already serves":                   errorOf(w.insertNAT("r", "main")),
		"in the router's network":          errorOf(w.insertNAT("r", "main", "side")),
	} {
		wantRefusal(t, err, http.StatusBadRequest, text)
	}
	wantRefusal(t, errorOf(w.insertNetwork(rdmaNetwork("n", region))), http.StatusNotFound, "networkProfiles/us-east5-vpc-roce")
	wantRefusal(t, errorOf(w.insertRule("r", "absent")), http.StatusNotFound, "networks/absent")
	wantRefusal(t, errorOf(w.insertNetwork(customNetwork("default"))), http.StatusConflict, "already exists")
	equal(t, "resources", len(w.Inventory()), before)
}

func TestANetworkIsNotReadyWhileItIsBeingMade(t *testing.T) {
	w := newWorld(t, time.Hour)
	must(w.insertNetwork(customNetwork("n")))
	wantRefusal(t, errorOf(w.insertSubnet(subnet("s", "n", "10.0.0.0/24"))), http.StatusBadRequest, "resourceNotReady")
}

func TestClustersAndPoolsNameWhatExists(t *testing.T) {
	w := withNetworks(t)
	for text, edit := range map[string]func(*container.Cluster){
		`Network "absent" does not exist`:  func(c *container.Cluster) { c.Network = "absent" },
		"requires specifying a subnetwork": func(c *container.Cluster) { c.Subnetwork = "" },
		`is not in network "main"`:         func(c *container.Cluster) { c.Subnetwork = "side" },
		"first interface":                  func(c *container.Cluster) { c.Network, c.Subnetwork = "rdma", "rdma" },
		`Secondary range "services"`:       func(c *container.Cluster) { c.IpAllocationPolicy.ServicesSecondaryRangeName = "services" },
		"conflicts with":                   func(c *container.Cluster) { c.IpAllocationPolicy.ServicesIpv4CidrBlock = "10.4.0.0/20" },
		"Must be a /28": func(c *container.Cluster) {
			c.IpAllocationPolicy.ServicesIpv4CidrBlock = "/20"
			c.PrivateClusterConfig = &container.PrivateClusterConfig{MasterIpv4CidrBlock: "172.16.0.0/24"}
		},
	} {
		c := clusterInMain()
		edit(c)
		wantRefusal(t, errorOf(w.createCluster(parent, c)), http.StatusBadRequest, text)
	}
	equal(t, "ranges after refusals", len(must(w.compute.Subnetworks.Get(project, region, "main").Do()).SecondaryIpRanges), 1)

	w.succeeds(w.createCluster(parent, clusterInMain()))
	elsewhere := attached("a3-ultragpu-8g", "rdma")
	elsewhere.Locations = []string{"us-east5-a"}
	for text, p := range map[string]*container.NodePool{
		"does not exist":     attached("a3-ultragpu-8g", "absent"),
		"network of its own": attached("a3-ultragpu-8g", "main"),
		"overlaps":           attached("a3-ultragpu-8g", "rdma", "rdma"),
		"no RDMA interfaces": attached("a3-highgpu-8g", "rdma"),
		"VMs outside":        elsewhere,
	} {
		wantRefusal(t, errorOf(w.createPool(p)), http.StatusBadRequest, text)
	}
}

func TestNothingInUseCanBeDeleted(t *testing.T) {
	w := withNetworks(t)
	w.computeSucceeds(w.insertRule("rule", "side"))
	w.computeSucceeds(w.insertNAT("nat", "main", "main"))
	w.succeeds(w.createCluster(parent, clusterInMain()))
	w.succeeds(w.createPool(attached("a3-ultragpu-8g", "side", "rdma")))
	subnets, networks := w.compute.Subnetworks, w.compute.Networks
	usedBy := func(user string, err error) {
		t.Helper()
		equal(t, "reason", refusal(t, err, http.StatusBadRequest, user).Errors[0].Reason, "resourceInUseByAnotherResource")
	}
	usedBy("gke-demo-gpus", errorOf(subnets.Delete(project, region, "rdma").Do()))
	w.succeeds(w.clusters.Delete(demo).Do())
	usedBy("routers/nat", errorOf(subnets.Delete(project, region, "main").Do()))
	w.computeSucceeds(w.compute.Routers.Delete(project, region, "nat").Do())
	for _, name := range []string{"main", "rdma", "side"} {
		usedBy("subnetworks/"+name, errorOf(networks.Delete(project, name).Do()))
		w.computeSucceeds(subnets.Delete(project, region, name).Do())
		if name == "side" {
			usedBy("firewalls/rule", errorOf(networks.Delete(project, name).Do()))
			w.computeSucceeds(w.compute.Firewalls.Delete(project, "rule").Do())
		}
		w.computeSucceeds(networks.Delete(project, name).Do())
	}
	equal(t, "resources left", len(w.Inventory()), 0)
}

func TestAPatchChangesOnlyWhatItMay(t *testing.T) {
	w := withNetworks(t)
	w.succeeds(w.createCluster(parent, clusterInMain()))
	current := must(w.compute.Subnetworks.Get(project, region, "main").Do()).Fingerprint
	patch := func(s *compute.Subnetwork, ranges ...string) (*compute.Operation, error) {
		return w.compute.Subnetworks.Patch(project, region, "main", withRanges(s, ranges...)).Do()
	}
	const pods, more = "pods=10.4.0.0/14", "more=10.8.0.0/14"
	wantRefusal(t, errorOf(patch(&compute.Subnetwork{}, pods, more)), http.StatusBadRequest, "fingerprint")
	wantRefusal(t, errorOf(patch(&compute.Subnetwork{Fingerprint: current}, more)), http.StatusBadRequest, "already being used")
	wantRefusal(t, errorOf(patch(&compute.Subnetwork{Fingerprint: current, IpCidrRange: "192.168.0.0/25"})), http.StatusBadRequest, "ipCidrRange")
	w.computeSucceeds(patch(&compute.Subnetwork{Fingerprint: current}, pods, more))
	wantRefusal(t, errorOf(patch(&compute.Subnetwork{Fingerprint: current}, pods)), http.StatusPreconditionFailed, "fingerprint")

	w.computeSucceeds(w.compute.Firewalls.Patch(project, "default-allow-ssh", &compute.Firewall{SourceRanges: []string{"10.0.0.0/8"}}).Do())
	rule := must(w.compute.Firewalls.Get(project, "default-allow-ssh").Do())
	equal(t, "rule", fmt.Sprint(rule.SourceRanges, rule.Priority, rule.Allowed[0].Ports), "[10.0.0.0/8] 65534 [22]")
	w.computeSucceeds(w.compute.Networks.Patch(project, "rdma", &compute.Network{RoutingConfig: &compute.NetworkRoutingConfig{RoutingMode: "GLOBAL"}}).Do())
}

func TestWhatGKEMakesGoesWithItsCluster(t *testing.T) {
	w := withCluster(t)
	p := attached("a4-highgpu-8g")
	p.NetworkConfig.AcceleratorNetworkProfile = "auto"
	w.succeeds(w.createPool(p))
	equal(t, "interfaces", len(w.pool("gpus").NetworkConfig.AdditionalNodeNetworkConfigs), 9)
	counts := func() string {
		ranges := must(w.compute.Subnetworks.Get(project, region, "default").Do()).SecondaryIpRanges
		return fmt.Sprint(len(must(w.compute.Networks.List(project).Do()).Items), len(ranges))
	}
	equal(t, "networks and ranges", counts(), "3 1")

	own := attached("n2-standard-8")
	own.Name, own.NetworkConfig = "own", &container.NodeNetworkConfig{CreatePodRange: true, PodRange: "own"}
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Quota}), nil)
	wantRefusal(t, errorOf(w.createPool(own)), http.StatusForbidden, "quota")
	w.succeeds(w.createPool(own))
	equal(t, "with a pool's own range", counts(), "3 2")
	w.succeeds(w.pools.Delete(poolPath("own")).Do())
	equal(t, "after that pool", counts(), "3 1")
	w.succeeds(w.clusters.Delete(demo).Do())
	equal(t, "networks and ranges", counts(), "1 0")
}
