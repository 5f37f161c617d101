package catalog

import (
	"strconv"
	"strings"
)

// Entry is a shape with every name that Parse accepts for it.
type Entry struct {
	Shape
	// Aliases are the accepted names other than Name.
	Aliases []string `json:"aliases,omitempty"`
}

// All returns every shape once: TPUs, GPUs, then CPUs, each family by size.
func All() []Entry {
	var all []Entry
	for _, g := range generations {
		for _, chips := range g.sizes() {
			peers := g.topologies(chips)
			for _, t := range peers {
				e := Entry{Shape: g.shape(t, peers)}
				if long := g.longName(t); long != e.Name {
					e.Aliases = []string{long}
				}
				all = append(all, e)
			}
		}
	}
	for _, g := range gpuTypes {
		all = append(all, Entry{Shape: g.shape()})
	}
	for _, c := range cpuTypes {
		for _, vms := range c.sizes() {
			all = append(all, Entry{Shape: c.shape(vms)})
		}
	}
	return all
}

// Parse returns the shape called name, such as v6e-16, v5p-4x4x8, h100-80gb-8
// or n2-standard-32-4. Letter case and surrounding space do not matter. The
// error names the nearest types.
func Parse(name string) (Shape, error) {
	name = strings.TrimSpace(name)
	s, ok := lookup(strings.ToLower(name))
	if !ok {
		s, ok = anyCPU(strings.ToLower(name))
	}
	if !ok {
		return Shape{}, unknownType(name)
	}
	return s, nil
}

func lookup(name string) (Shape, bool) {
	family, size := cutSize(name)
	for _, g := range generations {
		if g.prefix == family {
			return g.lookup(size)
		}
	}
	for _, g := range gpuTypes {
		if g.name == name {
			return g.shape(), true
		}
	}
	for _, c := range cpuTypes {
		for _, vms := range c.sizes() {
			if c.machineType == family && strconv.Itoa(vms) == size {
				return c.shape(vms), true
			}
		}
	}
	return Shape{}, false
}

// cutSize splits a name at its last hyphen.
func cutSize(name string) (family, size string) {
	if i := strings.LastIndexByte(name, '-'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// Identify returns the shape of a live node pool, if it is in the catalog.
// Single-host TPU pools need no topology, and only CPU types look at nodes.
func Identify(machineType, tpuTopology string, nodes int) (Shape, bool) {
	series, suffix := cutSize(machineType)
	for _, g := range generations {
		if g.series != series {
			continue
		}
		size := tpuTopology
		if size == "" {
			chips, _ := strconv.Atoi(strings.TrimSuffix(suffix, "t")) // no slice has 0 chips
			size = strconv.Itoa(chips * g.cores)
		}
		if s, ok := g.lookup(size); ok && s.MachineType == machineType {
			return s, true
		}
	}
	for _, g := range gpuTypes {
		if g.machineType == machineType {
			return g.shape(), true
		}
	}
	if s, ok := lookup(machineType + "-" + strconv.Itoa(nodes)); ok && s.Kind == CPU {
		return s, true
	}
	return Shape{}, false
}

// FromLabels returns the TPU or GPU shape that a node with these labels is part
// of. It also reads back what Shape.NodeLabels returns.
func FromLabels(nodeLabels map[string]string) (Shape, bool) {
	if machineType := nodeLabels[LabelInstanceType]; machineType != "" {
		return Identify(machineType, nodeLabels[LabelTPUTopology], 0)
	}
	for _, g := range generations {
		if g.accelerator == nodeLabels[LabelTPUAccelerator] {
			return g.lookup(nodeLabels[LabelTPUTopology])
		}
	}
	// With no machine type, a GPU model that comes in one size is still plain.
	var found []Shape
	for _, g := range gpuTypes {
		if g.accelerator == nodeLabels[LabelGPUAccelerator] && g.deviceType == "" {
			found = append(found, g.shape())
		}
	}
	if len(found) != 1 {
		return Shape{}, false
	}
	return found[0], true
}
