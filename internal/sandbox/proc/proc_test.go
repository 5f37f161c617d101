package proc_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-dev/slipway/internal/sandbox/proc"
)

// family is a child with two descendants, one in a process group of its own.
const family = `sleep 600 & set -m; sleep 600 & echo ready; wait`

// start runs cmd until it prints a line. The returned function fails the test
// unless every process that inherited the output has gone.
func start(t *testing.T, cmd *exec.Cmd) (p *proc.Process, wantAllGone func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = w
	if p, err = proc.Start(cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Kill() })
	if err := errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return p, func() {
		t.Helper()
		if _, err := io.Copy(io.Discard, r); err != nil {
			t.Fatalf("a descendant is still running: %v", err)
		}
	}
}

func TestExitCodeAndNothingLeftBehind(t *testing.T) {
	stop := func(grace time.Duration) func(*proc.Process) int {
		return func(p *proc.Process) int { return p.Stop(grace) }
	}
	for name, tc := range map[string]struct {
		script string
		end    func(*proc.Process) int
		want   int
	}{
		"exits by itself":     {`sleep 600 & echo ready; exit 3`, (*proc.Process).Wait, 3},
		"dies of SIGTERM":     {`sleep 600 & echo ready; wait`, stop(time.Hour), 143},
		"handles SIGTERM":     {`trap 'exit 7' TERM; sleep 600 & echo ready; wait`, stop(time.Hour), 7},
		"outstays its grace":  {`trap '' TERM; ` + family, stop(time.Millisecond), 137},
		"is killed":           {family, (*proc.Process).Kill, 137},
		"kills its own group": {`sleep 600 & echo ready; kill -KILL 0`, (*proc.Process).Wait, 137},
	} {
		t.Run(name, func(t *testing.T) {
			p, wantAllGone := start(t, exec.Command("bash", "-c", tc.script))
			if got := tc.end(p); got != tc.want {
				t.Errorf("exit code %d, want %d", got, tc.want)
			}
			wantAllGone()
		})
	}
}

func TestMissingProgramIsAnError(t *testing.T) {
	if _, err := proc.Start(exec.Command(t.TempDir() + "/absent")); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v, want a missing file", err)
	}
}

func TestDescendantsDieWhenTheParentIsKilled(t *testing.T) {
	const role = "PROC_TEST_PARENT"
	if os.Getenv(role) != "" {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		// The child holds back until Start has returned.
		cmd := exec.Command("bash", "-c", "read -r _; "+family)
		cmd.Stdin, cmd.Stdout = r, os.Stdout
		p, err := proc.Start(cmd)
		if err = errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		p.Wait()
		return
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	p, wantAllGone := start(t, parent)
	p.Signal(syscall.SIGKILL)
	wantAllGone()
}
