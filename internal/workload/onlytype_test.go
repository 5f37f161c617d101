package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"testing"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/gcp"
)

func TestATypeIsAssumedOnlyWhereThereIsOne(t *testing.T) {
	const (
		system   = "{name: default-pool, config: {machineType: e2-standard-16}}, {name: cpu-np, config: {machineType: n2-standard-64}}, "
		v6e      = "{name: a, config: {machineType: ct6e-standard-4t}, placementPolicy: {tpuTopology: 4x4}}"
		cpus     = "{name: b, initialNodeCount: 2, config: {machineType: n2-standard-32}}"
		ironwood = "{name: c, initialNodeCount: 64, config: {machineType: tpu7x-standard-4t}, placementPolicy: {policyName: p}}"
	)
	pools := func(list string) string { return "nodePools: [" + system + list + "]" }
	flavor := func(accelerator, topology string) string {
		return fmt.Sprintf("{spec: {nodeLabels: {cloud.google.com/gke-tpu-accelerator: %s, cloud.google.com/gke-tpu-topology: %q}}}, ", accelerator, topology)
	}
	for _, c := range []struct{ cluster, flavors, want string }{
		{pools(v6e + ", " + v6e), flavor("tpu7x", "4x8x8"), "^v6e-16$"},
		{pools(cpus), "", "^n2-standard-32-2$"},
		{pools(v6e + ", " + cpus), "", "has n2-standard-32-2, v6e-16$"},
		{pools(""), "", "has none$"},
		{pools(ironwood), flavor("tpu7x", "4x8x8"), "^tpu7x-(512|4x8x8)$"},
		{pools(ironwood), flavor("tpu7x", "4x8x8") + flavor("tpu7x", "4x4x16"), "has tpu7x-standard-4t$"},
		{pools(v6e) + "\nautoscaling: {enableNodeAutoprovisioning: true}", "", "to suit each job"},
		{"", flavor("tpu-v6e-slice", "4x4") + "{spec: {}}", "^v6e-16$"},
		{"", flavor("tpu-v6e-slice", "4x4") + flavor("tpu-v6e-slice", ""), "has tpu-v6e-slice, v6e-16$"},
	} {
		var (
			live    *gcp.Cluster
			flavors []kueue.ResourceFlavor
		)
		if err := cmp.Or(yaml.Unmarshal([]byte(c.cluster), &live), yaml.Unmarshal([]byte("["+c.flavors+"]"), &flavors)); err != nil {
			t.Fatal(err)
		}
		got, err := onlyType("c1", live, flavors)
		if err != nil {
			got = err.Error()
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s with flavors %s: got %s, want %s", c.cluster, c.flavors, got, c.want)
		}
	}
}
