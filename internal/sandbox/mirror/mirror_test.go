package mirror_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/mirror"
)

func TestServesCoveredVersionsAndNamesThemOtherwise(t *testing.T) {
	set := components.Set{DataDir: t.TempDir()}
	for _, r := range components.Releases() {
		if err := os.WriteFile(set.Manifest(r), []byte("image: "+r.Image(r.Built())), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const have = "the sandbox has only kueue v0.17.x (run by a build of v0.17.8), and jobset v0.10.x and v0.11.x"
	for _, tc := range []struct {
		name, version string
		status        int
		body          string
	}{
		{"kueue", "v0.17.2", http.StatusOK, "image: registry.k8s.io/kueue/kueue:v0.17.2"},
		{"jobset", "v0.10.1", http.StatusOK, "image: registry.k8s.io/jobset/jobset:v0.10.1"},
		{"kueue", "v0.12.2", http.StatusNotFound, have},
		{"kueue", "v0.17", http.StatusNotFound, have},
		{"kueue", "0.17.8", http.StatusNotFound, have},
		{"lws", "v0.17.8", http.StatusNotFound, have},
	} {
		got := httptest.NewRecorder()
		path := "/kubernetes-sigs/" + tc.name + "/releases/download/" + tc.version + "/manifests.yaml"
		mirror.New(set).ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if got.Code != tc.status || !strings.HasPrefix(got.Body.String(), tc.body) || got.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s: got %d %v %q, want %d %q", path, got.Code, got.Header(), got.Body, tc.status, tc.body)
		}
	}
}

func TestStandInsAreServedAtUpstreamsPaths(t *testing.T) {
	const google = "/GoogleCloudPlatform/container-engine-accelerators/"
	for path, want := range map[string]string{
		google + "master/gpudirect-tcpx/nccl-tcpx-installer.yaml":                 "- nvidia-h100-80gb",
		google + "refs/heads/master/nri_device_injector/nri-device-injector.yaml": "name: device-injector",
		google + "0123abc/gpudirect-rdma/nccl-rdma-installer-a4x.yaml":            "- arm64",
		google + "master/README.md":                                               "the sandbox has only",
		"/nvidia/index.yaml":                                                      "charts/nvidia-dra-driver-gpu-v25.3.0-rc.2.tgz",
		"/index.yaml":                                                             "charts/cert-manager-v1.17.2.tgz",
		"/nvidia/charts/gpu-operator-v25.3.0.tgz":                                 "\x1f\x8b",
		"/charts/gpu-operator-v25.3.0.tgz":                                        "the sandbox has only",
	} {
		got := httptest.NewRecorder()
		mirror.New(components.Set{}).ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if !strings.Contains(got.Body.String(), want) || got.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s: got %v %.200q, want %q", path, got.Header(), got.Body, want)
		}
	}
}
