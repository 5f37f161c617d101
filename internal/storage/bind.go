package storage

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

func (e *entry) planVolumes(ctx context.Context) error {
	wants := slices.Clone(e.template.others)
	for _, namespace := range e.placed[e.Name] {
		if err := e.planVolume(ctx, namespace); err != nil {
			return err
		}
		wants = append(wants, kube.Default(kube.Named("v1", "ServiceAccount", namespace, Account)))
	}
	deltas, err := e.Cluster.Client().Diff(ctx, wants)
	if len(deltas) > 0 {
		e.Add(plan.Step{
			ID: e.id("support"), Title: "Apply what storage " + e.Name + " relies on", Needs: e.Needs, Changes: e.unlisted(deltas.Changes()),
			Run: func(ctx context.Context) error { return e.Cluster.Client().Apply(ctx, deltas.Wants()) },
		})
	}
	return err
}

// unlisted leaves out the changes that another entry makes too.
func (p *planner) unlisted(changes []plan.Change) []plan.Change {
	listed := p.Changes()
	return slices.DeleteFunc(changes, func(c plan.Change) bool {
		return slices.ContainsFunc(listed, func(other plan.Change) bool { return other.Kind == c.Kind && other.Name == c.Name })
	})
}

// planVolume makes a namespace's volume and claim. Little of either can change in place, so a difference replaces both.
func (e *entry) planVolume(ctx context.Context, namespace string) error {
	have, volumeName := e.attached[namespace], e.want.volumeIn(namespace)
	// Any claim of that name is in the way, whether or not it is the storage's.
	if i := slices.IndexFunc(e.claims, func(c corev1.PersistentVolumeClaim) bool {
		return c.Namespace == namespace && c.Name == e.want.Spec.Claim
	}); i >= 0 {
		have.claim = &e.claims[i]
	}
	var fields []plan.Field
	if have.volume != nil {
		volumeName, fields = have.volume.Name, plan.Differences(traits(have.volume), traits(&e.template.volume))
	}
	bound := have.volume != nil && have.claim != nil && have.claim.Status.Phase == corev1.ClaimBound && have.claim.Spec.VolumeName == volumeName
	if bound && len(fields) == 0 && !have.leaving() {
		return nil
	}
	volume, claim := e.template.in(namespace, volumeName)
	changes := []plan.Change{kube.ChangeOf(plan.Create, volume), kube.ChangeOf(plan.Create, claim)}
	changes[0].Detail = source(&e.template.volume)
	if have.volume != nil {
		if ref := have.volume.Spec.ClaimRef; ref != nil && ref.Name != claim.GetName() {
			e.problemf("name", "volume %s exists and belongs to claim %s/%s; choose another name", volumeName, ref.Namespace, ref.Name)
			return nil
		}
		changes[0].Action, changes[0].Fields = plan.Replace, fields
	}
	if have.claim != nil {
		if other := have.claim.Spec.VolumeName; other != volumeName && (other != "" || e.have == nil && have.volume == nil) {
			e.problemf("name", "claim %s exists and is not of volume %s; choose another name", kube.Name(claim), volumeName)
			return nil
		}
		changes[1].Action = plan.Replace
		u, err := usersOf(ctx, e.Cluster.Client(), namespace, claim.GetName())
		if err != nil {
			return err
		}
		if all := slices.Concat(u.active, u.ended); len(all) > 0 {
			return fmt.Errorf("the claim of storage %s has to be made again, and Kubernetes keeps it for these workloads: %s. Delete them first", e.Name, strings.Join(all, ", "))
		}
	}
	if len(fields) > 0 && !have.leaving() {
		changes[0].Risk = "later jobs mount the new volume; the data behind the old one is kept"
	}
	needs := slices.Concat(e.Needs, []plan.ID{e.id("support")})
	if e.instance != nil {
		needs = append(needs, e.instance.id)
	}
	e.Add(plan.Step{
		ID: e.id("volume/" + namespace), Title: "Attach storage " + e.Name + " in namespace " + namespace, Needs: needs, Changes: changes,
		Run: func(ctx context.Context) error { return e.bind(ctx, have, namespace, volumeName) },
	})
	return nil
}

// bindLimit is many rounds of the controller that binds volumes, which takes 15 seconds for one.
const bindLimit = 2 * time.Minute

func (e *entry) bind(ctx context.Context, old attachment, namespace, volumeName string) error {
	k, t := e.Cluster.Client(), &template{volume: *e.template.volume.DeepCopy(), claim: e.template.claim}
	if e.instance != nil && e.Manifest == "" {
		t.serve(e.instance.ready)
	}
	if err := old.remove(ctx, k, true); err != nil {
		return err
	}
	volume, claim := t.in(namespace, volumeName)
	// A claim that comes before the controller has taken in its volume could be given another.
	if err := applyAndAwait(ctx, k, volume, string(corev1.VolumeAvailable)); err != nil {
		return err
	}
	return applyAndAwait(ctx, k, claim, string(corev1.ClaimBound))
}

// applyAndAwait waits until a volume or a claim is in a phase, or is bound.
func applyAndAwait(ctx context.Context, k *kube.Client, obj *unstructured.Unstructured, phase string) error {
	if err := k.Apply(ctx, []kube.Want{kube.Stated(obj)}); err != nil {
		return err
	}
	q, err := k.Locate(ctx, obj)
	if err != nil {
		return err
	}
	plan.Waitf(ctx, "waiting for %s to be %s", kube.Name(obj), phase)
	ctx, cancel := context.WithTimeoutCause(ctx, bindLimit, fmt.Errorf("%s %s is not %s after %s; `kubectl describe` says why", obj.GetKind(), kube.Name(obj), phase, bindLimit))
	defer cancel()
	return kube.Watch(ctx, k, q.Named(obj.GetName()), func(lives []*unstructured.Unstructured) (bool, error) {
		return slices.ContainsFunc(lives, func(live *unstructured.Unstructured) bool {
			now, _, _ := unstructured.NestedString(live.Object, "status", "phase")
			return now == phase || now == string(corev1.ClaimBound)
		}), nil
	})
}

// planRecord comes last, because jobs mount a storage from the moment that it has a record.
func (e *entry) planRecord(context.Context) error {
	change := kube.ChangeOf(plan.Create, e.want.object())
	change.Detail = fmt.Sprintf("%s at %s", e.Type, e.want.Spec.MountPoint)
	if e.have != nil {
		if change.Fields = plan.Differences(e.have.settings(), e.want.settings()); len(change.Fields) == 0 {
			return nil
		}
		if change.Action = plan.Update; e.have.Spec != e.want.Spec {
			change.Risk = "this changes what later jobs mount"
		}
	}
	needs := slices.Concat(e.Needs, []plan.ID{definitionID}, slices.DeleteFunc(e.IDs(), func(id plan.ID) bool { return !strings.HasPrefix(string(id), string(e.id(""))) }))
	e.Add(plan.Step{
		ID: e.id("record"), Title: "Record storage " + e.Name, Needs: needs, Changes: []plan.Change{change},
		Run: func(ctx context.Context) error { return e.want.write(ctx, e.Cluster.Client(), e.have) },
	})
	return nil
}

func (r *Record) settings() map[string]string {
	return map[string]string{
		"mount_point": r.Spec.MountPoint, "readonly": strconv.FormatBool(r.Spec.ReadOnly),
		"auto_mount": strconv.FormatBool(r.Spec.AutoMount), "namespaces": strings.Join(r.namespaces(), ","),
	}
}
