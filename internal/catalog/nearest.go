package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/suggest"
)

const maxSuggestions = 4

func unknownType(name string) error {
	names := nearest(strings.ToLower(name))
	switch last := len(names) - 1; last {
	case -1:
		return fmt.Errorf("no accelerator type %q; `slipway accelerators` lists them", name)
	case 0:
		return fmt.Errorf("no accelerator type %q; nearest is %s", name, names[0])
	default:
		return fmt.Errorf("no accelerator type %q; nearest are %s and %s", name, strings.Join(names[:last], ", "), names[last])
	}
}

// nearest tries the likeliest mistakes first: a size that the family lacks, a
// part of a name or the hardware's other names, and only then a slip of the hand.
func nearest(name string) []string {
	if names := nearestBySize(name); len(names) > 0 {
		return names
	}
	var related, all []string
	for _, e := range All() {
		all = append(append(all, e.Name), e.Aliases...)
		if name != "" && (strings.HasPrefix(e.Name, name+"-") || e.MachineType == name || e.Accelerator == name) {
			related = append(related, e.Name)
		}
	}
	if len(related) == 0 {
		// The model is right and the rest is not, as in h100-8.
		model, _, _ := strings.Cut(name, "-")
		for _, g := range gpuTypes {
			if strings.HasPrefix(g.name, model+"-") {
				related = append(related, g.name)
			}
		}
	}
	if len(related) > 0 {
		return related[:min(len(related), maxSuggestions)]
	}
	return suggest.Nearest(name, all, 1)
}

func nearestBySize(name string) []string {
	family, size := cutSize(name)
	// People write tpu-v6e-16 and tpuv6e-16 too.
	bare := strings.TrimLeft(strings.TrimPrefix(family, "tpu"), "-")
	for _, g := range generations {
		if g.prefix != family && g.prefix != bare && !slices.Contains(g.aliases, bare) {
			continue
		}
		if _, ok := g.lookup(size); ok {
			return []string{g.prefix + "-" + size}
		}
		if cores := g.coresIn(size); cores > 0 || size == "" {
			return neighbours(g.sizes(), cores/g.cores, g.shortName)
		}
	}
	for _, c := range cpuTypes {
		if vms, err := strconv.Atoi(size); err == nil && c.machineType == family {
			return neighbours(c.sizes(), vms, c.name)
		}
	}
	return nil
}

// neighbours names want if it is among sizes, or else the sizes on each side.
func neighbours(sizes []int, want int, name func(int) string) []string {
	i, exact := slices.BinarySearch(sizes, want)
	if exact {
		return []string{name(want)}
	}
	var names []string
	for _, size := range sizes[max(i-1, 0):min(i+1, len(sizes))] {
		names = append(names, name(size))
	}
	return names
}
