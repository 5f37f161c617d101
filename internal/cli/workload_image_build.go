package cli

import (
	"context"
	"fmt"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/image"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/words"
	"github.com/slipway-dev/slipway/internal/workload"
)

// future starts work, and returns a function that waits for its result.
func future[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
}

// start reads the folder and the base image in the background.
func (b *imageBuild) start(ctx context.Context, w *spec.Workload, private []string) {
	if b == nil {
		return
	}
	b.code = future(func() (*image.Code, error) {
		folder, err := image.Scan(ctx, b.dir, private)
		if err != nil {
			return nil, err
		}
		return folder.Pack(ctx)
	})
	b.readBase(ctx, w)
}

// readBase starts as soon as the job's type, and so its processor, is known.
func (b *imageBuild) readBase(ctx context.Context, w *spec.Workload) {
	if shape, err := catalog.Parse(w.Type); err == nil && b.base == nil {
		logins := b.logins
		b.base = future(func() (v1.Image, error) { return logins.Base(ctx, b.baseRef, shape.Arch) })
	}
}

func defaultRepository(c connection) gcp.Repository {
	return gcp.Repository{Project: c.cluster.Ref.Project, Region: spec.Region(c.cluster.Ref.Location), Name: "slipway"}
}

// locate looks for the project's repository in the background, unless the user named another.
func (b *imageBuild) locate(ctx context.Context, c connection) {
	if b != nil && b.repository.RegistryStr() == "" {
		b.address = future(func() (string, error) { return c.cloud.RepositoryAddress(ctx, defaultRepository(c)) })
	}
}

// finish waits for the build, and puts the image's name in the job. Outside a dry run it makes the repository.
func (b *imageBuild) finish(ctx context.Context, c connection, w *spec.Workload, sub *workload.Submission) error {
	if b == nil {
		return nil
	}
	var uses []*string
	for _, rj := range sub.JobSet.Spec.ReplicatedJobs {
		containers := rj.Template.Spec.Template.Spec.Containers
		for i := range containers {
			if containers[i].Image == unbuilt {
				uses = append(uses, &containers[i].Image)
			}
		}
	}
	if uses == nil {
		return spec.Invalidf("--patch replaces the image that would be built; name a ready image with --docker-image instead")
	}
	b.readBase(ctx, w)
	base, err := b.base()
	if err != nil {
		return err
	}
	var code *image.Code
	if err := b.await(ctx, "read "+b.dir, func(context.Context) (err error) {
		code, err = b.code()
		return err
	}); err != nil {
		return err
	}
	b.warnOf(code.Folder)
	if b.built, err = code.On(base); err != nil {
		return err
	}
	digest, err := b.built.Digest()
	if err != nil {
		return err
	}
	if err := b.findRepository(ctx, c); err != nil {
		return fmt.Errorf("%w\nTo keep the image elsewhere, pass --image-repository", err)
	}
	b.ref = b.repository.Digest(digest.String())
	for _, use := range uses {
		*use = b.ref.Name()
	}
	b.console.Infof("The image has %s (%s) from %s at %s.", words.Count(code.Files, "file"), image.Size(code.Bytes), code.Dir, image.WorkDir)
	if b.dryRun {
		b.console.Infof("A dry run does not push it.")
	}
	return nil
}

func (b *imageBuild) findRepository(ctx context.Context, c connection) error {
	if b.address == nil {
		return nil
	}
	want := defaultRepository(c)
	address, err := b.address()
	switch {
	case gcp.IsNotFound(err) && b.dryRun:
		address, err = want.UsualAddress(), nil
	case gcp.IsNotFound(err):
		err = b.await(ctx, fmt.Sprintf("create Artifact Registry repository %s in %s", want.Name, want.Region), func(ctx context.Context) (err error) {
			address, err = c.cloud.CreateRepository(ctx, want)
			return err
		})
	}
	if err != nil {
		return err
	}
	b.repository, err = image.ParseRepository(address + "/jobs")
	b.logins.Trusted = b.repository.RegistryStr()
	return err
}

func (b *imageBuild) push(ctx context.Context) error {
	if b == nil {
		return nil
	}
	var sent bool
	err := b.await(ctx, "push to "+b.repository.Name(), func(ctx context.Context) (err error) {
		sent, err = b.logins.Push(ctx, b.ref, b.built)
		return err
	})
	if err == nil && !sent {
		b.console.Infof("The registry has this image already, so nothing was uploaded.")
	}
	return err
}
