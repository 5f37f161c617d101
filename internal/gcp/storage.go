package gcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	storage "google.golang.org/api/storage/v1"
)

// ScratchBucket names the bucket in which a project's jobs in one region keep temporary files.
// The project goes in as a digest, since an ID may hold what a bucket's name may not, such as "google".
func ScratchBucket(project, region string) string {
	digest := sha256.Sum256([]byte(project))
	return fmt.Sprintf("slipway-scratch-%s-%x", region, digest[:8])
}

// EnsureBucket creates a private bucket unless the project has it. Bucket names
// are global, so one that exists in any other project is an error.
func (c *Client) EnsureBucket(ctx context.Context, project, region, name string) (created bool, err error) {
	if owned, err := c.ownsBucket(ctx, project, name); owned || err != nil {
		return false, err
	}
	_, err = call(ctx, c.storage.Buckets.Insert(project, &storage.Bucket{
		Name: name, Location: region,
		IamConfiguration: &storage.BucketIamConfiguration{
			UniformBucketLevelAccess: &storage.BucketIamConfigurationUniformBucketLevelAccess{Enabled: true},
			PublicAccessPrevention:   "enforced",
		},
	}).Context(ctx).Do)
	if !errors.Is(err, ErrExists) {
		return err == nil, wrap(err, "create bucket "+name)
	}
	// It may be another run's, or the echo of ours.
	if owned, err := c.ownsBucket(ctx, project, name); owned || err != nil {
		return false, err
	}
	return false, &Error{Kind: ErrExists, Message: fmt.Sprintf("bucket %s exists and does not belong to project %s", name, project)}
}

// ownsBucket lists, because reading a bucket succeeds for anyone whom its owner lets in.
func (c *Client) ownsBucket(ctx context.Context, project, name string) (bool, error) {
	// Names come in order, so the one that equals the prefix is on the first page.
	page, err := call(ctx, c.storage.Buckets.List(project).Prefix(name).Context(ctx).Do)
	if err != nil {
		return false, wrap(err, "list the buckets of project "+project)
	}
	return slices.ContainsFunc(page.Items, func(b *storage.Bucket) bool { return b.Name == name }), nil
}
