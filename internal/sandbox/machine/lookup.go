package machine

import (
	"slices"
	"strconv"
	"strings"
)

// Lookup returns the machine type with the given name, and whether Compute
// Engine has one. Sizes are those of Compute Engine's machine family pages.
func Lookup(name string) (Type, bool) {
	family, shape, _ := strings.Cut(name, "-")
	for _, find := range []func(family, shape string) (Type, bool){tpuType, gpuType, cpuType} {
		t, ok := find(family, shape)
		if !ok {
			continue
		}
		t.Name, t.Family, t.Arch = name, family, "amd64"
		if slices.Contains([]string{"a4x", "c4a", "t2a"}, family) {
			t.Arch = "arm64"
		}
		t.VMsPerHost = max(t.VMsPerHost, 1)
		return t, true
	}
	return Type{}, false
}

func tpuType(family, shape string) (Type, bool) {
	tpu := func(label string, chips, cpus int, memoryGiB float64) (Type, bool) {
		t := Type{TPU: label, TPUChips: chips, CPUs: cpus, MemoryMiB: mebibytes(memoryGiB)}
		if chips == 1 {
			t.VMsPerHost = 2
		}
		return t, true
	}
	switch family + "-" + shape {
	case "ct4p-hightpu-4t":
		return tpu("tpu-v4-podslice", 4, 240, 407)
	case "ct5lp-hightpu-1t":
		return tpu("tpu-v5-lite-podslice", 1, 24, 48)
	case "ct5lp-hightpu-4t":
		return tpu("tpu-v5-lite-podslice", 4, 112, 192)
	case "ct5lp-hightpu-8t":
		return tpu("tpu-v5-lite-podslice", 8, 224, 384)
	case "ct5p-hightpu-4t":
		return tpu("tpu-v5p-slice", 4, 208, 448)
	case "ct6e-standard-1t":
		return tpu("tpu-v6e-slice", 1, 44, 176)
	case "ct6e-standard-4t":
		return tpu("tpu-v6e-slice", 4, 180, 720)
	case "ct6e-standard-8t":
		return tpu("tpu-v6e-slice", 8, 360, 1440)
	case "tpu7x-standard-4t", "tpu7-standard-4t":
		// Only tpu7x-standard-4t has a published size; its kin are scaled from it.
		return tpu(family, 4, 224, 960)
	case "tpu7x-standard-1t", "tpu7-standard-1t":
		return tpu(family, 1, 56, 240)
	}
	return Type{}, false
}

func gpuType(family, shape string) (Type, bool) {
	gpu := func(model string, gpus, cpus, memoryGiB, perHost int) (Type, bool) {
		return Type{GPU: model, GPUs: gpus, CPUs: cpus, MemoryMiB: mebibytes(float64(memoryGiB)), VMsPerHost: perHost}, true
	}
	_, size, _ := strings.Cut(shape, "-")
	n, _ := strconv.Atoi(strings.TrimSuffix(size, "g")) // used only by cases whose size is a number
	switch family + "-" + shape {
	case "a2-highgpu-1g", "a2-highgpu-2g", "a2-highgpu-4g", "a2-highgpu-8g":
		return gpu("nvidia-tesla-a100", n, 12*n, 85*n, 2)
	case "a2-megagpu-16g":
		return gpu("nvidia-tesla-a100", 16, 96, 1360, 1)
	case "a2-ultragpu-1g", "a2-ultragpu-2g", "a2-ultragpu-4g":
		return gpu("nvidia-a100-80gb", n, 12*n, 170*n, 2)
	case "a2-ultragpu-8g":
		return gpu("nvidia-a100-80gb", 8, 96, 1360, 1)
	case "a3-highgpu-1g", "a3-highgpu-2g", "a3-highgpu-4g":
		return gpu("nvidia-h100-80gb", n, 26*n, 234*n, 2)
	case "a3-highgpu-8g", "a3-edgegpu-8g":
		return gpu("nvidia-h100-80gb", 8, 208, 1872, 1)
	case "a3-megagpu-8g":
		return gpu("nvidia-h100-mega-80gb", 8, 208, 1872, 1)
	case "a3-ultragpu-8g":
		return gpu("nvidia-h200-141gb", 8, 224, 2952, 1)
	case "a4-highgpu-8g":
		return gpu("nvidia-b200", 8, 224, 3968, 1)
	case "a4x-highgpu-4g", "a4x-highgpu-4g-nolssd":
		return gpu("nvidia-gb200", 4, 140, 884, 1)
	case "g2-standard-4", "g2-standard-8", "g2-standard-12", "g2-standard-16", "g2-standard-32":
		return gpu("nvidia-l4", 1, n, 4*n, 2)
	case "g2-standard-24", "g2-standard-48", "g2-standard-96":
		return gpu("nvidia-l4", n/12, n, 4*n, 2)
	}
	return Type{}, false
}

func cpuType(family, shape string) (Type, bool) {
	cpu := func(cpus int, memoryGiB float64) (Type, bool) {
		return Type{CPUs: cpus, MemoryMiB: mebibytes(memoryGiB)}, true
	}
	switch family + "-" + shape {
	case "e2-micro":
		return cpu(2, 1)
	case "e2-small":
		return cpu(2, 2)
	case "e2-medium":
		return cpu(2, 4)
	case "m1-megamem-96":
		return cpu(96, 1433.6)
	case "m1-ultramem-40":
		return cpu(40, 961)
	case "m1-ultramem-80":
		return cpu(80, 1922)
	case "m1-ultramem-160":
		return cpu(160, 3844)
	case "n2-highmem-128":
		return cpu(128, 864)
	}
	class, size, _ := strings.Cut(shape, "-")
	if class == "custom" {
		return customType(family, size)
	}
	s := seriesOf(family, class)
	cpus := number(size)
	if !slices.Contains(s.sizes, cpus) {
		return Type{}, false
	}
	return cpu(cpus, float64(cpus)*s.gibPerCPU)
}

// customType reads the "CPUS-MEBIBYTES" of a name such as n2-custom-8-20480.
func customType(family, size string) (Type, bool) {
	first, second, _ := strings.Cut(size, "-")
	cpus, memory := number(first), number(second)
	if !slices.Contains([]string{"e2", "n2", "n2d", "n4"}, family) {
		return Type{}, false
	}
	fits := cpus > 0 && cpus%2 == 0 && cpus <= slices.Max(seriesOf(family, "standard").sizes) &&
		memory%256 == 0 && memory >= 512*cpus && memory <= 8192*cpus
	return Type{CPUs: cpus, MemoryMiB: int64(memory)}, fits
}

// series is the predefined sizes of one class of a family, such as n2-highmem.
type series struct {
	sizes     []int
	gibPerCPU float64
}

func seriesOf(family, class string) series {
	classes := func(standard, highmem, highcpu float64, sizes ...int) series {
		perCPU := map[string]float64{"standard": standard, "highmem": highmem, "highcpu": highcpu}[class]
		if perCPU == 0 {
			return series{}
		}
		return series{sizes, perCPU}
	}
	// Several families have sizes that only some of their classes offer.
	without := func(s series, size int, lacking ...string) series {
		if slices.Contains(lacking, class) {
			s.sizes = slices.DeleteFunc(s.sizes, func(n int) bool { return n == size })
		}
		return s
	}
	switch family {
	case "e2":
		return without(classes(4, 8, 1, 2, 4, 8, 16, 32), 32, "highmem")
	case "n1":
		return without(classes(3.75, 6.5, 0.9, 1, 2, 4, 8, 16, 32, 64, 96), 1, "highmem", "highcpu")
	case "n2":
		return without(classes(4, 8, 1, 2, 4, 8, 16, 32, 48, 64, 80, 96, 128), 128, "highcpu")
	case "n2d":
		return without(without(classes(4, 8, 1, 2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224), 128, "highmem"), 224, "highmem")
	case "n4":
		return classes(4, 8, 2, 2, 4, 8, 16, 32, 48, 64, 80)
	case "c2":
		return classes(4, 0, 0, 4, 8, 16, 30, 60)
	case "c2d":
		return classes(4, 8, 2, 2, 4, 8, 16, 32, 56, 112)
	case "c3":
		return classes(4, 8, 2, 4, 8, 22, 44, 88, 176)
	case "c3d":
		return classes(4, 8, 2, 4, 8, 16, 30, 60, 90, 180, 360)
	case "c4":
		return classes(3.75, 7.75, 2, 2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288)
	case "c4a":
		return classes(4, 8, 2, 1, 2, 4, 8, 16, 32, 48, 64, 72)
	case "t2a":
		return classes(4, 0, 0, 1, 2, 4, 8, 16, 32, 48)
	case "t2d":
		return classes(4, 0, 0, 1, 2, 4, 8, 16, 32, 48, 60)
	}
	return series{}
}

// number returns the value of s, or 0 unless s is a number written the plain way.
func number(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil || strconv.Itoa(n) != s {
		return 0
	}
	return n
}

func mebibytes(gibibytes float64) int64 { return int64(gibibytes * 1024) }
