package machine

// Type is a Compute Engine machine type.
type Type struct {
	Name      string
	Family    string // "ct6e", "a3", "n2"
	Arch      string // "amd64" or "arm64"
	CPUs      int
	MemoryMiB int64
	// TPU is the value of the gke-tpu-accelerator label, and TPUChips the chips on one VM.
	TPU      string
	TPUChips int
	// GPU is the accelerator that is built into the machine type, and GPUs their number.
	GPU  string
	GPUs int
	// VMsPerHost is how many VMs the sandbox puts on one physical host.
	VMsPerHost int
}
