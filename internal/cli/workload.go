package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

func (a *app) workloadCommand() *cobra.Command {
	return parent("workload", "Submit training jobs and follow them",
		a.workloadCreateCommand(), a.workloadCreatePathwaysCommand(), a.workloadListCommand(),
		a.workloadDescribeCommand(), a.workloadWhyCommand(), a.workloadLogsCommand(), a.workloadWaitCommand(),
		a.workloadSuspendCommand(), a.workloadResumeCommand(), a.workloadDeleteCommand())
}

// workloadTarget is the flags that say where a workload is.
type workloadTarget struct {
	*target
	team string
}

func (a *app) workloadTargetFlags(cmd *cobra.Command) *workloadTarget {
	t := &workloadTarget{target: a.targetFlags(cmd)}
	group(cmd, targetGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&t.team, "team", "", "`name` of the team whose namespace and queue to use")
	})
	return t
}

// resolve turns --team into the namespace that it stands for.
func (t *workloadTarget) resolve() error {
	if t.team != "" {
		if err := spec.CheckName(t.team, spec.MaxGKEName); err != nil {
			return spec.Invalidf("--team: %v", err)
		}
		if t.namespace = cmp.Or(t.namespace, t.team); t.namespace != t.team {
			return spec.Invalidf("--team %s means namespace %s; leave out --namespace", t.team, t.team)
		}
	}
	return t.check()
}

func (t *workloadTarget) connect(ctx context.Context) (connection, error) {
	if err := t.resolve(); err != nil {
		return connection{}, err
	}
	return t.target.connect(ctx)
}

// list returns the workloads of a namespace, or of all if that is empty.
func (t *workloadTarget) list(ctx context.Context, c *kube.Client, namespace string) ([]workload.Status, error) {
	all, err := workload.List(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	return all, t.checkTeam(ctx, c, len(all))
}

// checkTeam is for a command that found no jobs: a team that does not exist must not read as one that is idle.
func (t *workloadTarget) checkTeam(ctx context.Context, c *kube.Client, found int) error {
	if t.team == "" || found > 0 {
		return nil
	}
	return nameFlags(workload.CheckTeam(ctx, c, t.team), nil)
}

// reach checks an existing workload's name, and connects to its cluster.
func (t *workloadTarget) reach(ctx context.Context, n *workloadName, args []string) (name string, c connection, err error) {
	if name, err = n.existing(args); err == nil {
		c, err = t.connect(ctx)
	}
	return name, c, err
}

// command writes out a workload command that is aimed where this one is.
func (t *workloadTarget) command(verb, name string) string {
	line := "slipway"
	if t.app.sandbox {
		line += " --sandbox"
	}
	line += " workload " + verb + " " + name
	for _, f := range [][2]string{{"cluster", t.cluster}, {"project", t.project}, {"zone", t.zone}, {"context", t.context}, {"namespace", t.namespace}} {
		if f[1] != "" {
			line += " --" + f[0] + " " + shellWord(f[1])
		}
	}
	return line
}

// workloadName is the --workload flag, for which the first argument may stand.
type workloadName struct{ flag string }

func workloadNameFlag(cmd *cobra.Command) *workloadName {
	n := &workloadName{}
	cmd.Args = positional(0, 1)
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&n.flag, "workload", "", "`name` of the workload, in place of the argument")
	})
	return n
}

const workloadGroup = "Workload"

func (n *workloadName) get(args []string) (string, error) {
	name := cmp.Or(append(args, n.flag)...)
	switch {
	case name == "":
		return "", spec.Invalidf("name the workload, as an argument or with --workload")
	case n.flag != "" && n.flag != name:
		return "", spec.Invalidf("unexpected argument %q: --workload already names %s, and a value with spaces needs quotes", name, n.flag)
	}
	return name, nil
}

// existing is get for a workload that anyone may have made, under any name that Kubernetes allows.
func (n *workloadName) existing(args []string) (string, error) {
	name, err := n.get(args)
	if err == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
		err = spec.Invalidf("%q is not the name of a workload: one has lower-case letters, digits and hyphens", name)
	}
	return name, err
}

// shellWord quotes text where a shell would not take it as it is.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.:/@") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
