package cloud_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

func drawingOn(value string, p *container.NodePool) *container.NodePool {
	p.Config.ReservationAffinity = &container.ReservationAffinity{
		ConsumeReservationType: "SPECIFIC_RESERVATION", Key: "compute.googleapis.com/reservation-name", Values: []string{value},
	}
	return p
}

func (w *world) reserveV6e(r cloud.Reservation) {
	r.Name, r.Zone, r.MachineType = "r", zone, "ct6e-standard-4t"
	equal(w.t, "Reserve", w.Reserve(r), nil)
}

func (w *world) failsWith(text string, p *container.NodePool) {
	w.t.Helper()
	if op := w.ends(w.createPool(p)); !strings.Contains(op.StatusMessage, text) {
		w.t.Errorf("pool %s ended with %q, want %q", p.Name, op.StatusMessage, text)
	}
}

func TestPoolsTakeTheirSeatsInHealthySubBlocks(t *testing.T) {
	w := withCluster(t)
	w.reserveV6e(cloud.Reservation{VMs: 16, Blocks: 2, SubBlocks: 2, Degraded: []string{"block-0-sub-0"}})
	const last = "r/reservationBlocks/block-1/reservationSubBlocks/block-1-sub-1"
	w.succeeds(w.createPool(drawingOn(last, slice("a"))))
	w.failsWith("0 are free", drawingOn(last, slice("b")))
	w.succeeds(w.createPool(drawingOn("r", slice("c"))))
	w.failsWith("0 are free", drawingOn("r/reservationBlocks/block-0", slice("d")))
	wantRefusal(t, errorOf(w.createPool(drawingOn("r/reservationBlocks/block-2", slice("e")))), http.StatusBadRequest, "no such block")
	w.succeeds(w.pools.Delete(poolPath("a")).Do())

	var got []string
	for _, block := range must(w.compute.ReservationBlocks.List(project, zone, "r").Do()).Items {
		got = append(got, fmt.Sprintf("%s %d/%d", block.HealthInfo.HealthStatus, block.InUseCount, block.Count))
		for _, sub := range must(w.compute.ReservationSubBlocks.List(project, zone, "reservations/r/reservationBlocks/"+block.Name).Do()).Items {
			got = append(got, fmt.Sprintf("%s %.1s %d", sub.Name, sub.HealthInfo.HealthStatus, sub.InUseCount))
		}
	}
	equal(t, "blocks", strings.Join(got, ", "),
		"DEGRADED 4/8, block-0-sub-0 D 0, block-0-sub-1 H 4, HEALTHY 0/8, block-1-sub-0 H 0, block-1-sub-1 H 0")
	missing := w.compute.ReservationSubBlocks.Get(project, zone, "reservations/r/reservationBlocks/block-0", "block-1-sub-0")
	wantRefusal(t, errorOf(missing.Do()), http.StatusNotFound, "block-1-sub-0")
}

func TestAnAggregateReservationCountsChips(t *testing.T) {
	w := withCluster(t)
	w.reserveV6e(cloud.Reservation{VMs: 5, Aggregate: true})
	small := cpuPool("small", 3)
	small.Config.MachineType = "ct6e-standard-1t"
	w.succeeds(w.createPool(drawingOn("r", small)))
	w.succeeds(w.createPool(drawingOn("r", slice("a"))))
	w.failsWith("0 are free", drawingOn("r", slice("b")))
	r := must(w.compute.Reservations.Get(project, zone, "r").Do()).AggregateReservation
	equal(t, "type", r.ReservedResources[0].Accelerator.AcceleratorType, "projects/123456789012/zones/us-east5-b/acceleratorTypes/ct6e")
	equal(t, "chips", fmt.Sprint(r.InUseResources[0].Accelerator.AcceleratorCount, r.ReservedResources[0].Accelerator.AcceleratorCount), "19 20")
}

func TestAPoolMustShareItsReservationsMaintenanceInterval(t *testing.T) {
	w := withCluster(t)
	w.reserveV6e(cloud.Reservation{VMs: 4, MaintenanceInterval: "PERIODIC"})
	for version, want := range map[string]bool{"beta": true, "v1": false} {
		body := must(w.send("GET", "/compute/"+version+"/projects/"+project+"/zones/"+zone+"/reservations/r", ""))
		equal(t, version+" shows it", strings.Contains(string(body), "PERIODIC"), want)
	}
	p := drawingOn("r", slice("a"))
	wantRefusal(t, errorOf(w.createPool(p)), http.StatusBadRequest, "is incorrect for the requested resources")
	p.Config.HostMaintenancePolicy = &container.HostMaintenancePolicy{MaintenanceInterval: "PERIODIC"}
	w.succeeds(w.createPool(p))
}

func TestAnUnwiredCubeNeedsADenseReservation(t *testing.T) {
	w := withCluster(t)
	w.computeSucceeds(w.compute.ResourcePolicies.Insert(project, region, &compute.ResourcePolicy{
		Name:           "ss",
		WorkloadPolicy: &compute.ResourcePolicyWorkloadPolicy{Type: "HIGH_THROUGHPUT", AcceleratorTopology: "4x4x4", AcceleratorTopologyMode: "PROVISION_ONLY"},
	}).Do())
	p := cpuPool("cube", 16)
	p.Config.MachineType, p.PlacementPolicy = "tpu7x-standard-4t", &container.PlacementPolicy{PolicyName: "ss"}
	wantRefusal(t, errorOf(w.createPool(p)), http.StatusBadRequest, "dense reservation")
	equal(t, "Reserve", w.Reserve(cloud.Reservation{Name: "r", Zone: zone, MachineType: "tpu7x-standard-4t", VMs: 16, Blocks: 1}), nil)
	w.succeeds(w.createPool(drawingOn("r", p)))
	equal(t, "ProvisionOnly", w.backend.pool("cube").ProvisionOnly, true)
}

func TestAStockoutCanStrikeOneTypeOfCapacity(t *testing.T) {
	w := newWorld(t, 0)
	for _, capacity := range []string{"on-demand", "reservation"} {
		equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Stockout, Match: "capacity=" + capacity, Count: -1}), nil)
	}
	w.succeeds(w.createCluster(parent, demoCluster()))
	w.reserveV6e(cloud.Reservation{VMs: 4})
	w.failsWith("GCE_STOCKOUT", drawingOn("r", slice("a")))
	w.failsWith("GCE_STOCKOUT", slice("b"))
	spot := slice("c")
	spot.Config.Spot = true
	w.succeeds(w.createPool(spot))
}

func TestAnAutoprovisionedPoolIsLikeAnyOther(t *testing.T) {
	w := withCluster(t)
	gke := cloud.Autoprovisioner{Server: w.Server, Cluster: cloud.ClusterRef{Project: project, Location: region, Name: "demo"}}
	if gke.CreatePool(t.Context(), slice("")) == nil {
		t.Error("a pool was provisioned with auto-provisioning off")
	}
	w.succeeds(w.update(&container.ClusterUpdate{DesiredClusterAutoscaling: &container.ClusterAutoscaling{
		EnableNodeAutoprovisioning:       true,
		ResourceLimits:                   []*container.ResourceLimit{{ResourceType: "cpu", Maximum: 9}, {ResourceType: "memory", Maximum: 9}},
		AutoprovisioningNodePoolDefaults: &container.AutoprovisioningNodePoolDefaults{DiskSizeGb: 200},
	}}))
	equal(t, "the backend knows", w.backend.settings.Autoscaling.EnableNodeAutoprovisioning, true)
	equal(t, "CreatePool", gke.CreatePool(t.Context(), slice("")), nil)
	p := must(w.pools.List(demo).Do()).NodePools[1]
	equal(t, "pool", fmt.Sprintf("%.21s %s %d", p.Name, p.Status, p.Config.DiskSizeGb), "nap-ct6e-standard-4t- RUNNING 200")
	equal(t, "DeletePool", gke.DeletePool(t.Context(), p.Name), nil)
	wantRefusal(t, errorOf(w.pools.Get(poolPath(p.Name)).Do()), http.StatusNotFound, p.Name)
}

func TestWorkloadIdentityComesFirstAndGoesLast(t *testing.T) {
	w := withCluster(t)
	identity := func(pool string) (*container.Operation, error) {
		return w.update(&container.ClusterUpdate{DesiredWorkloadIdentityConfig: &container.WorkloadIdentityConfig{WorkloadPool: pool}})
	}
	checkpointing := w.clusters.SetAddons(demo, &container.SetAddonsConfigRequest{
		AddonsConfig: &container.AddonsConfig{HighScaleCheckpointingConfig: &container.HighScaleCheckpointingConfig{Enabled: true}},
	})
	wantRefusal(t, errorOf(checkpointing.Do()), http.StatusBadRequest, "Workload Identity")
	w.succeeds(identity(project + ".svc.id.goog"))
	w.succeeds(w.createPool(slice("a")))
	wantRefusal(t, errorOf(identity("")), http.StatusBadRequest, "GKE_METADATA")
	w.succeeds(checkpointing.Do())
}
