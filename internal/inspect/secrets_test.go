package inspect

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAManifestKeepsItsShapeAndLosesItsSecrets(t *testing.T) {
	var job any
	if err := yaml.Unmarshal([]byte(`
metadata:
  annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET, kueue.x-k8s.io/podset-required-topology: KEPT}
  managedFields: [{manager: SECRET}]
spec:
  tolerations: [{key: a, value: KEPT}]
  volumes: [{csi: {driver: KEPT, volumeAttributes: {mountOptions: SECRET}}}]
  initContainers:
  - image: KEPT
    command: [sh, -c, SECRET]
    args: [SECRET]
    env: [{name: KEPT, value: SECRET}, {name: b, valueFrom: {secretKeyRef: {name: KEPT}}}]
    lifecycle: {preStop: {exec: {command: [SECRET]}}}
    livenessProbe: {httpGet: {path: "/?token=SECRET", httpHeaders: [{name: Authorization, value: SECRET}]}}
`), &job); err != nil {
		t.Fatal(err)
	}
	if got, err := asYAML(scrub(job), nil); err != nil || strings.Contains(got, "SECRET") || strings.Count(got, "KEPT") != 6 {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestWhatProgramsQuoteIsCensored(t *testing.T) {
	for text, want := range map[string]string{
		`exec: "hunter2hunter2": not found`:                             `exec: "(hidden)": not found`,
		`spec.template: Invalid value: core.PodTemplateSpec{Env: gone}`: `spec.template: Invalid value: (hidden)`,
		`spec.template: Invalid value: {\"env\": \"gone\"}` + "\nnext":  "spec.template: Invalid value: (hidden)\nnext",
		`replicas: Invalid value: -1: must be positive`:                 `replicas: Invalid value: -1: must be positive`,
	} {
		if got := censor(text, []string{"hunter2hunter2"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
