package storage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	file "google.golang.org/api/file/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func wantMatch(t *testing.T, got any, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(got)) {
		t.Errorf("got %v, want %q", got, pattern)
	}
}

func TestTheDefinitionIsXPKs(t *testing.T) {
	theirs, err := manifest.Loader{}.Load(t.Context(), manifest.Source{Path: testkit.Reference(t, "blueprints/06-xpk-cpu-filestore/storage-crd.yaml")})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(theirs[0].Object, definition().Object); diff != "" {
		t.Error(diff)
	}
}

func TestVolumesAndClaims(t *testing.T) {
	bucket := &spec.Storage{Name: "data", Type: spec.GCSFuse, Bucket: "gs://my-data/", Size: 64}
	fuse := defaultTemplate(bucket)
	fuse.state(bucket)
	share := defaultTemplate(&spec.Storage{Name: "home", Type: spec.Filestore})
	share.serve(&file.Instance{
		Name:       "projects/p/locations/us-east5/instances/home",
		FileShares: []*file.FileShareConfig{{Name: "share1", CapacityGb: 2560}},
		Networks:   []*file.NetworkConfig{{IpAddresses: []string{"10.0.0.2"}}},
	})
	objects := make([]*unstructured.Unstructured, 4)
	objects[0], objects[1] = fuse.in("default", "data-pv")
	objects[2], objects[3] = share.in("vision", "home-pv.vision")
	var text bytes.Buffer
	if err := manifest.Encode(&text, objects); err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, "volumes.yaml", text.Bytes())
}

func TestAnInstanceIsNotTakenForOneWhoseNameStartsTheSame(t *testing.T) {
	home := instanceOf("projects/p/locations/us-east5/instances/home")
	for handle, same := range map[string]bool{
		"projects/p/locations/us-east5/instances/home/volumes/v":   true,
		"modeInstance/us-east5/home/v":                             true,
		"projects/p/locations/us-east5/instances/home2/volumes/v":  false,
		"projects/p/locations/us-east5-b/instances/home/volumes/v": false,
		"home": false,
	} {
		if got := instanceOf(handle) == home; got != same {
			t.Errorf("%s is on the instance: %t, want %t", handle, got, same)
		}
	}
}

func TestAManifestMustHoldTheStoragesVolume(t *testing.T) {
	const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}}\n"
	volume := func(csi string) string {
		return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, csi: {" + csi + "}}}\n"
	}
	for text, want := range map[string]string{
		volume("driver: gcsfuse.csi.storage.gke.io, volumeHandle: 'my-data:2'") + claim: "<nil>",
		volume("driver: gcsfuse.csi.storage.gke.io, volumeHandle: other") + claim:       "of bucket other, and not of my-data",
		volume("driver: gcsfuse.csi.storage.gke.io") + claim:                            "needs spec.csi.volumeHandle",
		volume("driver: pd.csi.storage.gke.io, volumeHandle: d") + claim:                "needs spec.csi.driver gcsfuse",
		volume("drivr: x") + claim: `there is no field spec.csi.drivr`,
		claim:                      "this has 0 and 1",
	} {
		path := filepath.Join(t.TempDir(), "volume.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := readTemplate(t.Context(), &manifest.Loader{}, &spec.Storage{Type: spec.GCSFuse, Bucket: "my-data", Manifest: path})
		wantMatch(t, err, want)
	}
}

func TestWhatAJobMounts(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Shelf)
		named  []string
		want   string
	}{
		"what every job gets":     {func(*Shelf) {}, nil, `^\[data\] <nil>$`},
		"and what it names, once": {func(*Shelf) {}, []string{"home", "data", "home"}, `^\[data home\] <nil>$`},
		"an unknown name":         {func(*Shelf) {}, []string{"hom"}, `no storage "hom"; it has data, home`},
		"a driver that is off":    {func(s *Shelf) { s.drivers = nil }, nil, "gcsfuse.csi.storage.gke.io is off"},
		"a missing claim":         {func(s *Shelf) { s.claims = nil }, nil, "default has no claim data-pvc"},
		"a claim that is leaving": {func(s *Shelf) { s.claims[0].DeletionTimestamp = new(metav1.Now()) }, nil, "has no claim"},
		"a lost volume":           {func(s *Shelf) { s.claims[0].Status.Phase = corev1.ClaimLost }, nil, "is Lost"},
		"no service account":      {func(s *Shelf) { s.account = nil }, nil, "no service account xpk-sa"},
		"another namespace":       {func(s *Shelf) { s.namespace, s.claims = "vision", nil }, nil, `^\[\] <nil>$`},
		"unreadable records":      {func(s *Shelf) { s.records, s.unlisted = nil, errors.New("forbidden") }, nil, `^warned \[\] <nil>$`},
		"unreadable claims":       {func(s *Shelf) { s.claims, s.unchecked = nil, errors.New("forbidden") }, nil, `^warned \[data\] <nil>$`},
	} {
		t.Run(name, func(t *testing.T) {
			s := Shelf{namespace: "default", drivers: map[string]bool{driverName(spec.GCSFuse): true}, account: &metav1.PartialObjectMetadata{}}
			for _, name := range []string{"data", "home"} {
				var r Record
				r.Name, r.Spec.Type, r.Spec.AutoMount, r.Spec.Volume, r.Spec.Claim = name, spec.GCSFuse, name == "data", name+"-pv", name+"-pvc"
				var claim corev1.PersistentVolumeClaim
				claim.Namespace, claim.Name, claim.Spec.VolumeName, claim.Status.Phase = "default", r.Spec.Claim, r.Spec.Volume, corev1.ClaimBound
				s.records, s.claims = append(s.records, r), append(s.claims, claim)
			}
			c.change(&s)
			warned := ""
			mounts, err := s.Mounts(c.named, func(string, ...any) { warned = "warned " })
			var mounted []string
			for _, m := range mounts {
				mounted = append(mounted, m.Name)
			}
			wantMatch(t, fmt.Sprintf("%s%v %v", warned, mounted, err), c.want)
		})
	}
}

func TestTwoStoragesOfOneSourceAreNoted(t *testing.T) {
	p := &planner{state: &state{}}
	var entries []*entry
	for _, name := range []string{"in", "other", "out"} {
		s := spec.Storage{Name: name, Type: spec.GCSFuse, Bucket: map[string]string{"in": "data", "out": "data"}[name]}
		e := &entry{planner: p, Storage: s, template: defaultTemplate(&s)}
		e.template.state(&s)
		entries = append(entries, e)
		e.noteTwins(entries)
	}
	wantMatch(t, p.Notes, `^\[storages in and out have the same source[^.]*start\]$`)
}
