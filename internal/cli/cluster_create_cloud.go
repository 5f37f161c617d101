package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
