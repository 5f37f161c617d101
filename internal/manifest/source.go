package manifest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/trust"
)

// Source says where manifests are: in Content or at Path, never both.
//
// A *.tftpl file is a template. Any other single source is one only if it has
// Vars, so that a shell script's ${HOME} in plain YAML is left alone. In a
// folder, only the *.tftpl files are.
type Source struct {
	Content string
	// Name is what errors and origins call Content.
	Name string
	// Path is a file, a folder or an https URL.
	Path string
	Vars Vars
}

// Loader reads sources and release manifests. Its zero value works.
type Loader struct {
	// Mirror is a base URL that stands in for the hosts of release manifests.
	Mirror string
	// CacheDir keeps release manifests. If it is empty, nothing is kept.
	CacheDir string

	limit     int64             // of a download, where it is not MaxSize
	transport http.RoundTripper // nil but in tests, which trust their own server
}

// IsURL reports whether a source's path is a URL and not a file or a folder.
func IsURL(path string) bool {
	scheme, _, ok := strings.Cut(path, "://")
	return ok && !strings.ContainsAny(scheme, `/\`)
}

// Printable returns a source's path as it may be printed or stored: a URL's query is often a signature.
func Printable(path string) string {
	if !IsURL(path) {
		return path
	}
	u, err := url.Parse(strings.TrimSpace(path))
	if err != nil {
		return "the URL"
	}
	return trust.Printable(u)
}

// Load returns the objects of a source, in order. A URL is fetched each time,
// from where it says: neither the mirror nor the cache applies.
func (l Loader) Load(ctx context.Context, s Source) ([]Object, error) {
	switch {
	case s.Content != "" && s.Path != "":
		return nil, Origin{File: s.Name}.Errorf("give the content or a source, not both")
	case s.Content != "":
		return decodeSource(cmp.Or(s.Name, "content"), []byte(s.Content), s.Vars)
	case s.Path == "":
		return nil, Origin{File: s.Name}.Errorf("give the content or a source")
	case IsURL(s.Path):
		reply, err := l.download(ctx, s.Path)
		if err != nil {
			return nil, err
		}
		return decodeSource(reply.name, reply.body, s.Vars)
	case isFolder(s.Path):
		return loadFolder(s.Path, s.Vars)
	default:
		return loadFile(s.Path, s.Vars)
	}
}

func loadFolder(folder string, vars Vars) ([]Object, error) {
	entries, err := os.ReadDir(folder) // sorted by name
	if err != nil {
		return nil, fileError(folder, err)
	}
	var objects []Object
	var results []error
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		// Editors and macOS leave hidden files with the same endings.
		if strings.HasPrefix(entry.Name(), ".") || !hasExtension(path, ".yaml", ".yml", ".json", ".tftpl") || isFolder(path) {
			continue
		}
		var own Vars
		if hasExtension(path, ".tftpl") {
			own = vars
		}
		found, err := loadFile(path, own)
		objects, results = append(objects, found...), append(results, err)
	}
	if len(results) == 0 {
		return nil, Origin{File: folder}.Errorf("the folder has no *.yaml, *.yml, *.json or *.tftpl file; folders inside it are not read")
	}
	if err := errors.Join(results...); err != nil {
		return nil, err
	}
	return objects, nil
}

func loadFile(path string, vars Vars) ([]Object, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeSource(path, text, vars)
}

func decodeSource(name string, data []byte, vars Vars) ([]Object, error) {
	// Taken as no objects, it would have all that it held before deleted.
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, Origin{File: name}.Errorf("is empty, as a failed export or download leaves a file; if it is meant to hold nothing, put a comment in it")
	}
	if len(vars) == 0 && !hasExtension(name, ".tftpl") {
		return Decode(name, data)
	}
	rendered, err := Render(name, data, vars)
	if err != nil {
		return nil, err
	}
	// Once loops have moved them, lines are no longer those of the file.
	if bytes.Count(rendered, []byte("\n")) != bytes.Count(data, []byte("\n")) {
		name += " (as rendered)"
	}
	return Decode(name, rendered)
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// isFolder leaves it to the read that follows to say what is wrong with a path.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
