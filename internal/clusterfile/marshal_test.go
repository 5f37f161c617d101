package clusterfile

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestMarshalWritesAFileThatPeopleCanRead(t *testing.T) {
	text, err := Marshal(mustLoad(t, clean+"teams: []\napply_manifests:\n- content: \"kind: A\\nb: 1\\n\"\n"))
	if err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, "marshalled.yaml", text)
}

func TestLoadUndoesMarshal(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		want := &spec.Cluster{}
		fill(t, reflect.ValueOf(want).Elem(), "", 0)
		for i, p := range want.Pools {
			if p.Reservation != "" {
				want.Pools[i].Reservation = "a,projects/p/reservations/b" // It is a list, whose items Load trims.
			}
		}
		_ = tidyPools(want.Pools) // The names are arbitrary; only the spellings matter here.
		if want.MustExist = rapid.Bool().Draw(t, "exists"); rapid.Bool().Draw(t, "placed") {
			want.Name, want.Project, want.Zone = "c", "p", "us-east5-b"
		} else {
			want.Name = ""
		}
		text, err := Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		// Random values are seldom valid, and Load returns them all the same.
		f, err := load(string(text))
		if f == nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if diff := cmp.Diff(want, f.Cluster); diff != "" {
			t.Fatalf("%s\n%s", diff, text)
		}
	})
}

// awkwardText favours what YAML would read as something else.
func awkwardText() *rapid.Generator[string] {
	words := rapid.SampledFrom([]string{
		"a", "é", "no", "Y", "true", "null", "~", "1.30", "007", "0x1F", "0o7", "1_000", "1e3", ".inf", "2026-01-02", "1:30", "<<",
		"- ", ": ", " #", "*", "&", "!", "{", "'", `"`, "---", "|", " ", "\t", "\n", "\r", "\u2028", "\ufeff",
	})
	joined := rapid.Map(rapid.SliceOfN(words, 1, 4), func(w []string) string { return strings.Join(w, "") })
	return rapid.OneOf(words, joined, rapid.StringN(1, 8, -1))
}

// fill draws a value for every field that the file has, whatever the spec has come to hold.
func fill(t *rapid.T, v reflect.Value, tag reflect.StructTag, depth int) {
	// An empty list is kept only where it means something.
	least := 1
	if strings.Contains(tag.Get("json"), "omitzero") {
		least = 0
	}
	switch target := v.Addr().Interface().(type) {
	case *resource.Quantity:
		*target = resource.MustParse(rapid.SampledFrom([]string{"112", "500m", "192Gi", "1e3"}).Draw(t, "amount"))
	case json.Unmarshaler: // Its own package knows what it may hold.
	case *any:
		values := []any{true, int64(-3), 0.25, 1e-9, awkwardText().Draw(t, "text"), []any{"no", nil}, map[string]any{"y": []any{}}}
		*target = rapid.SampledFrom(values).Draw(t, "any")
	default:
		switch v.Kind() {
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem(), tag, depth)
		case reflect.Struct:
			for _, f := range fieldsOf(v.Type()) {
				if rapid.IntRange(0, 2*depth+1).Draw(t, f.key) == 1 {
					fill(t, v.FieldByIndex(f.Index), f.Tag, depth+1)
				}
			}
		case reflect.Slice:
			n := rapid.IntRange(least, 2).Draw(t, "length")
			v.Set(reflect.MakeSlice(v.Type(), n, n))
			for i := range n {
				fill(t, v.Index(i), "", depth)
			}
		case reflect.Map:
			v.Set(reflect.MakeMap(v.Type()))
			for _, key := range rapid.SliceOfN(awkwardText(), least, 2).Draw(t, "keys") {
				value := reflect.New(v.Type().Elem()).Elem()
				fill(t, value, "", depth)
				v.SetMapIndex(reflect.ValueOf(key), value)
			}
		case reflect.String:
			v.SetString((&decoder{folder: "."}).text(awkwardText().Draw(t, "text"), tag))
		case reflect.Bool:
			v.SetBool(rapid.Bool().Draw(t, "switch"))
		default:
			v.Set(reflect.ValueOf(rapid.Int8Min(0).Draw(t, "number")).Convert(v.Type()))
		}
	}
}
