// Package mirror serves the Kueue and JobSet release manifests at the paths
// that they have on GitHub, and stand-ins for the other add-ons at theirs.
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
		serve(w, "application/yaml", bytes.ReplaceAll(manifest, []byte(release.Image(release.Built())), []byte(release.Image(version))), err)
	})
	mux.HandleFunc("GET /GoogleCloudPlatform/container-engine-accelerators/{path...}", serveAcceleratorFile)
	mux.HandleFunc("GET /AI-Hypercomputer/xpk/{ref}/slice/manifests.yaml", serveSliceController)
	for path, charts := range map[string]repository{"/nvidia": nvidiaCharts(), "": jetstackCharts()} {
		mux.HandleFunc("GET "+path+"/index.yaml", charts.serveIndex)
		mux.HandleFunc("GET "+path+"/charts/{file}", charts.serveChart)
	}
	return mux
}

// serve sends a file unless there was an error. None is upstream's own, so none may be cached as such.
func serve(w http.ResponseWriter, contentType string, data []byte, err error) {
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(data)
}

func notFound(w http.ResponseWriter, _ *http.Request) {
	var have []string
	for _, r := range components.Releases() {
		have = append(have, r.Coverage())
	}
	have = append(have, "stand-ins for Google's GPU installers and slice controller, and the gpu-operator, nvidia-dra-driver-gpu and cert-manager charts")
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, fmt.Sprintf("the sandbox has only %s", strings.Join(have, ", and ")), http.StatusNotFound)
}
