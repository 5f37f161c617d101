package gpu

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

func daemonSet(name, image, accelerators string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %[1]s, namespace: kube-system}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      initContainers: [{name: install, image: %s, args: ["entry.sh install --install-nccl"]}]
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: In, values: [%s]}]}]}}}
`, name, image, accelerators)
}

// request is for a new cluster with a pool of each type, and the user's manifests.
func request(t *testing.T, types, manifests string) Request {
	t.Helper()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, daemonSet(strings.TrimSuffix(path.Base(r.URL.Path), ".yaml"), "upstream", "nvidia-h200-141gb, nvidia-b200"))
	}))
	t.Cleanup(mirror.Close)
	r := Request{Loader: &manifest.Loader{Mirror: mirror.URL}, Restated: func(string) bool { return false }, MadeBy: func(metav1.Object) string { return "" }}
	for name := range strings.FieldsSeq(types) {
		shape, err := catalog.Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		r.Pools = append(r.Pools, Pool{Shape: shape})
	}
	objects, err := manifest.Decode("manifests", []byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		r.Manifests = append(r.Manifests, o.Unstructured)
	}
	return r
}

func planned(t *testing.T, r Request) (objects []*unstructured.Unstructured) {
	t.Helper()
	result, err := Plan(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range Keys() {
		objects = append(objects, kube.Objects(result.Addons[key].Wants)...)
	}
	return objects
}

func TestEachFamilyGetsWhatNobodyElseGivesIt(t *testing.T) {
	off := new(false)
	for _, tc := range []struct {
		types, manifests string
		given            spec.GPUAddons
		gib              bool
		want             string
	}{
		{types: "h100-80gb-8 h100-mega-80gb-8 l4-1", want: "nccl-tcpx-installer nccl-tcpxo-installer device-injector"},
		{types: "h200-141gb-8 b200-8", want: "nccl-rdma-installer disable-mglru"},
		{types: "gb200-4 b200-8", want: "nccl-rdma-installer nccl-rdma-installer-a4x disable-mglru"},
		{types: "h100-80gb-8 b200-8", given: spec.GPUAddons{NCCLPlugin: off, DeviceInjector: off, MGLRUOff: off}},
		{types: "h100-80gb-8 gb200-4", gib: true, want: "nccl-tcpx-installer device-injector"},
		{types: "h200-141gb-8", manifests: daemonSet("mine", "mirror/gpudirect-gib/nccl-plugin-gib", "nvidia-h200-141gb"), want: "disable-mglru"},
		{types: "gb200-4", manifests: daemonSet("nccl-rdma-installer", "x", "nvidia-gb200")},
		{types: "b200-8", manifests: daemonSet("nccl-rdma-installer", "x", "nvidia-gb200"), want: "nccl-rdma-installer-slipway disable-mglru"},
	} {
		r := request(t, tc.types, tc.manifests)
		r.Given, r.GIB = tc.given, tc.gib
		var names []string
		for _, o := range planned(t, r) {
			names = append(names, o.GetName())
		}
		if got := strings.Join(names, " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.types, got, tc.want)
		}
	}
}

func TestTwoInstallersNeverShareANode(t *testing.T) {
	r := request(t, "h200-141gb-8 b200-8", daemonSet("nccl-rdma-installer", "x", "nvidia-h200-141gb"))
	ours, err := decode[appsv1.DaemonSet](planned(t, r)[0])
	if err != nil {
		t.Fatal(err)
	}
	if d := (daemon{name: "nccl-rdma-installer"}); d.doneBy(ours, r.Pools[0].Shape) || !d.doneBy(ours, r.Pools[1].Shape) || ours.Spec.Selector.MatchLabels["app"] != ours.Name {
		t.Errorf("got %v, want one for B200 alone with a selector of its own", ours)
	}
}

// F23: the network plugin can be had without the NCCL that comes with it.
func TestThePluginInstallsWithoutHostNCCL(t *testing.T) {
	r := request(t, "h100-mega-80gb-8", "")
	r.Given.HostNCCL = new(false)
	if got := fmt.Sprint(planned(t, r)[0]); !strings.Contains(got, "[entry.sh install]") {
		t.Errorf("got %s, want no --install-nccl", got)
	}
	r.Manifests = request(t, "", daemonSet("nccl-tcpxo-installer", "x", "nvidia-h100-mega-80gb")).Manifests
	if _, err := Plan(t.Context(), r); err == nil || !strings.Contains(err.Error(), "not slipway's to change") {
		t.Errorf("got %v for someone else's installer, want a refusal", err)
	}
}

func TestOtherClustersAreNotRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("read %s", r.URL) }))
	defer server.Close()
	r := request(t, "v6e-16 l4-1 a100-40gb-8", "")
	var err error
	if r.Cluster, err = kube.New("c1", &rest.Config{Host: server.URL}); err != nil {
		t.Fatal(err)
	}
	if objects := planned(t, r); len(objects) > 0 {
		t.Errorf("got %v, want nothing", objects)
	}
}

func TestNetworksKeepTheirNamesAndNeverShareOne(t *testing.T) {
	pools := request(t, "gb200-4 gb200-4", "").Pools
	for i, stem := range []string{"a", "b"} {
		pools[i].Networks = []spec.Attachment{{Network: stem, Subnetwork: stem}}
		for _, subnet := range numbered(stem, 0, 4) {
			pools[i].Networks = append(pools[i].Networks, spec.Attachment{Network: stem + "-rdma", Subnetwork: subnet})
		}
	}
	var ours, theirs Networks
	ours.add("rdma-0", pools[1].Networks[1], true)
	theirs.add("theirs", spec.Attachment{Network: "projects/p/global/networks/a-rdma", Subnetwork: "a3"}, true)
	var got []string
	for _, w := range networkObjects(pools, ours, theirs) {
		if p, _ := decode[paramSet](w.Unstructured); w.GetKind() == kindParamSet {
			got = append(got, p.Name+" "+p.Spec.VPCSubnet+" "+p.Spec.DeviceMode)
		}
	}
	want := []string{
		"gvnic-1 a NetDevice", "a0 a0 RDMA", "rdma-1 a1 RDMA", "rdma-2 a2 RDMA",
		"b b NetDevice", "rdma-0 b0 RDMA", "b1 b1 RDMA", "b2 b2 RDMA", "rdma-3 b3 RDMA",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
