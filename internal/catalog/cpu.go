package catalog

import (
	"slices"
	"strconv"
	"strings"
)

// cpuType is a machine type that comes in slices of 1, 2, 4 ... maxVMs.
type cpuType struct {
	machineType string
	cpus        int
	maxVMs      int
}

var cpuTypes = []cpuType{
	{"n2-standard-4", 4, 256},
	{"n2-standard-32", 32, 2048},
	{"n2-standard-64", 64, 1},
	{"m1-megamem-96", 96, 1},
}

// sizes returns the numbers of VMs that slices can have, ascending.
func (c cpuType) sizes() []int {
	var sizes []int
	for vms := 1; vms <= c.maxVMs; vms *= 2 {
		sizes = append(sizes, vms)
	}
	return sizes
}

func (c cpuType) name(vms int) string { return c.machineType + "-" + strconv.Itoa(vms) }

func (c cpuType) shape(vms int) Shape {
	return Shape{
		Name:        c.name(vms),
		Kind:        CPU,
		DeviceType:  c.name(vms),
		MachineType: c.machineType,
		VMsPerSlice: vms,
		ChipsPerVM:  c.cpus,
		Containers:  1,
		Arch:        "amd64",
	}
}

// anyCPU reads a general-purpose machine type and a number of VMs that the table lacks, as in c3-standard-22-3.
func anyCPU(name string) (Shape, bool) {
	const maxVMs = 1000 // of a node pool in one zone
	machineType, size := cutSize(name)
	family, _, _ := strings.Cut(machineType, "-")
	m, vms := ruledMachine(machineType), count(size)
	for _, listed := range irregular {
		if listed.name == machineType {
			m = listed.Machine
		}
	}
	// Every G2 machine has GPUs.
	if m.CPUs == 0 || m.MemoryMiB == 0 || family == "g2" || vms < 1 || vms > maxVMs || size != strconv.Itoa(vms) {
		return Shape{}, false
	}
	s := cpuType{machineType: machineType, cpus: m.CPUs}.shape(vms)
	if slices.Contains([]string{"t2a", "c4a", "n4a"}, family) {
		s.Arch = "arm64"
	}
	return s, true
}
