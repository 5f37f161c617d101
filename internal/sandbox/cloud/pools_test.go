package cloud_test

import (
	"encoding/csv"
	"os"
	"strconv"
	"testing"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestAPoolGainsGKEsDefaults(t *testing.T) {
	w := withCluster(t)
	w.succeeds(w.createPool(slice("a")))
	p := w.pool("a")
	equal(t, "taint", p.Config.Taints[0].Key+"="+p.Config.Taints[0].Value, "google.com/tpu=present")
	equal(t, "resource label", p.Config.ResourceLabels["goog-gke-tpu-node-pool-type"], "multi-host")
	equal(t, "disk", p.Config.DiskType+" "+strconv.FormatInt(p.Config.DiskSizeGb, 10), "hyperdisk-balanced 100")
	equal(t, "pods", p.MaxPodsConstraint.MaxPodsPerNode, 110)
	equal(t, "pod range", p.PodIpv4CidrSize, 24)
	equal(t, "zone", p.Locations[0], zone)
	equal(t, "version", p.Version, "1.35.2-gke.1842000")
	got := w.backend.pool("a")
	if got.TPUTopology != "4x4" || !got.Dense || got.NodesPerZone != 4 || got.Type.TPUChips != 4 {
		t.Errorf("the backend was given %+v", got)
	}
}

func TestBadPoolsAreRefused(t *testing.T) {
	w := withCluster(t)
	type pool = container.NodePool
	flex := func(p *pool) *pool {
		p.Config.FlexStart, p.InitialNodeCount = true, 0
		p.Config.ReservationAffinity = &container.ReservationAffinity{ConsumeReservationType: "NO_RESERVATION"}
		p.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 4}
		p.Management = &container.NodeManagement{AutoUpgrade: true}
		return p
	}
	w.succeeds(w.createPool(flex(slice("flex"))))
	for text, spoil := range map[string]func(*pool){
		"node_pool.name":            func(p *pool) { p.Name = "a-name-of-forty-one-characters-0123456789" },
		"greater than master":       func(p *pool) { p.Version = "1.35.3" },
		"unsupported in release":    func(p *pool) { p.Version = "1.34.4-gke.1193000" },
		"does not exist":            func(p *pool) { p.Config.MachineType = "ct6e-standard-2t" },
		"has no TPUs":               func(p *pool) { p.Config.MachineType = "n2-standard-8" },
		"support this TPU topology": func(p *pool) { p.PlacementPolicy.TpuTopology = "2x2x4" },
		"takes 4 nodes":             func(p *pool) { p.InitialNodeCount = 3 },
		"requires COMPACT":          func(p *pool) { p.PlacementPolicy.Type = "" },
		"exactly one zone":          func(p *pool) { p.Locations = []string{"us-east5-a", zone} },
		"was not found":             func(p *pool) { p.PlacementPolicy = &container.PlacementPolicy{PolicyName: "absent"} },
		"requires a workload":       func(p *pool) { p.Config.MachineType, p.PlacementPolicy.TpuTopology = "tpu7x-standard-4t", "2x2x4" },
		"cannot boot":               func(p *pool) { p.Config.DiskType = "pd-ssd" },
		"Kubernetes label":          func(p *pool) { p.Config.Labels = map[string]string{"a": "b c"} },
		"oauth_scopes":              func(p *pool) { p.Config.OauthScopes = []string{"gke-default"} },
		"Auto_upgrade":              func(p *pool) { p.Management = &container.NodeManagement{AutoRepair: true} },
		"consume a reservation":     func(p *pool) { reserved(p, "r").Config.Spot = true },
		"requires flex start":       func(p *pool) { p.QueuedProvisioning = &container.QueuedProvisioning{Enabled: true} },
		"cannot use spot":           func(p *pool) { flex(p).Config.Spot = true },
		"NO_RESERVATION":            func(p *pool) { flex(p).Config.ReservationAffinity = nil },
		"initial size of 0":         func(p *pool) { flex(p).InitialNodeCount = 4 },
		"auto-repair":               func(p *pool) { flex(p).Management = nil },
		"exclude":                   func(p *pool) { flex(p).Autoscaling.TotalMaxNodeCount = 4 },
		"maximum of at least 1":     func(p *pool) { flex(p).Autoscaling.MaxNodeCount = 0 },
		"its full size":             func(p *pool) { flex(p).Autoscaling.MaxNodeCount = 8 },
		"has 8 of nvidia-h100-80gb": func(p *pool) {
			p.Config.MachineType = "a3-highgpu-8g"
			p.Config.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: "nvidia-h100-80gb", AcceleratorCount: 4}}
		},
	} {
		t.Run(text, func(t *testing.T) {
			p := slice("a")
			spoil(p)
			wantRefusal(t, errorOf(w.createPool(p)), 400, text)
		})
	}
	wantRefusal(t, errorOf(w.createPool(slice("flex"))), 409, "Already exists")
	wantRefusal(t, errorOf(w.pools.Delete(poolPath("a")).Do()), 404, "Not found")
}

func TestEveryKnownTPUShapeIsAccepted(t *testing.T) {
	file := must(os.Open(testkit.Reference(t, "accelerators.csv")))
	defer func() { _ = file.Close() }()
	w, seen := withCluster(t), map[string]bool{}
	for _, row := range must(csv.NewReader(file).ReadAll()) {
		kind, machineType, topology, needsPolicy := row[1], row[3], row[4], row[8] == "true"
		name := machineType + "-" + topology
		if kind != "TPU" || seen[name] {
			continue
		}
		seen[name] = true
		p := &container.NodePool{Name: "a", InitialNodeCount: must(strconv.ParseInt(row[5], 10, 64)), Config: &container.NodeConfig{MachineType: machineType}}
		if needsPolicy {
			w.computeSucceeds(w.compute.ResourcePolicies.Insert(project, region, workloadPolicy(name, topology)).Do())
			p.PlacementPolicy = &container.PlacementPolicy{PolicyName: name}
		} else if p.InitialNodeCount > 1 {
			p.PlacementPolicy = &container.PlacementPolicy{Type: "COMPACT", TpuTopology: topology}
		}
		w.succeeds(w.createPool(p))
		equal(t, name, w.backend.pool("a").TPUTopology, topology)
		w.succeeds(w.pools.Delete(poolPath("a")).Do())
	}
}

func workloadPolicy(name, topology string) *compute.ResourcePolicy {
	return &compute.ResourcePolicy{Name: name, WorkloadPolicy: &compute.ResourcePolicyWorkloadPolicy{Type: "HIGH_THROUGHPUT", AcceleratorTopology: topology}}
}

func TestOnlyOperationsOnDifferentPoolsOverlap(t *testing.T) {
	w := withCluster(t)
	release := w.backend.hold()
	a, b := must(w.createPool(slice("a"))), must(w.createPool(slice("b")))
	equal(t, "operation", a.OperationType+" "+a.TargetLink,
		"CREATE_NODE_POOL https://container.googleapis.com/v1beta1/projects/123456789012/locations/us-east5/clusters/demo/nodePools/a")
	wantRefusal(t, errorOf(w.pools.Delete(poolPath("b")).Do()), 400, "incompatible operation "+b.Name)
	wantRefusal(t, errorOf(w.clusters.Delete(demo).Do()), 400, "CLUSTER_ALREADY_HAS_OPERATION")
	release()
	w.succeeds(a, nil)
	w.succeeds(b, nil)
	equal(t, "pools", len(must(w.pools.List(demo).Do()).NodePools), 3)
}

func TestPoolsChangeInPlace(t *testing.T) {
	w := withCluster(t)
	w.succeeds(w.createPool(slice("a")))
	update := w.pools.Update(poolPath("a"), &container.UpdateNodePoolRequest{
		Etag: w.pool("a").Etag, Labels: &container.NodeLabels{Labels: map[string]string{"team": "ml"}}, Taints: &container.NodeTaints{}, DiskSizeGb: 200,
	})
	w.succeeds(update.Do())
	config := w.backend.pool("a").Spec.Config
	equal(t, "label", config.Labels["team"], "ml")
	equal(t, "disk", config.BootDisk.SizeGb, 200)
	equal(t, "GKE's own taints", len(config.Taints), 1)
	wantRefusal(t, errorOf(update.Do()), 409, "ABORTED")

	resize := &container.SetNodePoolSizeRequest{NodeCount: 8}
	wantRefusal(t, errorOf(w.pools.SetSize(poolPath("a"), resize).Do()), 400, "cannot be resized")
	cpu := poolPath("default-pool")
	w.succeeds(w.pools.SetSize(cpu, resize).Do())
	w.succeeds(w.pools.SetAutoscaling(cpu, &container.SetNodePoolAutoscalingRequest{Autoscaling: &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 9}}).Do())
	w.succeeds(w.pools.SetManagement(cpu, &container.SetNodePoolManagementRequest{Management: &container.NodeManagement{AutoUpgrade: true}}).Do())
	got := w.backend.pool("default-pool")
	if got.NodesPerZone != 8 || got.Spec.Autoscaling.MaxNodeCount != 9 || got.Spec.Management.AutoRepair {
		t.Errorf("the backend was given %d nodes, %+v and %+v", got.NodesPerZone, got.Spec.Autoscaling, got.Spec.Management)
	}
}
