package cloud_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	registry "google.golang.org/api/artifactregistry/v1"
	crm "google.golang.org/api/cloudresourcemanager/v3"
	file "google.golang.org/api/file/v1"
	storage "google.golang.org/api/storage/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

const member, viewer = "user:a@example.com", "roles/storage.objectViewer"

// await returns the name in the response of a long-running operation.
func (w *world) await(service, name string) string {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		var op struct {
			Done     bool
			Response struct{ Name string }
		}
		equal(w.t, "decode", json.Unmarshal(must(w.send("GET", "/"+service+"/v1/"+name, "")), &op), nil)
		if op.Done {
			return op.Response.Name
		}
	}
	w.t.Fatalf("%s did not end", name)
	return ""
}

func TestAProjectsPolicyKeepsItsConditionsAndRefusesStaleWrites(t *testing.T) {
	w := newWorld(t, 0)
	projects := must(crm.NewService(t.Context(), w.options("CLOUDRESOURCEMANAGER")...)).Projects
	get := func(version int64) *crm.Policy {
		return must(projects.GetIamPolicy("projects/"+project, &crm.GetIamPolicyRequest{Options: &crm.GetPolicyOptions{RequestedPolicyVersion: version}}).Do())
	}
	set := func(p *crm.Policy) error {
		return errorOf(projects.SetIamPolicy("projects/"+project, &crm.SetIamPolicyRequest{Policy: p}).Do())
	}
	p := get(3)
	p.Bindings = []*crm.Binding{{Role: viewer, Members: []string{member}, Condition: &crm.Expr{Title: "t", Expression: "true"}}}
	wantRefusal(t, set(p), http.StatusBadRequest, "at least 3")
	p.Version = 3
	equal(t, "set", set(p), nil)
	wantRefusal(t, set(p), http.StatusConflict, "concurrent policy changes")
	equal(t, "condition", get(3).Bindings[0].Condition.Title, "t")
	equal(t, "hidden from version 1", strings.HasPrefix(get(1).Bindings[0].Role, viewer+"_withcond_"), true)
	wantRefusal(t, set(get(1)), http.StatusBadRequest, "at least 3")
	wantRefusal(t, set(&crm.Policy{Bindings: []*crm.Binding{{Role: viewer, Members: []string{"a@example.com"}}}}), http.StatusBadRequest, "unknown type")

	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Permission, Match: "compute.networks.create"}), nil)
	asked := &crm.TestIamPermissionsRequest{Permissions: []string{"compute.networks.create", "container.clusters.create"}}
	equal(t, "held", fmt.Sprint(must(projects.TestIamPermissions("projects/"+project, asked).Do()).Permissions), "[container.clusters.create]")
	wantRefusal(t, errorOf(w.insertNetwork(customNetwork("n"))), http.StatusForbidden, "compute.networks.create")
}

func TestABucketsPolicyRefusesStaleWrites(t *testing.T) {
	w := newWorld(t, 0)
	buckets := must(storage.NewService(t.Context(), w.options("STORAGE")...)).Buckets
	wantRefusal(t, errorOf(buckets.GetIamPolicy("data").Do()), http.StatusNotFound, "does not exist")
	must(buckets.Insert(project, &storage.Bucket{Name: "data"}).Do())
	p := must(buckets.GetIamPolicy("data").OptionsRequestedPolicyVersion(3).Do())
	p.Bindings = []*storage.PolicyBindings{{Role: viewer, Members: []string{member}}, {Role: viewer, Members: []string{member, "allUsers"}}}
	equal(t, "members", fmt.Sprint(must(buckets.SetIamPolicy("data", p).Do()).Bindings[0].Members), "[allUsers "+member+"]")
	wantRefusal(t, errorOf(buckets.SetIamPolicy("data", p).Do()), http.StatusPreconditionFailed, "conditionNotMet")
	equal(t, "held", len(must(buckets.TestIamPermissions("data", []string{"storage.buckets.setIamPolicy"}).Do()).Permissions), 1)
}

func TestFilestoreInstancesFollowTheirTiers(t *testing.T) {
	w := newWorld(t, 0)
	w.computeSucceeds(w.insertNetwork(customNetwork("n")))
	instances := must(file.NewService(t.Context(), w.options("FILE")...)).Projects.Locations.Instances
	create := func(location, tier, share, network string, size int64) (*file.Operation, error) {
		return instances.Create("projects/"+project+"/locations/"+location, &file.Instance{
			Tier: tier, FileShares: []*file.FileShareConfig{{Name: share, CapacityGb: size}}, Networks: []*file.NetworkConfig{{Network: network}},
		}).InstanceId("nfs").Do()
	}
	for text, err := range map[string]error{
		"is in a region":  errorOf(create(zone, "REGIONAL", "vol", "n", 1024)),
		"is in a zone":    errorOf(create(region, "BASIC_HDD", "vol", "n", 1024)),
		"1-16 lowercase":  errorOf(create(zone, "BASIC_HDD", "my-vol", "n", 1024)),
		"2560 to":         errorOf(create(zone, "BASIC_SSD", "vol", "n", 1024)),
		"in steps of 256": errorOf(create(zone, "ZONAL", "vol", "n", 1100)),
		"does not exist":  errorOf(create(zone, "ZONAL", "vol", "absent", 1024)),
	} {
		wantRefusal(t, err, http.StatusBadRequest, text)
	}
	name := w.await("file", must(create(region, "REGIONAL", "vol", "n", 1024)).Name)
	in := must(instances.Get(name).Do())
	equal(t, "instance", fmt.Sprint(in.State, in.Networks[0].IpAddresses), "READY[172.31.255.194]")
	equal(t, "listed", len(must(instances.List("projects/"+project+"/locations/-").Do()).Instances), 1)
	wantRefusal(t, errorOf(w.compute.Networks.Delete(project, "n").Do()), http.StatusBadRequest, name)
	w.await("file", must(instances.Delete(name).Do()).Name)
	wantRefusal(t, errorOf(instances.Get(name).Do()), http.StatusNotFound, "nfs")
}

func TestTensorBoardsAreFoundByDisplayName(t *testing.T) {
	w := newWorld(t, 0)
	const boards = "/aiplatform/v1/" + parent + "/tensorboards"
	var name string
	for _, display := range []string{"other", "tb", "tb"} {
		var op struct{ Name string }
		equal(t, "decode", json.Unmarshal(must(w.send("POST", boards, `{"displayName": "`+display+`"}`)), &op), nil)
		name = w.await("aiplatform", op.Name)
	}
	equal(t, "matches", strings.Count(string(must(w.send("GET", boards+`?filter=display_name%3D%22tb%22`, ""))), "displayName"), 2)
	experiments := "/aiplatform/v1/" + name + "/experiments"
	must(w.send("POST", experiments+"?tensorboardExperimentId=c1-train", "{}"))
	must(w.send("GET", experiments+"/c1-train", ""))
	wantRefusal(t, errorOf(w.send("POST", experiments+"?tensorboardExperimentId=c1-train", "{}")), http.StatusConflict, "exists")
	wantRefusal(t, errorOf(w.send("POST", experiments+"?tensorboardExperimentId=Train", "{}")), http.StatusBadRequest, "lowercase")
}

func TestADisabledAPIRefusesUntilItIsCleared(t *testing.T) {
	w := newWorld(t, 0)
	repositories := must(registry.NewService(t.Context(), w.options("ARTIFACTREGISTRY")...)).Projects.Locations.Repositories
	create := repositories.Create(parent, &registry.Repository{Format: "DOCKER"}).RepositoryId("images")
	enabled := func() bool {
		body := must(w.send("GET", "/serviceusage/v1/projects/"+project+"/services/artifactregistry.googleapis.com", ""))
		return strings.Contains(string(body), `"ENABLED"`)
	}
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.DisabledAPI, Match: "artifactregistry"}), nil)
	for range 2 {
		wantRefusal(t, errorOf(create.Do()), http.StatusForbidden, "SERVICE_DISABLED")
	}
	equal(t, "enabled", enabled(), false)
	w.ClearFaults()
	equal(t, "enabled", enabled(), true)
	name := w.await("artifactregistry", must(create.Do()).Name)
	equal(t, "address", must(repositories.Get(name).Do()).RegistryUri, "us-east5-docker.pkg.dev/demo-project/images")
	wantRefusal(t, errorOf(create.Do()), http.StatusConflict, "already exists")
}

func TestServicesAreReadInBatchesOfOneProject(t *testing.T) {
	w := newWorld(t, 0)
	const batch, name = "/serviceusage/v1/projects/" + project + "/services:batchGet?fields=services(state)", "&names=projects/" + project + "/services/"
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.DisabledAPI, Match: "file"}), nil)
	states := must(w.send("GET", batch+name+"file.googleapis.com"+name+"compute.googleapis.com", ""))
	equal(t, "states", strings.Join(strings.Fields(string(states)), ""), `{"services":[{"state":"DISABLED"},{"state":"ENABLED"}]}`)
	wantRefusal(t, errorOf(w.send("GET", batch+strings.Repeat(name+"file.googleapis.com", 31), "")), http.StatusBadRequest, "maximum of 30")
	wantRefusal(t, errorOf(w.send("GET", batch+"&names=projects/other/services/file.googleapis.com", "")), http.StatusBadRequest, "does not match")
	equal(t, "Inject", w.Inject(cloud.Fault{Kind: cloud.Permission, Match: "serviceusage.services.get"}), nil)
	wantRefusal(t, errorOf(w.send("GET", batch+name+"file.googleapis.com", "")), http.StatusForbidden, "serviceusage.services.get")
}
