package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// target is the flags that say which cluster a command is about.
type target struct {
	app                    *app
	cluster, project, zone string
	context, namespace     string
}

const targetGroup = "Cluster"

// projectFlags adds --project and --zone.
func (a *app) projectFlags(cmd *cobra.Command) *target {
	t := &target{app: a}
	t.define(cmd)
	return t
}

// clusterFlags adds --cluster too, for commands that need the cloud.
func (a *app) clusterFlags(cmd *cobra.Command) *target {
	t := &target{app: a}
	group(cmd, targetGroup, func(fs *pflag.FlagSet) { fs.StringVar(&t.cluster, "cluster", "", "`name` of the GKE cluster") })
	t.define(cmd)
	return t
}

// contextFlags adds --context too, for commands that can do with Kubernetes alone.
func (a *app) contextFlags(cmd *cobra.Command) *target {
	t := a.clusterFlags(cmd)
	group(cmd, targetGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&t.context, "context", "", "kubeconfig `context` to use in place of --cluster, with no cloud call")
	})
	return t
}

// targetFlags adds --namespace too.
func (a *app) targetFlags(cmd *cobra.Command) *target {
	t := a.contextFlags(cmd)
	group(cmd, targetGroup, func(fs *pflag.FlagSet) {
		fs.StringVarP(&t.namespace, "namespace", "n", "", "Kubernetes `namespace` (default: the context's, or default)")
	})
	return t
}

func (t *target) define(cmd *cobra.Command) {
	group(cmd, targetGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&t.project, "project", "", "Google Cloud project `ID` (default: gcloud's, then slipway config)")
		fs.StringVar(&t.zone, "zone", "", "`zone` or region (default: gcloud's, then slipway config)")
	})
}

// defaults fills in the flags that were left out. It reads only local files, and any part may stay empty.
func (t *target) defaults() (gcp.Ref, error) {
	d, err := t.app.env.Defaults()
	return gcp.Ref{Project: cmp.Or(t.project, d.Project), Location: cmp.Or(t.zone, d.Zone), Name: cmp.Or(t.cluster, d.Cluster)}, err
}

// scope is defaults, checked, with a project.
func (t *target) scope() (gcp.Ref, error) {
	ref, err := t.defaults()
	if err != nil {
		return ref, err
	}
	return ref, nameFlags(spec.CheckScope(ref.Project, ref.Location).Err(), nil)
}

// ref is scope with a cluster's name.
func (t *target) ref() (gcp.Ref, error) {
	ref, err := t.scope()
	if err != nil {
		return ref, err
	}
	if err := spec.CheckName(ref.Name, spec.MaxGKEName); err != nil {
		return ref, spec.Invalidf("--cluster: %v", err)
	}
	return ref, nil
}

// connection is a cluster that has been found. With --context, cloud and cluster are nil.
type connection struct {
	kube    *kube.Client
	cloud   *gcp.Client
	cluster *gcp.Cluster
}

// find looks the cluster up in the cloud, and leaves kube nil.
func (t *target) find(ctx context.Context) (connection, error) {
	return t.lookUp(ctx, gcp.EndpointCache{})
}

func (t *target) lookUp(ctx context.Context, endpoints gcp.EndpointCache) (c connection, err error) {
	ref, err := t.ref()
	if err != nil {
		return c, err
	}
	if c.cloud, err = gcp.New(ctx, t.app.env); err != nil {
		return c, err
	}
	c.cloud.Approach(ctx, ref, endpoints)
	c.cluster, err = c.cloud.FindCluster(ctx, ref)
	return c, err
}

// connect resolves the target. The client's Namespace is the one that the command should work in.
func (t *target) connect(ctx context.Context) (c connection, err error) {
	if err := t.check(); err != nil {
		return c, err
	}
	if t.context != "" {
		c.kube, err = t.app.contextClient(t.context)
	} else if c, err = t.lookUp(ctx, t.app.endpoints()); err == nil {
		c.kube, err = c.cloud.Kubernetes(c.cluster)
	}
	if err == nil && t.namespace != "" {
		c.kube.Namespace = t.namespace
	}
	return c, err
}

// check finds the mistakes in --context and --namespace.
func (t *target) check() error {
	if t.namespace != "" && len(validation.IsDNS1123Label(t.namespace)) > 0 {
		return spec.Invalidf("--namespace: %q is not a valid name: use up to 63 lower-case letters, digits and hyphens", t.namespace)
	}
	if t.context != "" && t.cluster+t.project+t.zone != "" {
		return spec.Invalidf("--context names the cluster by itself; leave out --cluster, --project and --zone")
	}
	return nil
}

// contextClient reaches a kubeconfig context. With --sandbox it must be one of the sandbox's clusters.
func (a *app) contextClient(name string) (*kube.Client, error) {
	client, err := kube.FromContext(name)
	if err == nil && a.sandbox && client.Config.BearerToken != a.env("CLOUDSDK_AUTH_ACCESS_TOKEN") {
		return nil, spec.Invalidf("context %s is not a cluster of this sandbox; leave out --sandbox to use it", name)
	}
	return client, err
}

// endpoints is where clusters' addresses are remembered.
func (a *app) endpoints() gcp.EndpointCache {
	if cache := a.env.Cache(); cache != "" {
		return gcp.EndpointCache{Dir: filepath.Join(cache, "endpoints"), ReadOnly: a.dryRun}
	}
	return gcp.EndpointCache{}
}

// loader reads manifests. A dry run leaves even the cache alone.
func (a *app) loader() *manifest.Loader {
	l := &manifest.Loader{Mirror: a.env("SLIPWAY_MIRROR")}
	if cache := a.env.Cache(); cache != "" && !a.dryRun {
		l.CacheDir = filepath.Join(cache, "downloads")
	}
	return l
}
