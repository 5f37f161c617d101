package registry

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAnyTagIsAStandInUntilTheTokenPushesIt(t *testing.T) {
	server := httptest.NewServer(must(New(t.TempDir(), "token")))
	defer server.Close()
	ref := must(name.ParseReference(server.Listener.Addr().String() + "/library/python:3.10"))
	for _, arch := range []string{"amd64", "arm64"} {
		image := must(remote.Image(ref, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		if got, err := must(image.ConfigFile()).Architecture, validate.Image(image); got != arch || err != nil {
			t.Errorf("the stand-in for %s is for %s: %v", arch, got, err)
		}
	}
	own := must(random.Image(1024, 2))
	if err := remote.Write(ref, own, remote.WithAuth(&authn.Basic{Username: "u", Password: "other"})); err == nil || !strings.Contains(err.Error(), "needs the sandbox's token") {
		t.Errorf("a push with another token: %v", err)
	}
	if err := remote.Write(ref, own, remote.WithAuth(&authn.Basic{Username: "u", Password: "token"})); err != nil {
		t.Fatal(err)
	}
	if pulled := must(remote.Image(ref)); must(pulled.Digest()) != must(own.Digest()) || validate.Image(pulled) != nil {
		t.Error("what was pulled is not what was pushed")
	}
}
