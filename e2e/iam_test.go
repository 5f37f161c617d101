package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

// TestAGrantKeepsWhatOthersWriteMeanwhile has someone else replace the policy between slipway's read and its write.
func TestAGrantKeepsWhatOthersWriteMeanwhile(t *testing.T) {
	const theirs = `{"version": 3, "bindings": [
		{"role": "roles/storage.admin", "members": ["group:owners@example.com"]},
		{"role": "roles/storage.objectViewer", "members": ["group:guests@example.com"], "condition": {"title": "until", "expression": "true"}}]}`
	documents := shell(t, os.Environ(), `go list -m -f '{{.Dir}}' google.golang.org/api`)
	for name, resource := range map[string]struct {
		iam         func(*gcp.Client) gcp.IAM
		write, read [3]string
	}{
		"bucket": {
			func(c *gcp.Client) gcp.IAM { return c.BucketIAM("demo-checkpoints") },
			[3]string{http.MethodPut, "/storage/v1/b/demo-checkpoints/iam", theirs},
			[3]string{http.MethodGet, "/storage/v1/b/demo-checkpoints/iam?optionsRequestedPolicyVersion=3"},
		},
		"project": {
			func(c *gcp.Client) gcp.IAM { return c.ProjectIAM("demo-project") },
			[3]string{http.MethodPost, "/v3/projects/demo-project:setIamPolicy", `{"policy": ` + theirs + `}`},
			[3]string{http.MethodPost, "/v3/projects/demo-project:getIamPolicy", `{"options": {"requestedPolicyVersion": 3}}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEmulator(t, documents, "us-east5-b", nil)
			target, err := url.Parse(e.url)
			check(t, err)
			var writes atomic.Int32
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == resource.write[0] && r.URL.Path == resource.write[1] && writes.Add(1) == 1 {
					e.send(resource.write[0], resource.write[1], []byte(resource.write[2]))
				}
				httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			}))
			defer front.Close()
			env := cloud.EndpointOverrides(front.URL)
			env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = emulatorToken
			client, err := gcp.New(t.Context(), func(key string) string { return env[key] })
			check(t, err)

			// The second has nothing to add.
			for range 2 {
				check(t, resource.iam(client).Add(t.Context(), gcp.Grant{Role: "roles/storage.objectViewer", Member: "group:guests@example.com"}))
			}
			got := fmt.Sprint(e.send(resource.read[0], resource.read[1], []byte(resource.read[2]))["bindings"])
			for _, want := range []string{
				"map[members:[group:owners@example.com] role:roles/storage.admin]",
				"map[condition:map[expression:true title:until] members:[group:guests@example.com] role:roles/storage.objectViewer]",
				"map[members:[group:guests@example.com] role:roles/storage.objectViewer]",
			} {
				if !strings.Contains(got, want) {
					t.Errorf("the policy lacks %s: %s", want, got)
				}
			}
			if writes.Load() != 2 {
				t.Errorf("got %d writes, want one that is refused and one that is not", writes.Load())
			}
		})
	}
}
