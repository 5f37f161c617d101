package spec

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxGKEName is the longest name of a GKE cluster or node pool.
const MaxGKEName = 40

// CheckName checks the rule that GKE, Compute Engine and Kubernetes Services share for names.
func CheckName(name string, limit int) error {
	switch {
	case name == "":
		return fmt.Errorf("a name is required")
	case len(name) > limit:
		return fmt.Errorf("%q has %d characters, and the limit here is %d", name, len(name), limit)
	case len(validation.IsDNS1035Label(name)) > 0:
		return fmt.Errorf("%q is not a valid name: use lower-case letters, digits and hyphens, start with a letter and do not end with a hyphen", name)
	}
	return nil
}

var (
	locationPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+(-[a-z][a-z0-9]*)?$`) })
	// A project is named by its ID, which may have a domain in front, or by its number.
	projectPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]{0,29}$`) })
)

// CheckProject checks the form of a project ID.
func CheckProject(project string) error {
	if !projectPattern().MatchString(project) {
		return fmt.Errorf("%q is not a project ID: one has up to 30 lower-case letters, digits and hyphens", project)
	}
	return nil
}

// CheckLocation checks the form of a zone or a region.
func CheckLocation(location string) error {
	if !locationPattern().MatchString(location) {
		return fmt.Errorf("%q is not a zone such as us-east5-b, or a region such as us-east5", location)
	}
	return nil
}

// Region returns the region of a zone. A region is its own.
func Region(location string) string {
	parts := strings.SplitN(location, "-", 3)
	return strings.Join(parts[:min(2, len(parts))], "-")
}

// CheckScope checks a project, and a location if there is one.
func CheckScope(project, location string) Problems {
	var ps Problems
	if project == "" {
		ps.Addf("project", "a project is required; name it, or run `slipway config set project-id ID`")
	} else if err := CheckProject(project); err != nil {
		ps.Addf("project", "%v", err)
	}
	if err := CheckLocation(location); location != "" && err != nil {
		ps.Addf("zone", "%v", err)
	}
	return ps
}
