// Package image layers a folder onto a base image and pushes the result, with no Docker.
// The same files on the same base always give the same digest.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/trace"
	"github.com/slipway-dev/slipway/internal/trust"
)

// ParseBase returns where to read a base image: at its own registry, or under mirror, a URL, if that is set.
func ParseBase(image, mirror string) (name.Reference, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of an image, such as python:3.12 or gcr.io/my-project/base:v1", image)
	}
	if mirror == "" {
		return ref, nil
	}
	u, err := url.Parse(mirror)
	if err != nil || u.Host == "" {
		return nil, errors.New("SLIPWAY_MIRROR is not a URL such as https://mirror.example.com")
	}
	var options []name.Option
	if u.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(u.Host, options...)
	if err != nil {
		return nil, fmt.Errorf("SLIPWAY_MIRROR: %w", err)
	}
	repository := ref.Context().RepositoryStr()
	if ref.Context().RegistryStr() != u.Host {
		repository = path.Join("/", u.Path, repository)[1:]
	}
	if _, pinned := ref.(name.Digest); pinned {
		return registry.Repo(repository).Digest(ref.Identifier()), nil
	}
	return registry.Repo(repository).Tag(ref.Identifier()), nil
}

// ParseRepository reads the name of a place to push to. It must have a host, so that no slip sends code to Docker Hub.
func ParseRepository(text string) (name.Repository, error) {
	repository, err := name.NewRepository(text, name.WithDefaultRegistry(""))
	if err != nil || repository.RegistryStr() == "" {
		return repository, fmt.Errorf("%q is not a repository with a host and no tag, such as us-docker.pkg.dev/my-project/my-repo/trainer", text)
	}
	return repository, nil
}

// Base reads the manifest and configuration of an image for a processor. Its layers are read later, under the
// same context, and only if the registry that is pushed to lacks them.
func (l Logins) Base(ctx context.Context, ref name.Reference, arch string) (v1.Image, error) {
	base, err := remote.Image(ref, l.options(ctx, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))...)
	var config *v1.ConfigFile
	if err == nil {
		config, err = base.ConfigFile()
	}
	switch status := statusOf(err); {
	case status == http.StatusNotFound, isDenial(status):
		return nil, fmt.Errorf("read base image %s: %w\nCheck its name. An image that only your local Docker has must be pushed first. %s", ref.Name(), err, l.advice(ref.Context().RegistryStr()))
	case err != nil:
		return nil, fmt.Errorf("read base image %s for linux/%s: %w", ref.Name(), arch, err)
	case cmp.Or(config.OS, "linux") != "linux", cmp.Or(config.Architecture, arch) != arch:
		return nil, spec.Invalidf("base image %s is for %s/%s, and the job's machines need linux/%s; name another with --base-docker-image", ref.Name(), config.OS, config.Architecture, arch)
	}
	return base, nil
}

// On returns the image that has the code at WorkDir, its working folder, on top of base.
func (c *Code) On(base v1.Image) (v1.Image, error) {
	kind, kindErr := base.MediaType()
	config, configErr := base.ConfigFile()
	if err := errors.Join(kindErr, configErr); err != nil {
		return nil, err
	}
	var additions []mutate.Addendum
	for _, l := range c.layers {
		if l.kind = types.DockerLayer; kind == types.OCIManifestSchema1 {
			l.kind = types.OCILayer
		}
		whole, err := partial.CompressedToLayer(&l)
		if err != nil {
			return nil, err
		}
		additions = append(additions, mutate.Addendum{Layer: whole, History: v1.History{Created: v1.Time{Time: stamp()}, CreatedBy: "slipway: COPY . " + WorkDir}})
	}
	settings := config.Config
	settings.WorkingDir = WorkDir
	built, err := mutate.Config(base, settings)
	if err != nil {
		return nil, err
	}
	return mutate.Append(built, additions...)
}

// Push sends whatever of an image the repository lacks, and reports whether there was anything.
func (l Logins) Push(ctx context.Context, to name.Digest, image v1.Image) (sent bool, err error) {
	uploads := &uploads{ctx: ctx}
	err = remote.Write(to, image, l.options(ctx, remote.WithTransport(uploads))...)
	switch failure, _ := errors.AsType[*url.Error](err); {
	case err == nil:
		return uploads.any.Load(), nil
	case failure != nil && errors.Is(err, errChanged):
		return false, failure.Err
	case isDenial(statusOf(err)):
		err = fmt.Errorf("%w\n%s", err, l.advice(to.RegistryStr()))
	}
	return false, fmt.Errorf("push to %s: %w", to.Context(), err)
}

// uploads watches what is written to a registry.
type uploads struct {
	ctx   context.Context
	any   atomic.Bool
	bytes atomic.Int64
}

func (u *uploads) RoundTrip(req *http.Request) (*http.Response, error) {
	switch req.Method {
	case http.MethodPatch:
		plan.Waitf(u.ctx, "sending %s", Size(u.bytes.Add(max(req.ContentLength, 0))))
	case http.MethodPut:
		u.any.Store(true)
	}
	return guarded().RoundTrip(req)
}

// guarded keeps the library from falling back to plain HTTP, as it does for private addresses.
func guarded() http.RoundTripper {
	return trust.Transport{Next: trace.Transport("registry", remote.DefaultTransport)}
}

func (l Logins) options(ctx context.Context, more ...remote.Option) []remote.Option {
	return append([]remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(l), remote.WithUserAgent("slipway"), remote.WithTransport(guarded())}, more...)
}

func statusOf(err error) int {
	if e, ok := errors.AsType[*transport.Error](err); ok {
		return e.StatusCode
	}
	return 0
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	value, units := float64(bytes)/1e3, "kMG"
	for value >= 1e3 && len(units) > 1 {
		value, units = value/1e3, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", value, units[0])
}
