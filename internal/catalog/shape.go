// Package catalog knows the TPU, GPU and CPU types that a pool or a workload
// can ask for, and the machines behind them. Types come from rules, so looking
// one up builds no table.
package catalog

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Kind is the sort of hardware that does the work.
type Kind string

// The kinds of hardware.
const (
	TPU Kind = "TPU"
	GPU Kind = "GPU"
	CPU Kind = "CPU"
)

// Labels that GKE puts on nodes.
const (
	LabelNodePool         = "cloud.google.com/gke-nodepool"
	LabelTPUAccelerator   = "cloud.google.com/gke-tpu-accelerator"
	LabelTPUTopology      = "cloud.google.com/gke-tpu-topology"
	LabelGPUAccelerator   = "cloud.google.com/gke-accelerator"
	LabelSpot             = "cloud.google.com/gke-spot"
	LabelFlexStart        = "cloud.google.com/gke-flex-start"
	LabelQueued           = "cloud.google.com/gke-queued"
	LabelReservationName  = "cloud.google.com/reservation-name"
	LabelPlacementPolicy  = "cloud.google.com/placement-policy-name"
	LabelTopologyBlock    = "cloud.google.com/gce-topology-block"
	LabelTopologySubblock = "cloud.google.com/gce-topology-subblock"
	LabelTopologyHost     = "cloud.google.com/gce-topology-host"
	LabelInstanceType     = corev1.LabelInstanceTypeStable
)

// The resources by which pods ask for accelerators.
const (
	ResourceTPU corev1.ResourceName = "google.com/tpu"
	ResourceGPU corev1.ResourceName = "nvidia.com/gpu"
)

// Shape is one slice of a type of hardware. Every spelling of a type gives the
// same Shape, so shapes compare with ==.
type Shape struct {
	// Name parses back to this shape. It is the short name (v5p-128) where
	// that means this topology, and otherwise the long one (v5p-4x4x16).
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// DeviceType names flavors, policies and xpk's records. Topologies with
	// the same number of chips share it.
	DeviceType string `json:"device_type"`
	// Accelerator is the value of the accelerator label; empty for CPU types.
	Accelerator string `json:"accelerator,omitempty"`
	MachineType string `json:"machine_type"`
	// Topology is empty for types that have none.
	Topology    string `json:"topology,omitempty"`
	VMsPerSlice int    `json:"vms_per_slice"`
	// ChipsPerVM counts TPU chips, GPUs or, for CPU types, vCPUs.
	ChipsPerVM int `json:"chips_per_vm"`
	// NeedsPolicy says that pools are placed by the workload policy called
	// PolicyName, in place of compact placement.
	NeedsPolicy bool `json:"needs_policy"`
	// SubSlicing says that a job may take part of a slice.
	SubSlicing bool `json:"sub_slicing"`
	// SuperSlicing says that slices may be joined into a larger one.
	SuperSlicing bool `json:"super_slicing"`
	// NetworkProfile says that GKE can make the accelerator networks itself.
	NetworkProfile bool `json:"network_profile"`
	// Containers is how many copies of a job's container share one VM.
	Containers int `json:"containers"`
	// Pathways is what Pathways calls this TPU generation.
	Pathways string `json:"pathways,omitempty"`
	// Arch is the host's processor, amd64 or arm64.
	Arch string `json:"arch"`
	// GPUDirect is the value of USE_GPUDIRECT in a GPU job.
	GPUDirect string `json:"gpu_direct,omitempty"`
	// TopologyAware says that the GPU type is scheduled by network topology.
	TopologyAware bool `json:"topology_aware"`
	// NCCLInstaller is the path of the type's NCCL DaemonSet in Google's
	// container-engine-accelerators repository; empty where none is needed.
	NCCLInstaller string `json:"nccl_installer,omitempty"`
}

// Chips returns the chips (or GPUs, or vCPUs) in one slice.
func (s Shape) Chips() int { return s.VMsPerSlice * s.ChipsPerVM }

// MultiHost reports whether a slice spans several VMs.
func (s Shape) MultiHost() bool { return s.VMsPerSlice > 1 }

// Resource returns the resource that ChipsPerVM counts.
func (s Shape) Resource() corev1.ResourceName {
	switch s.Kind {
	case TPU:
		return ResourceTPU
	case GPU:
		return ResourceGPU
	default:
		return corev1.ResourceCPU
	}
}

// NodeLabels returns a new map of the labels that select this shape's nodes.
func (s Shape) NodeLabels() map[string]string {
	switch s.Kind {
	case TPU:
		return map[string]string{LabelTPUAccelerator: s.Accelerator, LabelTPUTopology: s.Topology}
	case GPU:
		// The accelerator label alone does not tell l4-1 nodes from l4-4 nodes.
		return map[string]string{LabelGPUAccelerator: s.Accelerator, LabelInstanceType: s.MachineType}
	default:
		return map[string]string{LabelInstanceType: s.MachineType}
	}
}

// Taint returns the taint that GKE puts on this shape's nodes, if any.
func (s Shape) Taint() (corev1.Taint, bool) {
	if s.Kind != TPU && s.Kind != GPU {
		return corev1.Taint{}, false
	}
	return corev1.Taint{Key: string(s.Resource()), Value: "present", Effect: corev1.TaintEffectNoSchedule}, true
}

// PolicyName returns the name of the shape's workload policy, or "" if it needs
// none. The name is xpk's, so both tools share one policy in a region.
func (s Shape) PolicyName() string {
	if !s.NeedsPolicy {
		return ""
	}
	return s.DeviceType + "-" + s.Topology + "-placement-policy"
}

// SubSliceLabel returns the node label that tells apart the parts of this shape within a larger slice.
func (s Shape) SubSliceLabel() string { return "cloud.google.com/gke-tpu-slice-" + s.Topology + "-id" }

// SubSlices returns the shape, and then each smaller one that a job may take of it.
func (s Shape) SubSlices() []Shape {
	var parts []Shape
	family, _ := cutSize(s.DeviceType)
	for part := s; part.SubSlicing; part, _ = lookup(family + "-" + strconv.Itoa(part.Chips()/2)) {
		parts = append(parts, part)
	}
	return parts
}
