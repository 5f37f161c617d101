package catalog

import "testing"

func TestLookupMachine(t *testing.T) {
	for name, want := range map[string]Machine{
		"ct6e-standard-4t":      {180, 737280},
		"ct6e-standard-1t":      {44, 180224},
		"a3-ultragpu-8g":        {224, 3022848},
		"E2-Standard-16 ":       {16, 65536},
		"n1-standard-4":         {4, 15360},
		"n1-highcpu-16":         {16, 14745},
		"n2-highmem-64":         {64, 524288},
		"n2-highmem-128":        {128, 884736},
		"c4-standard-8":         {8, 30720},
		"c3-standard-8-lssd":    {8, 32768},
		"custom-6-23040":        {6, 23040},
		"n2-custom-8-98304-ext": {8, 98304},
		"ct5p-hightpu-1t":       {},
		"c2-highmem-8":          {},
		"n2-standard":           {},
		"n2-standard-0":         {},
		"n2-standard-32-2":      {},
		"n2-custom-8":           {},
		"x9-standard-8":         {},
		"":                      {},
	} {
		if got, err := LookupMachine(name); got != want || (err != nil) != (want == Machine{}) {
			t.Errorf("LookupMachine(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestAllocatableLeavesOutWhatGKEKeeps(t *testing.T) {
	for machine, want := range map[Machine][2]string{
		{1, 3840}:       {"940m", "2780Mi"},
		{4, 16 * gib}:   {"3920m", "13621Mi"},
		{64, 256 * gib}: {"63770m", "249878Mi"},
	} {
		left := machine.Allocatable()
		if got := [2]string{left.Cpu().String(), left.Memory().String()}; got != want {
			t.Errorf("%v leaves %v, want %v", machine, got, want)
		}
	}
}
