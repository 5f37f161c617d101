package catalog

import (
	"encoding/csv"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestEveryTypeOfXPKHasTheSameShape(t *testing.T) {
	data, err := os.ReadFile(testkit.Reference(t, "accelerators.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(string(data), "N/A", ""))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var wantNames []string
	for _, row := range rows[1:] {
		column := func(name string) string { return row[slices.Index(rows[0], name)] }
		is := func(name string) bool { return column(name) == "true" }
		wantNames = append(wantNames, column("name"))
		got, err := Parse(column("name"))
		if err != nil {
			t.Error(err)
			continue
		}
		want := Shape{
			Name:           got.Name,
			Kind:           Kind(column("kind")),
			DeviceType:     column("device_type"),
			Accelerator:    column("gke_accelerator"),
			MachineType:    column("machine_type"),
			Topology:       column("topology"),
			VMsPerSlice:    count(column("vms_per_slice")),
			ChipsPerVM:     count(column("chips_per_vm")),
			NeedsPolicy:    is("requires_workload_policy") && column("topology") != "",
			SubSlicing:     is("sub_slicing"),
			SuperSlicing:   is("super_slicing"),
			NetworkProfile: is("accelerator_network_profile"),
			Containers:     count(column("parallel_containers")),
			Pathways:       column("pathways_version"),
			Arch:           strings.TrimPrefix(column("platform"), "linux/"),
			GPUDirect:      column("gpu_direct"),
			TopologyAware:  is("gpu_topology_aware"),
			NCCLInstaller:  column("nccl_installer"),
		}
		if got != want {
			t.Errorf("%s (-want +got):\n%s", column("name"), cmp.Diff(want, got))
		}
	}
	var names []string
	for _, e := range All() {
		names = append(append(names, e.Name), e.Aliases...)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(wantNames)), slices.Sorted(slices.Values(names))); diff != "" {
		t.Errorf("names (-want +got):\n%s", diff)
	}
}

func TestEveryShapeIsFoundAgain(t *testing.T) {
	for _, e := range All() {
		for _, name := range append(e.Aliases, e.Name, " "+strings.ToUpper(e.Name)+"\r\n") {
			if got, err := Parse(name); got != e.Shape {
				t.Errorf("Parse(%q) = %s, %v; want %s", name, got.Name, err, e.Name)
			}
		}
		topology := ""
		if e.Kind == TPU && e.MultiHost() {
			topology = e.Topology
		}
		if got, _ := Identify(e.MachineType, topology, e.VMsPerSlice); got != e.Shape {
			t.Errorf("a pool of %s is taken for %q", e.Name, got.Name)
		}
		if _, err := LookupMachine(e.MachineType); err != nil {
			t.Error(err)
		}
		onNode := map[string]string{LabelInstanceType: e.MachineType}
		maps.Copy(onNode, e.NodeLabels())
		for _, labels := range []map[string]string{e.NodeLabels(), onNode} {
			if got, ok := FromLabels(labels); ok != (e.Kind != CPU) || ok && got != e.Shape {
				t.Errorf("FromLabels(%v) = %q, %v", labels, got.Name, ok)
			}
		}
	}
}

func TestOtherHardwareIsNotMistakenForOurs(t *testing.T) {
	for _, tc := range []struct {
		machineType, topology string
		nodes                 int
	}{
		{"ct6e-standard-8t", "2x4", 1}, // v6e-8 has these chips on two hosts
		{"ct6e-standard-8t", "", 1},
		{"ct5lp-hightpu-4t", "", 1},
		{"n2-standard-32", "", 3},
		{"e2-standard-16", "", 1},
		{"l4", "", 1},
		{"", "", 0},
	} {
		if got, ok := Identify(tc.machineType, tc.topology, tc.nodes); ok {
			t.Errorf("%+v is taken for %s", tc, got.Name)
		}
	}
	for label, want := range map[string]string{"nvidia-l4": "", "nvidia-b200": "b200-8", "nvidia-gb200": "gb200-4", "": ""} {
		if got, _ := FromLabels(map[string]string{LabelGPUAccelerator: label}); got.Name != want {
			t.Errorf("the label %q alone gives %q, want %q", label, got.Name, want)
		}
	}
}

func TestAMistypedNameGetsTheNearest(t *testing.T) {
	for name, want := range map[string]string{
		"v6e-48":                   "nearest are v6e-32 and v6e-64",
		"v6e-512":                  "nearest is v6e-256",
		"v6e-016":                  "nearest is v6e-16",
		"v6e-4x4x0":                "nearest is v6e-16",
		"v6e":                      "nearest is v6e-1",
		"v5p-9":                    "nearest is v5p-8",
		"v5p-8x4x4":                "nearest is v5p-256",
		"v5e-16":                   "nearest is v5litepod-16",
		"V5E-4x4":                  "nearest is v5litepod-4x4",
		"tpu-v4-8":                 "nearest is v4-8",
		"h100":                     "nearest are h100-80gb-8 and h100-mega-80gb-8",
		"h100-8":                   "nearest are h100-80gb-8 and h100-mega-80gb-8",
		"a3-megagpu-8g":            "nearest is h100-mega-80gb-8",
		"nvidia-b200":              "nearest is b200-8",
		"n2-standard-32-1500":      "nearest are n2-standard-32-1024 and n2-standard-32-2048",
		"n2-standard-64":           "nearest is n2-standard-64-1",
		"v5litpod-256":             "nearest is v5litepod-256",
		"v4-65535x65535x65535":     "nearest is v4-8192",
		"v4-99999999999999999999":  "`slipway accelerators` lists them",
		"something else, entirely": "`slipway accelerators` lists them",
		"":                         "`slipway accelerators` lists them",
	} {
		want = "no accelerator type " + strconv.Quote(name) + "; " + want
		if _, err := Parse(name); err == nil || err.Error() != want {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestShapesSayHowToReachTheirNodes(t *testing.T) {
	type facts struct {
		Chips                   int
		Resource, Taint, Policy string
		Labels                  map[string]string
	}
	for name, want := range map[string]facts{
		"tpu7x-4x4x4": {64, "google.com/tpu", "google.com/tpu=present:NoSchedule", "tpu7x-128-4x4x4-placement-policy", map[string]string{
			"cloud.google.com/gke-tpu-accelerator": "tpu7x", "cloud.google.com/gke-tpu-topology": "4x4x4",
		}},
		"l4-4": {4, "nvidia.com/gpu", "nvidia.com/gpu=present:NoSchedule", "", map[string]string{
			"cloud.google.com/gke-accelerator": "nvidia-l4", "node.kubernetes.io/instance-type": "g2-standard-48",
		}},
		"n2-standard-32-2": {64, "cpu", "", "", map[string]string{"node.kubernetes.io/instance-type": "n2-standard-32"}},
	} {
		s, err := Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		got := facts{Chips: s.Chips(), Resource: string(s.Resource()), Policy: s.PolicyName(), Labels: s.NodeLabels()}
		if taint, ok := s.Taint(); ok {
			got.Taint = taint.ToString()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse("v5p-12288"); err != nil {
			b.Fatal(err)
		}
	}
}
