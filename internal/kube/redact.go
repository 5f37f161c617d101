package kube

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/trust"
)

// Hidden stands for a value that is not to be printed.
const Hidden = trust.Hidden

// ShortestSecret keeps a value such as "1" from garbling a message.
const ShortestSecret = 4

// Redact returns err with each of secrets taken out of its message.
func Redact(err error, secrets []string) error {
	if err == nil {
		return nil
	}
	return redacted{err, RedactText(err.Error(), secrets)}
}

// RedactText takes each of secrets out of text, as it is, quoted as Go or JSON does, or in base64.
func RedactText(text string, secrets []string) string {
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(s) >= ShortestSecret {
			quoted := fmt.Sprintf("%q", s)
			encoded, _ := json.Marshal(s) // Any text can be.
			for _, form := range []string{base64.StdEncoding.EncodeToString([]byte(s)), quoted[1 : len(quoted)-1], string(encoded[1 : len(encoded)-1]), s} {
				text = strings.ReplaceAll(text, form, Hidden)
			}
		}
	}
	return text
}

type redacted struct {
	cause error
	text  string
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.cause }

// SecretsOf returns the values of the Secrets among objs, which the API server and webhooks may quote in a refusal.
func SecretsOf(objs ...*unstructured.Unstructured) []string {
	var secrets []string
	for _, obj := range objs {
		if obj.GetKind() != "Secret" {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			values, _ := obj.Object[field].(map[string]any)
			for _, value := range values {
				text := fmt.Sprint(value)
				secrets = append(secrets, text, strings.TrimSpace(text))
				if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
					secrets = append(secrets, string(plain), strings.TrimSpace(string(plain)))
				}
			}
		}
	}
	return secrets
}
