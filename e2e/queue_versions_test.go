package e2e

import (
	"compress/gzip"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// TestQueuesSuitEveryKueue has a real API server judge our queues, and a user's, by each release's definitions.
func TestQueuesSuitEveryKueue(t *testing.T) {
	files := must(filepath.Glob(filepath.Join(testkit.Reference(t, "manifests"), "kueue-*.yaml.gz")))(t)
	t.Parallel()
	var cluster kube.Handle
	connect := bareCluster(t)
	config := must(queuesync.Load(t.Context(), &manifest.Loader{}, spec.Kueue{ConfigPath: "testdata/queue/every-field.yaml"}))(t)
	tpu, gpu := must(catalog.Parse("v6e-16"))(t), must(catalog.Parse("b200-8"))(t)
	pools := []queue.Pool{
		{Name: "a", Shape: tpu, MachineType: tpu.MachineType, Nodes: 4, Dense: true},
		{Name: "b", Shape: gpu, MachineType: gpu.MachineType, Nodes: 2, Autoscales: true, Flex: true, Queued: true},
		{Name: queue.PathwaysPool, MachineType: spec.DefaultPathwaysMachineType, Nodes: 20, Pathways: true},
	}
	for _, file := range files {
		version := strings.TrimSuffix(file[strings.LastIndex(file, "-")+1:], ".yaml.gz")
		t.Run(version, func(t *testing.T) {
			cluster.Bind(connect()) // A client remembers which kinds are served.
			define(t, cluster.Client(), file)
			for _, r := range []queuesync.Request{
				{Spec: &spec.Cluster{Teams: []spec.Team{}, TopologyAware: new(true)}},
				{Spec: &spec.Cluster{Teams: []spec.Team{{Name: "vision", Share: 1}}}, Config: config},
			} {
				r.Cluster, r.KueueVersion = &cluster, version
				for _, wantSteps := range []int{1, 0} {
					p := must(must(queuesync.Observe(t.Context(), r))(t).Plan(t.Context(), pools, func() []queue.Pool { return pools }))(t)
					if len(p.Steps) != wantSteps {
						t.Fatalf("%d steps, want %d: %+v", len(p.Steps), wantSteps, p.Changes())
					}
					for _, step := range p.Steps {
						must(0, step.Run(t.Context()))(t)
					}
				}
			}
			usage := must(queuesync.ReadUsage(t.Context(), cluster.Client(), queuesync.Selection{ClusterQueues: true}))(t)
			if qs := usage.ClusterQueues; len(qs) != 2 || qs[0].Cohort != "lab" || qs[1].Cohort != "lab" {
				t.Errorf("want two queues in cohort lab, got %+v", qs)
			}
		})
	}
}

// bareCluster starts a cluster with no add-ons, and returns a way to make clients for it.
func bareCluster(t *testing.T) func() *kube.Client {
	t.Helper()
	dir := t.TempDir()
	vars := environment(t, dir)
	t.Cleanup(func() { stopSandbox(t, vars) })
	for _, line := range []string{"sandbox up", "--sandbox apply -f testdata/queue/bare-cluster.yaml", "--sandbox cluster credentials --cluster bare"} {
		cmd := exec.Command("slipway", strings.Fields(line)...)
		cmd.Env = vars
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("slipway %s: %v\n%s", line, err, out)
		}
	}
	config := must(clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "home", "kubeconfig")))(t)
	return func() *kube.Client { return must(kube.New("bare", config))(t) }
}

// define installs a release's definitions of queues until the test ends.
func define(t *testing.T, c *kube.Client, file string) {
	t.Helper()
	packed := must(os.Open(file))(t)
	defer packed.Close()
	var crds, probes []*unstructured.Unstructured
	var wants []kube.Want
	for _, o := range must(manifest.Decode(file, must(io.ReadAll(must(gzip.NewReader(packed))(t)))(t)))(t) {
		if o.GetKind() == "CustomResourceDefinition" && !strings.HasPrefix(o.GetName(), "workloads.") {
			// With no controller to convert between versions, the newest alone is kept.
			fields := o.Object["spec"].(map[string]any)
			newest := fields["versions"].([]any)[len(fields["versions"].([]any))-1].(map[string]any)
			newest["storage"], fields["versions"] = true, []any{newest}
			delete(fields, "conversion")
			var probe unstructured.Unstructured
			probe.SetAPIVersion(kube.KueueGroup + "/" + newest["name"].(string))
			probe.SetKind(fields["names"].(map[string]any)["kind"].(string))
			probes = append(probes, &probe)
			crds, wants = append(crds, o.Unstructured), append(wants, kube.Stated(o.Unstructured))
		}
	}
	must(0, c.Apply(t.Context(), wants))(t)
	for _, probe := range probes {
		must(0, kube.Retry(t.Context(), func() error {
			_, err := c.Locate(t.Context(), probe)
			return err
		}))(t)
	}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		record := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": "kube-system", "name": "slipway-queues"}}}
		must(0, c.Delete(ctx, append(crds, record)...))(t)
		for _, crd := range crds {
			must(0, plan.Poll(ctx, time.Second, func() (bool, error) {
				live, err := c.Live(ctx, crd)
				return live == nil, err
			}))(t)
		}
	})
}
