package spec

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// StorageType is a kind of storage, as xpk's Storage objects spell it.
type StorageType string

// The kinds of storage.
const (
	GCSFuse       StorageType = "gcsfuse"
	Filestore     StorageType = "gcpfilestore"
	Parallelstore StorageType = "parallelstore"
	Disk          StorageType = "pd"
	Lustre        StorageType = "lustre"
)

// Storage is a volume that jobs mount by name. Whatever is left out takes its
// default when the storage is first attached, and afterwards stays as it is.
type Storage struct {
	// Name is what jobs give to --storage.
	Name string `json:"name"`
	// Type is gcsfuse, gcpfilestore, parallelstore, pd or lustre. Its driver is turned on.
	Type StorageType `json:"type" enum:"gcsfuse,gcpfilestore,parallelstore,pd,lustre"`
	// MountPoint is the folder in which jobs find it.
	MountPoint string `json:"mount_point"`
	// ReadOnly keeps jobs from writing to it. The default is false.
	ReadOnly *bool `json:"readonly,omitempty"`
	// AutoMount mounts it in every job of its namespaces. The default is true.
	AutoMount *bool `json:"auto_mount,omitempty"`
	// Namespaces are those whose jobs may mount it. A team's has the team's name. The default is [default].
	Namespaces []string `json:"namespaces,omitempty"`

	// Bucket is the bucket of a gcsfuse storage. The default is the storage's name.
	Bucket string `json:"bucket,omitempty"`
	// PrefetchMetadata fills GCS FUSE's metadata cache at each mount. The default is true.
	PrefetchMetadata *bool `json:"prefetch_metadata,omitempty"`
	// Instance is the Filestore instance, in the cluster's region. The default is the storage's name.
	Instance string `json:"instance,omitempty"`
	// Share is the Filestore instance's file share. The default is the one it has, and for a new one, default.
	Share string `json:"vol,omitempty"`
	// Tier has the Filestore instance created if it is missing: BASIC_HDD, BASIC_SSD, ZONAL, REGIONAL or ENTERPRISE.
	Tier string `json:"tier,omitempty" enum:"BASIC_HDD,BASIC_SSD,ZONAL,REGIONAL,ENTERPRISE"`
	// Size is in GiB: that of a new Filestore instance, or the nominal one of a bucket's volume.
	Size int `json:"size,omitempty" nonzero:"true"`
	// AccessMode is ReadWriteMany (the default), ReadOnlyMany or ReadWriteOnce.
	AccessMode string `json:"access_mode,omitempty" enum:"ReadWriteMany,ReadOnlyMany,ReadWriteOnce"`
	// MountOptions go to the driver. The default for a bucket is [implicit-dirs].
	MountOptions []string `json:"mount_options,omitzero"`
	// Manifest is a file with your own PersistentVolume and claim, which parallelstore, pd and lustre need.
	Manifest string `json:"manifest,omitempty" path:"true"`
}

// MaxStorageName leaves room for "-pv" in the name of a pod's volume.
const MaxStorageName = validation.DNS1123LabelMaxLength - len("-pv")

var (
	bucketPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][-_.a-z0-9]{1,220}[a-z0-9]$`) })
	sharePattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z][_a-zA-Z0-9]{0,62}$`) })
)

// BucketName takes gs:// and a last slash off what users write for a bucket.
func BucketName(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, "gs://"), "/")
}

func checkBucket(key, text string, ps *Problems) {
	if !bucketPattern().MatchString(BucketName(text)) {
		ps.Addf(key, "%q is not the name of a bucket, such as my-bucket", text)
	}
}

// Driver returns the switch of a type's driver and its key, or nil for a type that is not known.
func (d *CSIDrivers) Driver(t StorageType) (on **bool, key string) {
	switch t {
	case GCSFuse:
		return &d.GCSFuse, "gcsfuse"
	case Filestore:
		return &d.Filestore, "filestore"
	case Parallelstore:
		return &d.Parallelstore, "parallelstore"
	case Disk:
		return &d.PD, "pd"
	case Lustre:
		return &d.Lustre, "lustre"
	}
	return nil, ""
}

// Validate returns the mistakes in what is given, under the key at. What is required depends on what is attached already.
func (s *Storage) Validate(at string) Problems {
	var ps Problems
	if len(validation.IsDNS1123Label(s.Name)) > 0 || len(s.Name) > MaxStorageName {
		ps.Addf(at+".name", "%q is not a valid name: use up to %d lower-case letters, digits and hyphens", s.Name, MaxStorageName)
	}
	oneOf := func(key, value string, choices ...string) {
		if value != "" && !slices.Contains(choices, value) {
			ps.Addf(at+"."+key, "%q is not one of %s", value, strings.Join(choices, ", "))
		}
	}
	oneOf("type", string(s.Type), string(GCSFuse), string(Filestore), string(Parallelstore), string(Disk), string(Lustre))
	oneOf("tier", s.Tier, "BASIC_HDD", "BASIC_SSD", "ZONAL", "REGIONAL", "ENTERPRISE")
	oneOf("access_mode", s.AccessMode, "ReadWriteMany", "ReadOnlyMany", "ReadWriteOnce")
	if p := s.MountPoint; p != "" && (!path.IsAbs(p) || path.Clean(p) == "/" || strings.Contains(p, ":") || strings.ContainsFunc(p, unicode.IsControl)) {
		ps.Addf(at+".mount_point", "%q is not a folder to mount at, such as /data", p)
	}
	if s.AccessMode == "ReadOnlyMany" && Off(s.ReadOnly) {
		ps.Addf(at+".access_mode", "a ReadOnlyMany volume cannot be written to, so the storage must be read-only")
	}
	for _, name := range s.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			ps.Addf(at+".namespaces", "%q is not the name of a namespace", name)
		}
	}
	if slices.Contains(s.MountOptions, "") {
		ps.Addf(at+".mount_options", "an option is empty")
	}
	s.validateSource(at, &ps)
	return ps
}

func (s *Storage) validateSource(at string, ps *Problems) {
	only := func(t StorageType, key string, given bool) {
		if given && s.Type != "" && s.Type != t {
			ps.Addf(at+"."+key, "this is for type %s, and the storage is of type %s", t, s.Type)
		}
	}
	only(GCSFuse, "bucket", s.Bucket != "")
	only(GCSFuse, "prefetch_metadata", s.PrefetchMetadata != nil)
	only(Filestore, "instance", s.Instance != "")
	only(Filestore, "vol", s.Share != "")
	only(Filestore, "tier", s.Tier != "")
	if s.Bucket != "" {
		checkBucket(at+".bucket", s.Bucket, ps)
	}
	if err := CheckName(s.Instance, validation.DNS1035LabelMaxLength); s.Instance != "" && err != nil {
		ps.Addf(at+".instance", "%v", err)
	}
	if s.Share != "" && !sharePattern().MatchString(s.Share) {
		ps.Addf(at+".vol", "%q is not the name of a file share: use letters, digits and underscores, and start with a letter", s.Share)
	}
	switch {
	case s.Size < 0 || s.Size > 1<<30:
		ps.Addf(at+".size", "%d is not a number of GiB", s.Size)
	case s.Tier != "" && s.Size == 0:
		ps.Addf(at+".size", "a new Filestore instance needs a size in GiB, such as 1024")
	case s.Type == Filestore && s.Tier == "" && s.Size != 0 && s.Manifest == "":
		ps.Addf(at+".size", "an instance that exists has its own size; leave this out, or create one with `slipway storage create` or a tier")
	}
}

func (c *Cluster) validateStorage(ps *Problems) {
	seen := map[string]bool{}
	for i, s := range c.Storage {
		at := fmt.Sprintf("storage[%d]", i)
		*ps = append(*ps, s.Validate(at)...)
		if seen[s.Name] {
			ps.Addf(at+".name", "storage %s is given twice", s.Name)
		}
		seen[s.Name] = true
		if s.Type == "" || s.MountPoint == "" {
			ps.Addf(at, "a storage needs a type and a mount_point")
		}
		if on, key := c.CSIDrivers.Driver(s.Type); on != nil && Off(*on) {
			ps.Addf(at+".type", "this needs csi_drivers.%s, which is turned off", key)
		} else if s.Type == GCSFuse && Off(c.WorkloadIdentity) {
			ps.Addf(at+".type", "the GCS FUSE driver needs Workload Identity, which is turned off")
		}
	}
}

// WithDrivers returns a copy of a valid spec in which the drivers that its other keys need are turned on.
func (c *Cluster) WithDrivers() *Cluster {
	with := *c
	for _, s := range c.Storage {
		if on, _ := with.CSIDrivers.Driver(s.Type); on != nil {
			*on = new(true)
		}
	}
	if c.Checkpointing.IsOn() {
		with.CSIDrivers.GCSFuse = new(true)
	}
	return &with
}
