package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	benchObjects = 1000
	benchValue   = 200 // bytes in each
)

// BenchmarkThousandObjects applies the same ConfigMaps with kubectl, with slipway, and with
// nothing but parallel requests, which is what the API server can take. Each has a namespace of its own.
func BenchmarkThousandObjects(b *testing.B) {
	dir := b.TempDir()
	vars := environment(b, dir)
	b.Cleanup(func() { stopSandbox(b, vars) })
	run := func(line string) {
		args := strings.Fields(line)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, vars
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	const head = "apiVersion: slipway/v1\nname: c1\nzone: us-east5-b\n"
	write("cluster.yaml", head+"pools: [{name: cpu, type: n2-standard-32-1, capacity: spot}]\nkueue: {install: false}\njobset: {install: false}\n")
	write("addons.yaml", head+"apply_manifests: [{source: objects.yaml}]\n")
	run("slipway sandbox up")
	run("slipway --sandbox apply -f cluster.yaml")
	run("slipway --sandbox cluster credentials --cluster c1 --zone us-east5-b")

	totals, rounds := map[string]float64{}, 0
	for b.Loop() {
		rounds++
		measure := func(unit string, do func()) {
			started := time.Now()
			do()
			totals[unit] += time.Since(started).Seconds()
		}
		measure("server-s", func() { applyBare(b, filepath.Join(dir, "home", "kubeconfig"), fmt.Sprint("bare", rounds)) })
		write("objects.yaml", configMaps(fmt.Sprint("kubectl", rounds)))
		measure("kubectl-s", func() { run("kubectl apply --server-side -f objects.yaml") })
		write("objects.yaml", configMaps(fmt.Sprint("slipway", rounds)))
		measure("slipway-s", func() { run("slipway --sandbox apply -f addons.yaml") })
		measure("again-s", func() { run("slipway --sandbox apply -f addons.yaml") })
		// The next round is not to prune this one's objects.
		run("kubectl -n kube-system delete configmap slipway-inventory-apply-manifests")
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(rounds), unit)
	}
}

func configMaps(namespace string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", namespace)
	for i := range benchObjects {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%d, namespace: %s}\ndata: {text: %s}\n", i, namespace, strings.Repeat("x", benchValue))
	}
	return text.String()
}

func applyBare(b *testing.B, kubeconfig, namespace string) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		b.Fatal(err)
	}
	config.QPS = -1
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	if _, err := core.Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}); err != nil {
		b.Fatal(err)
	}
	var requests errgroup.Group
	requests.SetLimit(64)
	for i := range benchObjects {
		requests.Go(func() error {
			want := applycorev1.ConfigMap(fmt.Sprint("c", i), namespace).WithData(map[string]string{"text": strings.Repeat("x", benchValue)})
			_, err := core.ConfigMaps(namespace).Apply(b.Context(), want, metav1.ApplyOptions{FieldManager: "bare"})
			return err
		})
	}
	if err := requests.Wait(); err != nil {
		b.Fatal(err)
	}
}
