package batch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// request makes one from a script's text and NAME=VALUE flags.
func request(script string, flags ...string) Request {
	r := Request{
		File: "jobs/train.sh", Script: script, Image: "ubuntu:22.04", ID: 12345678, User: "user", Host: "desk",
		Getenv: func(name string) string { return map[string]string{"SEED": "7"}[name] },
	}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		r.Flags = append(r.Flags, Setting{Name: name, Value: value, Where: "--" + name})
	}
	return r
}

func parse(t *testing.T, r Request) *Spec {
	t.Helper()
	s, err := Parse(r)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDirectivesAreReadAsSbatchReadsThem(t *testing.T) {
	for script, want := range map[string]string{
		"#SBATCH --job-name=a":                       "a",
		"#SBATCH --job-name a  ":                     "a",
		"#SBATCH\t-J a":                              "a",
		"#SBATCH -Ja":                                "a",
		"#SBATCH -QJa":                               "a",
		"#SBATCH --job=a":                            "a",
		"#SBATCH -N1 -J a -t 5":                      "a",
		"#SBATCH -J a # it's a comment":              "a",
		"#SBATCH -J a#b":                             "a",
		`#SBATCH -J "a #b"`:                          "a #b",
		`#SBATCH -J 'a\'b'\ é`:                       "a'b é",
		"#SBATCH -J $USER":                           "$USER",
		"#SBATCH -J a\n#SBATCH -J b":                 "b",
		"#!/bin/sh\n\n  # note\n#SBATCH -J a":        "a",
		"##SBATCH -J a\n# SBATCH -J b\n #SBATCH -Jc": "train.sh",
		"#SBATCH -J a\ndate\n#SBATCH -J b --nope":    "a",
	} {
		if got := parse(t, request(script)).jobName(); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestWhatOnePodAsksFor(t *testing.T) {
	for _, tc := range []struct{ directives, flags, want string }{
		{"", "", "1 nodes, 1 tasks, 0m, 0Mi, 0 "},
		{"-n 8 -N 2 -c 2 --mem-per-cpu=1G", "", "2 nodes, 4 tasks, 8000m, 8192Mi, 0 "},
		{"-n 8 --ntasks-per-node=2 --gpus-per-task=h100:2 --mem-per-gpu=10", "", "4 nodes, 2 tasks, 0m, 40Mi, 4 h100"},
		{"-N 2-4 -G 8 --mem=1500K", "", "2 nodes, 1 tasks, 0m, 2Mi, 4 "},
		{"--gres=gpu --mem=16gb", "", "1 nodes, 1 tasks, 0m, 16384Mi, 1 "},
		{"--gres=gpu:l4 --mem=0", "", "1 nodes, 1 tasks, 0m, 0Mi, 1 l4"},
		{"--gres=gpu:a100:4 --mem-per-cpu=2G -c junk", "gpus-per-task=nvidia.com/gpu:8 mem=1.5Gi cpus-per-task=500m", "1 nodes, 1 tasks, 500m, 1536Mi, 8 "},
		{"--ntasks-per-node=1", "ntasks=3 mem-per-task=1G", "1 nodes, 3 tasks, 0m, 3072Mi, 0 "},
	} {
		s := parse(t, request("#SBATCH "+tc.directives, strings.Fields(tc.flags)...))
		if got := fmt.Sprintf("%d nodes, %d tasks, %dm, %dMi, %d %s", s.nodes, s.tasks, s.milliCPU, s.memoryMiB, s.chips.count, s.chips.model); got != tc.want {
			t.Errorf("%s with %s: got %s, want %s", tc.directives, tc.flags, got, tc.want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for directive, want := range map[string]string{
		"--dependency=afterok:1":      "--dependency: a job cannot wait",
		"--ntask-per-node 2":          "--ntask-per-node: there is no such option (did you mean --ntasks-per-node?)",
		"--mem-per=1":                 "--mem-per: it could mean",
		"-J my job":                   `"job" is not an option`,
		"-J 'a":                       "a quote is not closed",
		"--time":                      "--time: a value is missing",
		"hetjob":                      "a heterogeneous job",
		"--time=1h":                   `--time: "1h" is not a time`,
		"--mem=lots":                  `--mem: "lots" is not an amount`,
		"--mem=1G --mem-per-cpu=1G":   "--mem-per-cpu: this cannot be combined with --mem",
		"--mem-per-gpu=1G":            "--mem-per-gpu: the job has no GPUs",
		"--gres=scratch:10":           `--gres: "scratch:10" is not gpu`,
		"-N2 -n3":                     "--ntasks: 3 tasks cannot be dealt out evenly",
		"-N2 -a 0-3":                  "--array: each task of an array has one node",
		"-c 1e999999999":              "--cpus-per-task: ",
		"--export=SEED,MISSING":       `--export: variable "MISSING" is not set`,
		"--array=0-100000":            "--array: an array has at most 100000 tasks",
		"--array=4000001":             "--array: the highest index",
		"--open-mode=rw":              "--open-mode: the modes are",
		"-N1 -n4 --ntasks-per-node=2": "--ntasks: 4 tasks do not fit",
	} {
		if _, err := Parse(request("#!/bin/sh\n#SBATCH " + directive)); err == nil || !strings.HasPrefix(err.Error(), "jobs/train.sh:2: "+want) {
			t.Errorf("%s: got %v, want %s", directive, err, want)
		}
	}
}

func TestWhatIsLeftOutIsWarnedOf(t *testing.T) {
	r := request("#SBATCH --mail-type END\n#SBATCH --nope x --exclusive -J a\ndate\n#SBATCH -J b\n")
	r.Lenient = true
	s := parse(t, r)
	want := []string{":1: --mail-type is ignored", ":2: --nope is ignored", ":2: --exclusive is ignored", ":4: as in Slurm"}
	if !slices.EqualFunc(s.Warnings, want, strings.Contains) || s.jobName() != "a" {
		t.Errorf("job %s has the warnings %q", s.jobName(), s.Warnings)
	}
}

func TestArrays(t *testing.T) {
	for text, want := range map[string]string{
		"3": "[3] 0", "0-15:4": "[0 4 8 12] 0", "0,6,16-18": "[0 6 16 17 18] 0", "1-7:2%2": "[1 3 5 7] 2", "5,1-3,2": "[1 2 3 5] 0", "[01-02]": "[1 2] 0",
		"": "", "3-1": "", "1-": "", "-1": "", "1,": "", "1-4:0": "", "1:2": "", "1-4%": "", "a": "",
	} {
		got := ""
		if a, err := parseArray(text); err == nil {
			got = fmt.Sprint(a.ids, a.limit)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]int64{
		"90": 5400, "1:30": 90, "02:00:05": 7205, "1-2": 93600, "1-2:03": 93780, "1-2:03:04": 93784, "0": 0, "UNLIMITED": 0,
		"": -1, "1:2:3:4": -1, "1-2:3:4:5": -1, "1-": -1, "1:-2": -1, "99999-0": -1,
	} {
		got, err := parseTime(text)
		if err != nil {
			got = -1
		}
		if got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestAnyNameMakesAJobsName(t *testing.T) {
	for name, want := range map[string]string{
		"": "train", "My Run_2": "my-run-2", "7b": "job-7b", "実験": "job", strings.Repeat("a", 31) + "-b": strings.Repeat("a", 31),
	} {
		if got := parse(t, request("date", "job-name="+name)).Name; got != want+"-12345678" {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}
