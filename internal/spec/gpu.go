package spec

// GPUAddons switches what H100 and newer GPUs need inside the cluster.
type GPUAddons struct {
	// NCCLPlugin installs Google's NCCL network plugin on the nodes.
	NCCLPlugin *bool `json:"nccl_plugin,omitempty"`
	// HostNCCL installs NCCL itself with the plugin of H100 and H100 Mega. Turn it off for images that need their own.
	HostNCCL *bool `json:"host_nccl,omitempty"`
	// DeviceInjector lets the unprivileged sidecars of H100 and H100 Mega jobs see the GPUs.
	DeviceInjector *bool `json:"device_injector,omitempty"`
	// MGLRUOff switches the kernel's multi-generational LRU off on H200 and B200 nodes.
	MGLRUOff *bool `json:"mglru_off,omitempty"`
	// NetworkObjects gives each of the pools' additional networks the Network and GKENetworkParamSet by which pods reach it.
	NetworkObjects *bool `json:"network_objects,omitempty"`
}
