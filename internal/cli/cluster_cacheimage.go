package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (a *app) clusterCacheImageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cacheimage",
		Short: "Pull an image to every node of a type, so that jobs start sooner",
		Long: `Pull an image to every node of a type, so that jobs start sooner. A DaemonSet
keeps it there, and pulls it to nodes that come later.`,
		Example: `  slipway cluster cacheimage --cluster c1 --tpu-type v6e-16 \
      --docker-image gcr.io/my-project/trainer`,
		Args: positional(0, 0),
	}
	var cache addon.ImageCache
	var tpuType, deviceType string
	group(cmd, "Image", func(fs *pflag.FlagSet) {
		fs.StringVar(&cache.Image, "docker-image", "", "`image` to pull")
		fs.StringVar(&tpuType, "tpu-type", "", "TPU `type` of the nodes")
		fs.StringVar(&deviceType, "device-type", "", "TPU, GPU or CPU `type` of the nodes")
		fs.StringVar(&cache.Key, "cache-key", "containerimage", "`name` of the cache; each holds one image")
	})
	t, out := a.targetFlags(cmd), a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var ps spec.Problems
		if len(strings.Fields(cache.Image)) != 1 {
			ps.Addf("docker_image", "name the image to pull")
		}
		if err := spec.CheckName(cache.Key, spec.MaxGKEName); err != nil {
			ps.Addf("cache_key", "%v", err)
		}
		if (tpuType == "") == (deviceType == "") {
			ps.Addf("", "give either --tpu-type or --device-type")
		} else if cache.Shape, err = catalog.Parse(cmp.Or(tpuType, deviceType)); err != nil {
			ps.Addf("", "%v", err)
		}
		if len(ps) > 0 {
			return nameFlags(ps, nil)
		}
		return a.carryOut(cmd.Context(), out, "Cached "+cache.Image+" in", t.proposer(func(ctx context.Context, c connection) (plan.Plan, string, error) {
			p, err := cache.Plan(ctx, c.kube)
			return p, "cluster " + c.kube.Name, err
		}))
	}
	return cmd
}
