package catalog

import "strconv"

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
