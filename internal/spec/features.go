package spec

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Features are what a cluster offers its jobs beside machines and queues.
type Features struct {
	// Storage is the volumes that jobs can mount. One that leaves the list is detached, and its data is kept.
	Storage []Storage `json:"storage,omitzero"`
	// Ray runs a Ray cluster on all the pools, outside Kueue's queues.
	Ray *Ray `json:"ray,omitempty"`
	// Checkpointing is GKE's multi-tier checkpointing: in memory, on peers and in a bucket.
	Checkpointing *Checkpointing `json:"checkpointing,omitempty"`
	// TensorBoard is a Vertex AI TensorBoard for the cluster's jobs. {} takes the defaults.
	TensorBoard *TensorBoard `json:"tensorboard,omitempty"`
	// MLDiagnostics is GKE's managed ML Diagnostics. It grants the nodes' service account three roles in the project.
	MLDiagnostics *bool `json:"managed_mldiagnostics,omitempty"`
}

// Ray is a Ray cluster.
type Ray struct {
	// Enabled set to false deletes the Ray cluster, and turns GKE's Ray operator off.
	Enabled *bool `json:"enabled,omitempty"`
	// Version is a tag of the image rayproject/ray, such as 2.39.0.
	Version string `json:"version,omitempty"`
}

// Checkpointing is the settings of multi-tier checkpointing.
type Checkpointing struct {
	// Enabled set to false removes the RAM disks, and turns GKE's add-on off. The bucket is kept.
	Enabled *bool `json:"enabled,omitempty"`
	// Bucket holds the last tier. It must exist.
	Bucket string `json:"bucket,omitempty"`
	// RamdiskSize is the memory that each node gives to checkpoints, such as 32Gi.
	RamdiskSize *resource.Quantity `json:"ramdisk_size,omitempty"`
	// TolerationKey is the taint of the nodes. The default is that of their accelerator.
	TolerationKey string `json:"toleration_key,omitempty"`
}

// IsOn reports whether Ray is asked for. One that is nil is neither on nor off.
func (r *Ray) IsOn() bool { return r != nil && !Off(r.Enabled) }

// IsOff reports whether Ray is to go.
func (r *Ray) IsOff() bool { return r != nil && Off(r.Enabled) }

// IsOn reports whether checkpointing is asked for. One that is nil is neither on nor off.
func (m *Checkpointing) IsOn() bool { return m != nil && !Off(m.Enabled) }

// IsOff reports whether checkpointing is to go.
func (m *Checkpointing) IsOff() bool { return m != nil && Off(m.Enabled) }

// TensorBoard is an instance of Vertex AI TensorBoard.
type TensorBoard struct {
	// Name is its display name. The default is the cluster's name with -tb-instance.
	Name string `json:"name,omitempty"`
	// Region holds its data. The default is us-central1.
	Region string `json:"region,omitempty"`
}

// DefaultTensorBoard is the one that xpk gives a cluster.
func DefaultTensorBoard(cluster string) TensorBoard {
	return TensorBoard{Name: cluster + "-tb-instance", Region: "us-central1"}
}

var (
	rayTagPattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[-.\w]{0,127}$`) })
	experimentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,127}$`) })
)

// ValidExperiment reports whether Vertex AI takes a name for an experiment.
func ValidExperiment(name string) bool { return experimentPattern().MatchString(name) }

func (c *Cluster) validateFeatures(ps *Problems) {
	c.validateStorage(ps)
	if c.Ray.IsOn() && !rayTagPattern().MatchString(c.Ray.Version) {
		ps.Addf("ray.version", "a tag of the image rayproject/ray is required, such as 2.39.0")
	}
	if c.Ray.IsOn() && slices.ContainsFunc(c.Pools, func(p Pool) bool { return On(p.SuperSlicing) }) {
		ps.Addf("ray", "cubes are joined only for jobs that Kueue admits, and Ray does not go through Kueue; leave out one of Ray and super-slicing")
	}
	if c.Checkpointing.IsOn() {
		c.validateCheckpointing(ps)
	}
	if b := c.TensorBoard; b != nil {
		// xpk could not read the cluster's record with a space or a colon in it.
		if strings.ContainsFunc(b.Name, func(r rune) bool { return r == ':' || r == ' ' || !unicode.IsPrint(r) }) || utf8.RuneCountInString(b.Name) > 128 {
			ps.Addf("tensorboard.name", "%q is not a name of up to 128 characters with no space or colon", b.Name)
		}
		if b.Region != "" && (CheckLocation(b.Region) != nil || Region(b.Region) != b.Region) {
			ps.Addf("tensorboard.region", "%q is not a region, such as us-central1", b.Region)
		}
	}
}

func (c *Cluster) validateCheckpointing(ps *Problems) {
	m := c.Checkpointing
	if m.Bucket == "" {
		ps.Addf("checkpointing.bucket", "multi-tier checkpointing needs a bucket")
	} else {
		checkBucket("checkpointing.bucket", m.Bucket, ps)
	}
	if m.RamdiskSize == nil || m.RamdiskSize.Value() < 1<<20 {
		ps.Addf("checkpointing.ramdisk_size", "multi-tier checkpointing needs the size of its RAM disk, with a unit, as in 32Gi")
	}
	if m.TolerationKey != "" && len(validation.IsQualifiedName(m.TolerationKey)) > 0 {
		ps.Addf("checkpointing.toleration_key", "%q is not the key of a taint, such as google.com/tpu", m.TolerationKey)
	}
	if Off(c.CSIDrivers.GCSFuse) || Off(c.WorkloadIdentity) {
		ps.Addf("checkpointing", "this needs the GCS FUSE driver and Workload Identity, and one of them is turned off")
	}
}
