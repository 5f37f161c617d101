package helm

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

func values(t *testing.T, text string) Values {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	v, err := ReadValues(file)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesThatLookSecretAreHidden(t *testing.T) {
	for text, secret := range map[string]bool{
		"db: {password: hunter2}":                         true,
		"credentials: {anything: [hunter2]}":              true,
		"wandbApiKey: hunter2":                            true,
		"env: [{name: HF_TOKEN, value: hunter2}]":         true,
		"url: postgres://me:hunter2@db/x":                 true,
		"args: [--password=hunter2]":                      true,
		"image: hunter2":                                  false,
		"env: [{name: MODE, value: hunter2}]":             false,
		"tolerations: [{key: hunter2, operator: Exists}]": false,
	} {
		v := values(t, text)
		shown := strings.Contains(fmt.Sprint(Values{}.Diff(v, nil), v.Diff(nil, nil)), "hunter2")
		listed := slices.ContainsFunc(v.Secrets(), func(s string) bool { return strings.Contains(s, "hunter2") })
		if shown == secret || listed != secret {
			t.Errorf("%s: shown %t, listed as a secret %t", text, shown, listed)
		}
	}
}

func TestValuesCompareByMeaning(t *testing.T) {
	typed, err := ValuesOf(map[string]any{"n": int64(3), "list": []string{"a"}})
	if err != nil {
		t.Fatal(err)
	}
	if diff := typed.Diff(values(t, "{'n': 3.0, list: [a]}"), nil); len(diff) > 0 {
		t.Errorf("equal values differ in %v", diff)
	}
	if diff := typed.Diff(values(t, "{'n': '3', list: [a], gone: null}"), nil); len(diff) != 2 {
		t.Errorf("a quoted number and a null gave %v", diff)
	}
}

func TestChoosingAVersion(t *testing.T) {
	versions := []string{"1.9.0", "1.10.0", "2.0.0-rc.1", "v0.3.0", "nightly"}
	for asked, want := range map[string]string{
		"": "1.10.0", "~1.9": "1.9.0", "v1.9.0": "1.9.0", "0.3.0": "v0.3.0", "2.0.0-rc.1": "2.0.0-rc.1", "2.0.0": "",
	} {
		if got, err := (Source{Version: asked}).choose(versions); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q and %v, want %q", asked, got, err, want)
		}
	}
}

func TestValuesThatAChartPutsInASecretAreHidden(t *testing.T) {
	rendered, err := decode("{apiVersion: v1, kind: Secret, data: {url: " + base64.StdEncoding.EncodeToString([]byte("db://hunter2/1")) + "}}")
	if err != nil {
		t.Fatal(err)
	}
	got := values(t, "{hf: old, n1: 0}").Diff(values(t, "{hf: hunter2, n1: 1}"), kube.SecretsOf(rendered...))
	if want := []plan.Field{{Path: "values.hf", From: kube.Hidden, To: kube.Hidden}, {Path: "values.n1", From: "0", To: "1"}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestValuesMeanWhatTheyDoToHelm(t *testing.T) {
	const text = "a: &a {n: 010, big: 12345678901, when: 2024-01-02, tag: 1.10}\nb: {<<: *a, big: ~}\nl: [yes]\n---\n---\na: {tag: {x: 1}}\nl: ['no']\n"
	want, err := loader.LoadValues(strings.NewReader(text))
	if got := values(t, text); err != nil || !reflect.DeepEqual(got, Values(want)) {
		t.Errorf("got %v; Helm reads %v, %v", got, want, err)
	}
}

func TestRenderedTextIsReadAsHelmReadsIt(t *testing.T) {
	objs, err := decode("# Source: empty\n", "apiVersion: v1\nkind: Pod\nmetadata: {name: a, name: b}", "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: c}}]}")
	if err != nil || len(objs) != 2 || objs[0].GetName() != "b" || objs[1].GetName() != "c" {
		t.Errorf("got %v and %v", objs, err)
	}
	if _, err := decode("data: {password: hunter2}"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("an object with no kind gave %v", err)
	}
}
