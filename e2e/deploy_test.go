package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"
)

// serve-charts DIR serves chart folders named DIR/PATH/NAME@VERSION, as the repository $CHARTS/PATH and as
// oci://$REGISTRY/PATH, and other files as they are. It logs each request to served.log.
func serveChartsCommand(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.OpenFile(ts.MkAbs("served.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	shelf := &chartShelf{root: ts.MkAbs(args[0])}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(log, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
		body, err := shelf.get(r.URL.Path, w.Header())
		if err != nil {
			http.Error(w, "not here", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}))
	ts.Defer(func() {
		server.Close()
		_ = log.Close()
	})
	ts.Setenv("CHARTS", server.URL)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())
}

type chartShelf struct {
	root  string
	blobs sync.Map // digest to content
}

func (s *chartShelf) get(address string, header http.Header) ([]byte, error) {
	file := filepath.Join(s.root, path.Clean(address))
	if rest, ok := strings.CutPrefix(address, "/v2/"); ok {
		return s.registry(rest, header)
	}
	if folder, ok := strings.CutSuffix(file, ".tgz"); ok {
		return packChart(folder)
	}
	if filepath.Base(file) != "index.yaml" {
		return os.ReadFile(file)
	}
	entries := map[string][]any{}
	folders, err := filepath.Glob(filepath.Join(filepath.Dir(file), "*@*"))
	for _, folder := range folders {
		name, version, _ := strings.Cut(filepath.Base(folder), "@")
		url := filepath.Base(folder) + ".tgz"
		if path.Dir(address) == "/nvidia" {
			url = "https://charts.invalid/nvidia/" + url // An index may send its readers to another host.
		}
		entries[name] = append(entries[name], map[string]any{"name": name, "version": version, "urls": []string{url}})
	}
	index, marshalErr := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
	return index, errors.Join(err, marshalErr)
}

// registry answers the reads of the OCI distribution API.
func (s *chartShelf) registry(address string, header http.Header) ([]byte, error) {
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	store := func(mediaType string, content []byte) map[string]any {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		s.blobs.Store(digest, content)
		return map[string]any{"mediaType": mediaType, "digest": digest, "size": len(content)}
	}
	reference, kind, name := path.Base(address), path.Base(path.Dir(address)), filepath.Join(s.root, path.Dir(path.Dir(address)))
	if kind == "manifests" {
		header.Set("Content-Type", manifestType)
	}
	if content, ok := s.blobs.Load(reference); ok {
		header.Set("Docker-Content-Digest", reference)
		return content.([]byte), nil
	}
	if kind == "tags" {
		tags, _ := filepath.Glob(name + "@*")
		for i := range tags {
			tags[i] = strings.TrimPrefix(tags[i], name+"@")
		}
		return json.Marshal(map[string]any{"tags": tags})
	}
	chart, err := packChart(name + "@" + reference)
	if err != nil {
		return nil, err
	}
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": store("application/vnd.cncf.helm.config.v1+json", []byte("{}")),
		"layers": []any{store("application/vnd.cncf.helm.chart.content.v1.tar+gzip", chart)},
	})
	header.Set("Docker-Content-Digest", store(manifestType, manifest)["digest"].(string))
	return manifest, err
}

// packChart makes a chart's archive, with a Chart.yaml from its folder's name.
func packChart(folder string) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	name, version, _ := strings.Cut(filepath.Base(folder), "@")
	add := func(file string, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: name + "/" + file, Mode: 0o644, Size: int64(len(data))})
		_, writeErr := archive.Write(data)
		return errors.Join(err, writeErr)
	}
	err := errors.Join(
		add("Chart.yaml", fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\n", name, version)),
		fs.WalkDir(os.DirFS(folder), ".", func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(filepath.Join(folder, file))
			return errors.Join(err, add(file, data))
		}),
		archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

// releases prints "NAMESPACE/NAME REVISION STATUS CHART-VERSION VALUES" for each revision that Helm has stored.
func releasesCommand(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("kubectl", "get", "secrets", "--all-namespaces", "--field-selector", "type=helm.sh/release.v1", "-o", "jsonpath={.items[*].data.release}"))
	stored := strings.Fields(ts.ReadFile("stdout"))
	out := ts.Stdout()
	for _, text := range stored {
		// Helm encodes a release, and Kubernetes encodes that again.
		r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))))
		ts.Check(err)
		var release struct {
			Namespace, Name string
			Version         int
			Info            struct{ Status string }
			Chart           struct {
				Metadata struct{ Name, Version string }
			}
			Config json.RawMessage
		}
		ts.Check(json.NewDecoder(r).Decode(&release))
		chart := release.Chart.Metadata
		fmt.Fprintf(out, "%s/%s %d %s %s-%s %s\n", release.Namespace, release.Name, release.Version, release.Info.Status, chart.Name, chart.Version, release.Config)
	}
}

// fill SOURCE TARGET copies a file with its $VARIABLES expanded.
func fillCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}
