package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/oauth2"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/image"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/trust"
)

// unbuilt stands for a job's image until its digest is known. No registry can have that host.
const unbuilt = "slipway.invalid/not-built"

// imageFlags is the flags that build a job's image.
type imageFlags struct {
	flags                 *pflag.FlagSet
	dir, base, repository string
}

func (f *imageFlags) define(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	group(cmd, "Image, without --docker-image", func(fs *pflag.FlagSet) {
		fs.StringVar(&f.dir, "script-dir", "", "`folder` to put at "+image.WorkDir+", less its .dockerignore (default: the current one)")
		fs.StringVar(&f.base, "base-docker-image", "python:3.10", "`image` to put the folder on")
		fs.StringVar(&f.repository, "image-repository", "", "`repository` to push to (default: one in the cluster's project and region)")
	})
}

// read marks a job whose image is to be built.
func (f *imageFlags) read(w *spec.Workload, ps *spec.Problems) {
	if w.Image == "" && !w.Headless() {
		// An empty variable in a script must not upload the current folder.
		for _, flag := range []string{"docker-image", "script-dir"} {
			if f.flags.Changed(flag) && f.flags.Lookup(flag).Value.String() == "" {
				ps.Addf(flag, "this is empty; give a value, or leave the flag out to build an image from the current folder")
			}
		}
		w.Image = unbuilt
		return
	}
	for _, flag := range []string{"script-dir", "base-docker-image", "image-repository"} {
		switch {
		case !f.flags.Changed(flag):
		case w.Headless():
			ps.Addf(flag, "a headless job runs no command, so it has no image to build")
		default:
			ps.Addf(flag, "--docker-image is used as it is; to add your code to that image, name it with --base-docker-image instead")
		}
	}
}

// imageBuild is an image on its way from a folder to a registry. Its methods do nothing on nil, which is a job that needs none.
type imageBuild struct {
	*app
	dir     string
	baseRef name.Reference
	// repository is the user's own, or else is filled in once the cluster is known.
	repository name.Repository
	logins     image.Logins

	code    func() (*image.Code, error)
	base    func() (v1.Image, error)
	address func() (string, error)

	built v1.Image
	ref   name.Digest
}

// newImageBuild checks the flags. It reads no file.
func (s *submit) newImageBuild(ctx context.Context, w *spec.Workload) (*imageBuild, error) {
	if w.Image != unbuilt {
		return nil, nil
	}
	f := s.job.image
	b := &imageBuild{app: s.app, dir: image.Resolve(f.dir), logins: s.logins(ctx)}
	var ps spec.Problems
	if info, err := os.Stat(b.dir); err != nil || !info.IsDir() {
		ps.Addf("script-dir", "%s is not a folder", b.dir)
	}
	if home := s.env("HOME"); f.dir == "" && home != "" && !s.offline {
		if rest, err := filepath.Rel(b.dir, image.Resolve(home)); err == nil && filepath.IsLocal(rest) {
			ps.Addf("script-dir", "the default is the current folder, %s, which would upload your whole home folder. Name the folder of the job's code, or a ready image with --docker-image", b.dir)
		}
	}
	var err error
	if b.baseRef, err = image.ParseBase(f.base, s.env("SLIPWAY_MIRROR")); err != nil {
		ps.Addf("base-docker-image", "%v", err)
	}
	if f.flags.Changed("image-repository") {
		if b.repository, err = image.ParseRepository(f.repository); err != nil {
			ps.Addf("image-repository", "%v", err)
		} else if s.sandbox && !s.offline && !trust.Loopback(b.repository.RegistryStr()) {
			ps.Addf("image-repository", "--sandbox pushes nothing off this machine; use a repository such as %s/trainer", b.logins.Trusted)
		}
	} else if s.target.context != "" && !s.offline {
		ps.Addf("image-repository", "this is required with --context, where there is no project to keep the image in; or name a ready image with --docker-image")
	}
	if s.offline && ps == nil {
		s.console.Warnf("--offline builds no image, so %s is a placeholder", unbuilt)
	}
	return b, ps.Err()
}

func (a *app) logins(ctx context.Context) image.Logins {
	cloud := sync.OnceValues(func() (*gcp.Client, error) { return gcp.New(ctx, a.env) })
	logins := image.Logins{
		DockerConfig: filepath.Join(cmp.Or(a.env("DOCKER_CONFIG"), filepath.Join(a.env("HOME"), ".docker")), "config.json"),
		Google: func() (*oauth2.Token, error) {
			c, err := cloud()
			if err != nil {
				return nil, err
			}
			return c.Token()
		},
	}
	// The token is then the sandbox's own, and the mirror is its registry.
	if mirror, err := url.Parse(a.env("SLIPWAY_MIRROR")); a.sandbox && err == nil {
		logins.Trusted = mirror.Host
	}
	return logins
}

// ownFiles is what slipway is told to read secrets from or to write them to, which may lie in the folder.
func (s *submit) ownFiles() []string {
	return append(filepath.SplitList(s.env("KUBECONFIG")), s.job.envFile, s.manifestFile, s.env("SLIPWAY_HOME"),
		s.env("GOOGLE_APPLICATION_CREDENTIALS"), s.env("CLOUDSDK_CONFIG"), s.env("DOCKER_CONFIG"))
}

// warnOf tells where the image differs from the folder.
func (b *imageBuild) warnOf(f *image.Folder) {
	some := func(names []string) string {
		const most = 4
		if len(names) > most {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
		}
		return strings.Join(names, ", ")
	}
	if len(f.Withheld) > 0 {
		b.console.Warnf("the image leaves out what may hold secrets: %s. In .dockerignore, %q would put that in, and %q silences this", some(f.Withheld), "!"+f.Withheld[0], f.Withheld[0])
	}
	if len(f.Unfit) > 0 {
		b.console.Warnf("the image leaves out what is not a file, a folder or a link, or is named .wh.*: %s", some(f.Unfit))
	}
	if len(f.Outward) > 0 {
		b.console.Warnf("the image has these links, and not what they lead to outside the folder: %s", some(f.Outward))
	}
	if f.Files == 0 {
		b.console.Warnf("the image has no files from %s", f.Dir)
	}
}
