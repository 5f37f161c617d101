package cloud_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// recording is what gcloud sent for one xpk command.
type recording struct {
	Xpk      []string
	Assumes  string
	Requests []struct {
		Method, Path string
		Body         json.RawMessage
	}
}

func TestWhatGcloudSendsIsAccepted(t *testing.T) {
	dir := testkit.Reference(t, "gke-requests")
	load := func(name string) (r recording) {
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, name))), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.json"))) {
		r := load(filepath.Base(file))
		t.Run(filepath.Base(file), func(t *testing.T) {
			w := newWorld(t, 0)
			switch {
			case strings.Contains(r.Assumes, "--device-type=h100-80gb-8"):
				w.replay(load("gpu-h100-on-demand.json"))
			case strings.Contains(r.Assumes, "Network demo-net"):
				for i, suffix := range []string{"", "-2"} {
					w.computeSucceeds(w.insertNetwork(customNetwork("demo-net" + suffix)))
					w.computeSucceeds(w.insertSubnet(subnet("demo-subnet"+suffix, "demo-net"+suffix, fmt.Sprintf("192.168.%d.0/24", i))))
				}
			case strings.Contains(r.Assumes, "Subnet cp-subnet"):
				w.computeSucceeds(w.insertSubnet(subnet("cp-subnet", "default", "172.16.0.0/28")))
			case strings.Contains(r.Assumes, "Bucket demo-checkpoints"):
				must(w.send("POST", "/storage/v1/b?project="+project, `{"name": "demo-checkpoints"}`))
			case strings.Contains(r.Assumes, "--tpu-type=v6e-16 --num-slices=2"):
				w.succeeds(w.createCluster(parent, demoCluster()))
				w.succeeds(w.createPool(slice("demo-np-0")))
				w.succeeds(w.createPool(slice("demo-np-1")))
			}
			w.stageReservations(r)
			w.replay(r)
		})
	}
}

func (w *world) stageReservations(r recording) {
	var zone string
	for _, arg := range r.Xpk {
		if value, ok := strings.CutPrefix(arg, "--zone="); ok {
			zone = value
		}
	}
	for _, r := range []cloud.Reservation{
		{Name: "res-v4", MachineType: "ct4p-hightpu-4t", VMs: 64},
		{Name: "res-v5p", MachineType: "ct5p-hightpu-4t", VMs: 64},
		{Name: "res-v5p", MachineType: "ct5p-hightpu-4t", VMs: 64, Project: "owner-project"},
		{Name: "res-v6e-a", MachineType: "ct6e-standard-4t", VMs: 4},
		{Name: "res-v6e-b", MachineType: "ct6e-standard-4t", VMs: 8},
		{Name: "res-tpu7x", MachineType: "tpu7x-standard-4t", VMs: 64, Blocks: 2, SubBlocks: 2, Degraded: []string{"block-0-sub-1"}},
		{Name: "res-a100", MachineType: "a2-highgpu-8g", VMs: 8},
		{Name: "res-gb200", MachineType: "a4x-highgpu-4g", VMs: 18, Dense: true},
	} {
		r.Zone = zone
		equal(w.t, "Reserve", w.Reserve(r), nil)
	}
}

func (w *world) replay(r recording) {
	etag := regexp.MustCompile(`"etag": ?"[^"]*"`)
	for _, request := range r.Requests {
		body := strings.TrimPrefix(string(request.Body), "null")
		// gcloud read a policy before it wrote one, and the recorded etags are another server's.
		if resource, ok := strings.CutSuffix(request.Path, ":setIamPolicy"); ok {
			body = etag.ReplaceAllLiteralString(body, string(etag.Find(must(w.send("POST", resource+":getIamPolicy", "")))))
		} else if strings.HasSuffix(request.Path, "/iam") {
			body = etag.ReplaceAllLiteralString(body, string(etag.Find(must(w.send("GET", request.Path, "")))))
		}
		response, err := w.send(request.Method, request.Path, body)
		switch {
		case err != nil:
			w.t.Fatalf("%s %s: %v", request.Method, request.Path, err)
		case strings.Contains(request.Path, "/clusters"):
			op := &container.Operation{}
			w.succeeds(op, json.Unmarshal(response, op))
		case strings.HasPrefix(request.Path, "/compute/"):
			op := &compute.Operation{}
			w.computeSucceeds(op, json.Unmarshal(response, op))
		}
	}
}
