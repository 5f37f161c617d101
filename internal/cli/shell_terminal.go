package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/ui"
)

// enter joins the console to a command in a pod, with a terminal there if there is one here.
func (a *app) enter(ctx context.Context, c *kube.Client, pod *corev1.Pod, command []string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The user has asked to hand the terminal to the pod, as with ssh.
	streams := remotecommand.StreamOptions{Stdin: a.console.In, Stdout: ui.Unguarded(a.console.Out), Stderr: ui.Unguarded(a.console.Err)}
	if in, ok := a.console.In.(*os.File); ok && ui.IsTerminal(in) && ui.IsTerminal(a.console.Out) {
		fd := int(in.Fd())
		before, err := term.MakeRaw(fd)
		if err != nil {
			return fmt.Errorf("put the terminal in raw mode: %w", err)
		}
		defer func() { _ = term.Restore(fd, before) }()
		sizes := terminalSizes{fd, make(chan os.Signal, 1), ctx.Done()}
		sizes.changed <- syscall.SIGWINCH
		signal.Notify(sizes.changed, syscall.SIGWINCH)
		defer signal.Stop(sizes.changed)
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, sizes
	}
	err := c.Exec(ctx, pod, command, streams)
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return exitError{exit.Code, errSilent}
	}
	return err
}

// terminalSizes gives a terminal's size each time that it changes.
type terminalSizes struct {
	fd      int
	changed chan os.Signal
	done    <-chan struct{}
}

func (t terminalSizes) Next() *remotecommand.TerminalSize {
	select {
	case <-t.done:
		return nil
	case <-t.changed:
		width, height, _ := term.GetSize(t.fd) // A terminal that will not say has no size.
		return &remotecommand.TerminalSize{Width: uint16(max(width, 0)), Height: uint16(max(height, 0))}
	}
}
