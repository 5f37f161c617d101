package helm

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"

	"github.com/slipway-dev/slipway/internal/manifest"
)

const (
	// maxIndex and maxIndexEntries bound a repository's index.yaml, which lists every version of every chart.
	maxIndex, maxIndexEntries = 48 << 20, 4_000_000
	// maxUnpacked bounds a chart with all its subcharts. A release has to fit, packed, in a Secret of 1 MiB.
	maxUnpacked = 32 << 20
)

var errTooLarge = fmt.Errorf("the chart unpacks to more than the limit of %d MiB", maxUnpacked>>20)

// room is the bytes that a chart may still unpack to. Helm's own limit
// starts afresh for each packed subchart, and counts nothing for an empty file.
type room int64

// take counts an archive and those in it. It leaves a damaged one for Helm to report.
func (left *room) take(archive io.Reader, depth int) error {
	const header = 512
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil
	}
	for files := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpacked)); ; {
		file, err := files.Next()
		if err != nil {
			return nil
		}
		if *left -= header + room(min(file.Size, maxUnpacked)); *left < 0 || depth > manifest.MaxDepth {
			return errTooLarge
		}
		if packedSubchart(file.Name) {
			if err := left.take(files, depth+1); err != nil {
				return err
			}
		}
	}
}

// takePath counts a packed chart, or the packed subcharts in a folder.
func (left *room) takePath(root string) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil // Helm says what is wrong with the path.
	}
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name != root && !packedSubchart(filepath.ToSlash(name)) {
			return nil
		}
		f, err := os.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(left.take(f, 0), f.Close())
	})
}

func packedSubchart(name string) bool {
	return path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts"
}

// limited refuses a registry's reply that is larger than a chart may be, since the SDK reads each into memory.
type limited struct{ next http.RoundTripper }

func (l limited) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if response.ContentLength > manifest.MaxSize {
		_ = response.Body.Close()
		return nil, manifest.TooLarge(manifest.MaxSize)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, manifest.MaxSize)
	return response, nil
}
