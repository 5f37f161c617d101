package machine

import (
	"encoding/csv"
	"os"
	"strconv"
	"testing"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestLookup(t *testing.T) {
	for _, want := range []Type{
		{Name: "e2-standard-16", Family: "e2", Arch: "amd64", CPUs: 16, MemoryMiB: 65536, VMsPerHost: 1},
		{Name: "n1-standard-1", Family: "n1", Arch: "amd64", CPUs: 1, MemoryMiB: 3840, VMsPerHost: 1},
		{Name: "n2-custom-8-20480", Family: "n2", Arch: "amd64", CPUs: 8, MemoryMiB: 20480, VMsPerHost: 1},
		{Name: "m1-megamem-96", Family: "m1", Arch: "amd64", CPUs: 96, MemoryMiB: 1468006, VMsPerHost: 1},
		{Name: "a2-highgpu-2g", Family: "a2", Arch: "amd64", CPUs: 24, MemoryMiB: 174080, GPU: "nvidia-tesla-a100", GPUs: 2, VMsPerHost: 2},
		{Name: "ct6e-standard-1t", Family: "ct6e", Arch: "amd64", CPUs: 44, MemoryMiB: 180224, TPU: "tpu-v6e-slice", TPUChips: 1, VMsPerHost: 2},
	} {
		if got, _ := Lookup(want.Name); got != want {
			t.Errorf("Lookup(%q) = %+v, want %+v", want.Name, got, want)
		}
	}
	for _, name := range []string{"", "n2", "n2-standard-7", "n2-standard-08", "e2-highmem-32", "c2-highcpu-8", "a3-megagpu-4g", "n2-custom-8-100"} {
		if got, ok := Lookup(name); ok {
			t.Errorf("Lookup(%q) = %+v, want no such type", name, got)
		}
	}
}

func TestLookupAgreesWithEveryAcceleratorType(t *testing.T) {
	file, err := os.Open(testkit.Reference(t, "accelerators.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		kind, accelerator, name, chips, platform := row[1], row[2], row[3], row[6], row[14]
		got, _ := Lookup(name)
		label, count := got.TPU+got.GPU, got.TPUChips+got.GPUs
		if kind == "CPU" {
			label, count = "N/A", got.CPUs
		}
		if label != accelerator || strconv.Itoa(count) != chips || "linux/"+got.Arch != platform {
			t.Errorf("Lookup(%q) = %+v, want %s of %s on %s", name, got, chips, accelerator, platform)
		}
	}
}
