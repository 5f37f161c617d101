package catalog

import (
	"cmp"
	"slices"
	"strconv"
)

// generation is the rule for all the slices of one kind of TPU.
type generation struct {
	prefix      string
	aliases     []string // other names for it, used only to suggest prefix
	accelerator string
	pathways    string
	cores       int // per chip; short names count cores

	series   string  // the machine type, less its -1t or -4t
	host     Machine // with four chips
	soloHost Machine // with one chip

	listed   []topology // slices that are not made of cubes
	maxCubes int
	anyOrder bool // the axes of a slice of cubes need not ascend

	// Several topologies can have as many chips. The short name means the one
	// in preferred; else, up to compactTo chips, the most compact; else the
	// first in numeric order. This is what the same names mean to xpk.
	preferred []topology
	compactTo int

	policy         bool // multi-host slices need a workload policy
	subSlicing     bool // multi-host slices can be divided
	superSlicing   bool // single cubes can be joined
	networkProfile bool
	twoContainers  bool // a four-chip host has two NUMA nodes, with a container on each
}

// generations is the table of TPUs. Hosts are as in Google's "Plan TPUs in GKE",
// which has no figures for tpu7 or one-chip tpu7x hosts: those are scaled from
// tpu7x-standard-4t.
var generations = []generation{
	{
		prefix: "tpu7x", aliases: []string{"v7x", "ironwood"}, accelerator: "tpu7x", pathways: "tpu7x", cores: 2,
		series: "tpu7x-standard", host: Machine{224, 960 * gib}, soloHost: Machine{56, 240 * gib},
		listed: []topology{{1, 1, 1}, {2, 2, 1}, {2, 2, 2}, {2, 2, 4}, {2, 4, 4}}, maxCubes: 144,
		preferred: []topology{{12, 24, 24}, {16, 20, 28}, {16, 16, 32}, {16, 24, 24}}, compactTo: 6144,
		policy: true, superSlicing: true, twoContainers: true,
	},
	{
		prefix: "tpu7", aliases: []string{"v7"}, accelerator: "tpu7", pathways: "tpu7", cores: 2,
		series: "tpu7-standard", host: Machine{224, 960 * gib}, soloHost: Machine{56, 240 * gib},
		listed: []topology{{1, 1, 1}, {2, 2, 1}, {2, 2, 2}, {2, 2, 4}, {2, 4, 4}}, maxCubes: 4, compactTo: 6144,
		policy: true, twoContainers: true,
	},
	{
		prefix: "v6e", aliases: []string{"v6", "trillium"}, accelerator: "tpu-v6e-slice", pathways: "tpuv6e", cores: 1,
		series: "ct6e-standard", host: Machine{180, 720 * gib}, soloHost: Machine{44, 176 * gib},
		listed:     []topology{{1, 1}, {2, 2}, {2, 4}, {4, 4}, {4, 8}, {8, 8}, {8, 16}, {16, 16}},
		subSlicing: true, networkProfile: true,
	},
	{
		prefix: "v5p", aliases: []string{"v5"}, accelerator: "tpu-v5p-slice", pathways: "tpuv5", cores: 2,
		series: "ct5p-hightpu", host: Machine{208, 448 * gib},
		listed: []topology{{2, 2, 1}, {2, 2, 2}, {2, 2, 4}, {2, 4, 4}}, maxCubes: 140,
		preferred: []topology{{12, 24, 24}, {16, 20, 28}}, compactTo: 6144,
	},
	{
		prefix: "v5litepod", aliases: []string{"v5e", "v5lite"}, accelerator: "tpu-v5-lite-podslice", pathways: "tpuv5e", cores: 1,
		series: "ct5lp-hightpu", host: Machine{112, 192 * gib},
		listed: []topology{{2, 4}, {4, 4}, {4, 8}, {8, 8}, {8, 16}, {16, 16}},
	},
	{
		prefix: "v4", accelerator: "tpu-v4-podslice", pathways: "tpuv4", cores: 2,
		series: "ct4p-hightpu", host: Machine{240, 407 * gib},
		listed: []topology{{2, 2, 1}, {2, 2, 2}, {2, 2, 4}, {2, 4, 4}}, maxCubes: 64, anyOrder: true,
		preferred: []topology{{4, 8, 8}, {8, 8, 8}, {8, 8, 12}, {8, 8, 16}, {8, 16, 16}},
	},
}

const (
	chipsPerHost = 4

	// Large slices are made of 4x4x4 cubes.
	cubeEdge  = 4
	cubeChips = cubeEdge * cubeEdge * cubeEdge
	maxEdge   = 256
)

// sizes returns the chip counts that slices can have, ascending.
func (g *generation) sizes() []int {
	var sizes []int
	for _, t := range g.listed {
		sizes = append(sizes, t.chips())
	}
	for cubes := 1; cubes <= g.maxCubes; cubes++ {
		// A large prime number of cubes only makes a row that is too long.
		if len(g.topologies(cubes*cubeChips)) > 0 {
			sizes = append(sizes, cubes*cubeChips)
		}
	}
	return sizes
}

// topologies returns the slices with that many chips, in numeric order.
func (g *generation) topologies(chips int) []topology {
	for _, t := range g.listed {
		if t.chips() == chips {
			return []topology{t}
		}
	}
	if chips%cubeChips != 0 || chips/cubeChips > g.maxCubes {
		return nil
	}
	var found []topology
	for a := cubeEdge; a <= maxEdge; a += cubeEdge {
		for b := cubeEdge; b <= maxEdge && a*b*cubeEdge <= chips; b += cubeEdge {
			c := chips / (a * b)
			if a*b*c == chips && c%cubeEdge == 0 && c <= maxEdge && (g.anyOrder || a <= b && b <= c) {
				found = append(found, topology{a, b, c})
			}
		}
	}
	return found
}

// usual picks, from topologies of one size, the one that the short name means.
func (g *generation) usual(peers []topology) topology {
	for _, t := range peers {
		if slices.Contains(g.preferred, t) {
			return t
		}
	}
	if peers[0].chips() > g.compactTo {
		return peers[0]
	}
	return slices.MinFunc(peers, func(a, b topology) int {
		return cmp.Or(cmp.Compare(slices.Max(a[:]), slices.Max(b[:])), cmp.Compare(a[0]+a[1]+a[2], b[0]+b[1]+b[2]))
	})
}

// lookup resolves what follows the prefix: a count of cores or a topology.
func (g *generation) lookup(size string) (Shape, bool) {
	peers := g.topologies(g.coresIn(size) / g.cores)
	for _, t := range peers {
		if t.String() == size {
			return g.shape(t, peers), true
		}
	}
	if len(peers) == 0 || strconv.Itoa(peers[0].chips()*g.cores) != size {
		return Shape{}, false
	}
	return g.shape(g.usual(peers), peers), true
}

// coresIn returns how many cores a count or a topology asks for, or 0.
func (g *generation) coresIn(size string) int {
	if n, err := strconv.Atoi(size); err == nil {
		return n
	}
	return parseTopology(size).chips() * g.cores
}

func (g *generation) shortName(chips int) string { return g.prefix + "-" + strconv.Itoa(chips*g.cores) }

func (g *generation) longName(t topology) string { return g.prefix + "-" + t.String() }

func (g *generation) machineType(chips int) string { return g.series + "-" + strconv.Itoa(chips) + "t" }

// shape describes t, which is one of peers.
func (g *generation) shape(t topology, peers []topology) Shape {
	chips := t.chips()
	perVM := min(chips, chipsPerHost)
	s := Shape{
		Name:           g.shortName(chips),
		Kind:           TPU,
		DeviceType:     g.shortName(chips),
		Accelerator:    g.accelerator,
		MachineType:    g.machineType(perVM),
		Topology:       t.String(),
		VMsPerSlice:    chips / perVM,
		ChipsPerVM:     perVM,
		NeedsPolicy:    g.policy && chips > perVM,
		SubSlicing:     g.subSlicing && chips > perVM,
		SuperSlicing:   g.superSlicing && chips == cubeChips,
		NetworkProfile: g.networkProfile,
		Containers:     1,
		Pathways:       g.pathways,
		Arch:           "amd64",
	}
	if t != g.usual(peers) {
		s.Name = g.longName(t)
	}
	if g.twoContainers && perVM == chipsPerHost {
		s.Containers = 2
	}
	return s
}
