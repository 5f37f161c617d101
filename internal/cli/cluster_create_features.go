package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/spec"
)

// featureFlags is the flags behind spec.Features.
type featureFlags struct {
	ray                    spec.Ray
	checkpointing          spec.Checkpointing
	board                  spec.TensorBoard
	wantsBoard             bool
	multiTier, diagnostics *bool
}

func (f *featureFlags) define(cmd *cobra.Command) {
	usual := spec.DefaultTensorBoard("CLUSTER")
	group(cmd, "Ray, checkpoints and monitoring", func(fs *pflag.FlagSet) {
		fs.StringVar(&f.ray.Version, "ray-version", "", "run a Ray cluster on the pools, from this `tag` of rayproject/ray")
		optionalBool(fs, &f.ray.Enabled, "enable-ray", "implied by --ray-version; --no-enable-ray deletes the Ray cluster")
		optionalBool(fs, &f.multiTier, "enable-mtc", "set up multi-tier checkpointing; --no-enable-mtc ends it")
		fs.StringVar(&f.checkpointing.Bucket, "mtc-gcs-bucket", "", "`bucket` for its checkpoints")
		fs.Func("mtc-ramdisk-size", "`size` of its RAM disk on each node, such as 32Gi", quantityInto(&f.checkpointing.RamdiskSize))
		fs.StringVar(&f.checkpointing.TolerationKey, "mtc-toleration-key", "", "`taint` that its driver tolerates (default: the accelerator's)")
		fs.BoolVar(&f.wantsBoard, "create-vertex-tensorboard", false, "give the cluster's jobs a Vertex AI TensorBoard")
		fs.StringVar(&f.board.Name, "tensorboard-name", "", "its display `name` (default "+usual.Name+")")
		fs.StringVar(&f.board.Region, "tensorboard-region", "", "its `region` (default "+usual.Region+")")
		optionalBool(fs, &f.diagnostics, "managed-mldiagnostics", "turn on ML Diagnostics, and grant the nodes its roles in the project")
	})
}

func (f *featureFlags) spec() (spec.Features, error) {
	features := spec.Features{MLDiagnostics: f.diagnostics}
	if f.ray.IsOff() && f.ray.Version != "" {
		return features, spec.Invalidf("--ray-version starts a Ray cluster and --no-enable-ray deletes it; give one")
	} else if f.ray != (spec.Ray{}) {
		features.Ray = &f.ray
	}
	switch {
	case spec.On(f.multiTier):
		features.Checkpointing = &f.checkpointing
	case f.checkpointing != (spec.Checkpointing{}):
		return features, spec.Invalidf("the --mtc flags are settings of multi-tier checkpointing, so they need --enable-mtc")
	case f.multiTier != nil:
		features.Checkpointing = &spec.Checkpointing{Enabled: f.multiTier}
	}
	if f.wantsBoard {
		features.TensorBoard = &f.board
	} else if f.board != (spec.TensorBoard{}) {
		return features, spec.Invalidf("--tensorboard-name and --tensorboard-region need --create-vertex-tensorboard")
	}
	return features, nil
}

// asCreateRay turns `cluster create` into the form of it that requires --ray-version.
func asCreateRay(cmd *cobra.Command) *cobra.Command {
	cmd.Use, cmd.Short, cmd.Long = "create-ray", "Create a cluster as create does, with a Ray cluster on its pools", ""
	cmd.Example = `  slipway cluster create-ray --cluster c1 --zone us-east5-b \
      --tpu-type v6e-16 --spot --ray-version 2.39.0`
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Lookup("ray-version").Value.String() == "" {
			return spec.Invalidf("--ray-version is required: a tag of the image rayproject/ray, such as 2.39.0")
		}
		return nil
	}
	return cmd
}
