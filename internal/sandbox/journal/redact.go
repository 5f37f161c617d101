package journal

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const hidden = "REDACTED"

func isSecret(path string) bool {
	rest, ok := strings.CutPrefix(path, "/api/v1/namespaces/")
	parts := strings.Split(rest, "/")
	return ok && len(parts) > 1 && parts[1] == "secrets"
}

// redact hides the values in a write to a Secret and keeps its keys. A body that
// is not an object, such as a JSON patch, is hidden whole.
func redact(body json.RawMessage) json.RawMessage {
	var secret map[string]any
	if json.Unmarshal(body, &secret) != nil {
		return quote(hidden)
	}
	for _, field := range []string{"data", "stringData"} {
		values, _ := secret[field].(map[string]any)
		for key := range values {
			values[key] = hidden
		}
	}
	// kubectl apply keeps a copy of the whole object here.
	unstructured.RemoveNestedField(secret, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	redacted, _ := json.Marshal(secret)
	return redacted
}
