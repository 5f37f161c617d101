package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1beta1"
	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

const testZone = "us-east5-b"

// built is the pool that GKE would report after being asked for p.
func built(p nodePool) nodePool {
	live := poolRequest(p, host{})
	live.Status = "RUNNING"
	return readPool(live, p.nodes, p.shape.Topology)
}

// existing makes a live pool. An empty group means that xpk, or somebody else, made it.
func existing(name, group, typ string, capacity spec.Capacity) nodePool {
	m := matcher{spec: &spec.Cluster{}, wishes: wishes{zone: testZone}}
	p := m.newPool("", spec.Pool{Type: typ, Capacity: capacity}, nil)
	p.name, p.group = name, group
	return built(p)
}

func inState(status string, p nodePool) nodePool {
	p.live = &container.NodePool{Status: status}
	return p
}

func summary(c poolChanges) string {
	var words []string
	for _, p := range c.create {
		verb := "+"
		if p.repairs != nil {
			verb = "repair "
		}
		words = append(words, fmt.Sprintf("%s%s(%s)", verb, p.name, p.capacity))
	}
	for _, p := range c.resize {
		words = append(words, fmt.Sprintf("%s=%d", p.name, p.nodes))
	}
	for _, p := range c.remove {
		words = append(words, strings.TrimSuffix("-"+p.name+" after "+strings.Join(p.after, ","), " after "))
	}
	return strings.Join(words, " ")
}

// F05: pools are counted, whatever their numbers.
// X04, X05: a new type or topology is added beside the old, a new capacity or size is acted on, and a flag left out shrinks nothing.
func TestMatchPools(t *testing.T) {
	flags := func(p spec.Pool) *spec.Cluster {
		return &spec.Cluster{Name: "c1", Pools: []spec.Pool{p}, Partial: true}
	}
	file := func(pools ...spec.Pool) *spec.Cluster {
		return &spec.Cluster{Name: "c1", Pools: append([]spec.Pool{}, pools...)}
	}
	v6e := func(name, group string) nodePool { return existing(name, group, "v6e-16", spec.Spot) }
	two := []nodePool{v6e("c1-np-0", "v6e-16"), v6e("c1-np-1", "v6e-16")}
	gap := []nodePool{v6e("c1-np-0", ""), v6e("c1-np-2", "")}
	for name, tc := range map[string]struct {
		spec *spec.Cluster
		live []nodePool
		want string
	}{
		"a gap in the numbers is no change": {flags(spec.Pool{Type: "v6e-16", Slices: 2, Capacity: spec.Spot}), gap, ""},
		"a new slice fills the gap":         {flags(spec.Pool{Type: "v6e-16", Slices: 3, Capacity: spec.Spot}), gap, "+c1-np-1(spot)"},
		"a flag left out shrinks nothing":   {flags(spec.Pool{Type: "v6e-4x4"}), two, ""},
		"new slices are bought as the rest": {flags(spec.Pool{Type: "v6e-16", Slices: 3}), two, "+c1-np-2(spot)"},
		"the highest number goes first":     {flags(spec.Pool{Type: "v6e-16", Slices: 1}), two, "-c1-np-1"},
		"another type is added":             {flags(spec.Pool{Type: "l4-1", Capacity: spec.OnDemand}), two, "+c1-np-2(on-demand)"},
		"another topology is another type": {
			flags(spec.Pool{Type: "v5p-4x4x16", Capacity: spec.Spot}), []nodePool{existing("c1-np-0", "", "v5p-512", spec.Spot)}, "+c1-np-1(spot)",
		},
		"replacements come before removals": {
			flags(spec.Pool{Type: "v6e-16", Capacity: spec.OnDemand}), two[:1], "+c1-np-1(on-demand) -c1-np-0 after c1-np-1",
		},
		"only the broken pool is repaired": {
			flags(spec.Pool{Type: "v6e-16", Slices: 2}), []nodePool{inState("ERROR", two[0]), two[1]}, "repair c1-np-0(spot)",
		},
		"a broken pool goes before a sound one": {
			flags(spec.Pool{Type: "v6e-16", Slices: 1}), []nodePool{inState("ERROR", two[0]), two[1]}, "-c1-np-0",
		},
		"a pool on its way out keeps its name": {
			flags(spec.Pool{Type: "v6e-16", Slices: 2}), []nodePool{inState("STOPPING", two[0]), two[1]}, "+c1-np-2(spot)",
		},
		"GPU pools are resized in place": {
			flags(spec.Pool{Type: "l4-1", Nodes: 5}), []nodePool{existing("c1-np-0", "", "l4-1", spec.Spot)}, "c1-np-0=5",
		},
		"flags leave a stranger's pool alone": {
			flags(spec.Pool{Type: "v6e-16", Capacity: spec.OnDemand}), []nodePool{v6e("theirs", "")}, "+c1-np-0(on-demand)",
		},
		"flags count a file's pools": {
			flags(spec.Pool{Type: "v6e-16", Slices: 2, Capacity: spec.Spot}), []nodePool{v6e("a-0", "a"), v6e("a-1", "a")}, "",
		},
		"renaming a pool keeps its machines": {file(spec.Pool{Name: "train", Type: "v6e-16", Slices: 2, Capacity: spec.Spot}), two, ""},
		"a pool does not swallow its removed twin": {
			file(spec.Pool{Name: "a", Type: "l4-1"}), []nodePool{existing("a-0", "a", "l4-1", spec.Spot), existing("b-0", "b", "l4-1", spec.Spot)}, "-b-0",
		},
		"a file takes over xpk's names":  {file(spec.Pool{Name: "train", Type: "v6e-16", Slices: 3}), gap, "+c1-np-1(spot)"},
		"an empty list prunes only ours": {file(), []nodePool{two[0], gap[1], v6e("theirs", "")}, "-c1-np-0"},
		"an absent list prunes nothing":  {&spec.Cluster{Name: "c1"}, two, ""},
		"Pathways adds its pool":         {&spec.Cluster{Name: "c1", Pathways: new(true)}, two, "+cpu-np(on-demand)"},
	} {
		t.Run(name, func(t *testing.T) {
			changes, problems := matchPools(tc.spec, tc.live, wishes{zone: testZone})
			if got := summary(changes); got != tc.want || len(problems) > 0 {
				t.Errorf("got %q, want %q; problems: %v", got, tc.want, problems)
			}
		})
	}
}

func TestMatchPoolsRefuses(t *testing.T) {
	spot := spec.Pool{Type: "v6e-16", Slices: 11, Capacity: spec.Spot}
	for want, tc := range map[string]struct {
		cluster, zone string
		pool          spec.Pool
		live          []nodePool
	}{
		"--on-demand, --spot":  {"c1", testZone, spec.Pool{Type: "v6e-16"}, nil},
		"The limit here is 34": {strings.Repeat("c", 35), testZone, spot, nil},
		"need a zone":          {"c1", "", spot, nil},
		"cannot span zones":    {"c1", "us-east5-a", spot, []nodePool{existing("c1-np-0", "", "v6e-16", spec.Spot)}},
	} {
		_, problems := matchPools(&spec.Cluster{Name: tc.cluster, Pools: []spec.Pool{tc.pool}, Partial: true}, tc.live, wishes{zone: tc.zone})
		if len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %v, want one problem about %q", problems, want)
		}
	}
}

// Whatever came before, and wherever a run was cut off, running a spec to its end leaves nothing to do.
func TestMatchingConverges(t *testing.T) {
	pool := rapid.Custom(func(t *rapid.T) spec.Pool {
		p := spec.Pool{
			Type:     rapid.SampledFrom([]string{"v6e-16", "v6e-4", "tpu7x-4x4x4", "l4-1", "h200-141gb-8", "n2-standard-32-4"}).Draw(t, "type"),
			Capacity: rapid.SampledFrom([]spec.Capacity{spec.OnDemand, spec.Spot}).Draw(t, "capacity"),
		}
		if n := rapid.IntRange(0, 3).Draw(t, "size"); p.Shape().Kind == "GPU" {
			p.Nodes = n
		} else {
			p.Slices = n
		}
		return p
	})
	testkit.Property(t, func(t *rapid.T) {
		var live []nodePool
		for range 4 {
			c := &spec.Cluster{Name: "c1", Partial: rapid.Bool().Draw(t, "flags"), Pools: []spec.Pool{pool.Draw(t, "pool")}}
			if !c.Partial {
				c.Pools = append(c.Pools, pool.Draw(t, "pool"))
				names := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "names")
				c.Pools[0].Name, c.Pools[1].Name = names[0], names[1]
			}
			step := func() poolChanges {
				changes, problems := matchPools(c, live, wishes{zone: testZone})
				if len(problems) > 0 {
					t.Fatal(problems)
				}
				return changes
			}
			cut := step().create
			for _, p := range cut[:rapid.IntRange(0, len(cut)).Draw(t, "made before the cut")] {
				live = append(live, built(p.nodePool))
			}
			result := step().result()
			live = nil
			for _, p := range result {
				live = append(live, built(p))
			}
			if again := summary(step()); again != "" {
				t.Fatalf("a second run would do: %s", again)
			}
			slices.Reverse(c.Pools)
			if again := summary(step()); again != "" {
				t.Fatalf("reordering the pools would do: %s", again)
			}
		}
	})
}

// X07: GKE versions compare as numbers.
func TestPickRelease(t *testing.T) {
	config := &container.ServerConfig{Channels: []*container.ReleaseChannelConfig{
		{Channel: "REGULAR", DefaultVersion: "1.33.9-gke.1", ValidVersions: []string{"1.33.9-gke.1", "1.33.10-gke.1", "1.3.1-gke.1"}},
		{Channel: "RAPID", DefaultVersion: "1.35.2-gke.1", ValidVersions: []string{"1.35.2-gke.1", "1.33.10-gke.1"}},
	}}
	for want, expected := range map[string]release{
		"":             {"RAPID", "1.35.2-gke.1"},
		"1.33":         {"REGULAR", "1.33.10-gke.1"},
		"1.3":          {"REGULAR", "1.3.1-gke.1"},
		"1.35.2-gke.1": {"RAPID", "1.35.2-gke.1"},
		"1.29":         {},
	} {
		got, err := pickRelease(config, want, "")
		if diff := cmp.Diff(expected, got, cmp.AllowUnexported(release{})); diff != "" || (err != nil) != (expected == release{}) {
			t.Errorf("%q: error %v\n%s", want, err, diff)
		}
	}
}
