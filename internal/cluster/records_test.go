package cluster

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

func TestXPKIsToldTheCapacityOfItsOwnPools(t *testing.T) {
	shape, err := catalog.Parse("v6e-16")
	if err != nil {
		t.Fatal(err)
	}
	added := nodePool{name: "a-0", group: "a", shape: shape, capacity: spec.Spot}
	own := nodePool{name: "c1-np-0", shape: shape, capacity: spec.OnDemand}
	for want, pools := range map[string][]nodePool{"ON_DEMAND": {added, own}, "SPOT": {added}} {
		records := xpkRecords("c1", pools, newFleet(nil).limits)
		if got, _, _ := unstructured.NestedString(records[1].Object, "data", "capacity_type"); got != want {
			t.Errorf("with %d pools, capacity_type is %q, want %q", len(pools), got, want)
		}
	}
}
