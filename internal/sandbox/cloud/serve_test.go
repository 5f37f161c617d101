package cloud_test

import (
	"net/http"
	"strings"
	"testing"

	crm1 "google.golang.org/api/cloudresourcemanager/v1"
	crm3 "google.golang.org/api/cloudresourcemanager/v3"
	container "google.golang.org/api/container/v1beta1"
	storage "google.golang.org/api/storage/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

func TestRequestsAreHeldToTheDiscoveryDocuments(t *testing.T) {
	w := withCluster(t)
	const pools = "/v1beta1/" + demo + "/nodePools"
	for _, c := range []struct {
		method, path, body string
		code               int
		text               string
	}{
		{"POST", pools, `{"nodePool": {"config": {"spott": true}}}`, 400, `unknown name "spott" at 'nodePool.config'`},
		{"POST", pools, `{"nodePool": {"Name": "a"}}`, 400, `unknown name "Name"`},
		{"POST", pools, `{"nodePool": {"config": {"spot": "yes"}}}`, 400, "nodePool.config.spot"},
		{"POST", pools, `{"nodePool": {"initialNodeCount": 1.5}}`, 400, "int32"},
		{"POST", pools, `{"nodePool": {"maxPodsConstraint": {"maxPodsPerNode": 15}}}`, 400, "int64 as string"},
		{"POST", pools, `{"nodePool": {"config": {"taints": [{"effect": "NoSchedule"}]}}}`, 400, "NO_SCHEDULE"},
		{"POST", pools, `{"nodePool": {"config": {"taints": [null]}}}`, 400, "taints[0]"},
		{"POST", pools, `{"nodePool": {"config": {"maxRunDuration": "1h"}}}`, 400, "google-duration"},
		{"POST", pools, `{"nodePool": `, 400, "not JSON"},
		{"POST", pools, ``, 400, "node_pool.name"},
		{"POST", "/v1/" + demo + "/nodePools", `{"nodePool": {"config": {"hostMaintenancePolicy": {}}}}`, 400, "hostMaintenancePolicy"},
		{"GET", pools + "?pageSize=1", "", 400, "pageSize"},
		{"GET", pools + "?fields=nodePools(nme)", "", 400, "field selection"},
		{"GET", pools + "?fields=nodePools(name", "", 400, "field selection"},
		{"GET", "/storage/v1/b", "", 400, "required parameter: project"},
		{"GET", "/v1/projects/demo-project/locations/useast5/clusters", "", 400, "useast5"},
		{"GET", "/v1/projects/Demo_Project/locations/-/clusters", "", 400, "Demo_Project"},
		{"GET", "/compute/v1/projects/demo-project/zones/us-east5/reservations", "", 400, "Unknown zone"},
		{"GET", "/v1/" + demo + "/pools", "", 404, "No API"},
		{"POST", "/v1/" + demo + ":setLegacyAbac", "{}", 501, "clusters.setLegacyAbac"},
		{"GET", "/lustre/v1/" + parent + "/instances", "", 501, "lustre.googleapis.com"},
	} {
		t.Run(c.text, func(t *testing.T) { wantRefusal(t, errorOf(w.send(c.method, c.path, c.body)), c.code, c.text) })
	}
}

func TestTheTokenIsRequired(t *testing.T) {
	w := newWorld(t, 0)
	w.client = &http.Client{}
	wantRefusal(t, errorOf(w.send("GET", "/v1/"+parent+"/clusters", "")), 401, "UNAUTHENTICATED")
}

func TestFieldsSelectsPartOfTheResponse(t *testing.T) {
	w := withCluster(t)
	got := must(w.send("GET", "/v1/"+demo+"?fields=name,nodePools(name,config/machineType),releaseChannel/*", ""))
	equal(t, "response", string(got),
		`{"name":"demo","nodePools":[{"config":{"machineType":"n2-standard-8"},"name":"default-pool"}],"releaseChannel":{"channel":"RAPID"}}`)
}

func TestEachVersionShowsItsOwnFieldsOfOneState(t *testing.T) {
	w := withCluster(t)
	p := cpuPool("a", 1)
	p.Config.HostMaintenancePolicy = &container.HostMaintenancePolicy{MaintenanceInterval: "PERIODIC"}
	w.succeeds(w.createPool(p))
	for version, want := range map[string]bool{"v1": false, "v1beta1": true} {
		body := string(must(w.send("GET", "/"+version+"/"+poolPath("a"), "")))
		equal(t, version+" has the maintenance policy", strings.Contains(body, "PERIODIC"), want)
		equal(t, version+" links to itself", strings.Contains(body, "container.googleapis.com/"+version+"/"), true)
	}
}

func TestProjectsHaveStableNumbers(t *testing.T) {
	w := newWorld(t, 0)
	v1 := must(crm1.NewService(t.Context(), w.options("CLOUDRESOURCEMANAGER")...)).Projects
	v3 := must(crm3.NewService(t.Context(), w.options("CLOUDRESOURCEMANAGER")...)).Projects
	equal(t, "number", must(v1.Get(project).Do()).ProjectNumber, 123456789012)
	other := must(v3.Get("projects/other-project").Do())
	equal(t, "project found by number", must(v3.Get(other.Name).Do()).ProjectId, "other-project")
}

func TestBucketNamesAreGlobal(t *testing.T) {
	w := newWorld(t, 0)
	buckets := must(storage.NewService(t.Context(), w.options("STORAGE")...)).Buckets
	made := must(buckets.Insert(project, &storage.Bucket{Name: "scratch", Location: region}).Do())
	equal(t, "location", made.Location, "US-EAST5")
	equal(t, "owner", must(buckets.Get("scratch").Do()).ProjectNumber, 123456789012)
	wantRefusal(t, errorOf(buckets.Insert("other-project", &storage.Bucket{Name: "scratch"}).Do()), 409, "not available")
	wantRefusal(t, errorOf(buckets.Insert(project, &storage.Bucket{Name: "Scratch"}).Do()), 400, "bucket name")
	equal(t, "own buckets", len(must(buckets.List(project).Do()).Items), 1)
	equal(t, "others' buckets", len(must(buckets.List("other-project").Do()).Items), 0)
	equal(t, "inventory", w.Inventory()[0], cloud.Resource{Kind: "bucket", Project: project, Location: "US-EAST5", Name: "scratch", Status: "READY"})
	equal(t, "deletion", buckets.Delete("scratch").Do(), nil)
	wantRefusal(t, errorOf(buckets.Get("scratch").Do()), 404, "does not exist")
}
