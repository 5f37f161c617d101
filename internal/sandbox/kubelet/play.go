package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/proc"
	"github.com/slipway-dev/slipway/internal/sandbox/registry"
)

const terminatedCode, killedCode = 128 + int(syscall.SIGTERM), 128 + int(syscall.SIGKILL)

// launch is what one run of a container is given.
type launch struct {
	stop signal
	// kill ends it with no grace.
	kill signal
	env  map[string]string
	dir  string
	log  *runLog
}

// play runs a container once, and returns how it ended.
func (w *worker) play(c *container, l launch) corev1.ContainerStateTerminated {
	switch c.role {
	case executes:
		code, err := w.execute(c.spec, l)
		if err != nil {
			return corev1.ContainerStateTerminated{ExitCode: 128, Reason: "StartError", Message: err.Error()}
		}
		return exited(code)
	case delegates:
		return w.delegate(c, l)
	case pretends:
		l.log.printf("sandbox: this container is simulated and will succeed; with `slipway sandbox up --run-commands` a job's command really runs")
		select {
		case <-time.After(w.k.pace.job):
			return exited(0)
		case <-l.kill.Done():
			return exited(killedCode)
		case <-l.stop.Done():
			return exited(terminatedCode)
		}
	}
	l.log.printf("sandbox: this container is simulated; %s is not run", c.spec.Image)
	if c.role != prepares {
		<-l.stop.Done()
	}
	// A Job must not take a server that was stopped for one that finished.
	if c.role == serves && w.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return exited(terminatedCode)
	}
	return exited(0)
}

func exited(code int) corev1.ContainerStateTerminated {
	if code == 0 {
		return corev1.ContainerStateTerminated{Reason: "Completed"}
	}
	return corev1.ContainerStateTerminated{ExitCode: int32(code), Reason: "Error"}
}

func (w *worker) delegate(c *container, l launch) corev1.ContainerStateTerminated {
	ready := func() {
		w.change(func() {
			if c.log == l.log && c.status.State.Running != nil {
				c.status.Ready = true
			}
		})
	}
	ctx, cancel := context.WithCancel(l.stop)
	defer cancel()
	if err := w.k.opts.Runtime.Run(ctx, w.pod.DeepCopy(), l.log, ready); err != nil && !l.stop.fired() {
		l.log.printf("sandbox: %v", err)
		return exited(1)
	}
	return exited(0)
}

// execute runs a container's command in a scratch folder, and returns its exit code.
func (w *worker) execute(spec *corev1.Container, l launch) (int, error) {
	dir, err := filepath.Abs(l.dir)
	if err != nil {
		return 0, err
	}
	home, work := filepath.Join(dir, "home"), filepath.Join(dir, "work")
	if err := errors.Join(os.MkdirAll(home, 0o700), os.MkdirAll(work, 0o700)); err != nil {
		return 0, err
	}
	if err := registry.Unpack(l.stop, w.k.opts.Registry, spec.Image, work); err != nil {
		return 0, fmt.Errorf("unpack image %s: %w", spec.Image, err)
	}
	// These come from the image and the runtime, so $(VAR) does not see them.
	env := map[string]string{"PATH": os.Getenv("PATH"), "HOME": home, "HOSTNAME": cmp.Or(w.pod.Spec.Hostname, w.pod.Name)}
	maps.Copy(env, l.env)

	cmd := &exec.Cmd{Dir: work}
	for _, arg := range slices.Concat(spec.Command, spec.Args) {
		cmd.Args = append(cmd.Args, expand(arg, l.env))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	if cmd.Path, err = lookPath(cmd.Args[0], env["PATH"]); err != nil {
		return 0, err
	}

	// With a pipe of our own, the container ends when its command does, and not
	// when the last background process lets go of the output.
	output, input, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = output.Close() }()
	cmd.Stdout, cmd.Stderr = input, input
	process, err := proc.Start(cmd)
	_ = input.Close()
	if err != nil {
		return 0, err
	}
	defer w.admit(spec.Name, cmd, process)()
	defer context.AfterFunc(l.stop, func() { process.Signal(syscall.SIGTERM) })()
	defer context.AfterFunc(l.kill, func() { process.Kill() })()
	go func() {
		<-process.Done()
		_ = output.SetReadDeadline(time.Now().Add(minGrace)) // in case a daemon got away with it
	}()
	_, _ = io.Copy(l.log, output)
	return process.Wait(), nil
}

// lookPath is exec.LookPath on the container's PATH rather than ours.
func lookPath(name, path string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if file, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return file, nil
		}
	}
	return "", fmt.Errorf("exec: %q: %w", name, exec.ErrNotFound)
}
