package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

var (
	kindsSample = flag.Int("kinds", 2, "how many kinds of cluster TestKinds runs; 0 is all")
	kindsSeed   = flag.Uint64("kinds.seed", 1, "which kinds those are")
)

// kind is one kind of cluster. Its fields are lines of a script.
type kind struct {
	// cluster and zone default to c1 and us-east5-b. The project is that of xpk's command lines.
	cluster, zone string
	// stage makes what must outlast the cluster, and before what must go with it.
	stage, before string
	// create is flags of `cluster create`, or else a command. then follows it, and is run again with it.
	create, then string
	// job is the flags of a job, and check looks at the cluster once that has ended.
	job, check string
}

func reserve(name, machineType string, vms int, more string) string {
	return fmt.Sprintf("exec slipway sandbox reserve %s --project acme-ml --zone $CLOUDSDK_COMPUTE_ZONE --machine-type %s --vms %d %s\n", name, machineType, vms, more)
}

func network(name, subnet string) string {
	return fmt.Sprintf(`post COMPUTE projects/acme-ml/global/networks '{"name": %q, "autoCreateSubnetworks": false}'
post COMPUTE projects/acme-ml/regions/$REGION/subnetworks '{"name": %q, "network": "global/networks/%[1]s", "ipCidrRange": "172.16.0.0/18"}'
`, name, subnet)
}

func bucket(name string) string {
	return fmt.Sprintf(`post STORAGE b?project=acme-ml '{"name": %q, "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": true}}}'`, name)
}

func kinds() map[string]kind {
	const v6e, twoOf = "--tpu-type v6e-16 ", "--num-nodes 2 --device-type "
	return map[string]kind{
		"a100":      {create: twoOf + "a100-40gb-8 --flex", job: twoOf + "a100-40gb-8"},
		"l4":        {create: twoOf + "l4-1 --spot", job: twoOf + "l4-1"},
		"h100":      {create: twoOf + "h100-80gb-8 --on-demand", job: twoOf + "h100-80gb-8"},
		"h100-mega": {stage: reserve("r", "a3-megagpu-8g", 2, "--dense"), create: twoOf + "h100-mega-80gb-8 --reservation r", job: twoOf + "h100-mega-80gb-8"},
		"b200":      {create: twoOf + "b200-8 --spot", job: twoOf + "b200-8"},
		"gb200":     {stage: reserve("r", "a4x-highgpu-4g", 18, "--dense"), create: twoOf + "gb200-4 --reservation r", job: twoOf + "gb200-4"},
		"cpu":       {create: "--device-type n2-standard-32-2 --on-demand", job: "--device-type n2-standard-32-2"},
		"reservations": {
			stage:  reserve("r", "ct6e-standard-4t", 8, "--blocks 2") + reserve("shared", "ct6e-standard-4t", 4, "--project owner-project"),
			create: v6e + "--num-slices 3 --capacity reservation,spot --reservation r/reservationBlocks/block-1,projects/owner-project/reservations/shared",
			job:    v6e + "--num-slices 3",
		},
		"sub-slicing":      {stage: reserve("r", "ct6e-standard-4t", 4, "--dense"), create: v6e + "--reservation r --sub-slicing", job: "--tpu-type v6e-8"},
		"pathways":         {create: v6e + "--spot --enable-pathways", job: v6e + "--use-pathways --pathways-gcs-location gs://scratch"},
		"private-endpoint": {create: v6e + "--spot --enable-private-endpoint --enable-workload-identity", job: v6e},
		"checkpointing": {
			stage:  bucket("checkpoints"),
			create: v6e + "--spot --enable-mtc --mtc-gcs-bucket checkpoints --mtc-ramdisk-size 1Gi --managed-mldiagnostics",
			job:    v6e + "--mtc-enabled --ramdisk-directory /cache",
		},

		"xpk-trillium": {cluster: "trillium-demo", stage: network("mtu9k", "mtu9k"), create: "xpk 'create --cluster trillium-demo --cluster-cpu'", job: "--tpu-type v6e-256"},
		"xpk-autoprovisioning": {
			cluster: "nap-demo", zone: "us-central2-b", stage: reserve("res-v4", "ct4p-hightpu-4t", 4, ""),
			create: "xpk '--cluster nap-demo'", job: "--tpu-type v4-16",
		},
		// The next two lines name no capacity, so with xpk too they are only for a cluster that exists.
		"xpk-private": {
			cluster: "xpk-private-cluster", zone: "us-central2-b",
			before: "exec slipway cluster create --cluster $CLUSTER --tpu-type v4-8 --spot --private",
			create: "xpk '--cluster=xpk-private-cluster'", job: "--tpu-type v4-8 --num-slices 2",
		},
		// With flex-start, only the job's slice of the 4,096 machines is made.
		"xpk-64-slices": {
			cluster: "big-v5e", zone: "us-west4-a", stage: network("big-net", "big-subnet"),
			before: "exec slipway cluster create --cluster $CLUSTER --tpu-type v5litepod-256 --flex --host-maintenance-interval PERIODIC " +
				"'--custom-cluster-arguments=--network=big-net --subnetwork=big-subnet --scopes=storage-full,gke-default --cluster-ipv4-cidr=10.224.0.0/12' " +
				"--custom-nodepool-arguments=--scopes=storage-full,gke-default",
			create: `xpk 'cluster create --cluster "big-v5e"'`, job: "--tpu-type v5litepod-256",
			check: "exec slipway cluster list\nstdout 64xv5litepod-256",
		},
		"xpk-super-slicing": {
			cluster: "xpk-test", zone: "us-central1-c", stage: reserve("res-7x", "tpu7x-standard-4t", 96, "--blocks 3 --sub-blocks 2"),
			create: "xpk '--super-slicing'", job: "--tpu-type tpu7x-4x4x8",
		},
		"super-slicing-pathways": {
			zone: "us-central1-c", stage: reserve("r", "tpu7x-standard-4t", 32, "--blocks 1 --sub-blocks 2"),
			create: "--tpu-type tpu7x-4x4x4 --super-slicing --num-cubes 2 --reservation r --enable-pathways",
			job:    "--tpu-type tpu7x-4x4x8 --use-pathways --pathways-gcs-location gs://scratch",
		},
		"xpk-flex-lustre": {
			cluster: "ironwood-flex", zone: "us-central1-c", stage: network("iw-net", "iw-subnet"),
			create: "xpk '--cluster ironwood-flex'", job: "--tpu-type tpu7x-2x2x2",
		},
		// No Ray operator runs in the sandbox, so the machines are free for a job.
		"xpk-ray": {
			cluster: "xpk-rc-test", zone: "us-west4-a", create: "xpk 'cluster create-ray'", job: "--tpu-type v5litepod-8",
			check: "exec kubectl get raycluster raycluster -n ray -o jsonpath={.spec.workerGroupSpecs[0].replicas}\nstdout ^4$",
		},
		"xpk-adapt": {
			cluster: "byo-gpu", zone: "europe-west1-b", stage: reserve("res-h200", "a3-ultragpu-8g", 2, ""),
			before: `post CONTAINER v1/projects/acme-ml/locations/$REGION/clusters '{"cluster": {"name": "byo-gpu", "locations": ["europe-west1-b"], "nodePools": [` +
				`{"name": "system", "initialNodeCount": 1, "config": {"machineType": "e2-standard-16"}}, ` +
				`{"name": "gpus", "initialNodeCount": 2, "config": {"machineType": "a3-ultragpu-8g", "accelerators": [{"acceleratorType": "nvidia-h200-141gb", "acceleratorCount": "8"}], ` +
				`"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION", "key": "compute.googleapis.com/reservation-name", "values": ["res-h200"]}}}]}}'`,
			create: "xpk 'cluster adapt'", job: twoOf + "h200-141gb-8",
		},
		"xpk-h200-filestore": {
			cluster: "gpu-ultra", zone: "europe-west1-b", stage: reserve("res-h200", "a3-ultragpu-8g", 4, ""),
			create: "xpk 'create --cluster gpu-ultra'", then: "xpk 'storage create'", job: twoOf + "h200-141gb-8",
			check: "exec kubectl get jobset job -o yaml\nstdout 'mountPath: /home$'",
		},
		"xpk-bucket": {
			cluster: "ironwood", zone: "us-central1-c", stage: bucket("acme-datasets"),
			create: "--tpu-type tpu7x-2x2x1 --spot --enable-gcsfuse-csi-driver", then: "xpk 'storage attach'", job: "--tpu-type tpu7x-2x2x1 --storage dataset-gcsfuse-volume",
		},
	}
}

func (k kind) script() string {
	if strings.HasPrefix(k.create, "--") {
		k.create = "exec slipway cluster create --cluster $CLUSTER " + k.create
	}
	zone := cmp.Or(k.zone, "us-east5-b")
	return strings.Join([]string{
		"sandbox",
		"env CLOUDSDK_CORE_PROJECT=acme-ml CLOUDSDK_COMPUTE_ZONE=" + zone + " REGION=" + spec.Region(zone) + " CLUSTER=" + cmp.Or(k.cluster, "c1"),
		k.stage, "leftovers", "cp stdout staged",
		"# create", k.before, k.create, k.then,
		"# job",
		"exec slipway workload create job --cluster $CLUSTER --docker-image i --command true " + k.job,
		"exec slipway workload wait job --cluster $CLUSTER --timeout 5m",
		"exec slipway cluster credentials --cluster $CLUSTER", k.check,
		"# again", "writes", k.create, k.then, "writes", "! stdout .",
		"# delete", "exec slipway cluster delete --cluster $CLUSTER --yes", "leftovers", "cmp stdout staged",
		`-- dataset_pvc.yaml --
apiVersion: v1
kind: PersistentVolume
metadata: {name: dataset-pv}
spec: {accessModes: [ReadWriteMany], capacity: {storage: 64Gi}, storageClassName: gcsfuse-sc, csi: {driver: gcsfuse.csi.storage.gke.io, volumeHandle: acme-datasets}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: dataset-pvc, namespace: default}
spec: {accessModes: [ReadWriteMany], storageClassName: gcsfuse-sc, volumeName: dataset-pv, resources: {requests: {storage: 64Gi}}}
`}, "\n")
}

// TestKinds creates a cluster, runs a job on it, creates it again with no write, and deletes it
// with nothing left. Each kind takes a control plane, so all are run only with -kinds 0.
func TestKinds(t *testing.T) {
	all, dir := kinds(), t.TempDir()
	names := slices.Sorted(maps.Keys(all))
	if *kindsSample > 0 {
		rand.New(rand.NewPCG(*kindsSeed, 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = names[:min(*kindsSample, len(names))]
	}
	for _, name := range names {
		script := all[name].script()
		if xpkCall.MatchString(script) {
			script = "[!reference] skip 'the reference data is not beside the repository'\n" + script
		}
		check(t, os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(script), 0o600))
	}
	params := scriptParams(t, dir)
	params.Cmds["post"], params.Cmds["leftovers"] = postCommand, leftoversCommand
	testscript.Run(t, params)
}

// xpkCall is a line of a script that runs one of xpk's command lines as it stands.
var xpkCall = regexp.MustCompile(`(?m)^(?:\[reference\] )?xpk '([^']+)'$`)

func TestEveryClusterAndStorageLineOfXPKIsRun(t *testing.T) {
	lines, err := os.ReadFile(testkit.Reference(t, "xpk-command-lines.txt"))
	check(t, err)
	var scripts strings.Builder
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		script, err := os.ReadFile(file)
		check(t, err)
		scripts.Write(script)
	}
	for _, k := range kinds() {
		scripts.WriteString(k.script())
	}
	calls := xpkCall.FindAllStringSubmatch(scripts.String(), -1)
	for line := range strings.Lines(string(lines)) {
		ours := strings.HasPrefix(line, "xpk cluster ") || strings.HasPrefix(line, "xpk storage ")
		if ours && !slices.ContainsFunc(calls, func(call []string) bool { return strings.Contains(line, call[1]) }) {
			t.Errorf("no script and no kind runs this as it stands: %s", line)
		}
	}
	// A call that two lines answer to would pass here for both, and fail only when its kind is run.
	for _, call := range calls {
		if n := len(regexp.MustCompile(`(?m)^.*`+regexp.QuoteMeta(call[1])).FindAll(lines, -1)); n != 1 {
			t.Errorf("%d command lines hold %q", n, call[1])
		}
	}
}

// leftovers prints what is in the cloud, apart from the data that a cluster's deletion keeps.
func leftoversCommand(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("slipway", "sandbox", "status", "-o", "json"))
	var status struct{ Resources []struct{ Kind, Name string } }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	out := ts.Stdout()
	for _, r := range status.Resources {
		if r.Kind != "tensorboard" && r.Kind != "filestore" {
			fmt.Fprintln(out, r.Kind, r.Name)
		}
	}
}

// post API PATH JSON makes something in the sandbox's cloud as another tool would, and waits for it.
func postCommand(ts *testscript.TestScript, _ bool, args []string) {
	endpoint := ts.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_" + args[0])
	version, _, _ := strings.Cut(args[1], "projects/")
	method, path, body := http.MethodPost, args[1], args[2]
	for {
		req, err := http.NewRequest(method, endpoint+path, strings.NewReader(body))
		ts.Check(err)
		req.Header.Set("Authorization", "Bearer "+ts.Getenv("CLOUDSDK_AUTH_ACCESS_TOKEN"))
		resp, err := http.DefaultClient.Do(req)
		ts.Check(err)
		reply, err := io.ReadAll(resp.Body)
		ts.Check(cmp.Or(err, resp.Body.Close()))
		var op struct {
			OperationType, Status, SelfLink string
			Error                           json.RawMessage
		}
		if err := json.Unmarshal(reply, &op); err != nil || op.Error != nil {
			ts.Fatalf("%s %s: %s", method, path, reply)
		}
		if op.OperationType == "" || op.Status == "DONE" {
			return
		}
		_, name, _ := strings.Cut(op.SelfLink, "projects/")
		method, path, body = http.MethodGet, version+"projects/"+name, ""
		time.Sleep(50 * time.Millisecond)
	}
}
