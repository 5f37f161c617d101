package storage

import (
	"context"
	"errors"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The least roles with which GCS FUSE can read a bucket, and write to it.
const (
	roleRead  = "roles/storage.objectViewer"
	RoleWrite = "roles/storage.objectUser"
)

// PlanAccess grants roles on a bucket, and blames key if there is none. A bucket whose policy the
// user may not read, such as a public one, may well be usable, so that only gets a note.
func PlanAccess(ctx context.Context, cloud *gcp.Client, id plan.ID, key, bucket string, grants ...gcp.Grant) (plan.Plan, error) {
	p, err := cloud.BucketIAM(bucket).Plan(ctx, id, grants...)
	switch {
	case gcp.IsNotFound(err):
		return p, spec.Problems{{Path: key, Message: "there is no bucket " + bucket + "; check the name, or make it with `gcloud storage buckets create`"}}
	case errors.Is(err, gcp.ErrPermission):
		for _, g := range grants {
			p.Notef("you may not read the IAM policy of bucket %s; unless it is public, ask its owner to grant %s to %s", bucket, g.Role, g.Member)
		}
		return p, nil
	}
	return p, err
}

// grant lets the jobs of each namespace use the bucket.
func (e *entry) grant(ctx context.Context) (err error) {
	if e.Type != spec.GCSFuse {
		return nil
	}
	bucket, role := source(&e.template.volume), RoleWrite
	if e.want.Spec.ReadOnly {
		role = roleRead
	}
	if e.Cloud == nil {
		e.Notef("--context grants nothing, so service account %s needs %s on bucket %s from you", Account, role, bucket)
		return nil
	}
	if e.project.Number == "" {
		if e.project, err = e.Cloud.Project(ctx, e.Ref.Project); err != nil {
			return err
		}
	}
	var grants []gcp.Grant
	for _, namespace := range e.placed[e.Name] {
		grants = append(grants, gcp.Grant{Role: role, Member: e.project.KubernetesAccount(namespace, Account)})
	}
	if e.have != nil && e.want.Spec.ReadOnly && !e.have.Spec.ReadOnly {
		e.Notef("%s keeps %s on bucket %s, since other clusters of the project may rely on it", Account, RoleWrite, bucket)
	}
	steps, err := PlanAccess(ctx, e.Cloud, e.id("access"), e.at+".bucket", bucket, grants...)
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		e.problems, err = append(e.problems, problems...), nil
	}
	// IAM knows the principal only once the project has a cluster with Workload Identity.
	e.Merge(steps, e.Needs...)
	return err
}
