package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Mount is a storage as a pod needs to know it.
type Mount struct {
	Name, Volume, Claim, Path string
	ReadOnly                  bool
	// Annotations go on the pod.
	Annotations map[string]string
	// OneNode says that only one node can mount it at a time.
	OneNode bool
}

// Shelf is the storage within reach of one namespace's jobs. The zero value has none.
type Shelf struct {
	cluster, namespace string
	records            []Record
	claims             []corev1.PersistentVolumeClaim
	drivers            map[string]bool
	account            *metav1.PartialObjectMetadata
	// unlisted and unchecked say that the user may not read the records, or what is behind them.
	unlisted, unchecked error
}

// Look reads the shelf of the client's namespace in one round of requests. The cluster may be nil.
func Look(ctx context.Context, k *kube.Client, cluster *gcp.Cluster) (Shelf, error) {
	s := Shelf{cluster: k.Name, namespace: k.Namespace}
	var errs [4]error
	var reads sync.WaitGroup
	reads.Go(func() { s.records, _, errs[0] = readRecords(ctx, k) })
	reads.Go(func() {
		s.claims, errs[1] = kube.List[corev1.PersistentVolumeClaim](ctx, k, kube.Core("persistentvolumeclaims", k.Namespace))
	})
	reads.Go(func() { s.drivers, errs[2] = readDrivers(ctx, k, cluster) })
	reads.Go(func() {
		s.account, errs[3] = kube.Get[metav1.PartialObjectMetadata](ctx, k, kube.Core("serviceaccounts", k.Namespace), Account)
	})
	reads.Wait()
	s.unlisted, s.unchecked = errs[0], cmp.Or(errs[1:]...)
	if len(s.records) == 0 && s.unlisted == nil {
		return s, nil
	}
	return s, errors.Join(slices.DeleteFunc(errs[:], apierrors.IsForbidden)...)
}

// Mounts returns the storages that a job names and those that every job gets. It refuses, with
// spec.Problems, one that could not be mounted, since the job would hold its quota and never start.
func (s Shelf) Mounts(named []string, warnf func(string, ...any)) (mounts []Mount, err error) {
	var ps spec.Problems
	if s.unlisted != nil && len(named) > 0 {
		return nil, s.unlisted
	} else if s.unlisted != nil {
		warnf("no storage is mounted automatically, since you may not list the cluster's Storage objects")
	}
	for _, name := range named {
		if findRecord(s.records, name) == nil {
			ps.Addf("storage", "cluster %s has no storage %q; it has %s. `slipway storage attach` adds one", s.cluster, name, names(s.records))
		}
	}
	for _, r := range s.records {
		var claim *corev1.PersistentVolumeClaim
		if i := slices.IndexFunc(s.claims, func(c corev1.PersistentVolumeClaim) bool { return r.owns(&c) && c.DeletionTimestamp == nil }); i >= 0 {
			claim = &s.claims[i]
		}
		here := claim != nil || slices.Contains(r.namespaces(), s.namespace)
		if !slices.Contains(named, r.Name) && (!r.Spec.AutoMount || !here) {
			continue
		}
		m := Mount{
			Name: r.Name, Volume: r.Spec.Volume, Claim: r.Spec.Claim, Path: path.Join("/", r.Spec.MountPoint),
			ReadOnly: r.Spec.ReadOnly, Annotations: podAnnotations(r.Spec.Type),
			OneNode: claim != nil && r.Spec.Type == spec.Disk && !shared(claim.Spec.AccessModes),
		}
		if s.unchecked != nil {
			warnf("storage %s was not checked: %v", r.Name, s.unchecked)
		} else if why := s.obstacle(&r, claim); why != "" {
			ps.Addf("", "storage %s cannot be mounted: %s. Mend it with `slipway storage attach %s --namespace %s`", r.Name, why, r.Name, s.namespace)
		}
		mounts = append(mounts, m)
	}
	return mounts, ps.Err()
}

func (s Shelf) obstacle(r *Record, claim *corev1.PersistentVolumeClaim) string {
	switch {
	case !s.drivers[driverName(r.Spec.Type)]:
		return fmt.Sprintf("the driver %s is off in cluster %s", driverName(r.Spec.Type), s.cluster)
	case claim == nil:
		return fmt.Sprintf("namespace %s has no claim %s", s.namespace, r.Spec.Claim)
	// A claim of a manifest that xpk applied may be one that binds when its first pod comes.
	case claim.Status.Phase != corev1.ClaimBound && (r.ours() || claim.Spec.VolumeName != ""):
		return fmt.Sprintf("its claim %s is %s, and not bound to volume %s", claim.Name, claim.Status.Phase, r.volumeIn(s.namespace))
	case s.account == nil:
		return fmt.Sprintf("namespace %s has no service account %s", s.namespace, Account)
	}
	return ""
}

// Guess returns the mounts of the named storages where no cluster can be asked.
func Guess(named []string) (mounts []Mount) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		mounts = append(mounts, Mount{Name: name, Volume: name + "-pv", Claim: name + "-pvc", Path: "/mnt/" + name})
	}
	return mounts
}
