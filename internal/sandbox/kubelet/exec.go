package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"k8s.io/client-go/tools/cache"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/slipway-dev/slipway/internal/sandbox/proc"
)

// room is a container whose command is running. Others run beside it, in its folder and with its environment.
type room struct {
	dir   string
	env   []string
	ended <-chan struct{}
}

// admit opens a container to exec, and returns what closes it.
func (w *worker) admit(name string, cmd *exec.Cmd, process *proc.Process) func() {
	w.rooms.Store(name, room{cmd.Dir, cmd.Env, process.Done()})
	return func() { w.rooms.Delete(name) }
}

func (k *Kubelet) serveExec(w http.ResponseWriter, r *http.Request) {
	options, err := remotecommand.NewOptions(r)
	command := r.URL.Query()["command"]
	if err != nil || len(command) == 0 {
		http.Error(w, "exec needs a command, and one of stdin, stdout and stderr", http.StatusBadRequest)
		return
	}
	k.mu.Lock()
	worker := k.workers[cache.NewObjectName(r.PathValue("namespace"), r.PathValue("pod"))]
	k.mu.Unlock()
	if worker == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}
	const idle, setUp = 4 * time.Hour, 30 * time.Second // the kubelet's defaults
	remotecommand.ServeExec(w, r, worker, worker.pod.Name, string(worker.pod.UID), r.PathValue("container"), command, options,
		idle, setUp, remotecommand.SupportedStreamingProtocols)
}

// ExecInContainer runs a command until it or the container ends.
func (w *worker) ExecInContainer(ctx context.Context, _, _, name string, command []string,
	in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	r, err := w.roomOf(ctx, name)
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Args: command, Dir: r.dir, Env: r.env}
	path, _ := strings.CutPrefix(r.env[slices.IndexFunc(r.env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })], "PATH=")
	if cmd.Path, err = lookPath(command[0], path); err != nil {
		return err
	}
	var code int
	if tty {
		code, err = r.runOnTerminal(cmd, in, out, resize)
	} else {
		code, err = r.runOnPipes(cmd, in, out, errOut)
	}
	if err == nil && code != 0 {
		err = utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: code}
	}
	return err
}

// roomOf allows for a container that is reported as running a moment before its command has started.
func (w *worker) roomOf(ctx context.Context, name string) (room, error) {
	for {
		if r, ok := w.rooms.Load(name); ok {
			return r.(room), nil
		}
		w.mu.Lock()
		coming := slices.ContainsFunc(w.mains, func(c *container) bool {
			return c.spec.Name == name && c.role == executes && c.status.State.Running != nil
		})
		w.mu.Unlock()
		if !coming || ctx.Err() != nil {
			return room{}, errors.New("the container runs no process: the sandbox runs only workloads' commands, and only with `slipway sandbox up --run-commands`")
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (r room) runOnPipes(cmd *exec.Cmd, in io.Reader, out, errOut io.Writer) (int, error) {
	cmd.Stdout, cmd.Stderr = out, errOut
	if in != nil {
		// With a pipe of our own, the command's end does not wait for that of its input.
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() {
			_, _ = io.Copy(pipe, in)
			_ = pipe.Close()
		}()
	}
	process, err := proc.Start(cmd)
	if err != nil {
		return 0, err
	}
	return r.wait(process), nil
}

func (r room) runOnTerminal(cmd *exec.Cmd, in io.Reader, out io.Writer, resize <-chan remotecommand.TerminalSize) (int, error) {
	master, terminal, err := pty.Open()
	if err != nil {
		return 0, err
	}
	// Setsize takes the bare descriptor, which another file may have once this one is closed.
	var inUse sync.Mutex
	defer func() {
		inUse.Lock()
		defer inUse.Unlock()
		_ = master.Close()
	}()
	go func() {
		for size := range resize {
			inUse.Lock()
			_ = pty.Setsize(master, &pty.Winsize{Cols: size.Width, Rows: size.Height})
			inUse.Unlock()
		}
	}()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.Env = append([]string{"TERM=xterm"}, cmd.Env...)
	process, err := proc.StartOnTerminal(cmd)
	if _ = terminal.Close(); err != nil {
		return 0, err
	}
	if in != nil {
		go func() {
			_, _ = io.Copy(master, in)
			process.Kill() // The client has hung up.
		}()
	}
	if out == nil {
		out = io.Discard
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(out, master)
	}()
	code := r.wait(process)
	select {
	case <-copied:
	case <-time.After(minGrace):
	}
	return code, nil
}

func (r room) wait(process *proc.Process) int {
	select {
	case <-process.Done():
	case <-r.ended:
	}
	return process.Kill()
}
