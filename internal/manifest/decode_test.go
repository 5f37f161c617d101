package manifest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-dev/slipway/internal/testkit"
)

const header = "apiVersion: v1\nkind: ConfigMap\n"

// script has all that tempts a reader to split or fill in text.
const script = `# A comment before the first marker.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: boot}
data:
  run.sh: |
    rank="${RANK:-0}"; echo 'on' $(hostname) {{ x }} größe
    ---
---
# Nothing but a comment.
---
---
apiVersion: v1
kind: ConfigMap
metadata: {name: second}
`

func mustDecode(t testing.TB, text string) []Object {
	t.Helper()
	objects, err := Decode("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func contents(objects []Object) (all []map[string]any) {
	for _, o := range objects {
		all = append(all, o.Object)
	}
	return all
}

// summary gives the name and origin of each object.
func summary(objects []Object) string {
	var parts []string
	for _, o := range objects {
		parts = append(parts, fmt.Sprintf("%s/%s %s", o.GetKind(), o.GetName(), o.Origin))
	}
	return strings.Join(parts, ", ")
}

// asKubectl reads text with the decoder that kubectl uses.
func asKubectl(t testing.TB, text string) (all []map[string]any) {
	t.Helper()
	decoder := kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var raw json.RawMessage
		var fields map[string]any
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return all
		}
		if err == nil && len(raw) == 0 {
			continue
		}
		if err := errors.Join(err, kubejson.Unmarshal(raw, &fields)); err != nil {
			t.Fatal(err)
		}
		if fields != nil {
			all = append(all, fields)
		}
	}
}

func release(t testing.TB, name string) string {
	t.Helper()
	packed, err := os.ReadFile(testkit.Reference(t, "manifests/"+name+".yaml.gz"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAScriptSurvivesHoweverItsFileWasSaved(t *testing.T) {
	crlf := strings.ReplaceAll(script, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"run.sh": "rank=\"${RANK:-0}\"; echo 'on' $(hostname) {{ x }} größe\n---\n"}
	for form, text := range map[string]string{"clean": script, "CRLF": crlf, "BOM": "\uFEFF" + script, "UTF-16": utf16} {
		objects := mustDecode(t, text)
		if got := summary(objects); got != "ConfigMap/boot f.yaml:3, ConfigMap/second f.yaml:14" {
			t.Fatalf("%s: got %s", form, got)
		}
		if diff := cmp.Diff(want, objects[0].Object["data"]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
	}
}

const scalars = header + `values: [yes, No, on, OFF, y, n, "yes", True, tRue, ~, Null, "", 0644, 0o17, 0x1F, 0b11, 08, 1_000, +1, -0,
  1.0, 1.5, .5, 1., 1e3, 1e-3, 12e03, 9007199254740993, 1e30, 0x1p4, -inf, 1.2.3, 100m, 4x4, 1:30, ., -.,  "<<", =,
  2024-01-02, 2024-01-02T03:04:05Z, !!str 1, !!int "2", !!binary aGk=, !other 3, "\u00e9\e\x7f\N", " padded ", "a\r\nb"]
keys: {1: a, on: b, 1.5: c, 0x10: d, 2024-01-02: e}
empty:
`

func TestValuesMeanWhatTheyDoToKubectl(t *testing.T) {
	same := func(t *testing.T, text string) {
		t.Helper()
		want, objects := asKubectl(t, text), mustDecode(t, text)
		if diff := cmp.Diff(want, contents(objects)); diff != "" {
			t.Errorf("decoded (-kubectl +ours):\n%s", diff)
		}
		var printed strings.Builder
		if err := Encode(&printed, objects); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, asKubectl(t, printed.String())); diff != "" {
			t.Errorf("printed and read again (-want +got):\n%s", diff)
		}
	}
	t.Run("scalars", func(t *testing.T) { same(t, scalars) })
	t.Run("a script", func(t *testing.T) { same(t, script) })
	t.Run("JSON", func(t *testing.T) {
		same(t, "{\n\t\"apiVersion\":\"v1\",\"kind\":\"A\",\"v\":[\"\\ud83d\\ude00\\/\",\"yes\",1.5,2,null,false,{}]}{\"apiVersion\":\"v1\",\"kind\":\"B\"}")
	})
	t.Run("a release", func(t *testing.T) { same(t, release(t, "kueue-v0.12.2")) })
}

func TestDecodeFindsTheObjects(t *testing.T) {
	for _, tc := range []struct{ claim, text, want string }{
		{"an empty file", "", ""},
		{"an empty List", "kind: List\nitems:\n", ""},
		{"Lists inside Lists", "kind: List\nitems:\n- {apiVersion: v1, kind: A}\n- kind: List\n  items:\n  - {apiVersion: v1, kind: B}\n", "A/ f.yaml:3, B/ f.yaml:6"},
		{"items take a typed list's kind", "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", "Pod/a f.yaml:4"},
		{"a kind may end in List", "apiVersion: x/v1\nkind: AllowList\n", "AllowList/ f.yaml:1"},
		{"JSON objects in a row", "{\"apiVersion\": \"v1\",\n\"kind\": \"A\"}\n\n{\"apiVersion\": \"v1\", \"kind\": \"B\"}", "A/ f.yaml:1, B/ f.yaml:4"},
		{"JSON objects between markers", "{\"apiVersion\": \"v1\", \"kind\": \"A\"}\n---\n{apiVersion: v1, kind: B}", "A/ f.yaml:1, B/ f.yaml:3"},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			if got := summary(mustDecode(t, tc.text)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestNullMetadataCanBeFilledIn(t *testing.T) {
	o := mustDecode(t, header+"metadata:\nspec:\n")[0]
	o.SetName("a")
	want := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}}
	if diff := cmp.Diff(want, o.Object); diff != "" {
		t.Error(diff)
	}
}

const anchored = header + `base: &base
  a: 1
  b: 1
spec:
  merged:
    b: 2
    <<: [*base, {a: 3, c: 3}]
  groups:
  - first
  - *base
`

func TestAnchorsAreCopiedAndMerged(t *testing.T) {
	o := mustDecode(t, anchored)[0]
	clear(o.Object["base"].(map[string]any))
	want := map[string]any{
		"merged": map[string]any{"a": int64(1), "b": int64(2), "c": int64(3)},
		"groups": []any{"first", map[string]any{"a": int64(1), "b": int64(1)}},
	}
	if diff := cmp.Diff(want, o.Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestAtFindsTheLineOfAField(t *testing.T) {
	o := mustDecode(t, anchored)[0]
	for _, tc := range []struct {
		path []any
		line int
	}{
		{nil, 1},
		{[]any{"spec", "groups", 0}, 11},
		{[]any{"spec", "groups", 1, "b"}, 5},
		{[]any{"spec", "merged", "a"}, 4},
		{[]any{"spec", "merged", "b"}, 8},
		{[]any{"spec", "groups", 7, "absent"}, 10},
	} {
		if got, want := o.At(tc.path...), (Origin{"f.yaml", tc.line}); got != want {
			t.Errorf("At(%v) = %s, want %s", tc.path, got, want)
		}
	}
	if got := (Object{Origin: Origin{File: "built in"}}).At("spec").String(); got != "built in" {
		t.Errorf("an object that was not decoded is at %q", got)
	}
}

func TestMistakesAreReportedTogetherWithTheirLines(t *testing.T) {
	laughs := header + "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	const tab = "the line is indented with a tab, which YAML does not allow; use spaces"
	for _, tc := range []struct{ claim, text, want string }{
		{"one in each document", "kind: A\n---\napiVersion: v1\nKind: A\n---\n" + header + "a: 1\na: 2\n---\nwords\n---\nmetadata:\n\tname: x\n", `f.yaml:1: the object has no apiVersion
f.yaml:3: the object has no kind; is "Kind" misspelt?
f.yaml:9: the key "a" is repeated; it is first on line 8
f.yaml:11: expected a Kubernetes object, with apiVersion and kind, but found text
f.yaml:14: ` + tab},
		{"a tab after a value", header + "data:\n  a: b\n\tc: d\n", "f.yaml:5: " + tab},
		{"a tab after spaces", header + "data:\n  a:\n  \t- d\n", "f.yaml:5: " + tab},
		{"a tab in a block", header + "data: |\n\techo\n", "f.yaml:4: " + tab},
		{"a repeated key in JSON", "{\"apiVersion\": \"v1\", \"kind\": \"A\",\n\"kind\": \"A\"}", `f.yaml:2: the key "kind" is repeated; it is first on line 1`},
		{"a code fence", "```yaml\n" + header, "f.yaml:1: this is a Markdown code fence; remove it"},
		{"a no-break space", "apiVersion:\u00a0v1\nkind: A\n", "f.yaml:1: a no-break space (U+00A0) follows the colon; use a plain space"},
		{"an open quote", header + "a: \"b\nc: d\n", "f.yaml:5: found unexpected end of stream, while scanning a quoted scalar that starts on line 3"},
		{"a label that is a number", header + "metadata:\n  labels:\n    v: 1\n", `f.yaml:5: "v" must be text, but is a number; put it in quotes`},
		{"metadata that is a list", header + "metadata: []\n", `f.yaml:3: "metadata" must hold keys and values, but is a list`},
		{"a bad apiVersion", "apiVersion: a/b/c\nkind: A\n", `f.yaml:1: apiVersion "a/b/c" is not of the form group/version`},
		{"items that are no list", "kind: List\nitems: {a: b}\n", "f.yaml:2: items must be a list, but is a mapping"},
		{"another tool's placeholder", header + "a: {{ b }}\n", "f.yaml:3: a key must be text, but this is a mapping; put {{ }} in quotes, or fill it in first"},
		{"a merge of text", header + "<<: a\n", "f.yaml:3: << takes a mapping or a list of them, but this is text"},
		{"infinity", header + "a: .inf\n", "f.yaml:3: Kubernetes has no such number as .inf; put it in quotes if it is text"},
		{"a password that starts with a star", header + "a: *hunter2\n", "f.yaml:3: a value that starts with * names an anchor, and there is none of that name above; if it is text, put it in quotes"},
		{"Latin-1", header + "a: gr\xf6\xdfe\n", "f.yaml:3: this is not UTF-8 text; save the file as UTF-8"},
		{"too large", strings.Repeat("#", MaxSize+1), "f.yaml: is larger than the limit of 16 MiB"},
		{"too many entries", "[" + strings.Repeat("1,", MaxEntries), "f.yaml: has more than the limit of 200000 lines and list entries; split it"},
		{"too deep", strings.Repeat(`{"a":`, 10_000), "f.yaml:1: exceeded max depth of 100"},
		{"an alias inside itself", header + "a: &a [*a]\n", "f.yaml:3: nests deeper than the limit of 100 levels"},
		{"aliases of aliases", laughs, "f.yaml:7: aliases expand past the limit of 100000 values or 16 MiB"},
		{"aliases of long text", header + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 17) + "]", "f.yaml:4: aliases expand past the limit of 100000 values or 16 MiB"},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			_, err := Decode("f.yaml", []byte(tc.text))
			if _, ok := errors.AsType[*Error](err); !ok || err.Error() != tc.want {
				t.Errorf("got:\n%v\nwant:\n%s", err, tc.want)
			}
		})
	}
}

func FuzzWhatDecodesIsPrintedFaithfully(f *testing.F) {
	for _, seed := range []string{script, scalars, anchored, `{"kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "<<": 1}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Decode("f.yaml", []byte(text))
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("an error with no origin: %v", err)
			}
			return
		}
		var printed strings.Builder
		if err := Encode(&printed, objects); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(contents(objects), contents(mustDecode(t, printed.String()))); diff != "" {
			t.Errorf("printed as\n%s\n(-first +again):\n%s", printed.String(), diff)
		}
	})
}

func BenchmarkDecodeKueue(b *testing.B) {
	text := release(b, "kueue-crds-v0.19.2")
	for name, decode := range map[string]func(){
		"slipway": func() { mustDecode(b, text) },
		"kubectl": func() { asKubectl(b, text) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				decode()
			}
		})
	}
}
