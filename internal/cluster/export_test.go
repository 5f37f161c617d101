package cluster

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// Whoever made a cluster's pools, its export names each once and asks for no change.
func TestExportedPoolsMatchAsTheyAre(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		var live []nodePool
		for i := range rapid.IntRange(0, 5).Draw(t, "groups") {
			typ := rapid.SampledFrom([]string{"v6e-16", "v6e-4", "tpu7x-4x4x4", "l4-1", "n2-standard-32-4"}).Draw(t, "type")
			capacity := rapid.SampledFrom([]spec.Capacity{spec.OnDemand, spec.Spot, spec.Flex}).Draw(t, "capacity")
			stem, group := fmt.Sprintf("g%d", i), ""
			switch rapid.SampledFrom([]string{"file", "flags", "xpk", "someone else"}).Draw(t, "maker") {
			case "file":
				group = stem
			case "flags":
				if stem, group = "c1-np", typ; slices.ContainsFunc(live, func(p nodePool) bool { return p.group == typ }) {
					continue
				}
			case "xpk":
				stem = "c1-np"
			}
			for range rapid.IntRange(1, 3).Draw(t, "members") {
				live = append(live, existing(fmt.Sprintf("%s-%d", stem, len(live)), group, typ, capacity))
			}
		}
		slices.SortFunc(live, byName)
		c := &spec.Cluster{Name: "c1"}
		exportPools(c, live)
		names := map[string]bool{}
		for _, p := range c.Pools {
			if err := spec.CheckName(p.Name, spec.MaxGKEName); err != nil || names[p.Name] {
				t.Fatalf("%+v: %s is repeated or invalid: %v", c.Pools, p.Name, err)
			}
			names[p.Name] = true
		}
		if changes, problems := matchPools(c, live, wishes{zone: testZone}); summary(changes) != "" || problems != nil {
			t.Fatalf("%+v would do: %s %v", c.Pools, summary(changes), problems)
		}
	})
}
