//go:build unix

package workload

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

var reference = regexp.MustCompile(`(?s)\$\([^)]*\)|\$.`)

// expand is the kubelet's rule, with every variable defined. Where a character beyond ASCII follows a $, it is garbled as older kubelets do.
func expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match == "$$":
			return "$"
		case len(match) > 2:
			return "<replaced>"
		}
		return match
	})
}

// X01: any text in a command or a variable arrives as it was given.
func TestCommandAndEnvironmentSurviveTheKubelet(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$", "$", "(", ")", "$(HOME)", "$$", `"`, "'", `\`, "\n", ": ", "#", "é", "日", "x"})
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(pieces, rapid.String()), 1, 12), func(p []string) string { return "x" + strings.Join(p, "") })
	testkit.Property(t, func(rt *rapid.T) {
		command, value := text.Draw(rt, "command"), text.Draw(rt, "value")
		c := firstPod(build(t, spec.Workload{Command: command, Env: []spec.EnvVar{{Name: "V", Value: value}}}, Facts{})).Containers[0]
		if got := expand(c.Args[0]); got != command {
			rt.Errorf("the command arrives as %q", got)
		}
		if got := expand(c.Env[0].Value); got != value {
			rt.Errorf("the value arrives as %q", got)
		}
	})
}

// start runs a job's container as a runtime does: in a session of its own.
func start(t *testing.T, w spec.Workload, env ...string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	c := firstPod(build(t, w, Facts{})).Containers[0]
	args := slices.Concat(c.Command, c.Args)
	for i := range args {
		args[i] = expand(args[i])
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = t.TempDir(), append(os.Environ(), env...), &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	return cmd, bufio.NewReader(out)
}

func exitCode(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestTheContainerEndsAsItsCommandDoes(t *testing.T) {
	for _, c := range []struct {
		command, output string
		code            int
	}{
		{"printf '%s' \"it's: $((1+1)) #1\" # comment", "it's: 2 #1", 0},
		{"echo a\necho $# $1\nexit 7", "a\n0\n", 7},
		{"false && echo no", "", 1},
		{"kill -KILL $$", "", 137},
		{"--help", "", 127},
		{"exec 8>/dev/null 9>/dev/null; echo locked; exit 3", "locked\n", 3},
		{"sleep 600 >/dev/null & echo left behind", "left behind\n", 0},
	} {
		t.Run(c.command, func(t *testing.T) {
			cmd, out := start(t, spec.Workload{Command: c.command})
			output, _ := io.ReadAll(out)
			if code := exitCode(cmd); code != c.code || string(output) != c.output {
				t.Errorf("got %d and %q, want %d and %q", code, output, c.code, c.output)
			}
		})
	}
}

// F20, X23: SIGTERM reaches the trainer wherever it is in the command, and never ends as a success.
func TestSIGTERMReachesTheTrainerAndItMayFinishSaving(t *testing.T) {
	// Saving takes a while, so a container that ended with its shell would end without the file.
	const trainer = `TRAINER=trap 'sleep 0.2; touch saved; exit $CODE' TERM; (echo ready; exec sleep 600) & wait`
	for _, c := range []struct {
		command string
		code    int
	}{
		{`CODE=0 exec bash -c "$TRAINER"`, 143},
		{`CODE=42 exec bash -c "$TRAINER"`, 42},
		{`true && bash -c "$TRAINER" && echo never`, 143},
		{`bash -c "$TRAINER" | cat`, 143},
		{`(bash -c 'bash -c "$TRAINER"; true'; true); true`, 143},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			cmd, out := start(t, spec.Workload{Command: c.command}, trainer)
			if _, err := out.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
				t.Fatal(err)
			}
			code := exitCode(cmd)
			if _, err := os.Stat(filepath.Join(cmd.Dir, "saved")); code != c.code || err != nil {
				t.Errorf("exit code %d, want %d; the saved file: %v", code, c.code, err)
			}
		})
	}
}

func TestDumpsAreCopiedAndTheExitCodeKept(t *testing.T) {
	w := spec.Workload{Command: "exit 7", DebugDump: "gs://b/it's $(here)/"}
	cmd, out := start(t, w, "HOSTNAME=h", `BASH_FUNC_gcloud%%=() { echo "$@"; }`)
	output, _ := io.ReadAll(out)
	if code := exitCode(cmd); code != 7 || string(output) != "storage cp --recursive /tmp/xla_dump/ gs://b/it's $(here)/h\n" {
		t.Errorf("got %d and %q", code, output)
	}
	if cmd, _ = start(t, w, "PATH="+t.TempDir()); exitCode(cmd) != 24 {
		t.Errorf("with no gcloud the exit code is %d, want 24", cmd.ProcessState.ExitCode())
	}
}
