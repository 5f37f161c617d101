// Package registry is the sandbox's image registry: go-containerregistry's, with its blobs on disk.
// Anyone may read, writing needs the sandbox's token, and every tag that was not pushed is a stand-in.
package registry

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Registry serves the paths under /v2/.
type Registry struct {
	inner      http.Handler
	dir, token string
}

// New returns a registry that keeps its blobs in dir.
func New(dir, token string) (*Registry, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	inner := registry.New(registry.WithBlobHandler(registry.NewDiskBlobHandler(dir)), registry.Logger(log.New(io.Discard, "", 0)))
	return &Registry{inner, dir, token}, pushStandIn(inner)
}

func (reg *Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parent, last := path.Split(r.URL.Path)
	_, password, _ := r.BasicAuth()
	switch {
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		if strings.HasSuffix(parent, "/manifests/") && !reg.has(r) {
			// A digest can be answered only if it is one of the stand-in's own.
			if !strings.Contains(last, ":") {
				last = "latest"
			}
			r.URL.Path = "/v2/" + standIn + "/manifests/" + last
		}
		reg.inner.ServeHTTP(w, r)
	case subtle.ConstantTimeCompare([]byte(password), []byte(reg.token)) != 1:
		w.Header().Set("WWW-Authenticate", `Basic realm="sandbox"`)
		http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"writing needs the sandbox's token"}]}`, http.StatusUnauthorized)
	case strings.HasSuffix(parent, "/blobs/uploads/") && (r.Method == http.MethodPatch || r.Method == http.MethodPut):
		if err := reg.upload(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	default:
		reg.inner.ServeHTTP(w, r)
	}
}

func (reg *Registry) has(r *http.Request) bool {
	probe := httptest.NewRecorder()
	reg.inner.ServeHTTP(probe, r)
	return probe.Code != http.StatusNotFound
}

// upload gathers a blob's parts in a file, where the inner registry would gather them in memory.
func (reg *Registry) upload(w http.ResponseWriter, r *http.Request) error {
	parts, err := os.OpenFile(filepath.Join(reg.dir, fmt.Sprintf("parts-%x", sha256.Sum256([]byte(r.URL.Path)))), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = parts.Close() }()
	if r.Method == http.MethodPut {
		defer func() { _ = os.Remove(parts.Name()) }()
		r.Body, r.ContentLength = io.NopCloser(io.MultiReader(parts, r.Body)), -1
		reg.inner.ServeHTTP(w, r)
		return nil
	}
	if _, err := io.Copy(parts, r.Body); err != nil {
		_ = os.Remove(parts.Name())
		return err
	}
	size, err := parts.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	w.Header().Set("Location", r.URL.Path)
	w.Header().Set("Range", fmt.Sprintf("0-%d", size-1))
	w.WriteHeader(http.StatusAccepted)
	return nil
}
