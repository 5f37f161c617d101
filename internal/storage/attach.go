package storage

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// entry is one storage that is being planned.
type entry struct {
	*planner
	spec.Storage
	// at is its key in the cluster file.
	at string

	// have is nil unless it is attached already.
	have     *Record
	want     Record
	attached map[string]attachment
	template *template
	// instance is the Filestore instance that the volume has to wait for, if any.
	instance *pendingInstance
}

func (e *entry) problemf(key, format string, args ...any) {
	e.problems.Addf(e.at+"."+key, format, args...)
}

func (e *entry) id(part string) plan.ID { return plan.ID("storage/" + e.Name + "/" + part) }

// plan stops at the first phase that finds a mistake.
func (e *entry) plan(ctx context.Context) error {
	before := len(e.problems)
	for _, phase := range []func(context.Context) error{e.identify, e.chooseTemplate, e.findInstance, e.place, e.grant, e.planVolumes, e.planRecord} {
		if err := phase(ctx); err != nil || len(e.problems) > before {
			return err
		}
	}
	return nil
}

// identify fills in what the entry leaves out from what is attached, and then from the defaults.
func (e *entry) identify(ctx context.Context) error {
	w := &e.want.Spec
	w.AutoMount, w.Cluster, w.Manifest = true, e.Ref.Name, noManifest
	if e.have = findRecord(e.records, e.Name); e.have != nil {
		*w, e.attached = e.have.Spec, e.attachments(e.have)
		if e.Type != "" && e.Type != w.Type {
			e.problemf("type", "storage %s is of type %s; detach it first, or choose another name", e.Name, w.Type)
			return nil
		}
	}
	e.want.Name, e.Type = e.Name, cmp.Or(e.Type, w.Type)
	w.Type, w.MountPoint = e.Type, cmp.Or(e.MountPoint, w.MountPoint)
	w.AutoMount, w.ReadOnly = *cmp.Or(e.AutoMount, &w.AutoMount), *cmp.Or(e.ReadOnly, &w.ReadOnly)
	const required = "this is required for a storage that is not attached yet"
	if w.Type == "" {
		e.problemf("type", required)
	}
	if w.MountPoint == "" {
		e.problemf("mount_point", required)
	}
	e.problems = append(e.problems, e.Validate(e.at)...)
	if e.Cloud != nil || e.Type == "" {
		return nil
	}
	drivers, err := readDrivers(ctx, e.Cluster.Client(), nil)
	if err == nil && !drivers[driverName(e.Type)] {
		e.problemf("type", "the cluster lacks the driver %s, which --context cannot turn on; name the cluster with --cluster", driverName(e.Type))
	}
	return err
}

func (e *entry) chooseTemplate(ctx context.Context) error {
	switch live := anyVolume(e.attached); {
	case e.Manifest != "":
		var err error
		if e.template, err = readTemplate(ctx, e.Loader, &e.Storage); err != nil {
			e.problemf("manifest", "%v", err)
			return context.Cause(ctx)
		}
		if e.have == nil {
			e.want.Spec.Manifest = filepath.Base(manifest.Printable(e.Manifest))
		}
	case live != nil:
		e.template = liveTemplate(e.have, live)
	case e.Type == spec.GCSFuse || e.Type == spec.Filestore:
		e.template = defaultTemplate(&e.Storage)
	default:
		e.problemf("manifest", "a storage of type %s needs a file with its PersistentVolume and PersistentVolumeClaim", e.Type)
		return nil
	}
	e.template.state(&e.Storage)
	w := &e.want.Spec
	if slices.Equal(e.template.volume.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}) && e.ReadOnly == nil {
		w.ReadOnly = true
	}
	w.Volume, w.Claim = e.template.volume.Name, e.template.claim.Name
	if e.have != nil && (w.Volume != e.have.Spec.Volume || w.Claim != e.have.Spec.Claim) {
		e.problemf("manifest", "storage %s has volume %s and claim %s; to use other names, detach it first", e.Name, e.have.Spec.Volume, e.have.Spec.Claim)
	}
	// What an interrupted run left is taken up here.
	e.attached = e.attachments(&e.want)
	return nil
}

// place settles the namespaces, and detaches the storage from those that have left the file.
func (e *entry) place(ctx context.Context) error {
	namespaces := e.Namespaces
	if e.have != nil && (e.Partial || len(namespaces) == 0) {
		namespaces = slices.Concat(namespaces, e.namespacesOf(e.have))
	}
	if len(namespaces) == 0 {
		namespaces = []string{cmp.Or(e.template.claim.Namespace, metav1.NamespaceDefault)}
	}
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	e.placed[e.Name] = namespaces
	e.want.setNamespaces(namespaces)
	if len(namespaces) > 1 && !shared(e.template.volume.Spec.AccessModes) {
		e.problemf("namespaces", "a ReadWriteOnce volume can be in one namespace, and this would be in %s", strings.Join(namespaces, " and "))
	}
	for _, name := range namespaces {
		if name == metav1.NamespaceDefault || slices.Contains(e.Coming, name) {
			continue
		}
		lives, err := e.Cluster.Client().LiveAll(ctx, []*unstructured.Unstructured{kube.Named("v1", "Namespace", "", name)})
		if err != nil {
			return err
		}
		if lives[0] == nil {
			e.problemf("namespaces", "the cluster has no namespace %s; add a team of that name, or create the namespace", name)
		}
	}
	for _, name := range staying(e.attached) {
		if e.have != nil && !slices.Contains(namespaces, name) {
			if err := e.detach(ctx, e.have, name, "jobs in this namespace can no longer mount it; its data is kept"); err != nil {
				return err
			}
		}
	}
	return nil
}

func shared(modes []corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}
