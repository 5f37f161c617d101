package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/config"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

const shellImage = "busybox:1.37"

func (a *app) shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Open a shell in the cluster",
		Long: `Enter your interactive pod, and start it first if there is none. It stays, with
its files, until 'shell stop' or --time. The exit code is the shell's.`,
		Example: "  slipway shell --cluster c1\n  slipway shell --cluster c1 --gpus-per-task 1 --docker-image python:3.12",
		Args:    positional(0, 0),
	}
	b := &batchFlags{app: a}
	b.defineResources(cmd, config.KeyShellImage, shellImage)
	timeout := duration(3 * time.Minute)
	group(cmd, batchResourceGroup, func(fs *pflag.FlagSet) { fs.Var(&timeout, "timeout", "longest time to wait for the pod to start") })
	b.target = a.batchTargetFlags(cmd, "n")
	cmd.AddCommand(a.shellStopCommand())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		stored, err := a.env.Load()
		if err != nil {
			return err
		}
		c, sh, err := b.openShell(ctx)
		if err != nil || a.dryRun {
			return err
		}
		pod, err := a.awaitShell(ctx, c, sh, time.Duration(timeout))
		if err != nil {
			return err
		}
		command := strings.Fields(cmp.Or(strings.TrimSpace(stored.Configs[config.KeyShellCommand]), "/bin/sh"))
		a.console.Infof("Entering %s. It stays until `slipway shell stop`.", sh.Name)
		return a.enter(ctx, c, pod, command)
	}
	return cmd
}

func checkShellCommand(command string) error {
	if strings.ContainsAny(command, `"'\`) {
		return errors.New("give a program and its arguments, such as /bin/bash -l; they are split at spaces, so quotes and backslashes would mean nothing")
	}
	return nil
}

// openShell finds the user's shell, or submits one.
func (b *batchFlags) openShell(ctx context.Context) (_ *kube.Client, sh batch.Shell, err error) {
	s, err := b.parse(config.KeyShellImage, shellImage, config.KeyShellDir)
	if err != nil {
		return nil, sh, err
	}
	c, err := b.target.connect(ctx)
	if err != nil {
		return nil, sh, err
	}
	if sh, err = batch.FindShell(ctx, c.kube, b.login()); err != nil {
		return nil, sh, err
	}
	if r := b.request; sh.Usable() {
		if r.Image+r.Priority != "" || len(r.Flags)+len(r.Storage) > 0 {
			err = spec.Invalidf("your shell %s is there already, and cannot be changed; enter it without the flags for its image and resources, or run `slipway shell stop` first", sh.Name)
		} else if b.dryRun {
			b.console.Printf("Would enter %s.", sh.Name)
		}
		return c.kube, sh, err
	}
	s.Name = sh.Name
	sub, err := b.prepare(ctx, c, s)
	if err != nil || b.dryRun {
		return nil, sh, err
	}
	if sh.Job != nil {
		if err := batch.Cancel(ctx, c.kube, sh.Job); err != nil {
			return nil, sh, err
		}
	}
	err = sub.Submit(ctx, c.kube)
	sh.Job = sub.Job
	return c.kube, sh, err
}

func (a *app) awaitShell(ctx context.Context, c *kube.Client, sh batch.Shell, timeout time.Duration) (*corev1.Pod, error) {
	ctx, cancel := within(ctx, timeout)
	defer cancel()
	pod, err := sh.Await(ctx, c, a.jobReporter())
	const kept = "It keeps its place: `slipway shell` waits again, and `slipway shell stop` gives it up"
	switch {
	case errors.Is(err, errTimedOut):
		err = exitError{exitTimedOut, fmt.Errorf("shell %s has not started after %s. %s", sh.Name, timeout, kept)}
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("interrupted before shell %s started. %s", sh.Name, kept)
	}
	return pod, err
}

func (a *app) shellStopCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stop", Short: "Delete your interactive pod, with its files", Example: "  slipway shell stop --cluster c1", Args: positional(0, 0)}
	return a.onJobs(cmd, func(ctx context.Context, c *kube.Client, jobs []*batchv1.Job, out *output) error {
		switch sh, err := batch.FindShell(ctx, c, a.login()); {
		case err != nil:
			return err
		case sh.Job == nil:
			a.console.Infof("You have no shell in namespace %s of cluster %s.", c.Namespace, c.Name)
		default:
			jobs = append(jobs, sh.Job)
		}
		return a.cancelJobs(ctx, c, jobs, out)
	})
}
