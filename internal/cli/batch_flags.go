package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/manifest"
)

// batchTargetFlags is workloadTargetFlags with a choice of --namespace's letter, since Slurm's -n is --ntasks.
func (a *app) batchTargetFlags(cmd *cobra.Command, letter string) *workloadTarget {
	t := &workloadTarget{target: a.contextFlags(cmd)}
	group(cmd, targetGroup, func(fs *pflag.FlagSet) {
		fs.StringVarP(&t.namespace, "namespace", letter, "", "Kubernetes `namespace` (default: the context's, or default)")
		fs.StringVar(&t.team, "team", "", "`name` of the team whose namespace and queue to use")
	})
	refuse(cmd, "a kind cluster is reached like any other, with --context kind-NAME", "kind-cluster")
	return t
}

// batchFlags is what batch, run and shell share.
type batchFlags struct {
	*app
	request batch.Request
	target  *workloadTarget
}

// slurmFlag stands for one of sbatch's options.
type slurmFlag struct {
	settings     *[]batch.Setting
	flag, option string
}

func (f slurmFlag) Type() string   { return "string" }
func (f slurmFlag) String() string { return "" }

func (f slurmFlag) Set(value string) error {
	*f.settings = append(*f.settings, batch.Setting{Name: f.option, Value: value, Where: "--" + f.flag})
	return nil
}

func (b *batchFlags) slurm(fs *pflag.FlagSet, name, letter, usage string) {
	option := cmp.Or(map[string]string{"queue": "partition", "device-type": "constraint"}[name], name)
	fs.VarP(slurmFlag{&b.request.Flags, name, option}, name, letter, usage)
}

const batchResourceGroup = "Resources"

func (b *batchFlags) defineResources(cmd *cobra.Command, imageKey, image string) {
	group(cmd, batchResourceGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&b.request.Image, "docker-image", "", "`image` to run (default: slipway config's "+imageKey+", then "+image+")")
		b.slurm(fs, "cpus-per-task", "c", "`number` of CPUs for each task")
		b.slurm(fs, "gpus-per-task", "", "`GPUs` for each task: COUNT, MODEL:COUNT or RESOURCE:COUNT")
		b.slurm(fs, "mem", "", "`memory` for each node, such as 16G")
		b.slurm(fs, "time", "t", "`limit` on the run: MINUTES, H:M:S or D-H:M:S")
		b.slurm(fs, "device-type", "", "`type` of machine (default: the queue's first that fits)")
		b.slurm(fs, "queue", "", "`name` of the LocalQueue, which is Slurm's partition")
		fs.StringVar(&b.request.Priority, "priority", "", "priority `class`: very-low, low, medium (default), high or very-high")
		fs.StringArrayVar(&b.request.Storage, "storage", nil, "`name` of a storage to mount (repeatable)")
	})
}

// parse completes the request from the user's settings, and checks it.
func (b *batchFlags) parse(imageKey, image, dirKey string) (*batch.Spec, error) {
	stored, err := b.env.Load()
	if err := cmp.Or(err, b.target.resolve()); err != nil {
		return nil, err
	}
	r := b.request
	r.Image, r.WorkingDir = cmp.Or(r.Image, stored.Configs[imageKey], image), stored.Configs[dirKey]
	r.Team, r.User, r.Getenv = b.target.team, b.login(), b.env
	r.Host, _ = os.Hostname() // It is only a variable's value.
	s, err := batch.Parse(r)
	if err != nil {
		return nil, nameFlags(err, nil)
	}
	b.warnAll(s.Warnings)
	return s, nil
}

func (a *app) login() string {
	name := cmp.Or(a.env("USER"), a.env("LOGNAME"))
	if current, err := user.Current(); err == nil {
		name = cmp.Or(name, current.Username)
	}
	return name
}

func (b *batchFlags) warnAll(warnings []string) {
	for _, warning := range warnings {
		b.console.Warnf("%s", warning)
	}
}

// prepare fits a job to the cluster. On a dry run it prints the job.
func (b *batchFlags) prepare(ctx context.Context, c connection, s *batch.Spec) (*batch.Submission, error) {
	sub, err := s.Prepare(ctx, c.kube, c.cluster)
	if err != nil {
		return nil, nameFlags(err, nil)
	}
	if b.warnAll(sub.Warnings); b.dryRun {
		err = manifest.Encode(b.console.Out, sub.Objects())
	}
	return sub, err
}
