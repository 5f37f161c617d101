package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/manifest"
)

// packed makes the archive of a chart with these files besides its Chart.yaml.
func packed(t *testing.T, files map[string][]byte) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	w := tar.NewWriter(zipped)
	files["Chart.yaml"] = []byte("{apiVersion: v2, name: c, version: 1.0.0}")
	for name, data := range files {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Name: "c/" + name, Size: int64(len(data))}))
		_, failed := w.Write(data)
		err = errors.Join(err, failed)
	}
	if err := errors.Join(err, w.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAChartIsLimitedWithAllItsSubcharts(t *testing.T) {
	half := packed(t, map[string][]byte{"zeros": make([]byte, maxUnpacked/2)})
	for want, files := range map[error]map[string][]byte{
		nil:         {"charts/a.tgz": half},
		errTooLarge: {"charts/a.tgz": half, "charts/b.tgz": half},
	} {
		data, path := packed(t, files), filepath.Join(t.TempDir(), "c.tgz")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, downloaded := unpack(data)
		if _, local := LoadChart(path); !errors.Is(downloaded, want) || !errors.Is(local, want) {
			t.Errorf("got %v and %v, want %v", downloaded, local, want)
		}
	}
}

func TestWhatARepositorySendsIsLimited(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/big-chart/index.yaml":
			fmt.Fprint(w, "entries: {c: [{version: 1.0.0, urls: [c.tgz]}]}")
		case "/long-index/index.yaml":
			fmt.Fprint(w, "a: [", strings.Repeat("1,", maxIndexEntries))
		default:
			w.Header().Set("Content-Length", "1000000000")
		}
	}))
	defer server.Close()
	for repository, want := range map[string]string{
		server.URL + "/big-index":                         "limit of 48 MiB",
		server.URL + "/long-index":                        "limit of 4000000 lines",
		server.URL + "/big-chart":                         "c.tgz: it is larger than the limit of 16 MiB",
		"oci://" + server.Listener.Addr().String() + "/x": "limit of 16 MiB",
	} {
		if _, err := Fetch(t.Context(), &manifest.Loader{}, nil, Source{Repository: repository, Chart: "c", Version: "1.0.0"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", repository, err, want)
		}
	}
}
