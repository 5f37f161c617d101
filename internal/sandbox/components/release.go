package components

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// Release is a controller that the sandbox has one build of.
type Release struct {
	// Name is the name of the program, of its image and of its repository.
	Name string
	// Lines are the minor versions that the build stands in for.
	Lines []string
	pins  pins
}

// Releases lists the controllers.
func Releases() []Release {
	return []Release{
		{Name: Kueue, Lines: []string{"v0.17"}, pins: kubernetesPins},
		{Name: JobSet, Lines: []string{"v0.10", "v0.11"}, pins: jobsetPins},
	}
}

// FindRelease returns the controller with this name.
func FindRelease(name string) (Release, bool) {
	for _, r := range Releases() {
		if r.Name == name {
			return r, true
		}
	}
	return Release{}, false
}

func (r Release) module() string { return "sigs.k8s.io/" + r.Name }

// Built returns the version that the sandbox really runs.
func (r Release) Built() string { return r.pins.version(r.module()) }

// Image returns the name under which upstream publishes a version.
func (r Release) Image(version string) string {
	return fmt.Sprintf("registry.k8s.io/%s/%[1]s:%s", r.Name, version)
}

// Covers reports whether the build stands in for version.
func (r Release) Covers(version string) bool {
	return semver.Canonical(version) == version && slices.Contains(r.Lines, semver.MajorMinor(version))
}

// Coverage says in words which versions the build stands in for.
func (r Release) Coverage() string {
	return fmt.Sprintf("%s %s.x (run by a build of %s)", r.Name, strings.Join(r.Lines, ".x and "), r.Built())
}
