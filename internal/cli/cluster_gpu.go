package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (f *createFlags) defineGPUAddons(cmd *cobra.Command) {
	a := &f.cluster.GPUAddons
	group(cmd, "Add-ons for H100 and newer (all on at first; --no-NAME turns one off)", func(fs *pflag.FlagSet) {
		optionalBool(fs, &a.NCCLPlugin, "gpu-nccl-plugin", "install Google's NCCL network plugin on the nodes")
		optionalBool(fs, &a.HostNCCL, "gpu-host-nccl", "install NCCL itself with the plugin of H100 and H100 Mega")
		optionalBool(fs, &a.DeviceInjector, "gpu-device-injector", "install the NRI device injector on H100 and H100 Mega")
		optionalBool(fs, &a.MGLRUOff, "gpu-mglru-off", "switch the kernel's MGLRU off on H200 and B200")
		optionalBool(fs, &a.NetworkObjects, "gpu-network-objects", "make a Network and GKENetworkParamSet for each additional network")
	})
}
