package storage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
)

// state is the storage that a cluster has.
type state struct {
	defined bool
	records []Record
	volumes []corev1.PersistentVolume
	claims  []corev1.PersistentVolumeClaim
}

// observe finds nothing where the client is nil.
func observe(ctx context.Context, k *kube.Client) (*state, error) {
	s := &state{}
	if k == nil {
		return s, nil
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { s.records, s.defined, err = readRecords(ctx, k); return err })
	reads.Go(func() (err error) {
		s.volumes, err = kube.List[corev1.PersistentVolume](ctx, k, kube.Core("persistentvolumes", ""))
		return err
	})
	reads.Go(func() (err error) {
		s.claims, err = kube.List[corev1.PersistentVolumeClaim](ctx, k, kube.Core("persistentvolumeclaims", ""))
		return err
	})
	return s, reads.Wait()
}

// attachment is a storage in one namespace. Either part may be missing.
type attachment struct {
	volume *corev1.PersistentVolume
	claim  *corev1.PersistentVolumeClaim
}

func (a attachment) leaving() bool {
	return a.volume != nil && a.volume.DeletionTimestamp != nil || a.claim != nil && a.claim.DeletionTimestamp != nil
}

// owns tells the storage's claims from others of the same name.
func (r *Record) owns(c *corev1.PersistentVolumeClaim) bool {
	return c.Name == r.Spec.Claim &&
		(c.Namespace == metav1.NamespaceDefault || c.Spec.VolumeName == r.Spec.Volume || c.Spec.VolumeName == r.volumeIn(c.Namespace))
}

// attachments returns a storage's, by namespace.
func (s *state) attachments(r *Record) map[string]attachment {
	found := map[string]attachment{}
	for i, v := range s.volumes {
		namespace := cmp.Or(value(v.Spec.ClaimRef).Namespace, metav1.NamespaceDefault)
		if v.Name == r.Spec.Volume || v.Name == r.volumeIn(namespace) {
			found[namespace] = attachment{volume: &s.volumes[i]}
		}
	}
	for i, c := range s.claims {
		if r.owns(&c) {
			found[c.Namespace] = attachment{found[c.Namespace].volume, &s.claims[i]}
		}
	}
	return found
}

// staying lists the namespaces that a storage has not been detached from.
func staying(attached map[string]attachment) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(attached)), func(namespace string) bool { return attached[namespace].leaving() })
}

// anyVolume returns one that stands for them all, or nil.
func anyVolume(attached map[string]attachment) *corev1.PersistentVolume {
	for _, namespace := range staying(attached) {
		if v := attached[namespace].volume; v != nil && v.Spec.CSI != nil {
			return v
		}
	}
	return nil
}

// users is the workloads that use a claim, as namespace/name.
type users struct {
	// active ones run or wait to. The pods of ended ones still keep Kubernetes from deleting the claim.
	active, ended []string
}

func usersOf(ctx context.Context, k *kube.Client, namespace, claim string) (u users, err error) {
	mounts := func(pod *corev1.PodSpec) bool {
		return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return value(v.PersistentVolumeClaim).ClaimName == claim })
	}
	active := map[string]bool{}
	err = k.EachPod(ctx, namespace, "", func(pod *corev1.Pod) {
		if name := cmp.Or(pod.Labels[jobset.JobSetNameKey], pod.Name); mounts(&pod.Spec) {
			active[name] = active[name] || pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		}
	})
	if err != nil {
		return u, err
	}
	// A job in a queue has no pods yet.
	err = kube.Each(ctx, k, kube.Query{Resource: jobset.GroupVersion.WithResource("jobsets"), Namespace: namespace}, func(js *jobset.JobSet) {
		if slices.ContainsFunc(js.Spec.ReplicatedJobs, func(rj jobset.ReplicatedJob) bool { return mounts(&rj.Template.Spec.Template.Spec) }) &&
			js.Status.TerminalState == "" && js.DeletionTimestamp == nil {
			active[js.Name] = true
		} else if js.DeletionTimestamp != nil && active[js.Name] {
			// The job is deleted, and the garbage collector has yet to reach its pods.
			active[js.Name] = false
		}
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return u, err
	}
	for _, name := range slices.Sorted(maps.Keys(active)) {
		if active[name] {
			u.active = append(u.active, namespace+"/"+name)
		} else {
			u.ended = append(u.ended, namespace+"/"+name)
		}
	}
	return u, nil
}

func names(records []Record) string {
	all := make([]string, len(records))
	for i, r := range records {
		all[i] = r.Name
	}
	return cmp.Or(strings.Join(all, ", "), "none")
}
