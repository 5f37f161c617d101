package addon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestAnyPatchOfASupportedLineIsAccepted(t *testing.T) {
	for version, ok := range map[string]bool{
		"": true, "v0.8.1": true, "0.17.8": true, "V0.12.99": true, " v0.19.0 ": true,
		"v0.7.1": false, "v0.20.0": false, "v0.1.8": false, "v0.17": false, "v0.17.0-rc.1": false, "v0.17.8+x": false, "latest": false, "v0.17.8/../x": false,
	} {
		ps := Check(spec.Controller{Version: version}, spec.Controller{})
		if ok != (len(ps) == 0) || !ok && ps[0].Path != "kueue.version" {
			t.Errorf("%q: got %v", version, ps)
		}
	}
	if ps := Check(spec.Controller{}, spec.Controller{Version: "v0.17.8"}); len(ps) != 1 || ps[0].Path != "jobset.version" {
		t.Errorf("Kueue's version for JobSet: got %v", ps)
	}
}

func TestDocsShowTheTable(t *testing.T) {
	docs, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "addons.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []Versions{KueueVersions(), JobSetVersions()} {
		if row := fmt.Sprintf("| %s | %s | %s |", v.Name, v.Default, strings.Join(v.Releases, ", ")); !strings.Contains(string(docs), row) {
			t.Errorf("docs/addons.md lacks the row\n%s", row)
		}
	}
}
