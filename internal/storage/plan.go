package storage

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Request is what a plan is made for.
type Request struct {
	// Cluster has no client yet while a new cluster is planned.
	Cluster *kube.Handle
	Loader  *manifest.Loader
	// Cloud is nil for a cluster that is known only by a kubeconfig context.
	Cloud *gcp.Client
	// Ref names the cluster. Its Location is the zone of the nodes, where that is known.
	Ref gcp.Ref
	// Network is the cluster's VPC network, by name or path.
	Network string

	// Storage is nil where it is not managed.
	Storage []spec.Storage
	// Partial says that Storage, and each entry's namespaces, add to what is attached.
	Partial bool
	// Coming are the namespaces that other steps make.
	Coming []string
	// DefinedElsewhere says that one of Needs applies the definition of Storage objects.
	DefinedElsewhere bool
	// Needs are the steps after which the cluster, its drivers and those namespaces are there.
	Needs []plan.ID
	// Ready are the steps after which the cluster and its network are there.
	Ready []plan.ID
}

const definitionID plan.ID = "storage-definition"

// planner is a plan in the making.
type planner struct {
	plan.Plan
	Request
	*state
	problems spec.Problems
	// project is read when a bucket first needs it.
	project gcp.Project
	// creating holds the Filestore instances that the plan makes or waits for.
	creating map[string]*pendingInstance
	// placed holds the namespaces of each entry.
	placed map[string][]string
}

// Plan compares the entries with the cluster, and changes nothing. The entries must be valid.
func Plan(ctx context.Context, req Request) (plan.Plan, error) {
	p := &planner{Request: req, creating: map[string]*pendingInstance{}, placed: map[string][]string{}}
	var err error
	if p.state, err = observe(ctx, req.Cluster.Client()); err != nil {
		return p.Plan, err
	}
	if len(req.Storage) > 0 {
		p.define()
	}
	final := slices.Clone(p.records)
	if !req.Partial {
		if final, err = p.prune(ctx); err != nil {
			return p.Plan, err
		}
	}
	entries := make([]*entry, len(req.Storage))
	for i, s := range req.Storage {
		entries[i] = &entry{planner: p, Storage: s, at: fmt.Sprintf("storage[%d]", i)}
		if err := entries[i].plan(ctx); err != nil {
			return p.Plan, err
		}
		final = append(slices.DeleteFunc(final, func(r Record) bool { return r.Name == s.Name }), entries[i].want)
	}
	if len(p.problems) == 0 {
		for _, e := range entries {
			e.checkAgainst(final)
			e.noteTwins(entries)
		}
	}
	return p.Plan, p.problems.Err()
}

// PlanUnmanaged is for a spec that says nothing of storage. With define, it adds the
// definition of Storage objects, which xpk's storage commands expect of a cluster.
func PlanUnmanaged(ctx context.Context, req Request, define bool) (plan.Plan, error) {
	p := &planner{Request: req, state: &state{}}
	var err error
	if p.records, p.defined, err = readRecords(ctx, req.Cluster.Client()); err != nil && !apierrors.IsForbidden(err) {
		return p.Plan, err
	}
	if define {
		p.define()
	}
	if ours := slices.DeleteFunc(p.records, func(r Record) bool { return !r.ours() }); len(ours) > 0 && !req.Partial {
		p.Notef("storage is not given, so what is attached is left alone: %s", names(ours))
	}
	return p.Plan, nil
}

func (p *planner) define() {
	if crd := definition(); !p.defined && !p.DefinedElsewhere {
		p.Add(plan.Step{
			ID: definitionID, Title: "Define Storage objects", Needs: p.Ready, Changes: []plan.Change{kube.ChangeOf(plan.Create, crd)},
			Run: func(ctx context.Context) error { return p.Cluster.Client().Apply(ctx, []kube.Want{kube.Stated(crd)}) },
		})
	}
}

// prune detaches what is ours and has left the file. It returns the records that stay.
func (p *planner) prune(ctx context.Context) (kept []Record, err error) {
	for _, r := range p.records {
		listed := slices.ContainsFunc(p.Storage, func(s spec.Storage) bool { return s.Name == r.Name })
		if !listed && r.ours() {
			if err := p.detach(ctx, &r, "", "jobs can no longer mount it; its data is kept"); err != nil {
				return nil, err
			}
			continue
		}
		if kept = append(kept, r); !listed {
			p.Notef("storage %s is not in the file, and slipway did not attach it, so it is left alone", r.Name)
		}
	}
	return kept, nil
}

// checkAgainst refuses an entry that would break another storage, or every job.
func (e *entry) checkAgainst(all []Record) {
	for _, other := range all {
		switch {
		case other.Name == e.Name:
		case other.Spec.Volume == e.want.Spec.Volume || other.Spec.Claim == e.want.Spec.Claim:
			e.problemf("manifest", "storage %s has a volume or a claim of the same name; give each storage its own", other.Name)
		case other.Spec.AutoMount && e.want.Spec.AutoMount && path.Clean(other.Spec.MountPoint) == path.Clean(e.want.Spec.MountPoint) &&
			slices.ContainsFunc(e.namespacesOf(&other), func(namespace string) bool { return slices.Contains(e.placed[e.Name], namespace) }):
			e.problemf("mount_point", "every job mounts storage %s at %s already; choose another folder, or do not mount this one automatically", other.Name, other.Spec.MountPoint)
		}
	}
}

// noteTwins warns of a new storage whose volume has the handle of another. The kubelet takes the two for one volume.
func (e *entry) noteTwins(entries []*entry) {
	volumes := map[string]*corev1.PersistentVolume{}
	for _, r := range e.records {
		volumes[r.Name] = anyVolume(e.attachments(&r))
	}
	for _, earlier := range entries[:slices.Index(entries, e)] {
		volumes[earlier.Name] = &earlier.template.volume
	}
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		if v := volumes[name]; e.have == nil && v != nil && v.Spec.CSI.VolumeHandle == e.template.volume.Spec.CSI.VolumeHandle {
			e.Notef("storages %s and %s have the same source, and a job that mounts both does not start", name, e.Name)
		}
	}
}

// namespacesOf lists where a storage will be once the plan has run.
func (p *planner) namespacesOf(r *Record) []string {
	if namespaces, planned := p.placed[r.Name]; planned {
		return namespaces
	}
	// A manifest that xpk applied may have put the claim anywhere.
	if in := staying(p.attachments(r)); !r.ours() && len(in) > 0 {
		return in
	}
	return r.namespaces()
}
