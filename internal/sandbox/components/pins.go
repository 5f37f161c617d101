package components

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// The go.mod and go.sum files go by other names because the go command leaves
// nested modules out of a download, and refuses to install one that has
// replace lines.
//
//go:embed pins
var pinFiles embed.FS

// pins names a go.mod and go.sum pair.
type pins string

const (
	kubernetesPins pins = "kubernetes"
	// JobSet needs an older controller-runtime than Kueue, so it is built apart.
	jobsetPins    pins = "jobset"
	googleAPIPins pins = "googleapi"
)

func (p pins) file(ext string) []byte {
	data, err := pinFiles.ReadFile("pins/" + string(p) + ext)
	if err != nil {
		panic(err)
	}
	return data
}

func (p pins) text() string { return string(p.file(".mod")) + string(p.file(".sum")) }

func (p pins) parsed() *modfile.File {
	file, err := modfile.ParseLax("go.mod", p.file(".mod"), nil)
	if err != nil {
		panic(err)
	}
	return file
}

// version returns the pinned version of a module, or "" if it is not required.
func (p pins) version(module string) string {
	for _, r := range p.parsed().Require {
		if r.Mod.Path == module {
			return r.Mod.Version
		}
	}
	return ""
}

// unpack writes the pair as a module under work, and returns its folder.
func (p pins) unpack(work string) (string, error) {
	dir := filepath.Join(work, string(p))
	return dir, errors.Join(
		os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "go.mod"), p.file(".mod"), 0o644),
		os.WriteFile(filepath.Join(dir, "go.sum"), p.file(".sum"), 0o644),
	)
}

// minor returns the number after the first dot of a version.
func minor(version string) string { return strings.Split(version, ".")[1] }
