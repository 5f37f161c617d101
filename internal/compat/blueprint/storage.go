package blueprint

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/spec"
)

// carryStorage takes Filestore instances, and buckets that exist, with the volumes that are made of them.
func (im *importer) carryStorage(home *module) {
	volumes := im.modulesOf(home, volumeModule)
	for _, m := range im.modules {
		users := slices.DeleteFunc(slices.Clone(volumes), func(v *module) bool { return !slices.Contains(v.uses, m) })
		var s spec.Storage
		switch {
		case m.kind() == filestoreModule:
			s = m.filestore()
		case m.kind() == existingStorageModule && len(users) > 0 && m.input("fs_type").agrees("gcsfuse"):
			s = spec.Storage{Type: spec.GCSFuse, Bucket: spec.BucketName(m.input("remote_mount").text()), MountPoint: m.input("local_mount").textOr("/mnt")}
		}
		if s.Type == "" {
			continue
		}
		if driver, _ := im.cluster.CSIDrivers.Driver(s.Type); spec.Off(*driver) {
			m.entry.leave("its CSI driver is turned off")
			continue
		}
		// In the Toolkit, a job mounts only what it asks for.
		m.carried, s.Name, s.AutoMount = true, m.label(), new(false)
		for _, volume := range users {
			volume.carried = true
			if namespace := volume.input("namespace").textOr("default"); !slices.Contains(s.Namespaces, namespace) {
				s.Namespaces = append(s.Namespaces, namespace)
			}
		}
		im.origins[fmt.Sprintf("storage[%d]", len(im.cluster.Storage))] = m.entry
		im.cluster.Storage = append(im.cluster.Storage, s)
	}
}

// filestore has no type if the instance is left behind.
func (m *module) filestore() spec.Storage {
	c := &m.im.cluster
	tier := cmp.Or(m.input("filestore_tier").word(), "BASIC_SSD")
	if network := m.im.resourceName(m.input("network_id")); c.Network != "" && network != "" && path.Base(network) != path.Base(c.Network) {
		m.entry.leave("it is not in the cluster's network")
		return spec.Storage{}
	}
	if zone := m.input("zone"); !zone.agrees(c.Zone) {
		zone.leave("a cluster file has one zone, which is %s", c.Zone)
	}
	m.input("project_id").agrees(c.Project)
	m.input("region").agrees(spec.Region(c.Zone))
	return spec.Storage{
		// HIGH_SCALE_SSD is the older name of the larger zonal instances.
		Type: spec.Filestore, Tier: strings.Replace(tier, "HIGH_SCALE_SSD", "ZONAL", 1), Size: m.input("size_gb").number(2560),
		Instance: m.input("name").textOr(c.Name + "-" + m.label()), Share: m.input("filestore_share_name").textOr("nfsshare"),
		MountPoint: m.input("local_mount").textOr("/shared"),
	}
}
