// Package proc runs child processes that cannot outlive the program that
// started them, on Linux and macOS.
//
// Each child leads a session of its own and has a watcher: a shell that blocks
// on a pipe from this program. The kernel closes that pipe however this program
// ends, SIGKILL included, and the watcher then kills the child's descendants.
// Only a true daemon, which has both left the session and lost its parent, gets
// away.
package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// watcherScript reads the child's pid and waits for the end of its input. It
// freezes the child's group so that the family tree holds still, then kills the
// group, the session and whatever descends from either. Where there is no ps,
// that leaves the group.
const watcherScript = `
read -r child || exit 0
read -r _
kill -s STOP -- "-$child"
family=$(ps -A -o pid= -o ppid= -o pgid= -o sess= | awk -v child="$child" '
	{ parent[$1] = $2; if ($3 == child || $4 == child) doomed[$1] = 1 }
	END {
		do {
			more = 0
			for (p in parent) if (!(p in doomed) && (parent[p] in doomed)) doomed[p] = more = 1
		} while (more)
		for (p in doomed) print p
	}')
kill -s KILL -- "-$child" $family
`

// drainTime bounds the wait for output that a surviving descendant holds open.
const drainTime = time.Second

// Process is a started child. Its methods are safe for concurrent use.
type Process struct {
	child *os.Process
	leash io.Closer // closing it sets the watcher off
	done  chan struct{}
	code  int
}

// Start starts cmd and takes over waiting for it. When the child exits, what
// it left running is killed, as in a container. Start replaces cmd.SysProcAttr.
func Start(cmd *exec.Cmd) (*Process, error) { return start(cmd, false) }

// StartOnTerminal is Start for a child whose standard input is to be its controlling terminal.
func StartOnTerminal(cmd *exec.Cmd) (*Process, error) { return start(cmd, true) }

func start(cmd *exec.Cmd, terminal bool) (*Process, error) {
	watcher := exec.Command("/bin/sh", "-c", watcherScript)
	watcher.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// Its own session keeps the watcher clear of signals meant for our group.
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	leash, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a watcher for %s: %w", cmd.Path, err)
	}
	sweep := func() {
		_ = leash.Close()
		_ = watcher.Wait() // it fails when nothing was left to kill
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
	cmd.WaitDelay = drainTime
	if err := cmd.Start(); err != nil {
		sweep()
		return nil, err
	}
	if _, err := fmt.Fprintln(leash, cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		sweep()
		return nil, fmt.Errorf("hand %s to its watcher: %w", cmd.Path, err)
	}

	p := &Process{child: cmd.Process, leash: leash, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the exit code says it all
		p.code = exitCode(cmd.ProcessState)
		sweep()
	}()
	return p, nil
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.child.Pid }

// Signal sends sig to the child alone, as a container runtime does. A child
// that has exited is left in peace.
func (p *Process) Signal(sig os.Signal) { _ = p.child.Signal(sig) }

// Done is closed once the child has exited and its descendants were killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done and returns the exit code, which is 128 plus the signal's
// number for a child that a signal ended.
func (p *Process) Wait() int {
	<-p.done
	return p.code
}

// Kill kills the child and its descendants, and returns the exit code.
func (p *Process) Kill() int {
	_ = p.leash.Close()
	return p.Wait()
}

// Stop sends SIGTERM, kills what is left after grace, and returns the exit code.
func (p *Process) Stop(grace time.Duration) int {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	return p.Kill()
}
