package workload

import (
	"slices"
	"testing"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/spec"
)

func TestAPoolOffersOnlyWhatItsNodesAreLabelledAs(t *testing.T) {
	queued := &container.QueuedProvisioning{Enabled: true}
	block := &container.ReservationAffinity{ConsumeReservationType: "SPECIFIC_RESERVATION", Values: []string{"projects/owner/reservations/r/reservationBlocks/b"}}
	for want, tc := range map[string]struct {
		live   container.NodePool
		offers []spec.Capacity
	}{
		" (on-demand)":     {container.NodePool{}, []spec.Capacity{spec.OnDemand}},
		" (spot)":          {container.NodePool{Config: &container.NodeConfig{Spot: true}}, []spec.Capacity{spec.Spot}},
		" (preemptible)":   {container.NodePool{Config: &container.NodeConfig{Preemptible: true}}, nil},
		" (flex)":          {container.NodePool{Config: &container.NodeConfig{FlexStart: true}, QueuedProvisioning: queued}, []spec.Capacity{spec.Flex}},
		" (queued)":        {container.NodePool{QueuedProvisioning: queued}, nil},
		" (reservation r)": {container.NodePool{Config: &container.NodeConfig{ReservationAffinity: block}}, []spec.Capacity{spec.OnDemand, spec.Reserved}},
	} {
		p := Pool(gcp.ReadPool(&tc.live))
		if p.String() != want {
			t.Errorf("got %q, want %q", p, want)
		}
		for _, asked := range []spec.Capacity{"", spec.OnDemand, spec.Spot, spec.Flex, spec.Reserved} {
			if got := p.offers(&spec.Workload{Capacity: asked, Reservation: "r"}); got != (asked == "" || slices.Contains(tc.offers, asked)) {
				t.Errorf("a pool%s offers %q: %v", want, asked, got)
			}
		}
	}
}
