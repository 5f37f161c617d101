package cli

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/compat"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (f *createFlags) defineDrivers(cmd *cobra.Command) {
	drivers := &f.cluster.CSIDrivers
	group(cmd, "Identity and storage drivers", func(fs *pflag.FlagSet) {
		optionalBool(fs, &f.cluster.WorkloadIdentity, "enable-workload-identity", "let Kubernetes service accounts act as IAM principals")
		optionalBool(fs, &drivers.GCSFuse, "enable-gcsfuse-csi-driver", "mount Cloud Storage buckets; turns on Workload Identity")
		optionalBool(fs, &drivers.Filestore, "enable-gcpfilestore-csi-driver", "mount Filestore shares")
		optionalBool(fs, &drivers.Parallelstore, "enable-parallelstore-csi-driver", "mount Parallelstore instances")
		optionalBool(fs, &drivers.PD, "enable-pd-csi-driver", "mount Persistent Disks and Hyperdisks")
		optionalBool(fs, &drivers.Lustre, "enable-lustre-csi-driver", "mount Managed Lustre instances")
		optionalBool(fs, &drivers.LustreLegacyPort, "enable-legacy-lustre-port", "have the Lustre driver use port 6988")
	})
}

func (f *createFlags) defineNetwork(cmd *cobra.Command) {
	c := &f.cluster
	group(cmd, "Network", func(fs *pflag.FlagSet) {
		fs.StringVar(&c.Network, "network", "", "`VPC` of a new cluster (default: default)")
		fs.StringVar(&c.Subnetwork, "subnetwork", "", "`subnet` of its nodes")
		optionalBool(fs, &f.pool.GPUNetworks, "gpu-networks", "make the networks that H100, H200 and B200 GPUs talk over (default true)")
		optionalBool(fs, &c.Private, "private", "give nodes no public address, and fence the control plane's")
		fs.Func("authorized-networks", "CIDR `ranges` that may reach the control plane's address; implies --private", func(text string) error {
			c.AuthorizedNetworks = append([]string{}, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
			return nil
		})
		_ = fs.SetAnnotation("authorized-networks", wordsAnnotation, []string{"true"})
		optionalBool(fs, &c.PrivateEndpoint, "enable-private-endpoint", "give the control plane no public address; implies --private")
		fs.StringVar(&c.PrivateEndpointSubnetwork, "private-endpoint-subnetwork", "", "`subnet` of its private address; implies --private")
		optionalBool(fs, &c.MasterGlobalAccess, "enable-master-global-access", "open that address to other regions; implies --private")
		optionalBool(fs, &c.CloudNAT, "cloud-nat", "give private nodes a Cloud NAT if their subnet has none (default true)")
	})
	group(cmd, "Autoprovisioning", func(fs *pflag.FlagSet) {
		optionalBool(fs, &f.autoprovision, "enable-autoprovisioning", "let GKE make and remove pools of this accelerator as jobs need them")
		fs.Func("autoprovisioning-min-chips", "`number` of chips to keep when idle (default 0)", func(text string) error {
			n, err := strconv.Atoi(text)
			if f.chips.MinChips = &n; err != nil {
				return errors.New("give a whole number")
			}
			return nil
		})
		fs.Var(positive{&f.chips.MaxChips}, "autoprovisioning-max-chips", "`number` of chips that there may be (default: those asked for)")
	})
}

func (f *createFlags) defineArguments(cmd *cobra.Command) {
	group(cmd, "Flags for gcloud, translated", func(fs *pflag.FlagSet) {
		fs.StringVar(&f.clusterArguments, "custom-cluster-arguments", "", "`flags` of gcloud container clusters create")
		fs.StringVar(&f.poolArguments, "custom-nodepool-arguments", "", "`flags` of gcloud container node-pools create")
		fs.StringVar(&f.sliceArguments, "custom-tpu-nodepool-arguments", "", "the same `flags`, for TPU pools only")
	})
}

// applyCloudFlags adds what flags imply, and what the gcloud flags say.
func (f *createFlags) applyCloudFlags(c *spec.Cluster, pool *spec.Pool) error {
	if len(c.AuthorizedNetworks) > 0 || c.PrivateEndpointSubnetwork != "" || spec.On(c.MasterGlobalAccess) {
		c.Private = cmp.Or(c.Private, new(true))
	}
	var ps spec.Problems
	switch {
	case spec.On(f.autoprovision):
		pool.Autoprovisioning = &f.chips
	case f.chips != (spec.Autoprovisioning{}):
		ps.Addf("", "the limits on chips need --enable-autoprovisioning")
	case f.autoprovision != nil:
		pool.Autoprovisioning = &spec.Autoprovisioning{Enabled: f.autoprovision}
	}
	if kind := pool.Shape().Kind; f.sliceArguments != "" && kind != "" && kind != catalog.TPU {
		ps.Addf("", "--custom-tpu-nodepool-arguments: %s is not a TPU type; use --custom-nodepool-arguments", pool.Type)
	}
	check := func(flag string, err error) {
		if err != nil {
			ps = append(ps, spec.Problem{Where: flag, Message: err.Error()})
		}
	}
	check("--custom-cluster-arguments", compat.ClusterArguments(f.clusterArguments, c))
	check("--custom-tpu-nodepool-arguments", compat.PoolArguments(f.sliceArguments, pool))
	check("--custom-nodepool-arguments", compat.PoolArguments(f.poolArguments, pool))
	return ps.Err()
}
