package cloud

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud/discovery"
)

// api is one version of one service.
type api struct {
	service string
	// prefix starts all its paths, so that its document is read only when a request may need it.
	prefix string
	// mount is the start of prefix that stands for the service's own host, and is not in the document's paths.
	mount string
	// file is its discovery document's path in the google.golang.org/api module.
	file     string
	document func() (*discovery.Document, error)
}

func apis(dir string) []*api {
	define := func(service, version, prefix string) *api {
		file := service + "/" + version + "/" + service + "-api.json"
		return &api{service, prefix, "", file, sync.OnceValues(func() (*discovery.Document, error) {
			return discovery.Load(filepath.Join(dir, file))
		})}
	}
	// These share paths such as /v1/projects/P/locations/L/operations/ID with GKE and with each other.
	apart := func(service string) *api {
		a := define(service, "v1", "/"+service+"/v1/")
		a.mount = "/" + service
		return a
	}
	return []*api{
		define("container", "v1beta1", "/v1beta1/"),
		define("container", "v1", "/v1/"),
		define("cloudresourcemanager", "v1", "/v1/"),
		define("cloudresourcemanager", "v3", "/v3/"),
		define("compute", "v1", "/compute/v1/"),
		define("compute", "v0.beta", "/compute/beta/"),
		define("storage", "v1", "/storage/v1/"),
		apart("aiplatform"), apart("artifactregistry"), apart("file"), apart("serviceusage"),
	}
}

// routes gives the handler of each method that is emulated, by its id in the documents.
func (s *Server) routes() map[string]handler {
	const gke, pools = "container.projects.locations.", "container.projects.locations.clusters.nodePools."
	const boards, repos = "aiplatform.projects.locations.tensorboards.", "artifactregistry.projects.locations.repositories."
	const shares = "file.projects.locations.instances."
	return map[string]handler{
		gke + "getServerConfig":            serverConfig,
		gke + "clusters.create":            s.createCluster,
		gke + "clusters.list":              s.listClusters,
		gke + "clusters.get":               s.onCluster(getCluster),
		gke + "clusters.delete":            s.onCluster(s.deleteCluster),
		gke + "clusters.update":            s.onCluster(s.updateCluster),
		gke + "clusters.setResourceLabels": s.onCluster(s.setClusterLabels),
		gke + "clusters.setAddons":         s.onCluster(s.setAddons),
		gke + "clusters.updateMaster":      s.onCluster(s.updateMaster),
		gke + "operations.get":             s.getOperation,
		gke + "operations.list":            s.listOperations,
		pools + "create":                   s.onCluster(s.createPool),
		pools + "list":                     s.onCluster(listPools),
		pools + "get":                      s.onPool(getPool),
		pools + "delete":                   s.onPool(s.deletePool),
		pools + "update":                   s.onPool(s.updatePool),
		pools + "setSize":                  s.onPool(s.setPoolSize),
		pools + "setAutoscaling":           s.onPool(s.setPoolAutoscaling),
		pools + "setManagement":            s.onPool(s.setPoolManagement),

		"compute.resourcePolicies.insert": inRegion(s.once(s.insertPolicy)),
		"compute.resourcePolicies.get":    inRegion(s.getPolicy),
		"compute.resourcePolicies.list":   inRegion(s.listPolicies),
		"compute.resourcePolicies.delete": inRegion(s.once(s.deletePolicy)),
		"compute.regionOperations.get":    inRegion(s.getComputeOperation),
		"compute.regionOperations.wait":   inRegion(s.waitComputeOperation),
		"compute.reservations.get":        inZone(s.getReservation),
		"compute.reservations.list":       inZone(s.listReservations),
		"compute.machineTypes.get":        inZone(getMachineType),
		"compute.globalOperations.get":    inGlobal(s.getComputeOperation),
		"compute.globalOperations.wait":   inGlobal(s.waitComputeOperation),
		"compute.networkProfiles.get":     inGlobal(getNetworkProfile),

		"compute.reservationBlocks.get":     s.onBlocks(s.getBlock),
		"compute.reservationBlocks.list":    s.onBlocks(s.listBlocks),
		"compute.reservationSubBlocks.get":  s.onBlocks(s.getSubBlock),
		"compute.reservationSubBlocks.list": s.onBlocks(s.listSubBlocks),

		"compute.instanceGroupManagers.get": inZone(s.getInstanceGroup),

		"storage.buckets.insert": s.insertBucket,
		"storage.buckets.get":    s.getBucket,
		"storage.buckets.list":   s.listBuckets,
		"storage.buckets.delete": s.deleteBucket,

		"storage.buckets.getIamPolicy":       s.onBucketPolicy(getBucketPolicy),
		"storage.buckets.setIamPolicy":       s.onBucketPolicy(s.setBucketPolicy),
		"storage.buckets.testIamPermissions": s.onBucketPolicy(s.testBucketPermissions),

		"cloudresourcemanager.projects.get":                getProject,
		"cloudresourcemanager.projects.getIamPolicy":       s.getProjectPolicy,
		"cloudresourcemanager.projects.setIamPolicy":       s.setProjectPolicy,
		"cloudresourcemanager.projects.testIamPermissions": s.testPermissions,

		shares + "create": s.createFilestore,
		shares + "get":    s.getFilestore,
		shares + "list":   s.listFilestores,
		shares + "delete": s.deleteFilestore,

		boards + "create":             s.createTensorboard,
		boards + "get":                s.onTensorboard(getTensorboard),
		boards + "list":               s.listTensorboards,
		boards + "delete":             s.onTensorboard(s.deleteTensorboard),
		boards + "experiments.create": s.onTensorboard(createExperiment),
		boards + "experiments.get":    s.onTensorboard(getExperiment),
		boards + "experiments.list":   s.onTensorboard(listExperiments),
		boards + "operations.get":     s.getLongOperation,

		repos + "create": s.createRepository,
		repos + "get":    s.getRepository,
		repos + "list":   s.listRepositories,
		repos + "delete": s.deleteRepository,

		"aiplatform.projects.locations.operations.get":       s.getLongOperation,
		"artifactregistry.projects.locations.operations.get": s.getLongOperation,
		"file.projects.locations.operations.get":             s.getLongOperation,

		"serviceusage.services.get":      s.getService,
		"serviceusage.services.batchGet": s.getServices,
	}
}

// Documents lists the discovery documents that Options.DiscoveryDir must hold,
// by their paths in the google.golang.org/api module.
func Documents() []string {
	var files []string
	for _, a := range apis("") {
		files = append(files, a.file)
	}
	return files
}

// absentServices are those that a tool for GKE may call and that the emulator
// lacks. Each has a path of its own, where it answers 501.
func absentServices() []string {
	return strings.Fields(`cloudasset cloudbilling cloudbuild cloudkms cloudquotas
		connectgateway containeranalysis dns gkebackup gkehub iam iamcredentials iap logging lustre monitoring
		networkconnectivity networkmanagement orgpolicy oslogin parallelstore recommender secretmanager
		servicemanagement storageinsights tpu`)
}

// EndpointOverrides returns the environment variables, by their full names,
// that aim gcloud and whatever follows its conventions at an emulator.
func EndpointOverrides(baseURL string) map[string]string {
	paths := map[string]string{
		"container":            "/",
		"cloudresourcemanager": "/",
		"compute":              "/compute/v1/",
		"storage":              "/storage/v1/",
	}
	for _, service := range absentServices() {
		paths[service] = "/" + service + "/"
	}
	for _, a := range apis("") {
		if a.mount != "" {
			paths[a.service] = a.mount + "/"
		}
	}
	env := map[string]string{}
	for service, path := range paths {
		env["CLOUDSDK_API_ENDPOINT_OVERRIDES_"+strings.ToUpper(service)] = strings.TrimSuffix(baseURL, "/") + path
	}
	return env
}

// route finds the method that a request addresses.
func (s *Server) route(c *call) error {
	path := c.request.URL.Path
	for _, a := range s.apis {
		if !strings.HasPrefix(path, a.prefix) {
			continue
		}
		doc, err := a.document()
		if err != nil {
			return err
		}
		if c.method, c.args = doc.Route(c.request.Method, strings.TrimPrefix(path, a.mount)); c.method != nil {
			c.service, c.version = a.service, doc.Version
			return nil
		}
	}
	if service, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); slices.Contains(absentServices(), service) {
		return notEmulated(service + ".googleapis.com")
	}
	return notFound("No API has the method %s %s.", c.request.Method, path)
}
