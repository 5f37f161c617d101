package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

const (
	onePool    = "pools: [{name: a, type: v6e-16, capacity: spot}]"
	operations = "/v1beta1/projects/demo-project/locations/us-east5/operations"
)

func (f *faultyCloud) succeeds(args []string, faults ...cloud.Fault) outcome {
	f.t.Helper()
	o := f.attempt(args, faults...)
	if o.code != 0 {
		f.t.Fatal(o)
	}
	for _, fault := range faults {
		if !slices.ContainsFunc(o.strikes, func(s cloud.Strike) bool { return s.Kind == fault.Kind }) {
			f.t.Fatalf("%v never struck: %s", fault, o)
		}
	}
	return o
}

func (f *faultyCloud) fails(args []string, pattern string, faults ...cloud.Fault) outcome {
	f.t.Helper()
	o := f.attempt(args, faults...)
	if o.code != 1 || !regexp.MustCompile(pattern).MatchString(o.output) {
		f.t.Fatalf("want exit code 1 and %q: %s", pattern, o)
	}
	return o
}

// history lists GKE's operations and all that the project holds.
func (f *faultyCloud) history() []string {
	var all []string
	for _, op := range decoded[container.ListOperationsResponse](f.t, f.send(http.MethodGet, operations, nil)).Operations {
		all = append(all, op.OperationType+" "+op.Status+" "+op.TargetLink)
	}
	for _, r := range f.server.Inventory() {
		all = append(all, fmt.Sprint(r))
	}
	return slices.Sorted(slices.Values(all))
}

func TestCloudFaults(t *testing.T) {
	t.Parallel()
	emulate := faultyClouds(t)
	const slow = 300 * time.Millisecond
	tests := map[string]func(*testing.T){
		"a wait outlives its tokens": func(t *testing.T) {
			f := emulate(t, time.Second)
			f.logIn()
			f.succeeds(f.applying(onePool), cloud.Fault{Kind: cloud.ExpiredToken, Match: "/operations/", Count: 2}, cloud.Fault{Kind: cloud.ExpiredToken, Match: "a-0"})
			if len(f.issued) != 4 {
				t.Errorf("%d tokens were issued, want the first and one for each that expired", len(f.issued))
			}
		},
		"a token that cannot be renewed ends a wait, and another takes it up": func(t *testing.T) {
			f := emulate(t, slow)
			f.fails(f.applying(onePool), `may still be running: no valid Google Cloud credentials`, cloud.Fault{Kind: cloud.ExpiredToken, Match: "/operations/"})
			f.succeeds(f.applying(onePool))
		},
		"a wait outlives an outage that planning would not": func(t *testing.T) {
			f := emulate(t, slow)
			f.fails(f.applying(onePool), `did not answer`, cloud.Fault{Kind: cloud.ServerError, Match: "/clusters/c1", Count: -1})
			f.succeeds(f.applying(onePool), cloud.Fault{Kind: cloud.ServerError, Match: "/operations/", Count: 11})
		},
		"a creation that is joined is not over because a list lacks it": func(t *testing.T) {
			f := emulate(t, time.Second)
			f.fails(f.applying(onePool), `Create pool a-0: .*have registered`,
				cloud.Fault{Kind: cloud.PoolError}, cloud.Fault{Kind: cloud.Drop, Match: "a-0"}, cloud.Fault{Kind: cloud.PartialList, Match: "/operations", Count: 2})
			f.succeeds(f.applying(onePool), cloud.Fault{Kind: cloud.Conflict, Match: "a-0", Count: 2})
		},
		"a partial list hides neither a neighbour nor a leak": func(t *testing.T) {
			f := emulate(t, 0)
			create := func(name string) []string {
				return []string{"cluster", "create", "--cluster=" + name, "--project=demo-project", "--zone=" + f.zone, "--tpu-type=v6e-4", "--spot", "--private", "--dry-run"}
			}
			f.succeeds(f.applying("private: true\n" + onePool))
			if o := f.succeeds(create("c2"), cloud.Fault{Kind: cloud.PartialList, Match: "/routers"}); strings.Contains(o.output, "slipway-nat") {
				t.Errorf("the NAT was taken for absent: %s", o)
			}
			f.fails(f.deleting(), `the list may be incomplete`, cloud.Fault{Kind: cloud.PartialList, Match: "/clusters", Count: -1})
			f.fails(f.deleting(), `networks.*permission denied`, cloud.Fault{Kind: cloud.Permission, Match: "/routers", Count: -1})
			f.fails(f.deleting(), `permission denied`, cloud.Fault{Kind: cloud.Permission, Match: "/routers", Count: -1})
			if f.succeeds(f.deleting(), cloud.Fault{Kind: cloud.PartialList, Match: "/routers", Count: 2}); f.made() != nil {
				t.Errorf("left behind: %v", f.made())
			}
		},
	}
	// Each change is made twice over: in one project as it should be, and in another with the first reply to each write lost.
	for name, tc := range map[string]struct {
		before, after string
		writes        []string
	}{
		"labels":        {onePool, onePool + "\nraw: {resourceLabels: {team: ml}}", []string{":setResourceLabels"}},
		"upgrade":       {onePool + "\ngke_version: 1.33", onePool + "\ngke_version: 1.34", []string{"PUT /v1beta1/projects/demo-project/locations/us-east5/clusters/c1", "nodePools/a-0"}},
		"new nodes":     {onePool + "\nworkload_identity: true", onePool + "\ncsi_drivers: {lustre: true}", []string{"nodePools/a-0"}},
		"size":          {"pools: [{name: a, type: l4-1, nodes: 1}]", "pools: [{name: a, type: l4-1, nodes: 2}]", []string{":setSize"}},
		"subnet ranges": {ownNetworks + onePool, strings.Replace(ownNetworks, "32.0/20}", "32.0/20, more: 10.0.64.0/20}", 1) + onePool, []string{"PATCH /compute/"}},
		"TensorBoard":   {onePool, onePool + "\ntensorboard: {}", []string{"POST /aiplatform/"}},
	} {
		tests["a lost reply: "+name] = func(t *testing.T) {
			calm, faulty := emulate(t, slow), emulate(t, slow)
			calm.succeeds(calm.applying(tc.before))
			calm.succeeds(calm.applying(tc.after))
			var drops []cloud.Fault
			for _, write := range tc.writes {
				drops = append(drops, cloud.Fault{Kind: cloud.Drop, Match: write})
			}
			faulty.succeeds(faulty.applying(tc.before))
			o := faulty.succeeds(faulty.applying(tc.after), drops...)
			if got, want := faulty.history(), calm.history(); !slices.Equal(got, want) {
				t.Errorf("got:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), o)
			}
		}
	}
	sideBySide(t, tests)
}
