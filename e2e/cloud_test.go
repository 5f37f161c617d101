package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

const cloudZone = "us-east5-b"

// run takes flags of `cluster create`, or else the keys of a cluster file, for cluster c1.
func (e *emulator) run(input string, more ...string) string {
	e.t.Helper()
	args := []string{"cluster", "create", "--cluster=c1", "--project=demo-project", "--zone=" + e.zone}
	if flags, custom, _ := strings.Cut(input, " | "); strings.HasPrefix(input, "--") {
		if args = append(args, strings.Fields(flags)...); custom != "" {
			args = append(args, custom)
		}
	} else {
		file := filepath.Join(e.t.TempDir(), "cluster.yaml")
		check(e.t, os.WriteFile(file, []byte("apiVersion: slipway/v1\nname: c1\nproject: demo-project\nzone: "+e.zone+"\n"+input), 0o600))
		args = []string{"apply", "-f", file}
	}
	return string(e.slipway(append(args, more...)))
}

func (e *emulator) delete(cluster string) string {
	return string(e.slipway([]string{"cluster", "delete", "--cluster=" + cluster, "--project=demo-project", "--zone=" + e.zone, "--yes"}))
}

// expect matches each line of patterns against the project's fields and a command's output. One that starts with ! must not match.
func (e *emulator) expect(output, patterns string) {
	e.t.Helper()
	text := strings.Join(sets.List(e.holdings(regexp.MustCompile(`^$`))), "\n") + "\n" + output
	for line := range strings.Lines(patterns) {
		pattern, absent := strings.CutPrefix(strings.TrimSpace(line), "!")
		if regexp.MustCompile("(?m)"+pattern).MatchString(text) == absent {
			e.t.Errorf("not met: %s\n%s", strings.TrimSpace(line), output)
		}
	}
}

// made lists what is in the project, apart from the bucket, the reservations and the policy that it starts with.
func (e *emulator) made() (names []string) {
	for _, r := range e.server.Inventory() {
		if r.Kind != "reservation" && r.Kind != "bucket" && r.Name != "p1" {
			names = append(names, r.Kind+" "+r.Name)
		}
	}
	return names
}

const ownNetworks = `
network: main
private: true
networks:
  - name: main
    mtu: 8896
    subnets: [{name: nodes, range: 192.168.0.0/18, secondary_ranges: {pods: 10.4.0.0/14, services: 10.0.32.0/20}}]
    firewall_rules: [{name: internal, ranges: [192.168.0.0/16], allow: ["tcp:0-65535", icmp]}]
  - {name: second, subnets: [{name: second, range: 192.168.64.0/18}]}
`

// TestEveryKindOfCluster takes a cluster through steps. Each must leave what it should, and write nothing
// when it is run again. The export must then plan no change in the cloud, and deletion must leave nothing.
// X13, X14: the networks of H100s are attached to their pool, and go with the cluster.
func TestEveryKindOfCluster(t *testing.T) {
	const v6e = "--tpu-type=v6e-16 --spot "
	type step struct{ input, want string }
	emulate := emulators(t)
	for name, tc := range map[string]struct {
		stockout string
		steps    []step
		// exports is what the export must hold.
		exports string
	}{
		"drivers on an existing cluster": {steps: []step{{v6e, `!workloadPool`}, {
			v6e + "--enable-gcsfuse-csi-driver --enable-gcpfilestore-csi-driver",
			"gcsFuseCsiDriverConfig.enabled\ngcpFilestoreCsiDriverConfig.enabled\nnp-0.*GKE_METADATA\ndefault-pool.*GKE_METADATA",
		}, {"csi_drivers: {filestore: false}", "gcsFuseCsiDriverConfig.enabled = true\n!gcpFilestoreCsiDriverConfig.enabled = true"}}},
		"H100 beside H200": {steps: []step{
			{"--device-type=h100-80gb-8 --on-demand --num-nodes=300", "has room for 252 nodes, not 300\n!^clusters"},
			{"--device-type=h100-80gb-8 --on-demand", "np-0.*subnetwork = c1-us-east5-sub-4\nfirewalls.c1-internal-4\n!acceleratorNetworkProfile"},
			{"--device-type=h200-141gb-8 --spot", "np-1.*subnetwork = c1-rdma-sub-7\nnp-1.*subnetwork = c1-sub-1\nc1-rdma-net.networkProfile.*us-east5-b-vpc-roce"},
		}},
		"B200 on flex-start":  {steps: []step{{"--device-type=b200-8 --flex", "np-0.*c1-rdma-sub-0\nflexStart"}}},
		"no GPU networks":     {steps: []step{{"--device-type=h100-mega-80gb-8 --spot --no-gpu-networks", "np-0.config.spot\n!gpunet\n!placementPolicy\n!acceleratorNetworkProfile"}}},
		"a reservation rules": {steps: []step{{"--device-type=h100-mega-80gb-8 --reservation=mega", "policyName = p1\nnp-0.*PERIODIC\nnp-0.*c1-gpunet-7-subnet"}}},
		"own networks": {exports: "name: main\nmtu: 8896\npods: 10.4.0.0/14\nname: third\ntcp:0-65535\n!name: second", steps: []step{{
			ownNetworks + "pools: [{name: a, type: v6e-16, additional_networks: [{network: second, subnetwork: second}]}]",
			"c1.subnetwork = nodes\nclusterIpv4CidrBlock = 10.4.0.0/14\nrouters.nodes-slipway-nat\na-0.*subnetwork = second",
		}, {
			strings.NewReplacer("icmp]", "udp]", ": second", ": third").Replace(ownNetworks) + "pools: [{name: a, type: v6e-16, additional_networks: [{network: third, subnetwork: third}]}]",
			"internal.allowed.IPProtocol = udp\n!^networks.second\na-1.*subnetwork = third\nrouters.nodes-slipway-nat",
		}}},
		"made private later": {steps: []step{{v6e, `!^routers`}, {
			v6e + "--authorized-networks 198.51.100.0/24 192.0.2.0/28", "cidrBlock = 192.0.2.0/28\nnp-0.*enablePrivateNodes\nrouters.default-slipway-nat",
		}, {v6e + "--authorized-networks 192.0.2.0/28", "!cidrBlock = 198.51"}, {v6e + "--private", "cidrBlock = 192.0.2.0/28"}}},
		"raw fields": {exports: "diskSizeGb: 300$\n  c: d$\nteam: ml$\nautoRepair: false$\n!^ +(goog-|slipway-|oauthScopes)", steps: []step{{
			v6e + "| --custom-nodepool-arguments=--node-labels a=b --node-taints=k=v:NoSchedule --disk-size=200GB",
			"np-0.config.labels.a = b\nnp-0.config.labels.cloud.google.com/gke-networking-dra-driver",
		}, {
			v6e + "| --custom-nodepool-arguments=--node-labels c=d --node-taints=k=w:NoSchedule --disk-size=300 --no-enable-autorepair",
			"np-0.config.labels.a = b\nnp-0.config.labels.c = d\ntaints.value = w\ntaints.key = google.com/tpu\nnp-0.config.diskSizeGb = 300\n!np-0.management.autoRepair",
		}, {
			v6e + "| --custom-nodepool-arguments=--max-pods-per-node=32", "!nodePools.c1-np-0\nnp-1.*maxPodsPerNode = 32\nnp-1.config.labels.c = d",
		}, {
			v6e + "--num-slices=2", "np-0.*maxPodsPerNode = 32\nnp-0.config.labels.a = b\nnp-0.config.diskSizeGb = 300\nnp-0.*taints.value = w\n!np-0.management.autoRepair",
		}, {
			v6e + "| --custom-cluster-arguments=--labels=team=ml --logging=SYSTEM --enable-image-streaming",
			"c1.resourceLabels.team = ml\nc1.resourceLabels.gke_product_type\nSYSTEM_COMPONENTS\ngcfsConfig.enabled",
		}, {
			v6e + "| --custom-cluster-arguments=--default-max-pods-per-node=32", "defaultMaxPodsConstraint.maxPodsPerNode: cluster c1 has 110, which cannot be changed",
		}}},
		"CPUs that scale": {steps: []step{
			{"pools: [{name: a, type: n2-highmem-8-3}]", "a-0.initialNodeCount = 3"},
			{"pools: [{name: a, type: n2-highmem-8-3, min_nodes: 1}]", "a-0.autoscaling.minNodeCount = 1\na-0.autoscaling.maxNodeCount = 3"},
		}},
		"blocks": {steps: []step{{
			"--tpu-type=v6e-16 --num-slices=3 --reservation=dense/reservationBlocks/block-0,dense/reservationBlocks/block-1/reservationSubBlocks/block-1-sub-0",
			"block-0 has 4 VMs free, .*sub-0 has 4 VMs free, and the request is for 12, with each pool's 4 in one\n!^clusters",
		}, {
			"--tpu-type=v6e-16 --num-slices=8 --reservation=dense/reservationBlocks/block-1",
			"block-1 has 8 VMs free, and the request is for 32;\n!^clusters",
		}, {
			"--tpu-type=v6e-16 --num-slices=3 --reservation=dense/reservationBlocks/block-0,dense/reservationBlocks/block-1",
			"np-0.*values = .*block-0$\nnp-1.*values = .*block-1$\nnp-2.*values = .*block-1$",
		}}},
		"fallback": {stockout: "capacity=spot", steps: []step{{
			"pools: [{name: a, type: v6e-16, slices: 2, capacity: [reservation, spot, flex], reservation: res-v6e-a}]",
			"a-0.*values = res-v6e-a\na-1.config.flexStart\npool a-1 does without a reservation\npool a-1 took flex capacity, after a stock-out of spot",
		}}},
		"autoprovisioning later": {steps: []step{{v6e, "!enableNodeAutoprovisioning"},
			{v6e + "--enable-autoprovisioning --autoprovisioning-max-chips=64", "resourceLimits.maximum = 64\nnp-0.autoscaling.autoprovisioned"},
			{"--device-type=l4-1 --spot --enable-autoprovisioning", "resourceLimits.maximum = 64\nresourceType = nvidia-l4"},
			{v6e + "--no-enable-autoprovisioning", "!resourceType = tpu\nresourceType = nvidia-l4\n!np-0.autoscaling.autoprovisioned\nnp-0.autoscaling.maxNodeCount = 4"},
			{"--device-type=l4-1 --no-enable-autoprovisioning", "!enableNodeAutoprovisioning =\n!resourceLimits[.]\n!autoscaling.autoprovisioned ="},
		}},
		"identity off": {steps: []step{{v6e + "--enable-gcsfuse-csi-driver", "workloadPool"},
			{v6e + "--no-enable-workload-identity", "GCS FUSE driver of cluster c1 needs it\nworkloadPool"},
			{v6e + "--no-enable-workload-identity --no-enable-gcsfuse-csi-driver --num-slices=2", "!workloadPool = \n!mode = GKE_METADATA\nnp-1.*GCE_METADATA"},
		}},
		"upgrade": {steps: []step{
			{v6e + "--gke-version=1.32", "np-0.version = 1.32"},
			{v6e + "--gke-version=1.34", "ask for 1.33 first"},
			{v6e + "--gke-version=1.33", "currentMasterVersion = 1.33\nnp-0.version = 1.33\ndefault-pool.version = 1.33"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := emulate(t, cloudZone)
			check(t, e.server.Reserve(cloud.Reservation{Name: "mega", Zone: cloudZone, MachineType: "a3-megagpu-8g", VMs: 2, PlacementPolicy: "p1", MaintenanceInterval: "PERIODIC"}))
			check(t, e.server.Reserve(cloud.Reservation{Name: "dense", Zone: cloudZone, MachineType: "ct6e-standard-4t", VMs: 16, Blocks: 2, SubBlocks: 2, Degraded: []string{"block-0-sub-1"}}))
			if tc.stockout != "" {
				check(t, e.server.Inject(cloud.Fault{Kind: cloud.Stockout, Match: tc.stockout, Count: -1}))
			}
			quiet := func(what string, run func() string) {
				before := e.writes.Load()
				if output := run(); e.writes.Load() != before {
					t.Errorf("%s wrote to the cloud:\n%s", what, output)
				}
			}
			for _, s := range tc.steps {
				e.expect(e.run(s.input, "--yes"), s.want+"\n!^FAIL +\\w+ (cluster|pool|network|subnet|firewall|Cloud NAT)")
				quiet("a second run of "+s.input, func() string { return e.run(s.input, "--yes") })
			}
			exported := string(e.slipway([]string{"cluster", "export", "--cluster=c1", "--project=demo-project", "--zone=" + cloudZone}))
			e.expect(exported, tc.exports)
			if _, keys, ok := strings.Cut(exported, "zone: "+cloudZone+"\n"); ok {
				quiet("the export\n"+keys, func() string {
					output := e.run(keys, "--yes")
					e.expect(output, `!cluster\.yaml:\d`)
					return output
				})
			} else {
				t.Errorf("no export: %s", exported)
			}
			if output := e.delete("c1"); e.made() != nil {
				t.Errorf("left behind: %v\n%s", e.made(), output)
			}
		})
	}
}

// F07: someone else's rule is named and left, and all that it does not hold is deleted.
func TestDeleteRemovesOnlyWhatIsOurs(t *testing.T) {
	emulate := emulators(t)
	leaves := func(e *emulator, output string, want ...string) {
		e.t.Helper()
		if got := e.made(); !slices.Equal(got, want) {
			e.t.Errorf("left %v, want %v\n%s", got, want, output)
		}
	}
	t.Run("someone else's rule holds a network", func(t *testing.T) {
		e := emulate(t, cloudZone)
		e.run("--device-type=h100-80gb-8 --spot")
		e.finish(e.send(http.MethodPost, computePath+"global/firewalls", []byte(`{"name": "org-scan", "network": "global/networks/c1-net-2", "allowed": [{"IPProtocol": "icmp"}]}`)))
		output := e.delete("c1")
		e.expect(output, "Delete network c1-net-2: \nfirewall rule org-scan, which slipway did not make\n!^Deleted")
		leaves(e, output, "firewall org-scan", "network c1-net-2")
		e.finish(e.send(http.MethodDelete, computePath+"global/firewalls/org-scan", nil))
		output = e.delete("c1")
		e.expect(output, "^Deleted")
		leaves(e, output)
	})
	t.Run("the last private cluster takes the NAT along", func(t *testing.T) {
		e := emulate(t, cloudZone)
		e.run("--tpu-type=v6e-4 --spot --private")
		e.run("--tpu-type=v6e-4 --spot --private --cluster=c2")
		leaves(e, e.delete("c1"), "cluster c2", "nodePool c2/c2-np-0", "nodePool c2/default-pool", "router default-slipway-nat")
		leaves(e, e.delete("c2"))
	})
	t.Run("a network that was there is kept", func(t *testing.T) {
		e := emulate(t, cloudZone)
		e.addSubnet("main", "nodes")
		e.expect(e.run(ownNetworks+"pools: [{name: a, type: v6e-4}]\nraw: {ipAllocationPolicy: {clusterSecondaryRangeName: '', servicesSecondaryRangeName: ''}}"),
			"network main was not made by slipway\nc1.subnetwork = nodes")
		leaves(e, e.delete("c1"), "network main", "subnetwork nodes")
	})
}
