package gpu

import (
	"regexp"
	"testing"
)

// X30: Google's manifests come from a commit, which cannot change as a branch does.
func TestManifestsArePinned(t *testing.T) {
	if !regexp.MustCompile(`/[0-9a-f]{40}/$`).MatchString(upstream) {
		t.Errorf("%s names no commit", upstream)
	}
}
