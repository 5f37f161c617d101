package storage

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Summary is a storage that is attached.
type Summary struct {
	Name       string           `json:"name"`
	Type       spec.StorageType `json:"type"`
	AutoMount  bool             `json:"auto_mount"`
	MountPoint string           `json:"mount_point"`
	ReadOnly   bool             `json:"readonly"`
	Manifest   string           `json:"manifest"`
	// Source is the bucket, or the handle by which the driver knows the volume.
	Source     string   `json:"source"`
	Namespaces []string `json:"namespaces"`
}

// List returns a cluster's storages, in order of name. If namespace is not empty, it returns only those that are in it.
func List(ctx context.Context, k *kube.Client, namespace string) ([]Summary, error) {
	s, err := observe(ctx, k)
	all := []Summary{}
	for _, r := range s.records {
		attached := s.attachments(&r)
		summary := Summary{
			Name: r.Name, Type: r.Spec.Type, AutoMount: r.Spec.AutoMount, MountPoint: r.Spec.MountPoint, ReadOnly: r.Spec.ReadOnly,
			Manifest: r.Spec.Manifest, Namespaces: append([]string{}, staying(attached)...),
		}
		if v := anyVolume(attached); v != nil {
			summary.Source = source(v)
		}
		if namespace == "" || slices.Contains(summary.Namespaces, namespace) {
			all = append(all, summary)
		}
	}
	return all, err
}

// Export returns entries that the cluster already meets, or nil if it has no storage.
// They name a Filestore instance only with cloud, since only the cloud can look one up.
func Export(ctx context.Context, k *kube.Client, cloud bool) ([]spec.Storage, error) {
	// Most clusters have none, and then nobody needs the right to read volumes.
	if records, _, err := readRecords(ctx, k); len(records) == 0 {
		return nil, err
	}
	all, err := List(ctx, k, "")
	entries := make([]spec.Storage, len(all))
	for i, s := range all {
		e := spec.Storage{Name: s.Name, Type: s.Type, MountPoint: s.MountPoint, ReadOnly: &s.ReadOnly, AutoMount: &s.AutoMount}
		if len(s.Namespaces) != 1 || s.Namespaces[0] != metav1.NamespaceDefault {
			e.Namespaces = s.Namespaces
		}
		if s.Type == spec.GCSFuse {
			e.Bucket = s.Source
		} else if cloud && s.Type == spec.Filestore && strings.HasPrefix(s.Source, "projects/") {
			e.Instance = instanceOf(s.Source).name
		}
		entries[i] = e
	}
	return entries, err
}

// TypeOf returns the type of a storage, or "" if it is not attached.
func TypeOf(ctx context.Context, k *kube.Client, name string) (spec.StorageType, error) {
	records, _, err := readRecords(ctx, k)
	return value(findRecord(records, name)).Spec.Type, err
}
