package image

import (
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"golang.org/x/oauth2"
)

// store is a registry that counts the bytes of the blobs that it is sent.
type store struct {
	name.Repository
	received atomic.Int64
}

func newStore(t *testing.T) *store {
	s, inner := &store{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			s.received.Add(r.ContentLength)
		}
		inner.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	var err error
	s.Repository, err = ParseRepository(server.Listener.Addr().String() + "/jobs")
	check(t, err)
	return s
}

func (s *store) build(t testing.TB, dir string) (name.Digest, v1.Image) {
	t.Helper()
	f, err := Scan(t.Context(), dir, nil)
	check(t, err)
	code, err := f.Pack(t.Context())
	check(t, err)
	image, err := code.On(empty.Image)
	check(t, err)
	digest, err := image.Digest()
	check(t, err)
	return s.Digest(digest.String()), image
}

func TestOnlyWhatChangedIsUploaded(t *testing.T) {
	files := map[string]string{"train.py": "one", "data/weights": strings.Repeat("w", largeFile), "link": "-> train.py"}
	s, dir := newStore(t), folderOf(t, files)
	push := func(dir string) (ref name.Digest, bytes int64) {
		ref, image := s.build(t, dir)
		sent, err := Logins{}.Push(t.Context(), ref, image)
		check(t, err)
		if bytes = s.received.Swap(0); sent != (bytes > 0) {
			t.Errorf("sent is %t after %d bytes", sent, bytes)
		}
		return ref, bytes
	}
	first, _ := push(dir)
	pulled, err := remote.Image(first)
	check(t, err)
	check(t, validate.Image(pulled))
	if config, _ := pulled.ConfigFile(); config.Config.WorkingDir != "/app" {
		t.Errorf("the working folder is %q", config.Config.WorkingDir)
	}

	// Another checkout has another path, other times and another umask.
	other := folderOf(t, files)
	check(t, os.Chtimes(filepath.Join(other, "train.py"), time.Unix(1, 0), time.Unix(1, 0)))
	check(t, os.Chmod(filepath.Join(other, "train.py"), 0o666))
	if again, bytes := push(other); again != first || bytes != 0 {
		t.Errorf("the same files gave %s, not %s, and sent %d bytes", again, first, bytes)
	}
	check(t, os.Chmod(filepath.Join(dir, "train.py"), 0o700))
	if edited, bytes := push(dir); edited == first || bytes == 0 || bytes > 4096 {
		t.Errorf("a change to a small file gave %s and sent %d bytes", edited, bytes)
	}
}

func TestFileThatChangesBeforeTheUpload(t *testing.T) {
	for content, fails := range map[string]bool{"one and more": false, "two": true, "": true} {
		s, dir := newStore(t), folderOf(t, map[string]string{"log": "one"})
		check(t, os.Chtimes(filepath.Join(dir, "log"), time.Unix(1, 0), time.Unix(1, 0)))
		ref, image := s.build(t, dir)
		check(t, os.WriteFile(filepath.Join(dir, "log"), []byte(content), 0o600))
		if _, err := (Logins{}).Push(t.Context(), ref, image); fails {
			wantError(t, err, "log changed while the image was being built")
		} else {
			check(t, err)
		}
	}
}

func TestBaseMustExistAndSuitTheProcessor(t *testing.T) {
	s := newStore(t)
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	check(t, err)
	check(t, remote.Write(s.Tag("v1"), base))
	_, err = Logins{}.Base(t.Context(), s.Tag("v1"), "amd64")
	check(t, err)
	_, err = Logins{}.Base(t.Context(), s.Tag("v1"), "arm64")
	wantError(t, err, "is for linux/amd64, and the job's machines need linux/arm64")
	logins := Logins{DockerConfig: filepath.Join(folderOf(t, map[string]string{"c": `{"credsStore": "desktop"}`}), "c")}
	_, err = logins.Base(t.Context(), s.Tag("v2"), "amd64")
	wantError(t, err, "must be pushed first")
	wantError(t, err, "does not ask docker-credential-desktop")
}

func TestMirrorReplacesTheHost(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range [][3]string{
		{"python:3.10", "", "index.docker.io/library/python:3.10"},
		{"python:3.10", "https://m.example/images/", "m.example/images/library/python:3.10"},
		{"gcr.io/p/base:v1" + digest, "http://m.example:81", "m.example:81/p/base" + digest},
		{"m.example/images/own", "https://m.example/images", "m.example/images/own:latest"},
	} {
		if ref, err := ParseBase(c[0], c[1]); err != nil || ref.Name() != c[2] {
			t.Errorf("%s under %q is %v, %v; want %s", c[0], c[1], ref, err, c[2])
		}
	}
}

func TestWhoGetsWhichLogin(t *testing.T) {
	config := `{"credsStore": "x", "auths": {"https://index.docker.io/v1/": {"auth": "bWU6aHVi"}, "ghcr.io": {}}}`
	logins := Logins{
		Google: func() (*oauth2.Token, error) { return &oauth2.Token{AccessToken: "google"}, nil }, Trusted: "reported.example:81",
		DockerConfig: filepath.Join(folderOf(t, map[string]string{"c": config}), "c"),
	}
	for host, want := range map[string]string{
		"gcr.io": "google", "eu.gcr.io": "google", "us-east5-docker.pkg.dev": "google", "reported.example:81": "google",
		"docker.io": "hub", "ghcr.io": "", "reported.example": "", "notgcr.io": "", "gcr.io.example": "", "xpkg.dev": "",
	} {
		target, err := name.NewRegistry(host)
		check(t, err)
		login, err := logins.Resolve(target)
		check(t, err)
		if got, err := login.Authorization(); err != nil || got.Password != want {
			t.Errorf("%s gets %+v, %v; want %q", host, got, err, want)
		}
	}
}

func TestALargeFolderIsNeverHeldInMemory(t *testing.T) {
	const size, most = 256 << 20, 32 << 20
	dir := folderOf(t, map[string]string{"weights": ""})
	check(t, os.Truncate(filepath.Join(dir, "weights"), size))
	s := &store{}
	// This registry has nothing, and keeps nothing.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		s.received.Add(n)
		w.Header().Set("Location", "/v2/jobs/blobs/uploads/1")
		codes := map[string]int{"GET": http.StatusOK, "HEAD": http.StatusNotFound, "POST": http.StatusAccepted, "PATCH": http.StatusAccepted, "PUT": http.StatusCreated}
		w.WriteHeader(codes[r.Method])
	}))
	defer server.Close()
	var err error
	s.Repository, err = ParseRepository(server.Listener.Addr().String() + "/jobs")
	check(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ref, image := s.build(t, dir)
	_, err = Logins{}.Push(t.Context(), ref, image)
	check(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > most || s.received.Load() < size {
		t.Errorf("sending %d bytes allocated %d", s.received.Load(), allocated)
	}
}

func BenchmarkPack(b *testing.B) {
	data := make([]byte, 64<<20)
	_, _ = rand.Read(data)
	f, err := Scan(b.Context(), folderOf(b, map[string]string{"weights": string(data)}), nil)
	check(b, err)
	b.SetBytes(f.Bytes)
	b.ReportAllocs()
	for b.Loop() {
		_, err := f.Pack(b.Context())
		check(b, err)
	}
}
