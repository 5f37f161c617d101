package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestAStorageManifestAsPeopleSaveIt(t *testing.T) {
	const clean = `apiVersion: v1
kind: PersistentVolume
metadata: {name: v}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 5Gi}
  csi:
    driver: gcsfuse.csi.storage.gke.io
    volumeHandle: data
    readOnly: true
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}}
`
	path := filepath.Join(t.TempDir(), "pv.yaml")
	read := func(text string) (*template, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return readTemplate(t.Context(), &manifest.Loader{}, &spec.Storage{Type: spec.GCSFuse, Manifest: path})
	}
	want, err := read(clean)
	if err != nil || !want.volume.Spec.CSI.ReadOnly {
		t.Fatalf("got %+v, %v", want, err)
	}
	saved := testkit.Saved(clean)
	saved["respelt"] = "---\n" + strings.NewReplacer("true", `"true"`, "{name: v}", "{<<: &x {name: v}}").Replace(clean)
	for change, text := range saved {
		if got, err := read(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", change, got, err)
		}
	}
	for line, message := range map[string]string{
		"    volumeHandle: other":              `pv.yaml:10: the key "volumeHandle" is repeated`,
		"\treadOnly: true":                     "pv.yaml:10: the line is indented with a tab",
		"    readonly: true":                   "pv.yaml:10: there is no field spec.csi.readonly; did you mean",
		"    volumeAttributes: {cached: true}": "pv.yaml:10: spec.csi.volumeAttributes.cached must be text (quote it), but is a boolean",
	} {
		if _, err := read(strings.Replace(clean, "    readOnly: true", line, 1)); !strings.Contains(fmt.Sprint(err), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}
