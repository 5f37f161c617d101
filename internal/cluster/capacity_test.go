package cluster

import (
	"testing"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// F10: for every type, a request holds the settings of its own way of buying and of no other.
func TestARequestIsForOneKindOfCapacity(t *testing.T) {
	for _, entry := range catalog.All() {
		for _, capacity := range []spec.Capacity{spec.OnDemand, spec.Spot, spec.Reserved, spec.Flex} {
			req := existing("a", "", entry.Name, capacity).live
			config := req.Config
			reserved := config.ReservationAffinity != nil && config.ReservationAffinity.ConsumeReservationType == "SPECIFIC_RESERVATION"
			periodic := config.HostMaintenancePolicy != nil && config.HostMaintenancePolicy.MaintenanceInterval == "PERIODIC"
			if config.Spot != (capacity == spec.Spot) || config.FlexStart != (capacity == spec.Flex) || reserved != (capacity == spec.Reserved) ||
				capacity != spec.Flex && (req.QueuedProvisioning != nil || config.MaxRunDuration != "") || capacity == spec.Spot && periodic {
				text, _ := req.MarshalJSON()
				t.Fatalf("%s as %s: %s", entry.Name, capacity, text)
			}
		}
	}
}
