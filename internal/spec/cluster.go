// Package spec is what users ask for: a cluster or a workload, as typed values
// with their defaults and their validation. Flags and files both end up here.
package spec

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// Cluster is a cluster as it should be. Whatever is nil or empty is not
// managed: a new cluster gets the default, and an existing one keeps what it has.
type Cluster struct {
	// Name is the name of the GKE cluster.
	Name string `json:"name,omitempty"`
	// Project is the ID of the Google Cloud project.
	Project string `json:"project,omitempty"`
	// Zone holds the nodes. The control plane spans its region.
	Zone string `json:"zone,omitempty"`
	// GKEVersion pins the version of the control plane and the nodes.
	GKEVersion string `json:"gke_version,omitempty"`
	// SystemPool runs the controllers and everything else that is not a job.
	SystemPool SystemPool `json:"system_pool,omitzero"`
	Networking
	// WorkloadIdentity lets Kubernetes service accounts act as IAM principals. The GCS FUSE driver turns it on.
	WorkloadIdentity *bool `json:"workload_identity,omitempty"`
	// CSIDrivers are GKE's storage drivers.
	CSIDrivers CSIDrivers `json:"csi_drivers,omitzero"`
	// Raw holds fields of GKE's Cluster, as its v1beta1 API spells them. They are merged over slipway's request.
	Raw Raw `json:"raw,omitempty"`

	// Pathways adds a CPU pool for Pathways heads, and its quota.
	Pathways *bool `json:"pathways,omitempty"`
	// PathwaysMachineType is the machine type of the Pathways pool.
	PathwaysMachineType string `json:"pathways_machine_type,omitempty"`
	// TopologyAware places nodes compactly and has Kueue schedule jobs by network topology.
	TopologyAware *bool `json:"topology_aware,omitempty"`

	// Pools are the machines that run jobs.
	Pools []Pool `json:"pools,omitzero"`
	// Teams share the quota. Each gets a namespace and a queue.
	Teams []Team `json:"teams,omitzero"`
	// CPULimit caps the cpu that admitted jobs may request together.
	CPULimit *resource.Quantity `json:"cpu_limit,omitempty"`
	// MemoryLimit caps the memory that admitted jobs may request together.
	MemoryLimit *resource.Quantity `json:"memory_limit,omitempty"`

	// Kueue is the controller that queues jobs, and your own queues.
	Kueue Kueue `json:"kueue,omitzero"`
	// JobSet is the controller that runs a job's pods as one group.
	JobSet JobSet `json:"jobset,omitzero"`
	// CoreDNS answers the cluster's DNS queries in place of kube-dns. It is the default on clusters that slipway creates.
	CoreDNS *bool `json:"coredns,omitempty"`
	// GPUAddons switches what H100 and newer GPUs need inside the cluster. All are on at first, and the cluster remembers each choice.
	GPUAddons GPUAddons `json:"gpu_addons,omitzero"`
	Addons
	Features

	// Partial says that Pools and Teams add to what exists, as flags do, and are not the whole list.
	Partial bool `json:"-"`
	// MustExist says that a cluster that is not there is an error, and is not to be created.
	MustExist bool `json:"-"`
	// Adapt says that the one pool in Pools describes machines that are there. No cluster and no pool is made or deleted.
	Adapt bool `json:"-"`
}

// SystemPool is GKE's default-pool.
type SystemPool struct {
	// MachineType is a Compute Engine machine type. The default is e2-standard-16.
	MachineType string `json:"machine_type,omitempty"`
	// Nodes is the size to start at. The pool autoscales from there.
	Nodes int `json:"nodes,omitempty" nonzero:"true"`
	// Raw holds fields of GKE's NodePool, as its v1beta1 API spells them. They are merged over slipway's request.
	Raw Raw `json:"raw,omitempty"`
}

// Raw is part of a GKE resource as JSON. Mappings merge with slipway's own, and lists replace them.
type Raw = map[string]any

// CSIDrivers switches GKE's storage drivers on or off.
type CSIDrivers struct {
	// GCSFuse mounts Cloud Storage buckets.
	GCSFuse *bool `json:"gcsfuse,omitempty"`
	// Filestore mounts Filestore shares.
	Filestore *bool `json:"filestore,omitempty"`
	// Parallelstore mounts Parallelstore instances.
	Parallelstore *bool `json:"parallelstore,omitempty"`
	// PD mounts Persistent Disks and Hyperdisks. GKE turns it on by default.
	PD *bool `json:"pd,omitempty"`
	// Lustre mounts Managed Lustre instances.
	Lustre *bool `json:"lustre,omitempty"`
	// LustreLegacyPort has the Lustre driver use port 6988, as older instances need.
	LustreLegacyPort *bool `json:"lustre_legacy_port,omitempty"`
}

// Team is a group of users with a share of the quota.
type Team struct {
	// Name is the name of the team and of the team's namespace.
	Name string `json:"name"`
	// Share is the team's weight among all the teams' shares.
	Share int `json:"share"`
}

// Controller says whether to install a controller, and which version.
type Controller struct {
	// Install is true by default for a cluster with pools.
	Install *bool `json:"install,omitempty"`
	// Version is a release of the controller, as vMAJOR.MINOR.PATCH.
	Version string `json:"version,omitempty" release:"true"`
}

// JobSet is the JobSet controller.
type JobSet struct {
	Controller
}

// Kueue is the Kueue controller and the user's own queues.
type Kueue struct {
	Controller
	// ConfigPath is a YAML or .tftpl file of Kueue objects, which are merged with slipway's.
	ConfigPath string `json:"config_path,omitempty" path:"true"`
	// ConfigTemplateVars are that file's template variables.
	ConfigTemplateVars map[string]any `json:"config_template_vars,omitempty"`
}

// The defaults of a new cluster, which are xpk's.
const (
	DefaultSystemMachineType   = "e2-standard-16"
	DefaultSystemNodes         = 6
	DefaultPathwaysMachineType = "n2-standard-64"
	DefaultGPUNodes            = 2
)

// A Pathways head's three containers need this much of one node.
const (
	pathwaysHeadCPUs      = 49
	pathwaysHeadMemoryGiB = 233
)

// enoughProblems ends validation early, since finding the types nearest to a wrong one takes milliseconds.
const enoughProblems = 100

// On reports whether an optional switch is set and true.
func On(b *bool) bool { return b != nil && *b }

// Validate returns every mistake that can be found without looking at the cloud.
func (c *Cluster) Validate() Problems {
	ps := CheckScope(c.Project, c.Zone)
	if err := CheckName(c.Name, MaxGKEName); err != nil {
		ps.Addf("name", "%v", err)
	}
	if n := c.SystemPool.Nodes; n < 0 || n > MaxPoolNodes {
		ps.Addf("system_pool.nodes", "%d is not between 1 and %d", n, MaxPoolNodes)
	}
	if t := c.SystemPool.MachineType; t != "" && CheckName(t, validation.DNS1035LabelMaxLength) != nil {
		ps.Addf("system_pool.machine_type", "%q is not a machine type such as %s", t, DefaultSystemMachineType)
	}
	for i, p := range c.Pools {
		if len(ps) > enoughProblems {
			return ps
		}
		p.validate(fmt.Sprintf("pools[%d]", i), &ps)
		p.validateNetworks(fmt.Sprintf("pools[%d]", i), &c.Networking, &ps)
	}
	c.validateNetworking(&ps)
	if On(c.CSIDrivers.GCSFuse) && Off(c.WorkloadIdentity) {
		ps.Addf("csi_drivers.gcsfuse", "the GCS FUSE driver needs Workload Identity, which is turned off")
	}
	if On(c.CSIDrivers.LustreLegacyPort) && !On(c.CSIDrivers.Lustre) {
		ps.Addf("csi_drivers.lustre_legacy_port", "this is a setting of the Lustre driver, which is not turned on")
	}
	c.validatePathways(&ps)
	c.validateQuota(&ps)
	c.validateFeatures(&ps)
	return append(ps, c.Addons.Validate()...)
}

// NoTPUsForPathways is a problem that a partial spec can be found to have only beside the live pools.
const NoTPUsForPathways = "Pathways runs on TPUs, and no pool here has any"

func (c *Cluster) validatePathways(ps *Problems) {
	if !On(c.Pathways) {
		if c.PathwaysMachineType != "" {
			ps.Addf("pathways_machine_type", "this is the machine type of the Pathways pool, and Pathways is not turned on")
		}
		return
	}
	tpus := len(c.Pools) == 0 || c.Partial
	for _, p := range c.Pools {
		shape, err := catalog.Parse(p.Type)
		tpus = tpus || err != nil || shape.Kind == catalog.TPU
	}
	if !tpus {
		ps.Addf("pathways", NoTPUsForPathways)
	}
	name := cmp.Or(c.PathwaysMachineType, DefaultPathwaysMachineType)
	if m, err := catalog.LookupMachine(name); err != nil {
		ps.Addf("pathways_machine_type", "%v", err)
	} else if m.CPUs < pathwaysHeadCPUs || m.MemoryMiB < pathwaysHeadMemoryGiB*1024 {
		ps.Addf("pathways_machine_type", "%s has %d vCPUs and %d GiB, and a Pathways head needs %d and %d GiB; use %s or larger",
			name, m.CPUs, m.MemoryMiB/1024, pathwaysHeadCPUs, pathwaysHeadMemoryGiB, DefaultPathwaysMachineType)
	}
}

func (c *Cluster) validateQuota(ps *Problems) {
	if q := c.CPULimit; q != nil && q.Sign() <= 0 {
		ps.Addf("cpu_limit", "%s would admit nothing; give a positive amount", q)
	}
	if q := c.MemoryLimit; q != nil && q.Value() < 1<<20 {
		ps.Addf("memory_limit", "%s is in bytes and would admit nothing; give a unit, as in 192Gi", q)
	}
	seen := map[string]bool{}
	for i, t := range c.Teams {
		path := fmt.Sprintf("teams[%d]", i)
		if err := CheckName(t.Name, MaxGKEName); err != nil {
			ps.Addf(path+".name", "%v", err)
		} else if t.Name == "default" || strings.HasPrefix(t.Name, "kube-") {
			ps.Addf(path+".name", "a team gets the namespace of its name, and %s is reserved; choose another name", t.Name)
		} else if seen[t.Name] {
			ps.Addf(path+".name", "team %s is given twice", t.Name)
		}
		seen[t.Name] = true
		if t.Share <= 0 {
			ps.Addf(path+".share", "team %s needs a share above 0", t.Name)
		}
	}
}
