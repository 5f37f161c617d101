package cluster

import (
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/spec"
)

func TestLabelsAreCheckedBeforeAnythingIsMade(t *testing.T) {
	for _, tc := range []struct {
		key, value  string
		cloud, node bool
	}{
		{"team", "ml-1", true, true},
		{"team", "", true, true},
		{"équipe", "研究", true, false},
		{"Team", "ML", false, true},
		{"example.com/team", "v1.2", false, true},
		{"team", "ml!", false, false},
		{"team", strings.Repeat("a", 64), false, false},
	} {
		labels := map[string]any{tc.key: tc.value}
		inPool := func(field string) *spec.Cluster {
			return &spec.Cluster{Pools: []spec.Pool{{Raw: spec.Raw{"config": map[string]any{field: labels}}}}}
		}
		for c, valid := range map[*spec.Cluster]bool{
			{Raw: spec.Raw{"resourceLabels": labels}}: tc.cloud,
			inPool("resourceLabels"):                  tc.cloud,
			inPool("labels"):                          tc.node,
		} {
			if ps := checkRaw(c); (len(ps) == 0) != valid {
				t.Errorf("%v: got %v, want valid = %t", labels, ps, valid)
			}
		}
	}
}
