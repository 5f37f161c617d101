package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// notApplicable gives the reason for each known fault that no test could show.
var notApplicable = map[string]string{
	"X18": "slipway starts no other program, so there is none to poll; the linter's no-subprocess rule holds that",
}

// TestEveryKnownFaultHasATest looks for two numbered lists of the reference data: F is the faults met in the field
// (field-faults.md), and X is xpk's own (xpk.md). A test is marked by a comment that starts with IDs and a colon.
func TestEveryKnownFaultHasATest(t *testing.T) {
	mark := regexp.MustCompile(`(?m)^\s*(?://|#) ([FX]\d\d(?:, [FX]\d\d)*): \S`)
	marked := map[string]bool{}
	check(t, filepath.WalkDir(testkit.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, ".txtar") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, m := range mark.FindAllStringSubmatch(string(text), -1) {
			for id := range strings.SplitSeq(m[1], ", ") {
				marked[id] = true
			}
		}
		return err
	}))
	for _, list := range "FX" {
		for n := 1; n <= 30; n++ {
			if id := fmt.Sprintf("%c%02d", list, n); marked[id] == (notApplicable[id] != "") {
				t.Errorf("%s needs either a marked test or a reason why it does not apply", id)
			}
		}
	}
}

// exitCode runs a command that ends before its steps inside the cluster, or has none.
func (e *emulator) exitCode(line string) (int, string) {
	cmd := exec.Command("slipway", append(strings.Fields(line), "--project=demo-project", "--zone="+e.zone)...)
	cmd.Env = e.vars
	output, err := cmd.CombinedOutput()
	if _, ended := errors.AsType[*exec.ExitError](err); !ended {
		check(e.t, err)
	}
	return cmd.ProcessState.ExitCode(), string(output)
}

func TestKnownFaultsInTheCloud(t *testing.T) {
	emulate := emulators(t)
	for name, test := range map[string]func(*testing.T, *emulator){
		// F07: a network that someone else's rule holds fails the deletion, until that rule has gone.
		"a network is held": func(t *testing.T, e *emulator) {
			e.run("--device-type=h100-80gb-8 --spot")
			e.finish(e.send(http.MethodPost, computePath+"global/firewalls", []byte(`{"name": "org-scan", "network": "global/networks/c1-net-1", "allowed": [{"IPProtocol": "icmp"}]}`)))
			if code, output := e.exitCode("cluster delete --cluster=c1 --force"); code != 1 {
				t.Errorf("exit code %d with the rule there:\n%s", code, output)
			}
			e.finish(e.send(http.MethodDelete, computePath+"global/firewalls/org-scan", nil))
			if code, output := e.exitCode("cluster delete --cluster=c1 --force"); code != 0 || e.made() != nil {
				t.Errorf("exit code %d, and left %v:\n%s", code, e.made(), output)
			}
		},
		// F09: a pool takes its placement and maintenance from its reservation, and no policy is made for it.
		"a reservation dictates": func(t *testing.T, e *emulator) {
			check(t, e.server.Reserve(cloud.Reservation{Name: "r1", Zone: cloudZone, MachineType: "a3-megagpu-8g", VMs: 2, PlacementPolicy: "p1", MaintenanceInterval: "AS_NEEDED"}))
			e.expect(e.run("--device-type=h100-mega-80gb-8 --num-nodes=2 --reservation=r1"), "np-0.placementPolicy.policyName = p1\nnp-0.*maintenanceInterval = AS_NEEDED\n!^resourcePolicies\\.[^p]")
		},
		// F11: a shared reservation is read in its owner's project, and being refused that is not taken for its absence.
		"a shared reservation": func(t *testing.T, e *emulator) {
			const flags = "--tpu-type=v5p-16 --reservation=projects/owner-project/reservations/res-v5p"
			check(t, e.server.Inject(cloud.Fault{Kind: cloud.Permission, Match: "projects/owner-project/", Count: -1}))
			e.expect(e.run(flags), "res-v5p of project owner-project: .*permission denied\n!no reservation\n!^clusters")
			e.server.ClearFaults()
			e.expect(e.run(flags), "np-0.*values = projects/owner-project/reservations/res-v5p$")
		},
		// F24: the GPU driver that is asked for is the one in the request.
		"a driver is chosen": func(_ *testing.T, e *emulator) {
			e.expect(e.run("pools: [{name: a, type: l4-1}, {name: b, type: l4-2, raw: {config: {accelerators: [{acceleratorType: nvidia-l4, acceleratorCount: 2,"+
				" gpuDriverInstallationConfig: {gpuDriverVersion: DEFAULT}}]}}}]"), "a-0.*gpuDriverVersion = LATEST\nb-0.*gpuDriverVersion = DEFAULT\n!b-0.*LATEST")
		},
		// X14, X15: a deletion finds its own networks with no local file, and not those of a cluster whose name ends the same.
		"names that end the same": func(t *testing.T, e *emulator) {
			e.run("--device-type=h100-80gb-8 --spot --cluster=my-c1")
			theirs := fmt.Sprint(e.made())
			e.expect(e.run("--device-type=h200-141gb-8 --spot"), `^networks\.c1-rdma-net`)
			if output := e.delete("c1"); fmt.Sprint(e.made()) != theirs {
				t.Errorf("left %v, want %s\n%s", e.made(), theirs, output)
			}
		},
		// X29: a pool of one chip has its node.
		"one chip": func(_ *testing.T, e *emulator) {
			e.expect(e.run("--tpu-type=v6e-1 --spot"), "np-0.initialNodeCount = 1")
		},
		// X30: Ray and a storage driver are both turned on.
		"Ray and a driver": func(_ *testing.T, e *emulator) {
			_, output := e.exitCode("cluster create-ray --cluster=c1 --tpu-type=v6e-16 --spot --ray-version=2.39.0 --enable-gcpfilestore-csi-driver")
			e.expect(output, "rayOperatorConfig.enabled = true\ngcpFilestoreCsiDriverConfig.enabled = true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, emulate(t, cloudZone))
		})
	}
}
