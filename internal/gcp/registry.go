package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	registry "google.golang.org/api/artifactregistry/v1"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Repository names a Docker repository of Artifact Registry.
type Repository struct{ Project, Region, Name string }

func (r Repository) parent() string { return "projects/" + r.Project + "/locations/" + r.Region }

// UsualAddress is where the repository is expected to be once it exists.
func (r Repository) UsualAddress() string {
	// A project that is scoped to a domain has a colon in its ID, and a slash there in an image's name.
	return r.Region + "-docker.pkg.dev/" + strings.ReplaceAll(r.Project, ":", "/") + "/" + r.Name
}

// RepositoryAddress returns the host and path that a repository's images start with.
func (c *Client) RepositoryAddress(ctx context.Context, r Repository) (string, error) {
	live, err := call(ctx, c.registry.Repositories.Get(r.parent()+"/repositories/"+r.Name).Context(ctx).Do)
	switch {
	case err != nil:
		return "", fmt.Errorf("look up Artifact Registry repository %s in %s: %w", r.Name, r.Region, err)
	case live.Format != "DOCKER" || cmp.Or(live.Mode, "STANDARD_REPOSITORY") != "STANDARD_REPOSITORY":
		return "", fmt.Errorf("repository %s in %s is not a standard Docker repository, so it takes no images", r.Name, r.Region)
	}
	return cmp.Or(live.RegistryUri, r.UsualAddress()), nil
}

// CreateRepository makes a repository, unless another run just has, and returns its address.
func (c *Client) CreateRepository(ctx context.Context, r Repository) (string, error) {
	want := &registry.Repository{Format: "DOCKER", Description: "Images of jobs submitted with slipway"}
	op, err := call(ctx, c.registry.Repositories.Create(r.parent(), want).RepositoryId(r.Name).Context(ctx).Do)
	if err == nil {
		name := op.Name
		plan.WaitOn(ctx, name, "Artifact Registry is working on it")
		err = plan.Poll(ctx, pollInterval, func() (done bool, err error) {
			if !op.Done {
				op, err = call(ctx, c.registry.Operations.Get(op.Name).Context(ctx).Do)
			}
			return err == nil && op.Done, err
		})
		err = lostTrack(ctx, name, err)
	}
	if err == nil && op.Error != nil {
		err = failure(op.Error.Message, nil)
	}
	if err != nil && !errors.Is(err, ErrExists) {
		return "", fmt.Errorf("create Artifact Registry repository %s in %s: %w", r.Name, r.Region, err)
	}
	return c.RepositoryAddress(ctx, r)
}
