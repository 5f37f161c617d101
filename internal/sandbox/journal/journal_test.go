package journal_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-dev/slipway/internal/sandbox/journal"
)

func TestKubernetesWritesBecomeJSONWithoutSecrets(t *testing.T) {
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	binary := runtime.EncodeOrDie(encoder, &corev1.Secret{Data: map[string][]byte{"key": []byte("value")}})
	const secrets, maps = "/api/v1/namespaces/a/secrets", "/api/v1/namespaces/secrets/configmaps/m?dryRun=All"

	for name, tc := range map[string]struct{ method, path, media, body, want string }{
		"a read is left out": {"GET", maps, "", "", ""},
		"no body":            {"DELETE", maps, "", "", `null`},
		"JSON on one line":   {"PUT", maps, "application/json", "{\n\"data\": {\"a\": \"<b>\"}}", `{"data":{"a":"<b>"}}`},
		"YAML":               {"PATCH", maps, "application/apply-patch+yaml", "data:\n  a: b", `{"data":{"a":"b"}}`},
		"protobuf":           {"POST", secrets, runtime.ContentTypeProtobuf, binary, `{"apiVersion":"v1","data":{"key":"REDACTED"},"kind":"Secret","metadata":{}}`},
		"a JSON patch":       {"PATCH", secrets + "/s", "application/json-patch+json", `[{"value":"x"}]`, `"REDACTED"`},
		"kubectl's copy": {
			"POST", secrets, "application/json",
			`{"metadata":{"annotations":{"` + corev1.LastAppliedConfigAnnotation + `":"x"}},"stringData":{"k":"x"}}`,
			`{"metadata":{"annotations":{}},"stringData":{"k":"REDACTED"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var log, passed strings.Builder
			request := httptest.NewRequest(tc.method, tc.path, strings.NewReader(tc.body))
			request.Header.Set("Content-Type", tc.media)
			journal.New(&log).Kubernetes(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(&passed, r.Body)
			})).ServeHTTP(httptest.NewRecorder(), request)

			if passed.String() != tc.body {
				t.Errorf("the server got %q, want %q", passed.String(), tc.body)
			}
			want := ""
			if tc.want != "" {
				path, _ := json.Marshal(tc.path)
				want = `{"api":"kubernetes","method":"` + tc.method + `","path":` + string(path) + `,"body":` + tc.want + "}\n"
			}
			if log.String() != want {
				t.Errorf("recorded %s, want %s", log.String(), want)
			}
		})
	}
}
