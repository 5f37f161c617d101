package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// blueprint PATH [NAME=VALUE...] imports one of Cluster Toolkit's examples, with its deployment
// file and $VARS. The result must render, apply and then plan to nothing.
func blueprintCommand(ts *testscript.TestScript, _ bool, args []string) {
	blueprint := filepath.Join(ts.Getenv("REFERENCE"), "blueprints", args[0])
	command := []string{"import", blueprint, "--vars", strings.Join(append([]string{ts.Getenv("VARS")}, args[1:]...), ",")}
	if found, _ := filepath.Glob(filepath.Join(filepath.Dir(blueprint), "*-deployment.yaml")); len(found) > 0 {
		command = append(command, "-d", found[0])
	}
	ts.Check(ts.Exec("slipway", command...))

	github := httptest.NewServer(http.HandlerFunc(serveCRD))
	ts.Defer(github.Close)
	file := strings.ReplaceAll(ts.ReadFile("stdout"), "https://raw.githubusercontent.com", github.URL)
	ts.Check(os.WriteFile(ts.MkAbs("cluster.yaml"), []byte(file), 0o600))
	for _, step := range [][]string{{"render"}, {"apply", "--yes"}, {"plan", "--exit-code"}} {
		ts.Check(ts.Exec("slipway", append(step, "-f", "cluster.yaml")...))
	}
}

// serveCRD stands in for the only URLs that the examples name: CRDs in files called GROUP_PLURAL.yaml.
func serveCRD(w http.ResponseWriter, r *http.Request) {
	group, plural, _ := strings.Cut(strings.TrimSuffix(path.Base(r.URL.Path), ".yaml"), "_")
	fmt.Fprintf(w, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {plural: %[2]s, kind: StandIn%[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, group, plural)
}
