package addon

import (
	"strings"
	"testing"
)

func TestStoredVersionsThatAReleaseDropsAreFound(t *testing.T) {
	// The last version is the one that is stored.
	define := func(versions string) *definition {
		var d definition
		for name := range strings.FieldsSeq(versions) {
			d.Spec.Versions = append(d.Spec.Versions, definedVersion{Name: name, Storage: strings.HasSuffix(versions, name)})
		}
		if strings.Contains(versions, "v1beta2") {
			d.Spec.Conversion.Strategy = "Webhook"
		}
		return &d
	}
	for name, tc := range map[string]struct{ live, stored, release, want string }{
		"a version is added":          {"v1beta1", "v1beta1", "v1beta1 v1beta2", ""},
		"an unused version goes":      {"v1beta1 v1beta2", "v1beta2", "v1beta2", ""},
		"the only version goes":       {"v1alpha1", "v1alpha1", "v1beta1 v1beta2", "v1beta1"},
		"a move was cut short":        {"v1alpha1 v1beta1", "v1alpha1 v1beta1", "v1beta1 v1beta2", "v1beta1"},
		"objects were never moved":    {"v1beta1 v1beta2", "v1beta1 v1beta2", "v1beta2 v1", "v1beta2"},
		"only a webhook can convert":  {"v1beta2 v1beta1", "v1beta1", "v1beta2", "refused"},
		"a newer release stored them": {"v1beta1 v1beta2", "v1beta2", "v1beta1", "refused"},
	} {
		c := crd{live: define(tc.live), want: define(tc.release)}
		c.live.Status.StoredVersions = strings.Fields(tc.stored)
		var got string
		if len(c.stranded()) > 0 {
			bridge, err := c.bridge()
			if got = bridge.Name; err != nil {
				got = "refused"
			}
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
