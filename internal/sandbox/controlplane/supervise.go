package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway-dev/slipway/internal/sandbox/proc"
)

const (
	pollInterval = 50 * time.Millisecond
	// startTimeout leaves room for a machine that is busy with much else.
	startTimeout = 3 * time.Minute
	logTailLines = 5
)

// keep runs a program in the background until ctx ends.
func (p *Plane) keep(ctx context.Context, prog program) {
	p.running.Go(func() { p.run(ctx, prog) })
}

// run runs a program until ctx ends. If it exits before that, the control plane
// ends with it: half of one would only hang its clients.
func (p *Plane) run(ctx context.Context, prog program) {
	logPath := p.path(prog.name + ".log")
	logFile, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		p.end(err)
		return
	}
	defer func() { _ = logFile.Close() }()
	cmd := exec.Command(p.options.Components.Program(prog.file), prog.args...)
	cmd.Dir = p.options.Dir
	cmd.Env = []string{} // the user's proxy, KUBECONFIG and ETCD_* settings must not apply
	cmd.Stdout, cmd.Stderr = logFile, logFile
	process, err := proc.Start(cmd)
	if err != nil {
		p.end(fmt.Errorf("start %s: %w", prog.name, err))
		return
	}
	select {
	case <-ctx.Done():
		process.Kill()
	case <-process.Done():
		p.end(fmt.Errorf("%s exited with status %d; its log ends:\n%s", prog.name, process.Wait(), tail(logPath)))
	}
}

func tail(path string) []byte {
	text, _ := os.ReadFile(path)
	lines := bytes.SplitAfter(bytes.TrimSpace(text), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-logTailLines):], nil)
}

// await polls until check passes.
func (p *Plane) await(what string, check func(context.Context) error) error {
	var last error
	if wait.PollUntilContextTimeout(p.life, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("gave up waiting for %s: %w", what, last)
	}
	return nil
}

func (p *Plane) etcdListens(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.path(etcdSocket))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (p *Plane) apiServerReady(ctx context.Context) error {
	return p.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

func (p *Plane) defaultAccountExists(ctx context.Context) error {
	_, err := p.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}
