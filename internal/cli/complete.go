package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-dev/slipway/internal/batch"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/workload"
)

// completionPatience bounds how long a shell hangs on the tab key.
const completionPatience = 3 * time.Second

// prepareCompletion readies a shell's request, whose last word is still being typed and so is no mistake.
func (a *app) prepareCompletion(root *cobra.Command, args []string) []string {
	a.offerNames(root)
	last := max(len(args)-1, 1)
	if typed, err := expandFlags(root, args[1:last]); err == nil {
		return slices.Concat(args[:1], typed, args[last:])
	}
	return args
}

// offerNames goes by the names of flags, so that a new command completes with no more work.
func (a *app) offerNames(cmd *cobra.Command) {
	sources := map[string]nameSource{
		"cluster": clusterNames, "wait-for-job-completion": workloadNames,
		"tpu-type": typeNames(catalog.TPU), "device-type": typeNames(""),
	}
	// A new workload's name is not one of those that exist.
	if !strings.HasPrefix(cmd.Name(), "create") {
		sources["workload"] = workloadNames
	}
	for flag, source := range sources {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, a.completer(source))
		}
	}
	first := typeNames("")
	if cmd.Name() != "accelerators" {
		if first = sources["workload"]; cmd.Flags().Lookup("workload") == nil || !strings.Contains(cmd.Use, "NAME") {
			first = nil
		}
	}
	if cmd.HasParent() && cmd.Parent().Name() == "job" && strings.Contains(cmd.Use, "NAME") {
		first = jobNames
	}
	if first != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && !strings.Contains(cmd.Use, "NAME...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completer(first)(cmd, args, typed)
		}
	}
	for _, child := range cmd.Commands() {
		a.offerNames(child)
	}
}

type nameSource func(context.Context, *workloadTarget) ([]string, error)

// completer offers nothing where anything goes wrong, since a shell has no place for an error.
func (a *app) completer(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		flag := func(name string) string {
			value, _ := cmd.Flags().GetString(name)
			return value
		}
		if a.sandbox && a.aimAtSandbox(ctx) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		t := &target{app: a, cluster: flag("cluster"), project: flag("project"), zone: flag("zone"), context: flag("context"), namespace: flag("namespace")}
		names, _ := source(ctx, &workloadTarget{target: t, team: flag("team")})
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func clusterNames(ctx context.Context, t *workloadTarget) ([]string, error) {
	scope, err := t.scope()
	if err != nil {
		return nil, err
	}
	cloud, err := gcp.New(ctx, t.app.env)
	if err != nil {
		return nil, err
	}
	clusters, err := cloud.Clusters(ctx, scope.Project, scope.Location)
	var names []string
	for _, c := range clusters {
		names = append(names, c.Ref.Name)
	}
	return names, err
}

func workloadNames(ctx context.Context, t *workloadTarget) ([]string, error) {
	c, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return workload.Names(ctx, c.kube)
}

func jobNames(ctx context.Context, t *workloadTarget) ([]string, error) {
	c, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return batch.Names(ctx, c.kube)
}

// typeNames offers the types of one kind, or of all.
func typeNames(kind catalog.Kind) nameSource {
	return func(context.Context, *workloadTarget) ([]string, error) {
		var names []string
		for _, e := range catalog.All() {
			if kind == "" || e.Kind == kind {
				names = append(append(names, e.Name), e.Aliases...)
			}
		}
		return names, nil
	}
}
