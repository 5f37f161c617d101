package spec

import (
	"strings"
	"testing"
)

func TestMistakesInFeaturesNameTheirKey(t *testing.T) {
	bucket := func(change func(*Storage)) Cluster {
		s := Storage{Name: "data", Type: GCSFuse, MountPoint: "/data"}
		change(&s)
		return Cluster{Features: Features{Storage: []Storage{s}}}
	}
	off := bucket(func(*Storage) {})
	off.CSIDrivers.GCSFuse = new(false)
	for want, c := range map[string]Cluster{
		"":                       bucket(func(s *Storage) { s.Bucket = "gs://my-data/" }),
		"storage[0]":             bucket(func(s *Storage) { s.MountPoint = "" }),
		"storage[0].name":        bucket(func(s *Storage) { s.Name = "My Data" }),
		"storage[0].mount_point": bucket(func(s *Storage) { s.MountPoint = "data" }),
		"storage[0].bucket":      bucket(func(s *Storage) { s.Bucket = "gs://my-data/folder" }),
		"storage[0].instance":    bucket(func(s *Storage) { s.Instance = "home" }),
		"storage[0].access_mode": bucket(func(s *Storage) { s.AccessMode, s.ReadOnly = "ReadOnlyMany", new(false) }),
		"storage[0].size":        bucket(func(s *Storage) { s.Type, s.Tier = Filestore, "ZONAL" }),
		"storage[0].type":        off,
		"ray.version":            {Features: Features{Ray: &Ray{Version: "2.39 .0"}}},

		"checkpointing.bucket checkpointing.ramdisk_size": {Features: Features{Checkpointing: &Checkpointing{}}},
		"tensorboard.name tensorboard.region":             {Features: Features{TensorBoard: &TensorBoard{Name: "my board", Region: "us-east5-b"}}},
	} {
		var ps Problems
		c.validateFeatures(&ps)
		var keys []string
		for _, p := range ps {
			keys = append(keys, p.Path)
		}
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("got mistakes at %q, want %q: %v", got, want, ps)
		}
	}
}
