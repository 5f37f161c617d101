package cloud_test

import (
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

func reserved(p *container.NodePool, reservation string) *container.NodePool {
	p.Config.ReservationAffinity = &container.ReservationAffinity{
		ConsumeReservationType: "SPECIFIC_RESERVATION", Key: "compute.googleapis.com/reservation-name", Values: []string{reservation},
	}
	return p
}

func TestAReservationFollowsItsPools(t *testing.T) {
	w := withCluster(t)
	r := cloud.Reservation{Name: "r", Project: "owner", Zone: zone, MachineType: "ct6e-standard-4t", VMs: 6, Dense: true}
	equal(t, "Reserve", w.Reserve(r), nil)
	equal(t, "a second Reserve fails", w.Reserve(r) != nil, true)
	const shared = "projects/owner/reservations/r"
	inUse := func() int64 {
		return must(w.compute.Reservations.Get("owner", zone, "r").Do()).SpecificReservation.InUseCount
	}

	wantRefusal(t, errorOf(w.createPool(reserved(slice("a"), "r"))), 400, "does not exist in project demo-project")
	wantRefusal(t, errorOf(w.createPool(reserved(cpuPool("a", 1), shared))), 400, "incorrect for the requested resources")
	w.succeeds(w.createPool(reserved(slice("a"), shared)))
	if op := w.ends(w.createPool(reserved(slice("b"), shared))); !strings.Contains(op.StatusMessage, "needs 4 VMs and 2 are free") {
		t.Errorf("a slice that does not fit ended with %q", op.StatusMessage)
	}
	equal(t, "VMs in use", inUse(), 4)

	single := reserved(slice("c"), shared)
	single.InitialNodeCount, single.PlacementPolicy = 1, nil
	w.succeeds(w.createPool(single))
	equal(t, "dense by its reservation", w.backend.pool("c").Dense, true)
	equal(t, "growth past the reservation fails", w.ends(w.pools.SetSize(poolPath("c"), &container.SetNodePoolSizeRequest{NodeCount: 3}).Do()).Error != nil, true)
	w.succeeds(w.pools.Delete(poolPath("a")).Do())
	equal(t, "VMs in use", inUse(), 1)
	equal(t, "reservations", len(must(w.compute.Reservations.List("owner", zone).Do()).Items), 1)
}

func TestAReservationsPolicyBindsItsPools(t *testing.T) {
	w := withCluster(t)
	equal(t, "Reserve", w.Reserve(cloud.Reservation{Name: "r", Zone: zone, MachineType: "n2-standard-8", VMs: 2, PlacementPolicy: "close"}), nil)
	p := reserved(cpuPool("a", 2), "r")
	wantRefusal(t, errorOf(w.createPool(p)), 400, "placement policy close")
	p.PlacementPolicy = &container.PlacementPolicy{PolicyName: "close"}
	w.succeeds(w.createPool(p))
}

func TestAPolicyOutlivesThePoolsThatUseIt(t *testing.T) {
	w := withCluster(t)
	policies := w.compute.ResourcePolicies
	insert := policies.Insert(project, region, workloadPolicy("cube", "2x2x4")).RequestId("5d3f0a52-6c1e-4b7a-9a55-0c8f1d2e3b4a")
	first := must(insert.Do())
	w.computeSucceeds(first, nil)
	equal(t, "operation of a repeated request", must(insert.Do()).Name, first.Name)
	wantRefusal(t, errorOf(policies.Insert(project, region, workloadPolicy("cube", "2x2x4")).Do()), 409, "alreadyExists")

	p := slice("a")
	p.Config.MachineType, p.PlacementPolicy = "tpu7x-standard-4t", &container.PlacementPolicy{PolicyName: "cube"}
	w.succeeds(w.createPool(p))
	equal(t, "reported topology", w.pool("a").PlacementPolicy.TpuTopology, "2x2x4")
	wantRefusal(t, errorOf(policies.Delete(project, region, "cube").Do()), 400, "resourceInUseByAnotherResource")
	w.succeeds(w.clusters.Delete(demo).Do())
	w.computeSucceeds(policies.Delete(project, region, "cube").Do())
	wantRefusal(t, errorOf(policies.Get(project, region, "cube").Do()), 404, "was not found")
}

func TestComputeListsArePaged(t *testing.T) {
	w := newWorld(t, 0)
	for _, name := range []string{"c", "a", "b"} {
		w.computeSucceeds(w.compute.ResourcePolicies.Insert(project, region, workloadPolicy(name, "")).Do())
	}
	var pages string
	err := w.compute.ResourcePolicies.List(project, region).MaxResults(2).Pages(t.Context(), func(page *compute.ResourcePolicyList) error {
		for _, p := range page.Items {
			pages += p.Name
		}
		pages += "|"
		return nil
	})
	equal(t, "error", err, nil)
	equal(t, "pages", pages, "ab|c|")
}

func TestMachineTypes(t *testing.T) {
	types := newWorld(t, 0).compute.MachineTypes
	equal(t, "memory", must(types.Get(project, zone, "n2-standard-64").Do()).MemoryMb, 262144)
	wantRefusal(t, errorOf(types.Get(project, zone, "n2-standard-63").Do()), 404, "n2-standard-63")
}
