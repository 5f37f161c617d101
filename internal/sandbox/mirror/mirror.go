// Package mirror serves the Kueue and JobSet release manifests at the paths
// that they have on GitHub.
package mirror

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
)

// New returns the mirror of these components.
func New(set components.Set) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", notFound)
	mux.HandleFunc("GET /kubernetes-sigs/{name}/releases/download/{version}/manifests.yaml", func(w http.ResponseWriter, r *http.Request) {
		version := r.PathValue("version")
		release, ok := components.FindRelease(r.PathValue("name"))
		if !ok || !release.Covers(version) {
			notFound(w, r)
			return
		}
		manifest, err := os.ReadFile(set.Manifest(release))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		// One build answers for several versions, so this is not upstream's
		// file and must not be cached as such.
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(bytes.ReplaceAll(manifest, []byte(release.Image(release.Built())), []byte(release.Image(version))))
	})
	return mux
}

func notFound(w http.ResponseWriter, _ *http.Request) {
	var have []string
	for _, r := range components.Releases() {
		have = append(have, r.Coverage())
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, fmt.Sprintf("the sandbox has only %s", strings.Join(have, ", and ")), http.StatusNotFound)
}
