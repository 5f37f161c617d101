package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

func TestARefusalDoesNotQuoteASecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"resources": [{"name": "secrets", "kind": "Secret", "namespaced": true}]}`)
			return
		}
		w.WriteHeader(http.StatusForbidden)
		message, _ := json.Marshal(`denied: hunter2, aHVudGVyMg==, "two\nlines", "a\u003cb\u003e" and trimmed`)
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403, "message": %s}`, message)
	}))
	defer server.Close()
	c, err := New("c1", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	secret := fromYAML[unstructured.Unstructured](t, `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default},
  data: {a: aHVudGVyMg==}, stringData: {b: "two\nlines", c: "a<b>", d: "trimmed\n"}}`)
	for _, dryRun := range []bool{false, true} {
		_, err := c.patch(t.Context(), secret, patchOptions{dryRun: dryRun})
		if !apierrors.IsForbidden(err) || !strings.HasSuffix(err.Error(), `denied: (hidden), (hidden), "(hidden)", "(hidden)" and (hidden)`) {
			t.Errorf("got %v", err)
		}
	}
}
