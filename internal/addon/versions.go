package addon

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Versions is what slipway can install of one add-on.
type Versions struct {
	// Name is the add-on as its makers write it.
	Name    string `json:"name"`
	Default string `json:"default"`
	// Releases holds one release of each supported minor line, oldest first. It stands for its whole line.
	Releases []string `json:"releases"`
}

// KueueVersions is Kueue's row of the table of supported versions.
func KueueVersions() Versions {
	return Versions{Name: "Kueue", Default: "v0.17.8", Releases: []string{
		"v0.8.1", "v0.9.0", "v0.10.6", "v0.11.9", "v0.12.10", "v0.13.10", "v0.14.8", "v0.15.8", "v0.16.9", "v0.17.8", "v0.18.6", "v0.19.2",
	}}
}

// JobSetVersions is JobSet's row.
func JobSetVersions() Versions {
	return Versions{Name: "JobSet", Default: "v0.11.1", Releases: []string{"v0.8.1", "v0.9.1", "v0.10.1", "v0.11.1", "v0.12.0"}}
}

// Range is the supported lines in brief, as in "v0.8.x to v0.19.x".
func (v Versions) Range() string {
	return fmt.Sprintf("%s.x to %s.x", semver.MajorMinor(v.Releases[0]), semver.MajorMinor(v.Releases[len(v.Releases)-1]))
}

// Check returns what is wrong with the versions asked for. It reads nothing.
func Check(kueue, jobset spec.Controller) spec.Problems {
	var ps spec.Problems
	KueueVersions().check(&ps, "kueue.version", kueue.Version)
	JobSetVersions().check(&ps, "jobset.version", jobset.Version)
	return ps
}

func (v Versions) check(ps *spec.Problems, path, asked string) {
	release := canonical(asked)
	if asked == "" || semver.Prerelease(release) == "" && slices.ContainsFunc(v.Releases, func(r string) bool { return sameLine(r, release) }) {
		return
	}
	ps.Addf(path, "%q is not a supported release of %s; use %s, or another patch release of one of them", asked, v.Name, strings.Join(v.Releases, ", "))
}

func (v Versions) tooOld(version string) bool { return before(version, v.Releases[0]) }

// canonical spells a version as its tag does. It is empty if text is not a whole version.
func canonical(text string) string {
	version := "v" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "v")
	if semver.Canonical(version) != version {
		return ""
	}
	return version
}

func older(a, b string) bool { return semver.Compare(a, b) < 0 }

// before reports whether a is of an older minor line than b.
func before(a, b string) bool { return older(semver.MajorMinor(a), semver.MajorMinor(b)) }

func sameLine(a, b string) bool { return semver.MajorMinor(a) == semver.MajorMinor(b) }
