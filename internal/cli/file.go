package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying a cluster file would change",
		Long: `Compare a cluster file with what the cloud and the cluster report, and show what
would be added, changed and removed. Nothing is written.`,
		Example: "  slipway plan -f cluster.yaml\n  slipway plan -f cluster.yaml --exit-code -o json",
		Args:    positional(0, 0),
	}
	f, out := a.fileFlags(cmd), a.outputFlag(cmd)
	prune := pruneFlag(cmd)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 3 if there are changes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := f.converge(cmd.Context(), convergence{out: out, planOnly: true, prune: *prune})
		if err == nil && *exitCode && len(p.Changes()) > 0 {
			return exitError{exitChanges, errSilent}
		}
		return err
	}
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Bring a cluster to what its file says",
		Long: `Bring a cluster to what its file says, creating it if need be. Whatever would be
destroyed or overridden is listed, and asked about, first. After a failure or an
interruption, the same command carries on.`,
		Example: "  slipway apply -f cluster.yaml\n  slipway apply -f addons.yaml --context my-cluster",
		Args:    positional(0, 0),
	}
	f, out := a.fileFlags(cmd), a.outputFlag(cmd)
	prune := pruneFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, err := f.converge(cmd.Context(), convergence{out: out, prune: *prune})
		return err
	}
	return cmd
}

func pruneFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("prune", nil, "also delete `KIND/NAME`, which has left the file and would be kept for the data in it (repeatable)")
}

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the Kubernetes objects that a cluster file comes to",
		Long: `Print the file's own manifests and its queues, as they would be on a new cluster.
It needs no cluster, project or credentials. Controllers and charts are left out.`,
		Example: "  slipway render -f cluster.yaml",
		Args:    positional(0, 0),
	}
	f, asJSON := a.fileFlags(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		file, err := f.load(cmd.Context())
		if err != nil {
			return err
		}
		objects, notes, err := cluster.Render(cmd.Context(), a.loader(), file.Cluster)
		if err != nil {
			return file.Explain(err)
		}
		for _, note := range notes {
			a.console.Infof("note: %s", note)
		}
		if *asJSON {
			return a.console.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": append([]*unstructured.Unstructured{}, objects...)})
		}
		return manifest.Encode(a.console.Out, objects)
	}
	return cmd
}

// formatFlag is -o for a command whose result is YAML. It reports whether JSON was asked for.
func formatFlag(cmd *cobra.Command) *bool {
	asJSON := new(false)
	cmd.Flags().FuncP("output", "o", "`format` of the result: yaml or json", func(format string) error {
		if *asJSON = strings.EqualFold(format, "json"); !*asJSON && !strings.EqualFold(format, "yaml") {
			return errors.New("the formats are yaml and json")
		}
		return nil
	})
	return asJSON
}

// fileFlags name a cluster file, and may say which cluster it is for.
type fileFlags struct {
	*target
	paths []string
}

func (a *app) fileFlags(cmd *cobra.Command) *fileFlags {
	f := &fileFlags{}
	group(cmd, "File", func(fs *pflag.FlagSet) {
		fs.StringArrayVarP(&f.paths, "file", "f", nil, "cluster `file`, or - for standard input")
	})
	f.target = a.contextFlags(cmd)
	return f
}

// load reads the file, under the flags and over the user's defaults.
func (f *fileFlags) load(ctx context.Context) (*clusterfile.File, error) {
	switch {
	case len(f.paths) > 1:
		return nil, spec.Invalidf("-f is given %d times, and a cluster has one file; list other manifests in its apply_manifests", len(f.paths))
	case len(f.paths) == 0 || f.paths[0] == "":
		return nil, spec.Invalidf("name the cluster file with -f FILE; `slipway init` writes one")
	}
	// The flags are checked by themselves, so that the file is not blamed for them.
	given := spec.Cluster{Name: cmp.Or(f.cluster, "unnamed"), Project: cmp.Or(f.project, "unnamed"), Zone: f.zone}
	if err := cmp.Or(f.check(), nameFlags(given.Validate().Err(), map[string]string{"name": "--cluster"})); err != nil {
		return nil, err
	}
	defaults, err := f.defaults()
	if err != nil {
		return nil, err
	}
	file, err := clusterfile.Load(f.paths[0], f.app.console.In, func(c *spec.Cluster) {
		c.Name = cmp.Or(f.cluster, c.Name, defaults.Name)
		c.Project = cmp.Or(f.project, c.Project, defaults.Project)
		c.Zone = cmp.Or(f.zone, c.Zone, defaults.Location)
	})
	if err != nil && file != nil {
		return nil, f.explain(ctx, file, nil)
	}
	return file, err
}

func (f *fileFlags) converge(ctx context.Context, c convergence) (*cluster.Planned, error) {
	file, err := f.load(ctx)
	if err != nil {
		return nil, err
	}
	c.spec, c.context = file.Cluster, f.context
	p, err := f.app.converge(ctx, c)
	// With no plan, nothing has run, and bad input is the file's.
	if p == nil && errors.As(err, new(spec.Problems)) {
		return nil, f.explain(ctx, file, err)
	}
	return p, err
}

// explain reports a file that has mistakes. Planning stops at the first stage that
// finds any, so this adds those of the files that it names, for one run to show them all.
func (f *fileFlags) explain(ctx context.Context, file *clusterfile.File, err error) error {
	if _, _, more := cluster.Render(ctx, f.app.loader(), file.Cluster); errors.As(more, new(spec.Problems)) {
		err = errors.Join(err, more)
	}
	return file.Explain(err)
}
