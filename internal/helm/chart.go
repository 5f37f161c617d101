package helm

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Chart is a chart in memory.
type Chart struct {
	Name, Version string

	// files are loaded anew for each use, because rendering alters a loaded chart.
	files []*archive.BufferedFile
}

// LoadChart reads a chart's folder or archive.
func LoadChart(path string) (*Chart, error) {
	setUp()
	if err := new(room(maxUnpacked)).takePath(path); err != nil {
		return nil, err
	}
	return newChart(loader.Load(path))
}

func unpack(data []byte) (*Chart, error) {
	setUp()
	if err := new(room(maxUnpacked)).take(bytes.NewReader(data), 0); err != nil {
		return nil, err
	}
	return newChart(loader.LoadArchive(bytes.NewReader(data)))
}

func newChart(loaded *chart.Chart, err error) (*Chart, error) {
	if err != nil {
		return nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", loaded.Name())
	}
	for _, need := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(have *chart.Chart) bool { return have.Name() == need.Name }) {
			return nil, fmt.Errorf("chart %s depends on %s, which is not in its charts folder; `helm dependency build` puts it there", loaded.Name(), need.Name)
		}
	}
	c := &Chart{Name: loaded.Name(), Version: loaded.Metadata.Version}
	for _, f := range loaded.Raw {
		c.files = append(c.files, &archive.BufferedFile{Name: f.Name, ModTime: f.ModTime, Data: f.Data})
	}
	return c, nil
}

func (c *Chart) load() (*chart.Chart, error) { return loader.LoadFiles(c.files) }

// Digest changes with the chart's files, and not with the line endings of a checkout.
func (c *Chart) Digest() string {
	var parts []string
	for _, f := range slices.SortedFunc(slices.Values(c.files), func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) }) {
		parts = append(parts, f.Name, strings.ReplaceAll(string(f.Data), "\r\n", "\n"))
	}
	return digest(parts...)
}

// digest is short enough for a label.
func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}
