package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	container "google.golang.org/api/container/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/machine"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// recording is what the real gcloud sent for one xpk command.
type recording struct {
	Xpk      []string
	Assumes  string
	Requests []struct {
		Method, Path string
		Body         json.RawMessage
	}
}

// differences are the fields in which slipway means to differ from xpk, by the
// recording's name. docs/from-xpk.md gives the reason for each.
var differences = map[string]string{
	"": `resourceLabels\.(managed-by-slipway|slipway-[a-z]+)$|^(resourcePolicies|networks|subnetworks|firewalls)\..*\.description$|` +
		`addonsConfig\.(httpLoadBalancing|horizontalPodAutoscaling)\.disabled$`,
	"autoprovisioning-v4":         `np-.\.autoscaling\.maxNodeCount$|autoprovisioningNodePoolDefaults\.oauthScopes$`,
	"custom-cluster-arguments":    `resourceLabels\.gke_product_type$`,
	"custom-nodepool-arguments":   `acceleratorNetworkProfile$`,
	"delete-h100":                 `^(networks|firewalls)\.demo-`,
	"gpu-a100-flex":               `np-0\.autoscaling\.maxNodeCount$`,
	"gpu-h100-on-demand":          `np-0\.networkConfig\.(acceleratorNetworkProfile|additionalNodeNetworkConfigs)|gke-networking-dra-driver$`,
	"private-authorized-networks": `cidrBlock = 203\.0\.113\.7/32$|^routers\.`,
	"private-endpoint":            `allowExternalTraffic$|^routers\.`,
	"tpu-v6e-pinned-version":      `default-pool\.management\.autoUpgrade$`,
}

var assumedSubnet = regexp.MustCompile(`(?:Network (\S+) and s|S)ubnet (\S+) exist`)

// mockEtag is the version of an IAM policy on the server that gcloud was recorded against.
var mockEtag = regexp.MustCompile(`"etag":\s*"[^"]*",`)

// serverOwn are the fields that differ between any two clusters.
var serverOwn = regexp.MustCompile(`\.id = |\.(etag|endpoint|publicEndpoint|privateEndpoint|createTime|creationTimestamp|instanceGroupUrls|masterAuth|labelFingerprint|fingerprint|selfLinkWithId|\w+SecondaryRangeName|podRange|secondaryIpRanges\.rangeName)\b|gke-demo-`)

// TestWeAskTheCloudForWhatGcloudDid plays each recording to one emulator and its
// command line, through slipway, to another, and compares what the two then hold.
func TestWeAskTheCloudForWhatGcloudDid(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testkit.Reference(t, "gke-requests"), "*.json"))
	emulate := emulators(t)

	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var r recording
			data, err := os.ReadFile(file)
			check(t, err)
			check(t, json.Unmarshal(data, &r))
			zone := strings.TrimPrefix(r.Xpk[slices.IndexFunc(r.Xpk, func(arg string) bool { return strings.HasPrefix(arg, "--zone=") })], "--zone=")
			theirs, ours := emulate(t, zone), emulate(t, zone)
			for _, e := range []*emulator{theirs, ours} {
				if names := assumedSubnet.FindStringSubmatch(r.Assumes); names != nil {
					e.addSubnet(names[1], names[2])
				}
			}
			if _, earlier, ok := strings.Cut(r.Assumes, "`xpk "); ok {
				earlier, _, _ = strings.Cut(earlier, "`")
				theirs.slipway(strings.Fields(earlier))
				ours.slipway(strings.Fields(earlier))
			}
			for _, req := range r.Requests {
				theirs.finish(theirs.send(req.Method, req.Path, mockEtag.ReplaceAll(req.Body, nil)))
			}
			output := ours.slipway(r.Xpk)

			meant := regexp.MustCompile(strings.TrimSuffix(differences[""]+"|"+differences[name], "|"))
			want, got := theirs.holdings(meant), ours.holdings(meant)
			if !want.Equal(got) {
				t.Errorf("only gcloud's:\n%s\nonly slipway's:\n%s\n\n%s", strings.Join(sets.List(want.Difference(got)), "\n"),
					strings.Join(sets.List(got.Difference(want)), "\n"), output)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, vars []string, script string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", script)
	cmd.Env, cmd.Stderr = vars, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// emulator is the sandbox's cloud without its control planes, which these tests
// have no use for: every cluster's Kubernetes API is empty and read-only.
type emulator struct {
	t          *testing.T
	url, zone  string
	vars       []string
	kubernetes *httptest.Server
	server     *cloud.Server
	// writes counts the requests that change something.
	writes atomic.Int32
}

const (
	emulatorToken = "test-token"
	computePath   = "/compute/v1/projects/demo-project/"
)

// emulators returns a way to make emulators, which share one mirror.
func emulators(t *testing.T) func(t *testing.T, zone string) *emulator {
	vars := environment(t, t.TempDir())
	t.Cleanup(func() { stopSandbox(t, vars) })
	// Only the sandbox's mirror is used.
	vars = append(vars, "SLIPWAY_MIRROR="+shell(t, vars, `slipway sandbox up && eval "$(slipway sandbox env)" && echo "$SLIPWAY_MIRROR"`))
	documents := shell(t, os.Environ(), `go list -m -f '{{.Dir}}' google.golang.org/api`)
	return func(t *testing.T, zone string) *emulator { return newEmulator(t, documents, zone, vars) }
}

func newEmulator(t *testing.T, documents, zone string, vars []string) *emulator {
	e := &emulator{t: t, zone: zone, vars: append(slices.Clone(vars), "CLOUDSDK_AUTH_ACCESS_TOKEN="+emulatorToken)}
	e.kubernetes = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusForbidden)
		case slices.Contains([]string{"configmaps", "daemonsets", "deployments", "nodes", "pods", "secrets"}, path.Base(r.URL.Path)):
			fmt.Fprint(w, `{"items": []}`)
		case slices.Contains([]string{"/api/v1", "/apis/apps/v1", "/apis/networking.gke.io/v1", "/apis/apiextensions.k8s.io/v1", "/apis/ray.io/v1", "/apis/checkpointing.gke.io/v1"}, r.URL.Path):
			// The first kinds that slipway writes are known, or it would wait for them to be served.
			fmt.Fprint(w, `{"resources": [{"name": "namespaces", "kind": "Namespace"}, {"name": "configmaps", "kind": "ConfigMap"},
				{"name": "customresourcedefinitions", "kind": "CustomResourceDefinition"},
				{"name": "daemonsets", "kind": "DaemonSet", "namespaced": true}, {"name": "networks", "kind": "Network"},
				{"name": "gkenetworkparamsets", "kind": "GKENetworkParamSet"},
				{"name": "rayclusters", "kind": "RayCluster"}, {"name": "checkpointconfigurations", "kind": "CheckpointConfiguration"}]}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	e.kubernetes.Config.ErrorLog = log.New(io.Discard, "", 0) // slipway exits with connections half open.
	e.kubernetes.StartTLS()
	t.Cleanup(e.kubernetes.Close)
	server, err := cloud.New(cloud.Options{DiscoveryDir: documents, Token: emulatorToken, Backend: e})
	check(t, err)
	e.server = server
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && path.Base(r.URL.Path) != "wait" && !strings.HasSuffix(r.URL.Path, ":getIamPolicy") {
			e.writes.Add(1)
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { front.Close(); server.Close() })
	e.url = front.URL
	for key, value := range cloud.EndpointOverrides(e.url) {
		e.vars = append(e.vars, key+"="+value)
	}
	for _, r := range []cloud.Reservation{
		{Name: "res-v4", MachineType: "ct4p-hightpu-4t", VMs: 64},
		{Name: "res-v5p", MachineType: "ct5p-hightpu-4t", VMs: 64, Project: "owner-project"},
		{Name: "res-tpu7x", MachineType: "tpu7x-standard-4t", VMs: 64, Blocks: 2, SubBlocks: 2, Degraded: []string{"block-0-sub-1"}},
		{Name: "res-v6e-a", MachineType: "ct6e-standard-4t", VMs: 4},
		{Name: "res-v6e-b", MachineType: "ct6e-standard-4t", VMs: 8},
		{Name: "res-a100", MachineType: "a2-highgpu-8g", VMs: 8},
		{Name: "res-gb200", MachineType: "a4x-highgpu-4g", VMs: 18, Dense: true},
	} {
		r.Zone = zone
		check(t, server.Reserve(r))
	}
	e.send(http.MethodPost, "/storage/v1/b?project=demo-project", []byte(`{"name": "demo-checkpoints", "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": true}}}`))
	return e
}

func (e *emulator) StartCluster(context.Context, cloud.ClusterRef) (cloud.Endpoint, error) {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: e.kubernetes.Certificate().Raw})
	return cloud.Endpoint{Address: e.kubernetes.Listener.Addr().String(), CACert: ca}, nil
}
func (*emulator) Configure(context.Context, cloud.ClusterRef, *container.Cluster) error { return nil }
func (*emulator) StopCluster(context.Context, cloud.ClusterRef) error                   { return nil }
func (*emulator) SetPool(context.Context, cloud.ClusterRef, machine.Pool) error         { return nil }
func (*emulator) DeletePool(context.Context, cloud.ClusterRef, string) error            { return nil }

// slipway runs a command whose steps inside the cluster will fail, so its exit code says nothing.
func (e *emulator) slipway(args []string) []byte {
	cmd := exec.Command("slipway", args...)
	cmd.Env = e.vars
	output, _ := cmd.CombinedOutput()
	return output
}

func (e *emulator) send(method, path string, body []byte) map[string]any {
	e.t.Helper()
	req, err := http.NewRequest(method, e.url+path, bytes.NewReader(bytes.TrimPrefix(body, []byte("null"))))
	check(e.t, err)
	req.Header.Set("Authorization", "Bearer "+emulatorToken)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	check(e.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(e.t, err)
	if resp.StatusCode != http.StatusOK {
		e.t.Fatalf("%s %s: %s", method, path, data)
	}
	var reply map[string]any
	check(e.t, json.Unmarshal(data, &reply))
	return reply
}

// addSubnet makes a subnet that is the user's own, in a new network or else in the default one.
func (e *emulator) addSubnet(network, name string) {
	if network != "" {
		e.finish(e.send(http.MethodPost, computePath+"global/networks", fmt.Appendf(nil, `{"name": %q, "autoCreateSubnetworks": false}`, network)))
	}
	e.finish(e.send(http.MethodPost, computePath+"regions/"+spec.Region(e.zone)+"/subnetworks",
		fmt.Appendf(nil, `{"name": %q, "network": "global/networks/%s", "ipCidrRange": "172.16.0.0/20"}`, name, cmp.Or(network, "default"))))
}

// finish waits for a reply that is an operation.
func (e *emulator) finish(op map[string]any) {
	for op["operationType"] != nil && op["status"] != "DONE" {
		time.Sleep(5 * time.Millisecond)
		_, path, _ := strings.Cut(fmt.Sprint(op["selfLink"]), ".googleapis.com")
		op = e.send(http.MethodGet, path, nil)
	}
	if op["error"] != nil {
		e.t.Fatalf("a recorded request failed: %v", op["error"])
	}
}

// holdings flattens what the project holds into one line for each field.
func (e *emulator) holdings(ignore *regexp.Regexp) sets.Set[string] {
	lines := sets.New[string]()
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, child := range v {
				walk(path+"."+key, child)
			}
		case []any:
			for _, item := range v {
				if fields, ok := item.(map[string]any); ok && fields["name"] != nil {
					walk(fmt.Sprint(path, ".", fields["name"]), item)
				} else {
					walk(path, item)
				}
			}
		case nil:
		default:
			line := fmt.Sprint(path, " = ", v)
			if !ignore.MatchString(path) && !ignore.MatchString(line) && !serverOwn.MatchString(line) && v != false && v != 0.0 {
				lines.Insert(line)
			}
		}
	}
	walk("clusters", e.send(http.MethodGet, "/v1beta1/projects/demo-project/locations/-/clusters", nil)["clusters"])
	region := "regions/" + spec.Region(e.zone)
	for _, list := range []string{region + "/resourcePolicies", "global/networks", region + "/subnetworks", "global/firewalls", region + "/routers"} {
		walk(path.Base(list), e.send(http.MethodGet, computePath+list, nil)["items"])
	}
	for name, policy := range map[string]map[string]any{
		"project": e.send(http.MethodPost, "/v3/projects/demo-project:getIamPolicy", []byte("{}")),
		"bucket":  e.send(http.MethodGet, "/storage/v1/b/demo-checkpoints/iam", nil),
	} {
		lines.Insert(fmt.Sprint("the bindings of the ", name, " = ", policy["bindings"]))
	}
	return lines
}
