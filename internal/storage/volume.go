package storage

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	file "google.golang.org/api/file/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// template is a storage's volume and claim, before they are given to a namespace.
type template struct {
	volume corev1.PersistentVolume
	claim  corev1.PersistentVolumeClaim
	// others is whatever else the user's manifest holds, such as a StorageClass.
	others []kube.Want
}

const (
	prefetchAttribute = "gcsfuseMetadataPrefetchOnMount"
	// nominalGiB fills a field that Kubernetes requires and that a bucket has no use for.
	nominalGiB = 5
)

// defaultTemplate has no storage class, since nothing is to be provisioned.
func defaultTemplate(s *spec.Storage) *template {
	t := &template{}
	t.volume.Name, t.claim.Name = s.Name+"-pv", s.Name+"-pvc"
	t.volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	t.volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driverName(s.Type)}
	t.resize(nominalGiB)
	if s.Type == spec.GCSFuse {
		t.volume.Spec.MountOptions = []string{"implicit-dirs"}
		t.volume.Spec.CSI.VolumeHandle = s.Name
		// Without hostNetworkPodKSA a TPU job, which is on the host's network, acts as its node and not as its service account.
		t.volume.Spec.CSI.VolumeAttributes = map[string]string{"gcsfuseLoggingSeverity": "warning", prefetchAttribute: "true", "hostNetworkPodKSA": "true"}
	}
	return t
}

// liveTemplate takes after a volume that is attached.
func liveTemplate(r *Record, volume *corev1.PersistentVolume) *template {
	t := &template{}
	t.volume.Name, t.claim.Name, t.volume.Spec = r.Spec.Volume, r.Spec.Claim, *volume.Spec.DeepCopy()
	return t
}

// readTemplate reads the user's manifest.
func readTemplate(ctx context.Context, loader *manifest.Loader, s *spec.Storage) (*template, error) {
	objects, err := loader.Load(ctx, manifest.Source{Path: s.Manifest})
	if err != nil {
		return nil, err
	}
	t, count := &template{}, map[string]int{}
	for _, o := range objects {
		count[o.GetKind()]++
		into, typed := map[string]any{"PersistentVolume": &t.volume, "PersistentVolumeClaim": &t.claim}[o.GetKind()]
		if o.GetName() == "" {
			return nil, o.Origin.Errorf("this %s has no metadata.name", o.GetKind())
		} else if !typed {
			t.others = append(t.others, kube.Stated(o.Unstructured))
		} else if err := o.Fit(reflect.TypeOf(into)); err != nil {
			return nil, err
		} else if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, into, true); err != nil {
			return nil, o.Origin.Errorf("%w", err)
		}
	}
	where := manifest.Origin{File: manifest.Printable(s.Manifest)}
	switch csi := t.volume.Spec.CSI; {
	case count["PersistentVolume"] != 1 || count["PersistentVolumeClaim"] != 1:
		return nil, where.Errorf("a storage needs one PersistentVolume and one PersistentVolumeClaim, and this has %d and %d", count["PersistentVolume"], count["PersistentVolumeClaim"])
	case csi == nil || csi.Driver != driverName(s.Type):
		return nil, where.Errorf("a volume of type %s needs spec.csi.driver %s", s.Type, driverName(s.Type))
	case csi.VolumeHandle == "" || t.volume.Spec.Capacity.Storage().IsZero() || len(t.volume.Spec.AccessModes) == 0:
		return nil, where.Errorf("the volume needs spec.csi.volumeHandle, spec.capacity.storage and spec.accessModes")
	case s.Bucket != "" && spec.BucketName(s.Bucket) != source(&t.volume):
		return nil, where.Errorf("the volume is of bucket %s, and not of %s", source(&t.volume), s.Bucket)
	}
	return t, nil
}

// state writes what the entry says over the template.
func (t *template) state(s *spec.Storage) {
	v := &t.volume.Spec
	if s.AccessMode != "" {
		v.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.PersistentVolumeAccessMode(s.AccessMode)}
	}
	if s.MountOptions != nil {
		v.MountOptions = s.MountOptions
	}
	if s.Size != 0 && s.Type != spec.Filestore {
		t.resize(int64(s.Size))
	}
	if bucket := spec.BucketName(s.Bucket); bucket != "" && bucket != source(&t.volume) {
		v.CSI.VolumeHandle = bucket
	}
	if s.PrefetchMetadata != nil && *s.PrefetchMetadata != (v.CSI.VolumeAttributes[prefetchAttribute] == "true") {
		t.set(prefetchAttribute, strconv.FormatBool(*s.PrefetchMetadata))
	}
}

// serve points the template at a Filestore instance, which has no address until it is ready.
func (t *template) serve(in *file.Instance) {
	share := in.FileShares[0]
	// This form is the one by which xpk finds an instance's volumes. The driver mounts by the attributes.
	if handle := in.Name + "/volumes/" + share.Name; instanceOf(handle) != instanceOf(t.volume.Spec.CSI.VolumeHandle) {
		t.volume.Spec.CSI.VolumeHandle = handle
		t.resize(share.CapacityGb)
	}
	t.set("volume", share.Name)
	t.set("ip", cmp.Or(append(in.Networks[0].IpAddresses, "not known yet")...))
	if in.Protocol == "NFS_V4_1" {
		t.set("protocol", in.Protocol)
	}
}

func (t *template) resize(gib int64) {
	t.volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(gib<<30, resource.BinarySI)}
}

func (t *template) set(attribute, text string) {
	csi := t.volume.Spec.CSI
	if csi.VolumeAttributes == nil {
		csi.VolumeAttributes = map[string]string{}
	}
	csi.VolumeAttributes[attribute] = text
}

// in returns the volume and the claim of a namespace. The volume is reserved for the claim, which asks for just
// what it has. The claim does not name it: the controller would then retry a lost race only 15 seconds later.
func (t *template) in(namespace, volumeName string) (volume, claim *unstructured.Unstructured) {
	v, c := t.volume.DeepCopy(), t.claim.DeepCopy()
	v.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}
	v.ObjectMeta = metav1.ObjectMeta{Name: volumeName, Labels: v.Labels, Annotations: v.Annotations}
	v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: namespace, Name: c.Name}
	v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	c.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	c.ObjectMeta = metav1.ObjectMeta{Name: c.Name, Namespace: namespace, Labels: c.Labels, Annotations: c.Annotations}
	c.Spec = corev1.PersistentVolumeClaimSpec{
		StorageClassName: &v.Spec.StorageClassName, AccessModes: v.Spec.AccessModes, VolumeMode: v.Spec.VolumeMode,
		Resources: corev1.VolumeResourceRequirements{Requests: v.Spec.Capacity},
	}
	return kube.Object(v), kube.Object(c)
}

// traits is what decides how a volume mounts, for comparing two.
func traits(v *corev1.PersistentVolume) map[string]string {
	csi := value(v.Spec.CSI)
	all := map[string]string{
		"driver": csi.Driver, "volumeHandle": csi.VolumeHandle, "fsType": csi.FSType, "capacity": v.Spec.Capacity.Storage().String(),
		"accessModes": strings.Trim(fmt.Sprint(v.Spec.AccessModes), "[]"), "mountOptions": strings.Join(v.Spec.MountOptions, ","),
	}
	for name, text := range csi.VolumeAttributes {
		all["volumeAttributes."+name] = text
	}
	return all
}

// source is a volume's bucket, or for other drivers its handle.
func source(v *corev1.PersistentVolume) string {
	csi := value(v.Spec.CSI)
	if csi.Driver == driverName(spec.GCSFuse) {
		// The driver allows BUCKET:SUFFIX, so that a pod can mount one bucket twice.
		bucket, _, _ := strings.Cut(csi.VolumeHandle, ":")
		return bucket
	}
	return csi.VolumeHandle
}

// instance is where a Filestore instance is in its project.
type instance struct{ location, name string }

// instanceOf reads a Filestore volume's handle, in xpk's form or the driver's own, or an instance's full name.
func instanceOf(handle string) instance {
	switch parts := strings.Split(handle, "/"); {
	case len(parts) >= 6 && parts[0] == "projects" && parts[4] == "instances":
		return instance{parts[3], parts[5]}
	case len(parts) == 4 && parts[0] == "modeInstance":
		return instance{parts[1], parts[2]}
	}
	return instance{}
}
