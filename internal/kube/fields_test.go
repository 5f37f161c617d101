package kube

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func objectOf(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestChangedFields(t *testing.T) {
	for name, tc := range map[string]struct{ before, after, want string }{
		"an insertion leaves its neighbours alone": {
			"l: [{name: a, v: 1}]", "l: [{name: b}, {name: a, v: 1}]", `l[name="b"].name  "b"`,
		},
		"a new order is a change":      {"l: [{name: a}, {name: b}]", "l: [{name: b}, {name: a}]", `l[order] ["a","b"] ["b","a"]`},
		"nameless items go by place":   {"l: [a, b]", "l: [a, c]", `l[1] "b" "c"`},
		"a Secret's values are hidden": {"{kind: Secret, data: {k: YQ==}}", "{kind: Secret, data: {k: Yg==}}", "data.k (hidden) (hidden)"},
	} {
		var got []string
		for _, f := range changedFields(objectOf(t, tc.before), objectOf(t, tc.after)) {
			got = append(got, fmt.Sprint(f.Path, " ", f.From, " ", f.To))
		}
		if strings.Join(got, "; ") != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestMistakesInBuiltInKinds(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: ConfigMap, data: {a: b}}":  "",
		"{apiVersion: v1, kind: ConfigMap, dat: {a: b}}":   `unknown field "dat"`,
		"{apiVersion: v1, kind: ConfigMap, data: {a: 1}}":  "data cannot hold a value of type number; put it in quotes",
		"{apiVersion: a.b/v1, kind: Thing, dat: anything}": "",
	} {
		if got := strings.Join((*Client)(nil).Mistakes(t.Context(), objectOf(t, text)), "; "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
