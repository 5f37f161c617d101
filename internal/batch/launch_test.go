package batch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// launch runs one of a job's pods in a folder, and returns its output and exit code.
func launch(t *testing.T, r Request, index int, dir string) (string, int) {
	t.Helper()
	s := parse(t, r)
	cmd := exec.Command("bash", "-c", s.launcher())
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOSTNAME=pod", "JOB_COMPLETION_INDEX=" + strconv.Itoa(index), "SLIPWAY_SRUN=" + srunScript, scriptVariable + "=" + s.Script,
	}
	for _, v := range append(s.variables("c1", "queue"), s.env...) {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestWhatAScriptSees(t *testing.T) {
	for _, tc := range []struct {
		script string
		index  int
		want   string
		code   int
	}{
		{"#!/bin/cat\n$(a) $$ %s \\n é\n\n", 0, "#!/bin/cat\n$(a) $$ %s \\n é\n\n", 0},
		{"[[ a ]] && echo bash; exit 3", 0, "bash\n", 3},
		{"#SBATCH -a 1,2,10-30:10,99\necho $SLURM_ARRAY_TASK_{ID,MIN,MAX,COUNT} $SLURM_ARRAY_JOB_ID $SLURM_JOB_ID", 4, "30 1 99 6 12345678 12345682\n", 0},
		{"#SBATCH -a 0-15:4\necho $SLURM_ARRAY_TASK_{ID,STEP}", 0, "0 4\n", 0},
		{"#SBATCH --export=SEED,output=a=b\necho $SEED $output $SLURM_JOB_NODELIST", 0, "7 a=b pod\n", 0},
		{"#SBATCH -N2 -n4\necho $SLURM_TASKS_PER_NODE ${SLURM_JOB_NODELIST%%,*}; srun printenv SLURM_PROCID | sort", 1, "2(x2) train-12345678-0.train-12345678\n2\n3\n", 0},
		{"#SBATCH -n3\nsrun sh -c 'exit $((SLURM_LOCALID == 1 ? 9 : 0))'", 0, "", 9},
	} {
		if got, code := launch(t, request(tc.script), tc.index, t.TempDir()); got != tc.want || code != tc.code {
			t.Errorf("%q: got %q and %d, want %q and %d", tc.script, got, code, tc.want, tc.code)
		}
	}
}

func TestOutputGoesToItsFileAndTheLog(t *testing.T) {
	for pattern, name := range map[string]string{
		"logs/%x-%A_%3a.out": "logs/train.sh-12345678_007.out",
		"%u %N %n%t %j%%%q%": "user pod 00 12345678%%q%",
		`\%j`:                "%j",
		"it's $(pwd) *":      "it's $(pwd) *",
	} {
		dir := t.TempDir()
		r := request(`echo "$@"; echo err >&2`, "array=7", "output="+pattern)
		r.Args = []string{"it's", "$HOME"}
		log, _ := launch(t, r, 0, dir)
		if file, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(file) != "it's $HOME\nerr\n" || log != string(file) {
			t.Errorf("%s: the file has %q (%v), and the log %q", pattern, file, err, log)
		}
	}
}

func TestEachStreamHasItsOwnFile(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"in", "out", "err"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	launch(t, request("#SBATCH -i in -o out -e err --open-mode=append\ncat; echo bad >&2", "chdir="+dir), 0, t.TempDir())
	for name, want := range map[string]string{"out": "out in", "err": "err bad"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); strings.Join(strings.Fields(string(got)), " ") != want {
			t.Errorf("%s has %q, want %s", name, got, want)
		}
	}
}
