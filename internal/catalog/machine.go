package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// gib is a gibibyte in MiB. It is what Compute Engine's tables call a GB.
const gib = 1024

// Machine is the size of a Compute Engine machine type.
type Machine struct {
	CPUs      int   `json:"cpus"`
	MemoryMiB int64 `json:"memory_mib"`
}

// series gives, for machine series whose memory is proportional to their vCPUs,
// the GiB per vCPU of each class; 0 where the series lacks the class. The
// figures are from Google's machine family guides.
var series = []struct {
	names                      []string
	standard, highmem, highcpu float64
}{
	{[]string{"e2", "n2", "n2d"}, 4, 8, 1},
	{[]string{"n1"}, 3.75, 6.5, 0.9},
	{[]string{"n4", "n4a", "n4d", "c2d", "c3", "c3d", "c4a"}, 4, 8, 2},
	{[]string{"c4"}, 3.75, 7.75, 2},
	{[]string{"c4d"}, 3.875, 7.875, 1.875},
	{[]string{"c2", "g2", "h3", "t2a", "t2d"}, 4, 0, 0},
}

// irregular are the machine types that no rule gives.
var irregular = []struct {
	name string
	Machine
}{
	{"e2-micro", Machine{2, 1 * gib}},
	{"e2-small", Machine{2, 2 * gib}},
	{"e2-medium", Machine{2, 4 * gib}},
	{"n2-highmem-128", Machine{128, 864 * gib}},
	{"c3d-highcpu-30", Machine{30, 59 * gib}},
	{"c3d-highcpu-60", Machine{60, 118 * gib}},
	{"c3d-highcpu-90", Machine{90, 177 * gib}},
	{"c3d-highcpu-180", Machine{180, 354 * gib}},
	{"c3d-highcpu-360", Machine{360, 708 * gib}},
	{"m1-megamem-96", Machine{96, 1468006}},
	{"m1-ultramem-40", Machine{40, 961 * gib}},
	{"m1-ultramem-80", Machine{80, 1922 * gib}},
	{"m1-ultramem-160", Machine{160, 3844 * gib}},
	{"m3-megamem-64", Machine{64, 976 * gib}},
	{"m3-megamem-128", Machine{128, 1952 * gib}},
	{"m3-ultramem-32", Machine{32, 976 * gib}},
	{"m3-ultramem-64", Machine{64, 1952 * gib}},
	{"m3-ultramem-128", Machine{128, 3904 * gib}},
}

// LookupMachine returns the size of a machine type: one in the catalog, a
// predefined general-purpose one, or a custom one. It reads the size off the
// name, so it does not promise that Google sells that number of vCPUs.
func LookupMachine(machineType string) (Machine, error) {
	name := strings.ToLower(strings.TrimSpace(machineType))
	if m, ok := listedMachine(name); ok {
		return m, nil
	}
	if m := ruledMachine(name); m.CPUs > 0 && m.MemoryMiB > 0 {
		return m, nil
	}
	return Machine{}, fmt.Errorf("the size of machine type %q is not known; use one such as n2-standard-64 or n2-custom-8-32768", machineType)
}

func listedMachine(name string) (Machine, bool) {
	for _, g := range generations {
		switch name {
		case g.machineType(chipsPerHost):
			return g.host, true
		case g.machineType(1):
			return g.soloHost, g.soloHost != Machine{}
		}
	}
	for _, g := range gpuTypes {
		if g.machineType == name {
			return g.host, true
		}
	}
	for _, m := range irregular {
		if m.name == name {
			return m.Machine, true
		}
	}
	return Machine{}, false
}

// ruledMachine reads SERIES-CLASS-CPUS[-lssd] or [SERIES-]custom-CPUS-MIB[-ext].
// What it cannot read is left 0.
func ruledMachine(name string) Machine {
	if strings.HasPrefix(name, "custom-") {
		name = "n1-" + name
	}
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(name, "-lssd"), "-ext"), "-")
	for _, s := range series {
		if len(parts) < 3 || !slices.Contains(s.names, parts[0]) {
			continue
		}
		cpus := count(parts[2])
		switch {
		case len(parts) == 4 && parts[1] == "custom":
			return Machine{cpus, int64(count(parts[3]))}
		case len(parts) == 3:
			perCPU := map[string]float64{"standard": s.standard, "highmem": s.highmem, "highcpu": s.highcpu}[parts[1]]
			return Machine{cpus, int64(float64(cpus) * perCPU * gib)}
		}
	}
	return Machine{}
}

// count reads a whole number of sensible size, and gives 0 for anything else.
func count(text string) int {
	n, err := strconv.ParseUint(text, 10, 28)
	if err != nil {
		return 0
	}
	return int(n)
}

// Allocatable returns the cpu and memory left for pods once GKE has kept its
// share, by the rules in its "Plan node sizes". DaemonSets come out of this.
func (m Machine) Allocatable() corev1.ResourceList {
	const evictionMiB = 100
	milliCPU := int64(m.CPUs) * 1000
	milliCPU -= reserved(milliCPU, []tier{{1000, 600}, {2000, 100}, {4000, 50}, {milliCPU, 25}})
	memory := m.MemoryMiB - evictionMiB
	memory -= reserved(m.MemoryMiB, []tier{{4 * gib, 2500}, {8 * gib, 2000}, {16 * gib, 1000}, {128 * gib, 600}, {m.MemoryMiB, 200}})
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(max(memory, 0)<<20, resource.BinarySI),
	}
}

// JobCPU is what one pod of a CPU job requests, and so one machine's part of the quota. It is
// xpk's 95% of the vCPUs, or less where that would not leave half a core for DaemonSets.
func (m Machine) JobCPU() resource.Quantity {
	free := m.Allocatable()[corev1.ResourceCPU]
	return *resource.NewMilliQuantity(min(int64(m.CPUs)*950, free.MilliValue()-500), resource.DecimalSI)
}

// tier keeps back a share, in hundredths of a percent, of what lies between the
// tier before it and upTo.
type tier struct{ upTo, share int64 }

// reserved rounds up, so that what is promised to pods is always there.
func reserved(total int64, tiers []tier) int64 {
	var kept, from int64
	for _, t := range tiers {
		kept += max(min(total, t.upTo)-from, 0) * t.share
		from = t.upTo
	}
	return (kept + 9999) / 10000
}
