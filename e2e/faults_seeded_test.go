package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	container "google.golang.org/api/container/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

var faultSeeds = flag.Int("fault-seeds", 16, "how many seeds TestSeededFaults runs")

const (
	faultRate = 0.2
	// One seed in realEvery has a whole sandbox. The number is prime to that of the scenarios.
	realEvery = 49
)

// stage is one state of a cluster's file.
type stage struct {
	keys string
	// holds counts what the project must then have, in the words of census.
	holds map[string]int
	// removes matches the paths of what was in working order and may be deleted.
	removes string
}

func scenario(seed int, dice *rand.Rand) []stage {
	n, more := 1+dice.IntN(3), 1+dice.IntN(2)
	tpus := func(slices int, capacity string) string {
		return fmt.Sprintf("{name: a, type: v6e-16, slices: %d, capacity: %s}", slices, capacity)
	}
	l4s := func(nodes int) string { return fmt.Sprintf("{name: b, type: l4-1, nodes: %d}", nodes) }
	l4 := func(nodes int) string { return fmt.Sprintf("pool b: %d x g2-standard-12", nodes) }
	const slice, spotSlice = "pool a: 4 x ct6e-standard-4t", "pool a: 4 x ct6e-standard-4t, spot"
	one := stage{keys: "pools: [" + tpus(n, "spot") + "]", holds: map[string]int{spotSlice: n}}
	return [][]stage{
		{ // Create, with a placement policy.
			{keys: fmt.Sprintf("pools: [{name: a, type: tpu7x-16, slices: %d, capacity: spot}]", n), holds: map[string]int{"pool a: 2 x tpu7x-standard-4t, spot": n, "resourcePolicy": 1}},
		},
		{ // Grow.
			{keys: "pools: [" + tpus(n, "spot") + ", " + l4s(1) + "]", holds: map[string]int{spotSlice: n, l4(1): 1}},
			{keys: "pools: [" + tpus(n+more, "spot") + ", " + l4s(1+more) + "]", holds: map[string]int{spotSlice: n + more, l4(1 + more): 1}},
		},
		{ // Shrink.
			{keys: "pools: [" + tpus(1+more, "spot") + ", " + l4s(4) + "]", holds: map[string]int{spotSlice: 1 + more, l4(4): 1}},
			{keys: "pools: [" + tpus(1, "spot") + ", " + l4s(n) + "]", holds: map[string]int{spotSlice: 1, l4(n): 1}, removes: `nodePools/a-[12]$`},
		},
		{ // Capacity fallback: spot is sold out. Then the pools are replaced.
			{keys: "pools: [" + tpus(n, "[spot, on-demand]") + "]", holds: map[string]int{slice: n}},
			{keys: fmt.Sprintf("pools: [{name: a, type: v6e-4, slices: %d}]", n), holds: map[string]int{"pool a: 1 x ct6e-standard-4t": n}, removes: fmt.Sprintf(`nodePools/a-[0-%d]$`, n-1)},
		},
		{ // GPU networks.
			{keys: "pools: [{name: a, type: h100-80gb-8, nodes: 2}]", holds: map[string]int{"pool a: 2 x a3-highgpu-8g": 1, "network": 4, "subnetwork": 4, "firewall": 4}},
		},
		{ // NAT, in a network of the cluster's own that then changes.
			{keys: ownNetworks + one.keys, holds: map[string]int{spotSlice: n, "network": 2, "subnetwork": 2, "firewall": 1, "router": 1}},
			{
				keys:  strings.NewReplacer("icmp]", "udp]", ": second", ": third", "10.0.32.0/20}", "10.0.32.0/20, more: 10.0.64.0/20}").Replace(ownNetworks) + one.keys,
				holds: map[string]int{spotSlice: n, "network": 2, "subnetwork": 2, "firewall": 1, "router": 1}, removes: `/second$`,
			},
		},
		{ // Storage and IAM.
			one,
			{
				keys: one.keys + "\nmanaged_mldiagnostics: true\nstorage:\n- {name: data, type: gcsfuse, bucket: their-bucket, mount_point: /data}\n" +
					"- {name: home, type: gcpfilestore, tier: BASIC_HDD, size: 1024, mount_point: /home}",
				holds: map[string]int{spotSlice: n, "filestore": 1, "grant on the bucket": 1, "grant on the project": 3},
			},
		},
		{ // Settings that change in place, and a NAT in the user's network.
			one,
			{
				keys:  fmt.Sprintf("private: true\nraw: {resourceLabels: {team: ml}}\npools: [{name: a, type: v6e-16, slices: %d, capacity: spot, raw: {config: {labels: {k: v}}}}]", n),
				holds: map[string]int{spotSlice: n, "router": 1},
			},
		},
	}[seed%8]
}

// causes gives the words that report each fault that no retry mends. Any other must not fail a run.
var causes = map[string]string{
	cloud.Stockout: "stock-out: ", cloud.Quota: "out of quota: ", cloud.Permission: "permission denied: ",
	cloud.PoolError: "have registered", cloud.ExpiredToken: "no valid Google Cloud credentials: ",
}

// handedOver is what slipway says of a bucket whose policy the user may not read. It may be public, so that is no failure.
const handedOver = "you may not read the IAM policy of bucket"

// seededRun takes one cluster through a scenario and deletes it.
type seededRun struct {
	*faultyCloud
	dice    *rand.Rand
	soldOut []cloud.Fault
	count   func(what string, n int)
}

// TestSeededFaults gives a fifth of all cloud requests a fault. Each command must do all its work, or fail with
// the true cause and do the rest when it is run again. -fault-seeds says how many seeds there are.
func TestSeededFaults(t *testing.T) {
	t.Parallel()
	emulate := faultyClouds(t)
	var mu, oneSandbox sync.Mutex
	counts := map[string]int{}
	count := func(what string, n int) { mu.Lock(); defer mu.Unlock(); counts[what] += n }
	tests := map[string]func(*testing.T){}
	for seed := 1; seed <= *faultSeeds; seed++ {
		tests[fmt.Sprint(seed)] = func(t *testing.T) {
			r := seededRun{dice: rand.New(rand.NewPCG(uint64(seed), 0)), count: count}
			if seed%realEvery == 0 {
				oneSandbox.Lock()
				t.Cleanup(oneSandbox.Unlock)
				r.faultyCloud = faultySandbox(t)
			} else {
				r.faultyCloud = emulate(t, time.Duration(r.dice.IntN(2))*150*time.Millisecond)
			}
			if r.dice.IntN(4) > 0 {
				r.logIn()
			}
			r.run(scenario(seed, r.dice))
			count("seeds passed", 1)
		}
	}
	sideBySide(t, tests)
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d %s", counts[what], what)
	}
}

func (r *seededRun) run(stages []stage) {
	r.stageBystanders()
	if strings.Contains(stages[0].keys, "[spot, ") {
		r.soldOut = []cloud.Fault{{Kind: cloud.Stockout, Match: "capacity=spot", Count: -1}}
	}
	var last map[string]int
	for i, s := range stages {
		last = maps.Clone(s.holds)
		last["cluster"], last["pool default-pool"] = 1, 1
		args := r.applying(s.keys)
		r.converge(args, last, s.removes)
		if again := r.attempt(args); again.code != 0 || !strings.Contains(again.output, "No changes") {
			r.t.Fatalf("a run that had succeeded left work for the next: %s", again)
		}
		if i == 0 {
			r.finish(r.send(http.MethodPost, "/v1beta1/projects/demo-project/locations/us-east5/clusters/c1/nodePools",
				[]byte(`{"nodePool": {"name": "their-pool", "initialNodeCount": 1, "config": {"machineType": "e2-standard-4"}}}`)))
		}
	}
	// Data outlives a cluster, and so do the grants that other clusters may rely on.
	maps.DeleteFunc(last, func(what string, _ int) bool { return what != "filestore" && !strings.HasPrefix(what, "grant") })
	r.converge(r.deleting(), last, `/clusters/c1$|^DELETE /compute/`)
}

// converge runs a command until it succeeds: twice with faults, and then without.
func (r *seededRun) converge(args []string, want map[string]int, removes string) {
	t := r.t
	r.count("commands", 1)
	for try := 1; ; try++ {
		faults := r.soldOut
		if try < 3 {
			faults = append(slices.Clip(faults), cloud.Fault{Kind: cloud.Random, Rate: faultRate, Seed: r.dice.Int64()})
		}
		before, theirs := r.working(), r.bystanders()
		o := r.attempt(args, faults...)
		if try < 3 {
			r.count("requests under faults", len(o.requests))
			for _, s := range o.strikes {
				r.count("faults: "+s.Kind, 1)
			}
		}
		for _, request := range o.requests {
			name := request[strings.LastIndex(request, "/")+1:]
			mayGo := removes != "" && regexp.MustCompile(removes).MatchString(request) || strings.Contains(request, "/nodePools/") && !before.Has(name)
			if strings.HasPrefix(request, http.MethodDelete) && !mayGo {
				t.Fatalf("%s was not to be: %s", request, o)
			}
		}
		lost := slices.DeleteFunc(sets.List(theirs.Difference(r.bystanders())), func(line string) bool { return args[1] == "delete" && strings.HasPrefix(line, "clusters.c1.") })
		if len(lost) > 0 {
			t.Fatalf("what is not slipway's has lost %q: %s", lost, o)
		}
		switch got := r.census(); {
		case o.code == 0 && maps.Equal(got, want):
			r.count(fmt.Sprint("commands that converged on try ", try), 1)
			return
		case try < 3 && o.code == 0 && strings.Contains(o.output, handedOver):
			r.count("tries that left a grant to the bucket's owner, and said so", 1)
		case o.code == 0:
			t.Fatalf("the project holds %v, want %v: %s", got, want, o)
		case try > 1 && args[1] == "delete" && maps.Equal(got, want) && strings.Contains(o.output, "there is no cluster c1"):
			r.count("deletions that had nothing left to do on a re-run", 1)
			return
		case try == 3:
			t.Fatalf("a run with no faults failed: %s", o)
		default:
			r.checkCause(o)
		}
	}
}

// checkCause wants a failure to name a fault that struck, and none that did not.
func (r *seededRun) checkCause(o outcome) {
	named := 0
	for kind, words := range causes {
		if !strings.Contains(o.output, words) {
			continue
		}
		if !slices.ContainsFunc(o.strikes, func(s cloud.Strike) bool { return s.Kind == kind }) {
			r.t.Fatalf("no %s struck: %s", kind, o)
		}
		r.count("failures that named "+kind, 1)
		named++
	}
	if r.count("tries that failed", 1); o.code != 1 || named == 0 || strings.Contains(o.output, "did not answer") {
		r.t.Fatalf("the failure lacks its true cause: %s", o)
	}
}

// stageBystanders makes what belongs to others. All of it has "their" in its name.
func (r *seededRun) stageBystanders() {
	const members = `"bindings": [{"role": "roles/storage.objectUser", "members": ["group:their-team@example.com"]}]`
	r.addSubnet("their-network", "their-subnet")
	for _, request := range [][3]string{
		{http.MethodPost, computePath + "global/firewalls", `{"name": "their-rule", "network": "global/networks/default", "allowed": [{"IPProtocol": "icmp"}]}`},
		{http.MethodPost, computePath + "regions/us-east5/routers", `{"name": "their-router", "network": "global/networks/default"}`},
		{http.MethodPost, computePath + "regions/us-east5/resourcePolicies", `{"name": "their-policy", "groupPlacementPolicy": {"collocation": "COLLOCATED"}}`},
		{http.MethodPost, "/storage/v1/b?project=demo-project", `{"name": "their-bucket", "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": true}}}`},
		{http.MethodPost, "/storage/v1/b?project=demo-project", `{"name": "demo-checkpoints"}`},
		{http.MethodPut, "/storage/v1/b/their-bucket/iam", `{` + members + `}`},
		{http.MethodPost, "/v3/projects/demo-project:setIamPolicy", `{"policy": {` + members + `}}`},
	} {
		r.finish(r.send(request[0], request[1], []byte(request[2])))
	}
}

func (r *seededRun) bystanders() sets.Set[string] {
	lines := sets.New(slices.Concat(sets.List(r.holdings(regexp.MustCompile(`^$`))), r.grants())...)
	maps.DeleteFunc(lines, func(line string, _ sets.Empty) bool {
		return !strings.Contains(line, "their-") || strings.HasPrefix(line, "the bindings")
	})
	return lines
}

func decoded[T any](t *testing.T, reply map[string]any) (typed T) {
	text, err := json.Marshal(reply)
	check(t, errors.Join(err, json.Unmarshal(text, &typed)))
	return typed
}

func (r *seededRun) grants() (all []string) {
	for resource, reply := range map[string]map[string]any{
		"project": r.send(http.MethodPost, "/v3/projects/demo-project:getIamPolicy", []byte("{}")),
		"bucket":  r.send(http.MethodGet, "/storage/v1/b/their-bucket/iam", nil),
	} {
		for _, b := range decoded[struct {
			Bindings []struct {
				Role    string
				Members []string
			}
		}](r.t, reply).Bindings {
			for _, member := range b.Members {
				all = append(all, fmt.Sprintf("grant on the %s: %s to %s", resource, b.Role, member))
			}
		}
	}
	return all
}

func (r *seededRun) pools() (pools []*container.NodePool) {
	for _, c := range decoded[container.ListClustersResponse](r.t, r.send(http.MethodGet, "/v1beta1/projects/demo-project/locations/-/clusters", nil)).Clusters {
		pools = append(pools, c.NodePools...)
	}
	return pools
}

// working names the pools that have machines, or are getting them.
func (r *seededRun) working() sets.Set[string] {
	names := sets.New[string]()
	for _, p := range r.pools() {
		if p.Status == "RUNNING" || p.Status == "RECONCILING" {
			names.Insert(p.Name)
		}
	}
	return names
}

// census counts what slipway has made. What is broken or unfinished counts as something else.
func (r *seededRun) census() map[string]int {
	counts := map[string]int{}
	add := func(name, what, status string) {
		if status != "RUNNING" && status != "READY" {
			what += " in state " + status
		}
		if !strings.Contains(name, "their-") {
			counts[what]++
		}
	}
	resources, _ := r.status()
	for _, resource := range resources {
		if resource.Kind != "nodePool" && resource.Kind != "bucket" {
			add(resource.Name, resource.Kind, resource.Status)
		}
	}
	for _, p := range r.pools() {
		what := "pool " + p.Name
		if group := p.Config.ResourceLabels["slipway-pool"]; group != "" && p.Name != "default-pool" {
			_, link, _ := strings.Cut(p.InstanceGroupUrls[0], ".googleapis.com")
			if what = fmt.Sprintf("pool %s: %v x %s", group, r.send(http.MethodGet, link, nil)["targetSize"], p.Config.MachineType); p.Config.Spot {
				what += ", spot"
			}
		}
		add(p.Name, what, p.Status)
	}
	for _, grant := range r.grants() {
		what, _, _ := strings.Cut(grant, ":")
		add(grant, what, "READY")
	}
	return counts
}
