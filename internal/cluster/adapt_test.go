package cluster

import (
	"fmt"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/spec"
)

func TestAdaptingCountsThePoolsAndChangesNone(t *testing.T) {
	pool := func(name, machineType, status string, nodes int) nodePool {
		return readPool(&container.NodePool{Name: name, Status: status, Locations: []string{"us-east5-b"}, Config: &container.NodeConfig{
			MachineType:         machineType,
			ReservationAffinity: &container.ReservationAffinity{ConsumeReservationType: "SPECIFIC_RESERVATION", Values: []string{"projects/owner-1/reservations/r1"}},
		}}, nodes, "")
	}
	live := []nodePool{
		pool("a", "a3-ultragpu-8g", "RUNNING", 2), pool("b", "a3-ultragpu-8g", "RUNNING", 3), pool("failed", "a3-ultragpu-8g", "ERROR", 4),
		pool("ailing", "a4-highgpu-8g", "RUNNING_WITH_ERROR", 4), pool("empty", "g2-standard-12", "RUNNING", 0), pool("small", "ct6e-standard-4t", "RUNNING", 3),
	}
	for _, tc := range []struct {
		spec.Pool
		want string
	}{
		{spec.Pool{Type: "h200-141gb-8"}, "5 nodes"},
		{spec.Pool{Type: "h200-141gb-8", Nodes: 5, Capacity: spec.Reserved, Reservation: "r0,r1"}, "5 nodes"},
		{spec.Pool{Type: "b200-8"}, "4 nodes"},
		{spec.Pool{Type: "v6e-4"}, "3 slices"},
		{spec.Pool{Type: "h200-141gb-8", Nodes: 2}, "is 5, not 2"},
		{spec.Pool{Type: "h200-141gb-8", Capacity: spec.Reserved, Reservation: "r2"}, "not reservation r2"},
		{spec.Pool{Type: "h200-141gb-8", HostMaintenance: "PERIODIC"}, "makes and deletes no pool"},
		{spec.Pool{Type: "l4-1"}, "has no l4-1 nodes"},
		{spec.Pool{Type: "v6e-16"}, "has no v6e-16 nodes"},
	} {
		settled, err := settle(tc.Pool, live)
		if err == nil {
			c := &spec.Cluster{Name: "c1", Pools: []spec.Pool{settled}, Partial: true, Adapt: true}
			changes, _ := matchPools(c, live, wishes{zone: "us-east5-b"})
			if err = keepsPools(c, changes); err == nil && len(changes.keep) != len(live) {
				t.Errorf("%+v: only %d pools stay as they are", tc.Pool, len(changes.keep))
			}
		}
		if got := fmt.Sprintf("%d nodes, %d slices, %v", settled.Nodes, settled.Slices, err); !strings.Contains(got, tc.want) {
			t.Errorf("%+v: got %s, want %s", tc.Pool, got, tc.want)
		}
	}
}
