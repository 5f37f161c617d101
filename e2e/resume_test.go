package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Turning the Lustre driver on takes new nodes, and nothing in a pool says whether it has had them.
func TestNodesAreMadeAnewAlthoughTheRunThatNeededThemWasKilled(t *testing.T) {
	e := emulators(t)(t, cloudZone)
	e.run("--tpu-type=v6e-4 --spot --enable-workload-identity")
	const flags = "--tpu-type=v6e-4 --enable-lustre-csi-driver --yes"
	address := strings.TrimPrefix(e.url, "http://")
	wire := newTripwire(address)
	defer wire.close()
	wire.doomed = func(_ int, write string) bool { return strings.HasPrefix(write, "PUT /v1beta1/") }
	cmd := exec.Command("slipway", slices.Concat([]string{"cluster", "create", "--cluster=c1", "--project=demo-project", "--zone=" + e.zone}, strings.Fields(flags))...)
	cmd.Env = wire.aim(e.vars)
	if victim, err := wire.run(cmd); !strings.Contains(victim, "/clusters/c1 ") {
		t.Fatalf("killed after %q (%v), want after the cluster's update", victim, err)
	}
	e.expect(e.run(flags), "lustreCsiDriverConfig.enabled = true\n^done +Update pool c1-np-0\n!resourceLabels.slipway-needs-new-nodes = ")
	e.expect(e.run(flags), "!Update pool")
}
