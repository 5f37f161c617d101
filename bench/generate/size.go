// Package generate fills a sandbox cluster with the objects of a busy one. The
// same size gives the same jobs, with ages counted back from now.
package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Size is how much a cluster holds. Its machines and teams are counted in tenths of the large one's.
type Size struct{ tenths, jobs, waiting int }

// The sizes. Large has 5,000 accelerator nodes and 50 teams. Crowded is a small cluster with a long line.
var (
	Tenth   = Size{tenths: 1, jobs: 500, waiting: 100}
	Crowded = Size{tenths: 1, jobs: 1400, waiting: 1000}
	Large   = Size{tenths: 10, jobs: 5000, waiting: 1000}
)

func (s Size) teams() int { return 5 * s.tenths }

// stock is the machines of one type in a Tenth, which come to 500 nodes.
type stock struct {
	name, unit string
	count      int
	capacity   string
}

func stocks() []stock {
	return []stock{
		{"v6e-256", "slices", 3, "on-demand"},
		{"v6e-64", "slices", 5, "on-demand"},
		{"v6e-16", "slices", 12, "spot"},
		{"v5p-32", "slices", 5, "spot"},
		{"a100-40gb-8", "nodes", 60, "on-demand"},
		{"l4-1", "nodes", 100, "spot"},
	}
}

// JobType is a type that every size has machines of.
const JobType = "v6e-16"

func teamName(i int) string { return fmt.Sprintf("team-%02d", i) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(2027, 1)) }

// ClusterFile describes the pools and teams that Load expects.
func (s Size) ClusterFile(name, zone string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "apiVersion: slipway/v1\nname: %s\nzone: %s\npools:\n", name, zone)
	for _, k := range stocks() {
		fmt.Fprintf(&file, "  - {name: %s, type: %[1]s, %s: %d, capacity: %s}\n", k.name, k.unit, k.count*s.tenths, k.capacity)
	}
	file.WriteString("teams:\n")
	random := seeded()
	for i := range s.teams() {
		fmt.Fprintf(&file, "  - {name: %s, share: %d}\n", teamName(i), 1+random.IntN(9))
	}
	return file.String()
}
