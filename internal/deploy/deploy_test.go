package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// load reads add-ons from YAML, in a folder that holds files.
func load(t *testing.T, addons string, files map[string]string) (*Set, error) {
	t.Helper()
	var a spec.Addons
	if err := yaml.UnmarshalStrict([]byte(addons), &a); err != nil {
		t.Fatal(err)
	}
	if files != nil {
		t.Chdir(t.TempDir())
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := a.Validate().Err(); err != nil {
		return nil, err
	}
	return Load(t.Context(), &manifest.Loader{}, a)
}

func object(apiVersion, kind, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}}\n", apiVersion, kind, metadata)
}

func TestMistakesNameTheirPlaceAndTheWayOut(t *testing.T) {
	files := map[string]string{
		"a.yaml":           object("v1", "ConfigMap", "name: a"),
		"role.yaml":        object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: r, namespace: x") + object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: r"),
		"job.yaml":         object("batch/v1", "Job", "generateName: j-"),
		"secret.yaml":      "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  a: hunter2!\n",
		"values.yaml":      "a: 1\npassword: hunter2: x\n",
		"needy/Chart.yaml": "{apiVersion: v2, name: needy, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}",
	}
	for addons, want := range map[string]string{
		"apply_manifests: [{}]":                                                          "apply_manifests[0]: give the content or a source",
		"apply_manifests: [{source: a.yaml, content: x}]":                                "not both",
		"apply_manifests: [{content: x, template_vars: {a: 1}}]":                         "content is never a template",
		"apply_manifests: [{source: a.yaml, timeout: soon}]":                             `apply_manifests[0].timeout: "soon" is not a time`,
		"apply_manifests: [{source: a.yaml, namespace: A_b}]":                            "is not a namespace",
		"apply_manifests: [{source: a.yaml}, {source: a.yaml}]":                          "a.yaml:2: ConfigMap default/a is already defined by apply_manifests[0]",
		"apply_manifests: [{source: role.yaml}]":                                         "role.yaml:4: ClusterRole r is already defined by role.yaml:2",
		"apply_manifests: [{source: job.yaml}]":                                          "job.yaml:2: this Job has no metadata.name",
		"apply_manifests: [{source: secret.yaml}]":                                       `secret.yaml:5: the value of "a" is not base64`,
		"apply_manifests: [{name: mine, content: 'kind: X'}]":                            "mine:1: the object has no apiVersion",
		"charts: [{name: A, path: x}]":                                                   "is not a release name",
		"charts: [{name: a}]":                                                            "give the chart's repository",
		"charts: [{name: a, path: x, version: 1.0.0}]":                                   "a local chart has no repository, chart or version",
		"charts: [{name: a, path: needy}]":                                               "`helm dependency build`",
		"charts: [{name: a, repository: 'http://example.com'}]":                          "charts[0].repository: a repository is a URL that starts with https://",
		"charts: [{name: a, repository: 'https://u:hunter2@example.com'}]":               "may not hold credentials",
		"charts: [{name: a, repository: 'oci://r.test', values_files: [values.yaml]}]":   "values.yaml:2: mapping values are not allowed",
		"gpu_operator: {install: true, version: latest}":                                 `gpu_operator.version: "latest" is not a version`,
		"gib: {install: true, path: a.yaml, template_vars: {version: v1.1.0}}":           "accelerator_count is required",
		"asapd_lite: {install: true}":                                                    "asapd_lite.config_path",
		"target_architecture: sparc":                                                     "neither x86_64 nor arm64",
		"service_account_annotations: {a: {namespace: b, gcp_service_account_email: c}}": "is not an address such as",
		"{cert_manager: {install: true}, charts: [{name: cert-manager, namespace: cert-manager, repository: 'oci://r.test'}]}": "already defined by cert_manager",
	} {
		t.Run(addons, func(t *testing.T) {
			_, err := load(t, addons, files)
			if !errors.As(err, new(spec.Problems)) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want problems with %q and no secret", err, want)
			}
		})
	}
}

func TestBuiltinCharts(t *testing.T) {
	var got bytes.Buffer
	for _, addons := range []string{
		"cert_manager: {install: true}",
		"gpu_operator: {install: true}",
		"nvidia_dra_driver: {install: true}",
		"nvidia_dra_driver: {install: true, version: 25.8.0, accelerator_type: nvidia-gb200, values: {resources: {gpus: {enabled: true}}}}",
	} {
		set, err := load(t, addons, nil)
		if err != nil {
			t.Fatal(err)
		}
		r := set.releases[0]
		text, err := yaml.Marshal(tree{"release": r.String(), "source": r.source, "values": r.values, "scaffold": r.scaffold()})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&got, "--- # %s\n%s", addons, text)
	}
	testkit.Golden(t, "builtin.yaml", got.Bytes())
}

func TestGIBFillsInTheToolkitsInstaller(t *testing.T) {
	path := testkit.Reference(t, "blueprints/03-a4x-gib-dra/nccl-installer.yaml.tftpl")
	set, err := load(t, fmt.Sprintf("gib: {install: true, path: %q, template_vars: {version: v1.1.1, accelerator_count: 4}}", path), nil)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(set.Objects())
	for _, want := range []string{
		`"image":"us-docker.pkg.dev/gce-ai-infra/gpudirect-gib/nccl-plugin-gib:v1.1.1"`, `"maxUnavailable":"50%"`,
		`{"key":"cloud.google.com/gke-gpu","operator":"In","values":["true"]}`,
	} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	if len(set.notes) != 1 || !strings.Contains(set.notes[0], "v1.1.1 is not one of the versions known to work on x86_64") {
		t.Errorf("notes are %q", set.notes)
	}
}

func TestEachStepWaitsOnlyForWhatItNeeds(t *testing.T) {
	crd := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: issuers.example.com}, spec: {group: example.com, scope: Cluster, names: {kind: Issuer}}}"
	set, err := load(t, `
apply_manifests: [{source: mine.yaml}, {source: tool.yaml, namespace: tools, wait_for_rollout: false}]
charts: [{name: certs, path: certs, namespace: certs}, {name: jobs, path: jobs}]
`, map[string]string{
		"mine.yaml": object("apps/v1", "Deployment", "name: web") + object("example.com/v1", "Issuer", "name: ca") +
			object("batch/v1", "Job", "name: train, labels: {kueue.x-k8s.io/queue-name: q}") +
			object("v1", "Secret", "name: s, namespace: team") + object("v1", "Secret", "name: s, namespace: certs") +
			object("v1", "ConfigMap", "name: dns, namespace: kube-system"),
		"tool.yaml":             object("apps/v1", "Deployment", "name: tool"),
		"certs/Chart.yaml":      "{apiVersion: v2, name: certs, version: 1.0.0}",
		"certs/crds/crd.yaml":   crd,
		"jobs/Chart.yaml":       "{apiVersion: v2, name: jobs, version: 1.0.0}",
		"jobs/templates/a.yaml": object("jobset.x-k8s.io/v1alpha2", "JobSet", "name: j"),
	})
	if err != nil {
		t.Fatal(err)
	}
	set.Add(Builtin{Key: "dns", Needs: []plan.ID{"network"}, WaitNeeds: []plan.ID{"pool"}, Wants: []kube.Want{
		kube.Default(kube.Named("v1", "ConfigMap", "kube-system", "dns")), kube.Default(kube.Named("apps/v1", "Deployment", "kube-system", "dns")),
	}})
	p, err := set.Plan(t.Context(), Request{Cluster: &kube.Handle{}, Needs: []plan.ID{"queues"}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range p.Steps {
		line := fmt.Sprint(s.ID, " needs ", s.Needs)
		for _, c := range s.Changes {
			line += ", " + c.Kind + " " + c.Name
		}
		got = append(got, line)
	}
	want := []string{
		"deploy/apply_manifests needs [], Deployment default/web, Secret certs/s, ConfigMap kube-system/dns, Deployment tools/tool, Namespace certs, Namespace tools",
		"deploy/apply_manifests/late needs [deploy/apply_manifests release/certs/certs release/default/jobs queues], Issuer ca, Job default/train, Secret team/s",
		"deploy/apply_manifests/ready needs [deploy/apply_manifests deploy/apply_manifests/late queues]",
		"deploy/dns needs [network], Deployment kube-system/dns",
		"deploy/dns/ready needs [deploy/dns deploy/dns/late network pool]",
		"release/certs/certs needs [deploy/apply_manifests], release certs/certs, CustomResourceDefinition issuers.example.com",
		"release/default/jobs needs [deploy/apply_manifests queues release/certs/certs], release default/jobs",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if stamped := set.Objects()[0].GetAnnotations(); stamped != nil {
		t.Errorf("planning changed the set's objects: %v", stamped)
	}
}

func TestAChartAndAManifestCannotDefineOneObject(t *testing.T) {
	settings := object("v1", "ConfigMap", "name: a")
	set, err := load(t, "{apply_manifests: [{source: a.yaml}], charts: [{name: c, path: c}]}", map[string]string{
		"a.yaml": settings, "c/templates/a.yaml": settings, "c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
	})
	if err == nil {
		_, err = set.Plan(t.Context(), Request{Cluster: &kube.Handle{}})
	}
	if want := "charts[0]: ConfigMap default/a is already defined by a.yaml:2; keep one of the two"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestInventoryHoldsFiftyThousandObjects(t *testing.T) {
	inv := inventory{}
	for i := range 50_000 {
		inv.add(kube.Named("rbac.authorization.k8s.io/v1", "RoleBinding", fmt.Sprint("team-", i%300), fmt.Sprintf("system:viewer-%08x", uint32(i)*2654435761)))
	}
	obj, err := inv.record("apply_manifests")
	var record corev1.ConfigMap
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &record)
	}
	if err != nil {
		t.Fatal(err)
	}
	if back, err := parseInventory(&record); err != nil || !cmp.Equal(inv, back) {
		t.Errorf("it came back with %d objects and error %v", len(back), err)
	}

	record.BinaryData[inventoryFile] = record.BinaryData[inventoryFile][:1000]
	if _, err := parseInventory(&record); !strings.Contains(fmt.Sprint(err), "is damaged") {
		t.Errorf("a cut inventory gave %v", err)
	}
	record.Data["version"] = "2"
	if _, err := parseInventory(&record); !strings.Contains(fmt.Sprint(err), "upgrade slipway") {
		t.Errorf("a newer inventory gave %v", err)
	}
}
