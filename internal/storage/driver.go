package storage

import (
	"context"
	"strings"

	container "google.golang.org/api/container/v1beta1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// driverName is the CSI driver of a type.
func driverName(t spec.StorageType) string {
	return strings.TrimPrefix(string(t), "gcp") + ".csi.storage.gke.io"
}

// readDrivers finds the drivers that are on, by name. It asks Kubernetes only where the cluster's settings are not at hand.
func readDrivers(ctx context.Context, k *kube.Client, cluster *gcp.Cluster) (map[string]bool, error) {
	if cluster != nil {
		a := value(cluster.AddonsConfig)
		return driversOf(&a), nil
	}
	on := map[string]bool{}
	query := kube.Query{Resource: storagev1.SchemeGroupVersion.WithResource("csidrivers"), MetadataOnly: true}
	return on, kube.Each(ctx, k, query, func(d *metav1.PartialObjectMetadata) { on[d.Name] = true })
}

func driversOf(a *container.AddonsConfig) map[string]bool {
	return map[string]bool{
		driverName(spec.GCSFuse):       value(a.GcsFuseCsiDriverConfig).Enabled,
		driverName(spec.Filestore):     value(a.GcpFilestoreCsiDriverConfig).Enabled,
		driverName(spec.Parallelstore): value(a.ParallelstoreCsiDriverConfig).Enabled,
		driverName(spec.Disk):          value(a.GcePersistentDiskCsiDriverConfig).Enabled,
		driverName(spec.Lustre):        value(a.LustreCsiDriverConfig).Enabled,
	}
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// podAnnotations have GKE add the sidecar that serves a type's volumes.
func podAnnotations(t spec.StorageType) map[string]string {
	switch t {
	case spec.GCSFuse:
		// A limit of 0 is none: a job has its machines to itself.
		return map[string]string{
			"gke-gcsfuse/volumes": "true", "gke-gcsfuse/cpu-limit": "0", "gke-gcsfuse/memory-limit": "0", "gke-gcsfuse/ephemeral-storage-limit": "0",
		}
	case spec.Parallelstore:
		return map[string]string{"gke-parallelstore/volumes": "true"}
	default:
		return nil
	}
}
