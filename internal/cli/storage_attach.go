package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// attach is one run of `storage attach` or `storage create`.
type attach struct {
	*app
	cluster.Attachment
	target *target
	out    *output
}

func (a *app) storageAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach NAME",
		Short: "Let jobs mount a bucket, a file share or a disk that exists",
		Long: `Let jobs mount a bucket, a file share or a disk that exists. This turns on the
driver, makes the volume and its claim, and grants jobs access to a bucket. For a
storage that is attached, a flag that is left out changes nothing.`,
		Example: `  slipway storage attach data --cluster c1 --type gcsfuse --bucket my-data \
      --mount-point /data --readonly true
  slipway storage attach data --cluster c1 --namespace vision`,
	}
	s := a.attachFlags(cmd)
	group(cmd, "Buckets", func(fs *pflag.FlagSet) {
		fs.StringVar(&s.Bucket, "bucket", "", "`name` of the bucket (default: NAME)")
		fs.Var(positive{&s.Size}, "size", "nominal size of its volume, in `GiB`")
		optionalBool(fs, &s.PrefetchMetadata, "prefetch-metadata", "fill the metadata cache at each mount (default true)")
	})
	group(cmd, "Lustre", func(fs *pflag.FlagSet) {
		optionalBool(fs, &s.LustreLegacyPort, "enable-legacy-lustre-port", "have the driver use port 6988, as older instances need")
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), args[0]) }
	return cmd
}

func (a *app) storageCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Create a Filestore instance on the cluster's network, and attach it",
		Example: "  slipway storage create home --cluster c1 --size 1024 --mount-point /home",
	}
	s := a.attachFlags(cmd)
	cmd.Flags().Lookup("type").Usage = "`type` of storage: only gcpfilestore"
	var tier string
	group(cmd, "Filestore", func(fs *pflag.FlagSet) {
		fs.Var(positive{&s.Size}, "size", "size of the instance, in `GiB`")
		fs.StringVar(&tier, "tier", "REGIONAL", "`tier`: BASIC_HDD, BASIC_SSD, ZONAL, REGIONAL or ENTERPRISE")
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.Type, s.Tier = cmp.Or(s.Type, spec.Filestore), strings.ToUpper(cmp.Or(tier, "REGIONAL")); s.Type != spec.Filestore {
			return spec.Invalidf("--type: slipway creates only %s; make other storage yourself, and use `slipway storage attach`", spec.Filestore)
		}
		return s.run(cmd.Context(), args[0])
	}
	return cmd
}

func (a *app) attachFlags(cmd *cobra.Command) *attach {
	s := &attach{app: a}
	cmd.Args = positional(1, 1)
	group(cmd, "Storage", func(fs *pflag.FlagSet) {
		fs.Func("type", "`type` of storage: gcsfuse, gcpfilestore, parallelstore, pd or lustre", func(text string) error {
			s.Type = spec.StorageType(strings.ToLower(text))
			return nil
		})
		fs.StringVar(&s.MountPoint, "mount-point", "", "`folder` in which jobs find it")
		fs.Func("readonly", "keep jobs from writing: `true|false` (default false)", truthInto(&s.ReadOnly))
		fs.Func("auto-mount", "mount it in every later job: `true|false` (default true)", truthInto(&s.AutoMount))
		fs.StringVar(&s.AccessMode, "access-mode", "", "`mode`: ReadWriteMany (default), ReadOnlyMany or ReadWriteOnce")
		fs.Func("mount-options", "`options` for the driver, with commas (default for a bucket: implicit-dirs)", func(text string) error {
			s.MountOptions = append([]string{}, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
			return nil
		})
		fs.StringVar(&s.Manifest, "manifest", "", "`file` with your own PersistentVolume and claim")
	})
	s.target, s.out = a.targetFlags(cmd), a.outputFlag(cmd)
	cmd.Flags().Lookup("namespace").Usage = "`namespace`, or team, whose jobs get it (default: default)"
	group(cmd, "Filestore", func(fs *pflag.FlagSet) {
		fs.StringVar(&s.Instance, "instance", "", "`name` of the instance (default: NAME)")
		fs.StringVar(&s.Share, "vol", "", "`name` of its file share (default: the one it has, or default)")
	})
	return s
}

// truthInto is for xpk's switches that take their value as a word of its own.
func truthInto(into **bool) func(string) error {
	return func(text string) error {
		on, ok := manifest.ParseBool(text)
		if !ok {
			return errors.New("give true or false")
		}
		*into = &on
		return nil
	}
}

func (s *attach) run(ctx context.Context, name string) error {
	flags := map[string]string{"storage.name": "NAME", "storage.namespaces": "--namespace", "csi_drivers.lustre_legacy_port": "--enable-legacy-lustre-port"}
	for _, key := range strings.Fields("type mount_point bucket prefetch_metadata instance vol tier size access_mode mount_options manifest") {
		flags["storage."+key] = "--" + strings.ReplaceAll(key, "_", "-")
	}
	s.Name = name
	return nameFlags(s.converge(ctx), flags)
}

func (s *attach) converge(ctx context.Context) error {
	if err := s.Validate("storage").Err(); err != nil {
		return err
	}
	given, err := s.target.defaults()
	if err != nil {
		return err
	}
	s.Zone = given.Location
	return s.carryOut(ctx, s.out, ready, s.target.proposer(func(ctx context.Context, c connection) (plan.Plan, string, error) {
		if s.target.namespace != "" || c.kube.Namespace != "default" {
			s.Namespaces = []string{c.kube.Namespace}
		}
		p, err := cluster.PlanAttach(ctx, cluster.Env{Cloud: c.cloud, Kube: c.kube, Loader: s.loader()}, c.cluster, s.Attachment)
		return p, "storage " + s.Name + " of cluster " + c.kube.Name, err
	}))
}
