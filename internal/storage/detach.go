package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

func observed(ctx context.Context, k *kube.Client) (p *planner, err error) {
	p = &planner{Request: Request{Cluster: &kube.Handle{}}}
	p.Cluster.Bind(k)
	p.state, err = observe(ctx, k)
	return p, err
}

// PlanDetach takes a storage out of a namespace, or out of the cluster if namespace is empty. Its data stays.
func PlanDetach(ctx context.Context, k *kube.Client, name, namespace string) (plan.Plan, error) {
	p, err := observed(ctx, k)
	if err != nil {
		return p.Plan, err
	}
	r := findRecord(p.records, name)
	if r == nil {
		return p.Plan, fmt.Errorf("cluster %s has no storage %s; it has %s", k.Name, name, names(p.records))
	}
	in := p.namespacesOf(r)
	rest := slices.DeleteFunc(slices.Clone(in), func(other string) bool { return namespace == "" || other == namespace })
	if len(rest) == len(in) {
		return p.Plan, fmt.Errorf("storage %s is not attached in namespace %s; it is in %s", name, namespace, strings.Join(in, ", "))
	} else if len(rest) == 0 {
		namespace = ""
	}
	if err := p.detach(ctx, r, namespace, ""); err != nil || namespace == "" {
		return p.Plan, err
	}
	narrowed := *r
	narrowed.setNamespaces(rest)
	change := kube.ChangeOf(plan.Update, r.object())
	change.Fields = plan.Differences(r.settings(), narrowed.settings())
	p.Add(plan.Step{
		ID: "record", Title: "Record storage " + name, Needs: p.IDs(), Changes: []plan.Change{change},
		Run: func(ctx context.Context) error { return narrowed.write(ctx, k, r) },
	})
	return p.Plan, nil
}

// PlanDelete destroys the Filestore instance that ref names, after detaching the cluster's storages that are on it.
func PlanDelete(ctx context.Context, k *kube.Client, cloud *gcp.Client, ref gcp.Ref) (plan.Plan, error) {
	p, err := observed(ctx, k)
	if err != nil {
		return p.Plan, err
	}
	in, err := cloud.FindFilestore(ctx, ref)
	switch {
	case err != nil:
		return p.Plan, err
	case in == nil:
		return p.Plan, fmt.Errorf("project %s has no Filestore instance %s in %s. `slipway storage list` shows each storage's source, and `slipway storage detach` removes one of any type",
			ref.Project, ref.Name, spec.Region(ref.Location))
	case in.DeletionProtectionEnabled:
		return p.Plan, fmt.Errorf("instance %s is protected from deletion; `gcloud filestore instances update --no-deletion-protection` lifts that", ref.Name)
	}
	for _, r := range p.records {
		if v := anyVolume(p.attachments(&r)); v != nil && r.Spec.Type == spec.Filestore && instanceOf(source(v)) == instanceOf(in.Name) {
			if err := p.detach(ctx, &r, "", ""); err != nil {
				return p.Plan, err
			}
		}
	}
	p.Add(plan.Step{
		ID: "instance", Title: "Delete Filestore instance " + ref.Name, Needs: p.IDs(),
		Changes: []plan.Change{{
			Action: plan.Delete, Kind: "Filestore instance", Name: ref.Name, UID: in.CreateTime, Detail: "in " + gcp.FilestoreLocation(in),
			Risk: "destroys all its data, also for other clusters and machines that mount it",
		}},
		Run: func(ctx context.Context) error { return cloud.DeleteFilestore(ctx, in.Name) },
	})
	return p.Plan, nil
}

// detach removes a storage from one namespace or, with its record, from all. It refuses while a job needs it.
func (p *planner) detach(ctx context.Context, r *Record, only, risk string) error {
	k, attached := p.Cluster.Client(), p.attachments(r)
	maps.DeleteFunc(attached, func(namespace string, _ attachment) bool { return only != "" && namespace != only })
	step := plan.Step{ID: plan.ID("storage/" + r.Name + "/detach/" + only), Title: "Detach storage " + r.Name}
	var active, ended []string
	for _, namespace := range slices.Sorted(maps.Keys(attached)) {
		u, err := usersOf(ctx, k, namespace, r.Spec.Claim)
		if err != nil {
			return err
		}
		active, ended = append(active, u.active...), append(ended, u.ended...)
		for _, obj := range attached[namespace].objects() {
			step.Changes = append(step.Changes, kube.ChangeOf(plan.Delete, obj))
		}
	}
	if len(active) > 0 {
		return fmt.Errorf("storage %s is used by workloads that run or wait: %s. Let them end, or delete them, first", r.Name, strings.Join(active, ", "))
	}
	if len(ended) > 0 {
		p.Notef("Kubernetes keeps the claim of storage %s until these ended workloads are deleted: %s", r.Name, strings.Join(ended, ", "))
	}
	v := anyVolume(attached)
	if v != nil && r.Spec.Type == spec.GCSFuse {
		p.Notef("bucket %s keeps its data, and its grants to %s, which other clusters of the project may rely on", source(v), Account)
	}
	// The record goes last, so that an interrupted run still finds the rest.
	var last []*unstructured.Unstructured
	if only == "" {
		// xpk makes a class for each Filestore volume.
		if v != nil && r.Spec.Type == spec.Filestore && v.Spec.StorageClassName == r.Name+"-sc" {
			class := kube.Named("v1", "StorageClass", "", v.Spec.StorageClassName)
			class.SetAPIVersion("storage.k8s.io/v1")
			last = append(last, class)
		}
		last = append(last, r.object())
	}
	for _, obj := range last {
		step.Changes = append(step.Changes, kube.ChangeOf(plan.Delete, obj))
	}
	if len(step.Changes) == 0 {
		return nil
	}
	step.Changes[len(step.Changes)-1].Risk = risk
	step.Run = func(ctx context.Context) error {
		for _, a := range attached {
			if err := a.remove(ctx, k, len(ended) == 0); err != nil {
				return err
			}
		}
		return k.Delete(ctx, last...)
	}
	p.Add(step)
	return nil
}

func (a attachment) objects() (objs []*unstructured.Unstructured) {
	if a.claim != nil {
		objs = append(objs, kube.Named("v1", "PersistentVolumeClaim", a.claim.Namespace, a.claim.Name))
	}
	if a.volume != nil {
		objs = append(objs, kube.Named("v1", "PersistentVolume", "", a.volume.Name))
	}
	return objs
}

// remove deletes a claim and its volume, and leaves their finalizers to Kubernetes.
func (a attachment) remove(ctx context.Context, k *kube.Client, wait bool) error {
	// Under any other policy, the driver destroys the data when the claim goes. The
	// claim of a manifest that xpk applied may be bound to another volume than the manifest's.
	for _, name := range slices.Compact([]string{value(a.volume).Name, value(a.claim).Spec.VolumeName}) {
		if name == "" {
			continue
		}
		err := k.Edit(ctx, kube.Named("v1", "PersistentVolume", "", name), func(live *unstructured.Unstructured) (bool, error) {
			const field, retain = "persistentVolumeReclaimPolicy", string(corev1.PersistentVolumeReclaimRetain)
			policy, _, _ := unstructured.NestedString(live.Object, "spec", field)
			return policy != retain, unstructured.SetNestedField(live.Object, retain, "spec", field)
		})
		if err != nil {
			return err
		}
	}
	if err := k.Delete(ctx, a.objects()...); err != nil || !wait {
		return err
	}
	return k.AwaitGone(ctx, a.objects())
}
