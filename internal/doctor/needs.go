package doctor

import "strings"

// Need is what one use of slipway takes of a project. docs/first-cluster.md is generated from these.
type Need struct {
	// Name names its check.
	Name string
	// For completes "you need this for ...".
	For string
	// Basic marks what no cluster can be made without.
	Basic bool
	APIs  []string
	Roles []Role
}

// Role is a predefined IAM role, with the permissions of it that slipway uses.
type Role struct {
	Name        string
	Permissions []string
	// Instead names the one resource on which it may be granted, which a test of the project does not see.
	Instead string
}

// These roles also decide what someone may do inside a GKE cluster.
const (
	AdminRole = "roles/container.admin"
	UserRole  = "roles/container.developer"
)

const domain = ".googleapis.com"

// Needs is the table of APIs and roles.
func Needs() []Need {
	role := func(name, permissions string) Role { return Role{Name: name, Permissions: strings.Fields(permissions)} }
	return []Need{{
		Name: "clusters", For: "making, changing and deleting clusters", Basic: true,
		APIs: []string{"container" + domain, "compute" + domain},
		Roles: []Role{
			// Installing Kueue grants it rights, which only an administrator of Kubernetes may do.
			role(AdminRole, `container.clusters.create container.clusters.get container.clusters.list container.clusters.update
				container.clusters.delete container.clusters.connect container.operations.get container.operations.list
				container.clusterRoles.bind container.clusterRoles.escalate`),
			role("roles/compute.viewer", `compute.instanceGroupManagers.get compute.reservations.get compute.resourcePolicies.list
				compute.networks.list compute.subnetworks.list compute.firewalls.list compute.routers.list`),
			{"roles/iam.serviceAccountUser", []string{"iam.serviceAccounts.actAs"}, "the nodes' service account"},
		},
	}, {
		Name: "networks", For: "private clusters, networks in the cluster file, and H100 and newer",
		Roles: []Role{
			role("roles/compute.networkAdmin", `compute.networks.create compute.networks.delete compute.networks.updatePolicy
				compute.subnetworks.create compute.subnetworks.delete compute.routers.create compute.routers.delete`),
			role("roles/compute.securityAdmin", "compute.firewalls.create compute.firewalls.update compute.firewalls.delete"),
		},
	}, {
		Name: "placement", For: "pools that take a placement or workload policy, such as tpu7x",
		Roles: []Role{role("roles/compute.instanceAdmin.v1", "compute.resourcePolicies.create compute.resourcePolicies.delete")},
	}, {
		Name: "images", For: "building a job's image from a folder",
		APIs:  []string{"artifactregistry" + domain},
		Roles: []Role{{"roles/artifactregistry.writer", []string{"artifactregistry.repositories.get", "artifactregistry.repositories.uploadArtifacts"}, "the repository"}},
	}, {
		Name: "repository", For: "the first such image in a region, which makes the repository",
		Roles: []Role{role("roles/artifactregistry.admin", "artifactregistry.repositories.create")},
	}, {
		// Changing a bucket's policy is not tested: even a project's owner holds that only bucket by bucket.
		Name: "buckets", For: "mounting buckets, checkpointing, and Pathways' scratch bucket",
		APIs:  []string{"cloudresourcemanager" + domain},
		Roles: []Role{role("roles/storage.admin", "storage.buckets.create storage.buckets.list resourcemanager.projects.get")},
	}, {
		Name: "filestore", For: "Filestore shares",
		APIs:  []string{"file" + domain},
		Roles: []Role{role("roles/file.editor", "file.instances.create file.instances.get file.instances.list file.instances.delete")},
	}, {
		Name: "tensorboard", For: "Vertex AI TensorBoard",
		APIs:  []string{"aiplatform" + domain},
		Roles: []Role{role("roles/aiplatform.user", "aiplatform.tensorboards.create aiplatform.tensorboards.list aiplatform.tensorboardExperiments.create")},
	}, {
		Name: "diagnostics", For: "ML Diagnostics, which grants roles on the project",
		Roles: []Role{role("roles/resourcemanager.projectIamAdmin", "resourcemanager.projects.getIamPolicy resourcemanager.projects.setIamPolicy")},
	}}
}
