package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/config"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

const batchImage = "ubuntu:22.04"

func (a *app) batchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "batch SCRIPT [-- ARGUMENT...]",
		Short: "Submit a Slurm script",
		Long: `Submit a Slurm script, and print the job's name. The script's #SBATCH lines are
honoured, flags win over them, and it gets the SLURM_* variables.`,
		Example: "  slipway batch sweep.sh --cluster c1 --array 0-99%10 --gpus-per-task 1",
	}
	b := a.scriptFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, job, err := b.submit(cmd.Context(), args)
		if job != nil {
			a.console.Printf("%s", job.Name)
			a.console.Infof("Follow it with: %s --follow", b.target.jobCommand("logs", job.Name))
		}
		return err
	}
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SCRIPT [-- ARGUMENT...]",
		Short: "Run a Slurm script and print its output",
		Long: `Submit a Slurm script as batch does, print its output, and remove the job however
it ends. The exit code is 0 if it succeeded, 125 if it failed, and 124 if the
time ran out.`,
		Example: "  slipway run check.sh --cluster c1 --gpus-per-task 8 --timeout 10m",
	}
	b := a.scriptFlags(cmd)
	var timeout duration
	group(cmd, scriptGroup, func(fs *pflag.FlagSet) {
		fs.Var(&timeout, "timeout", "longest time to wait, in the queue too (default: no limit)")
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, job, err := b.submit(cmd.Context(), args)
		if job == nil {
			return err
		}
		outcome := a.runToEnd(cmd.Context(), c, job, time.Duration(timeout))
		// The job goes after Ctrl-C too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), time.Minute)
		defer cancel()
		if err := batch.Cancel(ctx, c, job); err != nil {
			return errors.Join(outcome, fmt.Errorf("%w\nRemove the job with: %s", err, b.target.jobCommand("cancel", job.Name)))
		}
		if cmd.Context().Err() != nil {
			return fmt.Errorf("interrupted; job %s was removed", job.Name)
		}
		return outcome
	}
	return cmd
}

const scriptGroup = "Script"

func (a *app) scriptFlags(cmd *cobra.Command) *batchFlags {
	b := &batchFlags{app: a}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash > 0 {
			args = args[:dash]
		}
		return positional(1, 1)(cmd, args)
	}
	group(cmd, scriptGroup, func(fs *pflag.FlagSet) {
		b.slurm(fs, "array", "a", "`indexes` of an array, such as 0-15, 1,3,5-9:2 or 0-99%10")
		b.slurm(fs, "job-name", "J", "`name` of the job (default: the script's)")
		b.slurm(fs, "nodes", "N", "`number` of pods that run the script; with an array, the most at once")
		b.slurm(fs, "ntasks", "n", "`number` of tasks, which srun starts")
		b.slurm(fs, "chdir", "D", "`folder` in the container to run in")
		b.slurm(fs, "input", "", "`file` in the container to read standard input from")
		b.slurm(fs, "output", "o", "`file` in the container to copy the output to, with %j, %A, %a and so on")
		b.slurm(fs, "error", "e", "`file` in the container for standard error (default: with the output)")
		fs.BoolVar(&b.request.Lenient, "ignore-unknown-flags", false, "only warn of #SBATCH lines that cannot be honoured")
	})
	b.defineResources(cmd, config.KeyBatchImage, batchImage)
	group(cmd, batchResourceGroup, func(fs *pflag.FlagSet) {
		b.slurm(fs, "mem-per-cpu", "", "`memory` for each CPU")
		b.slurm(fs, "mem-per-gpu", "", "`memory` for each GPU")
		b.slurm(fs, "mem-per-task", "", "`memory` for each task")
	})
	b.target = a.batchTargetFlags(cmd, "")
	return b
}

// submit returns no job on a dry run.
func (b *batchFlags) submit(ctx context.Context, args []string) (*kube.Client, *batchv1.Job, error) {
	script, err := manifest.ReadFile(args[0])
	if err != nil {
		return nil, nil, spec.Invalidf("%v", err)
	}
	// Scripts expect a number, and nothing counts jobs. Eight digits keep the names alike.
	b.request.ID = 10_000_000 + rand.IntN(80_000_000)
	b.request.File, b.request.Script, b.request.Args = args[0], string(script), args[1:]
	s, err := b.parse(config.KeyBatchImage, batchImage, config.KeyBatchDir)
	if err != nil {
		return nil, nil, err
	}
	c, err := b.target.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	sub, err := b.prepare(ctx, c, s)
	if err != nil || b.dryRun {
		return nil, nil, err
	}
	if err := sub.Submit(ctx, c.kube); err != nil {
		return nil, nil, err
	}
	b.console.Infof("Submitted job %s to queue %s of cluster %s.", sub.Job.Name, sub.Queue(), c.kube.Name)
	return c.kube, sub.Job, nil
}

// runToEnd prints a job's output, and returns the error that sets the exit code.
func (a *app) runToEnd(ctx context.Context, c *kube.Client, job *batchv1.Job, timeout time.Duration) error {
	ctx, cancel := within(ctx, timeout)
	defer cancel()
	status, err := batch.Follow(ctx, c, job, a.jobOutput(false), a.jobReporter())
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errTimedOut):
		return exitError{exitTimedOut, fmt.Errorf("gave up on job %s after %s", job.Name, timeout)}
	case err != nil:
		return err
	case status.State == workload.Failed:
		return exitError{exitWorkloadFailed, fmt.Errorf("job %s failed: %s", job.Name, status.Reason)}
	}
	a.console.Infof("Job %s succeeded.", job.Name)
	return nil
}

// within ends a context with errTimedOut. A timeout of 0 is none.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, errTimedOut)
}

func (a *app) jobOutput(asJSON bool) batch.Output {
	return batch.Output{Emit: a.linePrinter(asJSON), Notef: a.console.Infof}
}

// jobReporter says why a job is not running, each time that changes.
func (a *app) jobReporter() func(batch.Status) {
	var shown string
	return func(s batch.Status) {
		if line := fmt.Sprintf("%s is %s: %s", s.Name, s.State, s.Reason); line != shown && s.Reason != "" {
			shown = line
			a.console.Infof("%s", line)
		}
	}
}

// jobCommand writes out a job command that is aimed where this one is.
func (t *workloadTarget) jobCommand(verb, name string) string {
	return workload.Commander(t.command).OfBatch(verb, name)
}
