package kube

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Hidden stands for a value that is not to be printed.
const Hidden = "(hidden)"

// shortestSecret keeps a value such as "1" from garbling a message.
const shortestSecret = 4

// Redact returns err with each of secrets taken out of its message.
func Redact(err error, secrets []string) error {
	if err == nil {
		return nil
	}
	return redacted{err, RedactText(err.Error(), secrets)}
}

// RedactText takes each of secrets out of text, as it is, quoted or in base64.
func RedactText(text string, secrets []string) string {
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(s) >= shortestSecret {
			quoted := fmt.Sprintf("%q", s)
			text = strings.NewReplacer(s, Hidden, quoted[1:len(quoted)-1], Hidden, base64.StdEncoding.EncodeToString([]byte(s)), Hidden).Replace(text)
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

// secretsOf returns the values of a Secret, which the API server and webhooks may quote in a refusal.
func secretsOf(obj *unstructured.Unstructured) []string {
	if obj.GetKind() != "Secret" {
		return nil
	}
	var secrets []string
	for _, field := range []string{"data", "stringData"} {
		values, _ := obj.Object[field].(map[string]any)
		for _, value := range values {
			text := fmt.Sprint(value)
			secrets = append(secrets, text)
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				secrets = append(secrets, string(plain))
			}
		}
	}
	return secrets
}
