package mirror

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "embed"
	"errors"
	"fmt"
	"net/http"

	"sigs.k8s.io/yaml"
)

//go:embed chart.yaml.tpl
var chartTemplate []byte

// chart is an entry of a Helm repository's index. Without URLs it is the chart's Chart.yaml.
type chart struct {
	APIVersion  string   `json:"apiVersion"`
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	URLs        []string `json:"urls,omitempty"`
}

// repository is a stand-in for a Helm repository.
type repository []chart

// nvidiaCharts stands in for https://helm.ngc.nvidia.com/nvidia.
func nvidiaCharts() repository {
	var r repository
	for _, year := range []int{24, 25, 26} {
		for _, month := range []int{3, 6, 7, 8, 9, 10, 12} {
			r.addLine("gpu-operator", year, month)
			r.addLine("nvidia-dra-driver-gpu", year, month)
		}
	}
	for candidate := 1; candidate <= 5; candidate++ {
		r.add("nvidia-dra-driver-gpu", fmt.Sprintf("v25.3.0-rc.%d", candidate))
	}
	return r
}

// jetstackCharts stands in for https://charts.jetstack.io.
func jetstackCharts() repository {
	var r repository
	for minor := 12; minor <= 20; minor++ {
		r.addLine("cert-manager", 1, minor)
	}
	return r
}

// addLine adds a minor version's patch releases. An index is a list, so it cannot offer just any version.
func (r *repository) addLine(name string, major, minor int) {
	for patch := range 8 {
		r.add(name, fmt.Sprintf("v%d.%d.%d", major, minor, patch))
	}
}

func (r *repository) add(name, version string) {
	*r = append(*r, chart{APIVersion: "v2", Name: name, Version: version, Description: "The slipway sandbox's stand-in, which does nothing"})
}

func (c chart) file() string { return c.Name + "-" + c.Version + ".tgz" }

func (r repository) serveIndex(w http.ResponseWriter, _ *http.Request) {
	entries := map[string][]chart{}
	for _, c := range r {
		c.URLs = []string{"charts/" + c.file()}
		entries[c.Name] = append(entries[c.Name], c)
	}
	serveYAML(w, struct {
		APIVersion string             `json:"apiVersion"`
		Entries    map[string][]chart `json:"entries"`
	}{"v1", entries})
}

func (r repository) serveChart(w http.ResponseWriter, request *http.Request) {
	for _, c := range r {
		if c.file() == request.PathValue("file") {
			data, err := c.pack()
			serve(w, "application/gzip", data, err)
			return
		}
	}
	notFound(w, request)
}

func (c chart) pack() ([]byte, error) {
	metadata, err := yaml.Marshal(c)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	add := func(name string, data []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: c.Name + "/" + name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	err = errors.Join(add("Chart.yaml", metadata), add("templates/stand-in.yaml", chartTemplate), archive.Close(), compressed.Close())
	return packed.Bytes(), err
}
