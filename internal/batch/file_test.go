package batch

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestAScriptAsPeopleSaveIt(t *testing.T) {
	const clean = "#!/bin/sh\n#SBATCH --job-name=größe\n#SBATCH --nodes=4\n#SBATCH --mem=1G\ndate\n"
	saved := testkit.Saved(clean)
	saved["respelt"] = strings.NewReplacer("=4", ` "4" # four`, "1G", "1gb").Replace(clean)
	for change, file := range saved {
		text, err := manifest.Text("f", []byte(file))
		if err != nil {
			t.Fatal(err)
		}
		s := parse(t, request(string(text)))
		if s.jobName() != "größe" || s.nodes != 4 || s.memoryMiB != 1024 || !strings.HasPrefix(s.Script, "#!/bin/sh") || strings.Contains(s.Script, "\r") {
			t.Errorf("%s gives %+v", change, s)
		}
	}
}

func FuzzAScriptIsRefusedOrWithinBounds(f *testing.F) {
	f.Add("#SBATCH -QJa -N2-4 -n8 -c 500m --mem=1.5G -t 1-2:3 --gres=gpu:h100:2 --export=NONE,A=1\ndate")
	f.Add("#SBATCH -a 0-15:4,3,1%2 --gpus-per-task='nvidia.com/gpu:1' --mem-per-cpu 1T -o %A_%3a.out")
	f.Fuzz(func(t *testing.T, script string) {
		s, err := Parse(request(script))
		if err != nil {
			if !strings.Contains(err.Error(), "jobs/train.sh") {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		if s.nodes < 1 || s.nodes > maxCount || s.tasks < 1 || s.milliCPU < 0 || s.memoryMiB < 0 || s.seconds < 0 || s.chips.count < 0 {
			t.Fatalf("out of bounds: %+v", s)
		}
		// The strides that a pod is given must spell the same tasks.
		if s.array != nil {
			var ids []int
			for _, run := range s.array.strides() {
				for i := range run.count {
					ids = append(ids, run.first+i*run.step)
				}
			}
			if !slices.Equal(ids, s.array.ids) || len(ids) == 0 || len(ids) > maxTasks {
				t.Fatalf("array %s has %d tasks, and its strides %d", s.array.text, len(s.array.ids), len(ids))
			}
		}
		// Any line, once escaped, is one word.
		line, _, _ := strings.Cut(strings.ToValidUTF8(script, "?"), "\n")
		escaped := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(line) + `"`
		if words, err := splitWords(escaped); err != nil || !slices.Equal(words, []string{line}) {
			t.Fatalf("%q is split into %q, %v", escaped, words, err)
		}
	})
}
