package catalog

import "cmp"

// gpuType is one machine type with GPUs attached.
type gpuType struct {
	name        string
	accelerator string
	gpus        int
	machineType string
	host        Machine
	fabric      fabric

	deviceType string // where it is not name
	topology   string // of the NVLink domain, which a workload policy must ask for
	arch       string // where it is not amd64
}

// fabric is how GPUs on different hosts reach each other. Types with no
// installer use the host's ordinary network.
type fabric struct{ gpuDirect, installer string }

// gpuTypes is the table of GPUs. Hosts are as in Google's "GPU machine types".
var gpuTypes = []gpuType{
	{name: "l4-1", accelerator: "nvidia-l4", gpus: 1, machineType: "g2-standard-12", host: Machine{12, 48 * gib}},
	{name: "l4-2", accelerator: "nvidia-l4", gpus: 2, machineType: "g2-standard-24", host: Machine{24, 96 * gib}},
	{name: "l4-4", accelerator: "nvidia-l4", gpus: 4, machineType: "g2-standard-48", host: Machine{48, 192 * gib}},
	{name: "l4-8", accelerator: "nvidia-l4", gpus: 8, machineType: "g2-standard-96", host: Machine{96, 384 * gib}},
	{name: "a100-40gb-1", accelerator: "nvidia-tesla-a100", gpus: 1, machineType: "a2-highgpu-1g", host: Machine{12, 85 * gib}},
	{name: "a100-40gb-2", accelerator: "nvidia-tesla-a100", gpus: 2, machineType: "a2-highgpu-2g", host: Machine{24, 170 * gib}},
	{name: "a100-40gb-4", accelerator: "nvidia-tesla-a100", gpus: 4, machineType: "a2-highgpu-4g", host: Machine{48, 340 * gib}},
	{name: "a100-40gb-8", accelerator: "nvidia-tesla-a100", gpus: 8, machineType: "a2-highgpu-8g", host: Machine{96, 680 * gib}},
	{
		name: "h100-80gb-8", accelerator: "nvidia-h100-80gb", gpus: 8, machineType: "a3-highgpu-8g", host: Machine{208, 1872 * gib},
		fabric: fabric{"tcpx", "gpudirect-tcpx/nccl-tcpx-installer.yaml"},
	},
	{
		name: "h100-mega-80gb-8", accelerator: "nvidia-h100-mega-80gb", gpus: 8, machineType: "a3-megagpu-8g", host: Machine{208, 1872 * gib},
		fabric: fabric{"tcpxo", "gpudirect-tcpxo/nccl-tcpxo-installer.yaml"},
	},
	{
		name: "h200-141gb-8", accelerator: "nvidia-h200-141gb", gpus: 8, machineType: "a3-ultragpu-8g", host: Machine{224, 2952 * gib},
		fabric: fabric{"rdma", "gpudirect-rdma/nccl-rdma-installer.yaml"},
	},
	{
		name: "b200-8", accelerator: "nvidia-b200", gpus: 8, machineType: "a4-highgpu-8g", host: Machine{224, 3968 * gib},
		fabric: fabric{"rdma", "gpudirect-rdma/nccl-rdma-installer.yaml"},
	},
	{
		name: "gb200-4", accelerator: "nvidia-gb200", gpus: 4, machineType: "a4x-highgpu-4g", host: Machine{140, 884 * gib},
		fabric: fabric{"rdma", "gpudirect-rdma/nccl-rdma-installer-a4x.yaml"}, topology: "1x72", arch: "arm64",
	},
	{
		name: "gb200-4-nolssd", accelerator: "nvidia-gb200", gpus: 4, machineType: "a4x-highgpu-4g-nolssd", host: Machine{140, 884 * gib},
		fabric: fabric{"rdma", "gpudirect-rdma/nccl-rdma-installer-a4x.yaml"}, topology: "1x72", arch: "arm64", deviceType: "gb200-4",
	},
}

func (g gpuType) shape() Shape {
	clustered := g.fabric.installer != ""
	return Shape{
		Name:           g.name,
		Kind:           GPU,
		DeviceType:     cmp.Or(g.deviceType, g.name),
		Accelerator:    g.accelerator,
		MachineType:    g.machineType,
		Topology:       g.topology,
		VMsPerSlice:    1,
		ChipsPerVM:     g.gpus,
		NeedsPolicy:    g.topology != "",
		NetworkProfile: clustered,
		Containers:     1,
		Arch:           cmp.Or(g.arch, "amd64"),
		GPUDirect:      cmp.Or(g.fabric.gpuDirect, "fastrak"), // what xpk's jobs see on the other types
		TopologyAware:  clustered,
		NCCLInstaller:  g.fabric.installer,
	}
}
