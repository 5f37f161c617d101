package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/storage"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadCreateCommand() *cobra.Command {
	return a.submitCommand(false, &cobra.Command{
		Use:   "create NAME",
		Short: "Submit a job that runs a command on every machine",
		Long: `Submit a job that runs a command on every machine. It waits in its queue until
there is room. A job that could never run on the cluster is refused.`,
		Example: `  slipway workload create train --cluster c1 --tpu-type v6e-16 --num-slices 2 \
    --docker-image gcr.io/my-project/trainer --command 'python3 train.py'`,
	})
}

func (a *app) workloadCreatePathwaysCommand() *cobra.Command {
	return a.submitCommand(true, &cobra.Command{
		Use:   "create-pathways NAME",
		Short: "Submit a Pathways job, in which one head drives all the slices",
		Long: `Submit a Pathways job. The command runs once, in a head on the cluster's CPU
pool, and drives workers on all the slices.`,
		Example: `  slipway workload create-pathways train --cluster c1 --tpu-type v6e-16 \
    --docker-image gcr.io/my-project/trainer --command 'python3 train.py'`,
	})
}

// submit is one run of a create command.
type submit struct {
	*app
	job    workloadFlags
	target *workloadTarget
	out    *output
	image  *imageBuild

	experiment experiment

	offline, wait, follow bool
	timeout               duration
	manifestFile          string
}

func (a *app) submitCommand(pathways bool, cmd *cobra.Command) *cobra.Command {
	s := &submit{app: a}
	s.job.defineJob(cmd)
	s.target = a.workloadTargetFlags(cmd)
	group(cmd, "Submitting", func(fs *pflag.FlagSet) {
		fs.BoolVar(&s.wait, "wait", false, "wait for the job to end, and exit as 'workload wait' does")
		fs.BoolVarP(&s.follow, "follow", "f", false, "print the job's output while waiting for it to end")
		fs.Var(&s.timeout, "timeout", "longest time to wait (default: no limit)")
		fs.BoolVar(&s.offline, "offline", false, "with --dry-run, print the JobSet without reading any cluster")
		fs.StringVar(&s.manifestFile, "output-manifest-file", "", "also save the JobSet in this `file`")
		s.experiment.define(fs)
	})
	s.job.definePathways(cmd, pathways)
	s.job.defineOptions(cmd)
	s.out = a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.job.blame(s.run(cmd.Context(), args)) }
	return cmd
}

func (s *submit) run(ctx context.Context, args []string) error {
	w, err := s.job.spec(args)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.checkFlags(w), s.experiment.check(w, s.target.context != ""), s.target.resolve()); err != nil {
		return err
	}
	w.Team = s.target.team
	if s.image, err = s.newImageBuild(ctx, w); err != nil {
		return err
	}
	if s.offline {
		return s.render(w)
	}
	// What is wrong with the job on any cluster is said before one is looked for.
	if _, err := workload.JobSet(w, workload.Facts{}); err != nil && w.Type != "" {
		return err
	}
	s.image.start(ctx, w, s.ownFiles())
	c, err := s.target.connect(ctx)
	if err != nil {
		return err
	}
	s.image.locate(ctx, c)
	if w.Type == "" {
		if w.Type, err = workload.OnlyType(ctx, c.kube, c.cluster); err != nil {
			return err
		}
		if err := w.Validate().Err(); err != nil {
			return err
		}
		s.console.Infof("Using the cluster's only type, %s.", w.Type)
	}
	if err := s.experiment.find(ctx, c, w); err != nil {
		return err
	}
	var bucket string
	if needsScratch(w) {
		bucket = gcp.ScratchBucket(c.cluster.Ref.Project, spec.Region(c.cluster.Ref.Location))
		w.Pathways.Scratch = scratchPath(bucket, w)
	}
	snapshot, err := workload.Observe(ctx, c.kube, c.cluster, w)
	if err != nil {
		return err
	}
	sub, err := workload.Plan(w, snapshot)
	if err != nil {
		return err
	}
	if s.dryRun {
		if err := s.image.finish(ctx, c, w, sub); err != nil {
			return err
		}
		if snapshot.Existing != nil {
			s.console.Warnf("workload %s exists, and would have to be replaced", w.Name)
		}
		if sub.Verdict != nil {
			s.console.Infof("If submitted now: %s", sub.Verdict.Text)
		}
		return s.show(sub)
	}
	if err := s.send(ctx, c, w, sub, snapshot.Existing, bucket); err != nil {
		return err
	}
	return s.report(ctx, c, w, sub)
}

func (s *submit) checkFlags(w *spec.Workload) error {
	switch {
	case s.offline && !s.dryRun:
		return spec.Invalidf("--offline only prints the JobSet, so it needs --dry-run")
	case s.offline && w.Type == "":
		return spec.Invalidf("--offline reads no cluster, so it needs --tpu-type or --device-type")
	case s.timeout != 0 && !s.wait && !s.follow:
		return spec.Invalidf("--timeout limits the wait, so it needs --wait or --follow")
	case s.follow && s.out.json:
		return spec.Invalidf("--follow and -o json would both write to standard output; use --wait with -o json")
	case needsScratch(w) && s.target.context != "" && !s.offline:
		return spec.Invalidf("--pathways-gcs-location is required with --context, where there is no project to make a bucket in")
	}
	return nil
}

func needsScratch(w *spec.Workload) bool { return w.Pathways != nil && w.Pathways.Scratch == "" }

func scratchPath(bucket string, w *spec.Workload) string {
	return "gs://" + bucket + "/pathways/" + w.Name
}

// render prints the job as it would be on a default cluster.
func (s *submit) render(w *spec.Workload) error {
	sub := &workload.Submission{}
	if needsScratch(w) {
		ref, err := s.target.defaults()
		if err != nil {
			return err
		}
		bucket := gcp.ScratchBucket(ref.Project, spec.Region(ref.Location))
		if ref.Project == "" || ref.Location == "" {
			bucket = "YOUR-BUCKET"
			s.console.Warnf("gs://%s is a placeholder; give --pathways-gcs-location, or --project and --zone", bucket)
		}
		w.Pathways.Scratch = scratchPath(bucket, w)
	}
	facts := workload.Facts{Namespace: cmp.Or(s.target.namespace, queue.Namespace), Mounts: storage.Guess(w.Storage)}
	for _, m := range facts.Mounts {
		s.console.Warnf("--offline reads no cluster, so the mount of storage %s, claim %s at %s, is a placeholder", m.Name, m.Claim, m.Path)
	}
	err := s.assumeExperiment(w)
	if err != nil {
		return err
	}
	if sub.JobSet, err = workload.JobSet(w, facts); err != nil {
		return err
	}
	return s.show(sub)
}

// show is the result of a dry run. The manifest file is part of that result, so it is written too.
func (s *submit) show(sub *workload.Submission) error {
	s.warn(sub)
	if err := s.save(sub); err != nil {
		return err
	}
	return s.out.print(sub.Object(), func() error { return manifest.Encode(s.console.Out, sub.Objects()) })
}

func (s *submit) warn(sub *workload.Submission) {
	for _, warning := range sub.Warnings {
		s.console.Warnf("%s", warning)
	}
}

func (s *submit) save(sub *workload.Submission) error {
	if s.manifestFile == "" {
		return nil
	}
	var text bytes.Buffer
	if err := manifest.Encode(&text, sub.Objects()); err != nil {
		return err
	}
	// The job's environment may hold secrets.
	if err := os.WriteFile(s.manifestFile, text.Bytes(), 0o600); err != nil {
		return spec.Invalidf("--output-manifest-file: %v", err)
	}
	return nil
}

// send submits the job. Where anything else is changed on the way, the cluster first agrees to take it.
func (s *submit) send(ctx context.Context, c connection, w *spec.Workload, sub *workload.Submission, old *workload.Status, bucket string) error {
	defer s.warn(sub)
	if s.image != nil || old != nil || bucket != "" || s.experiment.wanted || w.Patch != nil || s.manifestFile != "" {
		if err := sub.Check(ctx, c.kube, w); err != nil {
			return err
		}
	}
	if old != nil && !s.yes {
		if err := s.console.Confirm(ctx, fmt.Sprintf("Workload %s exists (%s). Delete it, with its logs, and submit this one?", w.Name, old.State)); err != nil {
			return fmt.Errorf("workload %s exists (%s) and would be replaced: %w", w.Name, old.State, err)
		}
	}
	if err := s.image.finish(ctx, c, w, sub); err != nil {
		return err
	}
	if err := s.save(sub); err != nil {
		return err
	}
	if bucket != "" {
		ref := c.cluster.Ref
		created, err := c.cloud.EnsureBucket(ctx, ref.Project, spec.Region(ref.Location), bucket)
		if err != nil {
			return fmt.Errorf("%w\nTo keep Pathways' temporary files in another bucket, pass --pathways-gcs-location", err)
		}
		if created {
			s.console.Infof("Created bucket gs://%s in project %s for Pathways' temporary files.", bucket, ref.Project)
		}
	}
	if err := s.image.push(ctx); err != nil {
		return err
	}
	if err := s.createExperiment(ctx, c); err != nil {
		return err
	}
	if old != nil {
		if err := s.await(ctx, "delete the old "+w.Name, func(ctx context.Context) error { return workload.Vacate(ctx, c.kube, *old) }); err != nil {
			return err
		}
	}
	return sub.Submit(ctx, c.kube, w)
}

func (s *submit) report(ctx context.Context, c connection, w *spec.Workload, sub *workload.Submission) error {
	submitted := fmt.Sprintf("Submitted workload %s to queue %s of cluster %s.", w.Name, sub.Queue, c.kube.Name)
	if sub.Verdict != nil {
		submitted += "\n" + sub.Verdict.Text
	}
	if w.Headless() {
		submitted += fmt.Sprintf("\nOnce it runs, pods in its namespace reach the proxy at grpc://%s:%d.", workload.HeadHost(w.Name), workload.ProxyPort)
	}
	if s.wait || s.follow {
		s.console.Infof("%s", submitted)
		return s.target.wait(ctx, c.kube, w.Name, waitOptions{timeout: time.Duration(s.timeout), follow: s.follow, out: s.out})
	}
	result := struct {
		Name      string           `json:"name"`
		Namespace string           `json:"namespace"`
		Cluster   string           `json:"cluster"`
		Queue     string           `json:"queue"`
		Verdict   *explain.Verdict `json:"verdict,omitempty"`
	}{w.Name, c.kube.Namespace, c.kube.Name, sub.Queue, sub.Verdict}
	return s.out.print(result, func() error {
		s.console.Printf("%s", submitted)
		s.console.Infof("Follow it with: %s --follow", s.target.command("logs", w.Name))
		return nil
	})
}
