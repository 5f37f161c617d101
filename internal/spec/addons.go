package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Addons are the manifests and Helm charts of a cluster. The keys are those of Cluster
// Toolkit's kubectl-apply module. A key that is absent is not managed; an empty list, or
// install: false, removes what slipway put there.
type Addons struct {
	// ApplyManifests are Kubernetes objects to keep in the cluster. Their order does not matter.
	ApplyManifests []Manifest `json:"apply_manifests,omitzero"`
	// Charts are Helm releases to keep in the cluster. They install after the manifests.
	Charts []Chart `json:"charts,omitzero"`

	// GPUOperator is NVIDIA's GPU Operator, set up for the drivers that GKE installs.
	GPUOperator *BuiltinChart `json:"gpu_operator,omitempty"`
	// NvidiaDRADriver is NVIDIA's driver for dynamic resource allocation, which GB200 compute domains need.
	NvidiaDRADriver *DRADriver `json:"nvidia_dra_driver,omitempty"`
	// CertManager is cert-manager, with its CRDs.
	CertManager *BuiltinChart `json:"cert_manager,omitempty"`
	// GIB is the installer of the NCCL gIB plugin.
	GIB *GIB `json:"gib,omitempty"`
	// ASAPDLite is the asapd-lite DaemonSet of A4X Max machines.
	ASAPDLite *ASAPDLite `json:"asapd_lite,omitempty"`
	// TargetArchitecture is x86_64 (the default) or arm64. It says which gIB versions are known to work.
	TargetArchitecture string `json:"target_architecture,omitempty" enum:"x86_64,arm64"`
	// ServiceAccountAnnotations binds Kubernetes service accounts, by name, to Google ones for Workload Identity.
	ServiceAccountAnnotations map[string]ServiceAccountBinding `json:"service_account_annotations,omitzero"`
}

// Manifest is one source of Kubernetes objects.
type Manifest struct {
	// Name is what messages call this entry. It has no bearing on what is applied.
	Name string `json:"name,omitempty"`
	// Content is YAML or JSON, which is never read as a template.
	Content string `json:"content,omitempty"`
	// Source is a file, a folder or an https URL. A .tftpl file is a Terraform template.
	Source string `json:"source,omitempty" path:"true"`
	// TemplateVars are the variables of the source's templates. With any, a single file of any name is a template.
	TemplateVars map[string]any `json:"template_vars,omitempty"`
	// Namespace is for the objects that name none. It is created if it is missing.
	Namespace string `json:"namespace,omitempty"`
	// ServerSideApply is how slipway always applies, so false only earns a note.
	ServerSideApply *bool `json:"server_side_apply,omitempty"`
	// WaitForRollout waits until the objects are ready. The default is true.
	WaitForRollout *bool `json:"wait_for_rollout,omitempty"`
	// Timeout limits that wait, in seconds or with a unit. The default is 20m.
	Timeout Timeout `json:"timeout,omitempty"`
	// Enable is true by default. False is the same as deleting the entry.
	Enable *bool `json:"enable,omitempty"`
}

// Chart is a Helm release.
type Chart struct {
	// Name is the name of the release.
	Name string `json:"name"`
	// Repository is a chart repository (https://) or a path in an OCI registry (oci://).
	Repository string `json:"repository,omitempty"`
	// Chart is the chart's name in the repository. The default is the name of the release.
	Chart string `json:"chart,omitempty"`
	// Path is a local chart, as a folder or a .tgz file, in place of a repository.
	Path string `json:"path,omitempty" path:"true"`
	// Version is a version of the chart, or a range such as ^1.2. The default is the newest.
	Version string `json:"version,omitempty"`
	// Namespace holds the release. It is created if it is missing. The default is "default".
	Namespace string `json:"namespace,omitempty"`
	// ValuesFiles are YAML files of values. A later one overrides an earlier one.
	ValuesFiles []string `json:"values_files,omitempty" path:"true"`
	// Values override those of the chart and of the files.
	Values map[string]any `json:"values,omitempty"`
	// WaitForRollout waits until the release is ready, and undoes it if it is not. The default is true.
	WaitForRollout *bool `json:"wait_for_rollout,omitempty"`
	// Timeout limits that wait, in seconds or with a unit. The default is 20m.
	Timeout Timeout `json:"timeout,omitempty"`
	// Enable is true by default. False is the same as deleting the entry.
	Enable *bool `json:"enable,omitempty"`
}

// BuiltinChart is a chart whose repository, namespace and values for GKE slipway knows.
type BuiltinChart struct {
	// Install is false by default, which removes the release if slipway installed it.
	Install bool `json:"install"`
	// Version is a version of the chart.
	Version string `json:"version,omitempty"`
	// Values override the ones that slipway sets.
	Values map[string]any `json:"values,omitempty"`
	// Timeout limits the wait for the release to be ready, in seconds or with a unit. The default is 20m.
	Timeout Timeout `json:"timeout,omitempty"`
}

// DRADriver is NVIDIA's driver for dynamic resource allocation.
type DRADriver struct {
	BuiltinChart
	// AcceleratorType keeps the kubelet plugin to nodes with this GPU, such as nvidia-gb200.
	AcceleratorType string `json:"accelerator_type,omitempty"`
}

// GIB is the installer of the NCCL gIB plugin.
type GIB struct {
	// Install is false by default, which removes the installer if slipway applied it.
	Install bool `json:"install"`
	// Path is the installer's manifest, which is always read as a template.
	Path string `json:"path,omitempty" path:"true"`
	// TemplateVars must have version and accelerator_count. There are defaults for image, node_affinity and max_unavailable.
	TemplateVars map[string]any `json:"template_vars,omitempty"`
}

// ASAPDLite is the asapd-lite DaemonSet.
type ASAPDLite struct {
	// Install is false by default, which removes the DaemonSet if slipway applied it.
	Install bool `json:"install"`
	// ConfigPath is the DaemonSet's manifest.
	ConfigPath string `json:"config_path,omitempty" path:"true"`
	// ConfigTemplateVars are that file's template variables.
	ConfigTemplateVars map[string]any `json:"config_template_vars,omitempty"`
}

// ServiceAccountBinding lets a Kubernetes service account act as a Google one.
type ServiceAccountBinding struct {
	// Namespace holds the Kubernetes service account.
	Namespace string `json:"namespace"`
	// GCPServiceAccountEmail is the Google service account.
	GCPServiceAccountEmail string `json:"gcp_service_account_email"`
}

// Timeout is a number of seconds, or a duration with a unit such as 90s or 5m.
type Timeout string

// DefaultTimeout is how long a rollout may take. It leaves time for nodes to start and images to be pulled.
const DefaultTimeout = 20 * time.Minute

// Duration returns the default for an empty timeout, and 0 for one that is not valid.
func (t Timeout) Duration() time.Duration {
	if t == "" {
		return DefaultTimeout
	}
	if _, err := strconv.ParseFloat(string(t), 64); err == nil {
		t += "s"
	}
	d, _ := time.ParseDuration(string(t))
	return max(d, 0)
}

// Off reports whether an optional switch is set and false.
func Off(b *bool) bool { return b != nil && !*b }

// Helm keeps ten characters of a 63-character name for suffixes.
const maxReleaseName = 53

// Validate returns every mistake that can be found without reading a source.
func (a *Addons) Validate() Problems {
	var ps Problems
	for i, m := range a.ApplyManifests {
		m.validate(fmt.Sprintf("apply_manifests[%d]", i), &ps)
	}
	for i, c := range a.Charts {
		c.validate(fmt.Sprintf("charts[%d]", i), &ps)
	}
	if c := a.GPUOperator; c != nil {
		c.Timeout.validate("gpu_operator", &ps)
	}
	if c := a.CertManager; c != nil {
		c.Timeout.validate("cert_manager", &ps)
	}
	if d := a.NvidiaDRADriver; d != nil {
		d.Timeout.validate("nvidia_dra_driver", &ps)
		if len(validation.IsValidLabelValue(d.AcceleratorType)) > 0 {
			ps.Addf("nvidia_dra_driver.accelerator_type", "%q is not a GPU name such as nvidia-gb200", d.AcceleratorType)
		}
	}
	if g := a.GIB; g != nil && g.Install {
		if g.Path == "" {
			ps.Addf("gib.path", "the path of the installer's manifest is required")
		}
		for _, name := range []string{"version", "accelerator_count"} {
			if g.TemplateVars[name] == nil {
				ps.Addf("gib.template_vars", "the variable %s is required", name)
			}
		}
	}
	if l := a.ASAPDLite; l != nil && l.Install && l.ConfigPath == "" {
		ps.Addf("asapd_lite.config_path", "the path of the DaemonSet's manifest is required")
	}
	if !slices.Contains([]string{"", "x86_64", "arm64"}, strings.ToLower(a.TargetArchitecture)) {
		ps.Addf("target_architecture", "%q is neither x86_64 nor arm64", a.TargetArchitecture)
	}
	for _, name := range slices.Sorted(maps.Keys(a.ServiceAccountAnnotations)) {
		a.ServiceAccountAnnotations[name].validate(name, &ps)
	}
	return ps
}

func (m Manifest) validate(path string, ps *Problems) {
	switch {
	case Off(m.Enable):
		return
	case m.Content == "" && m.Source == "":
		ps.Addf(path, "give the content or a source")
	case m.Content != "" && m.Source != "":
		ps.Addf(path, "give the content or a source, not both")
	case m.Content != "" && len(m.TemplateVars) > 0:
		ps.Addf(path+".template_vars", "content is never a template; move it to a .tftpl file and give that as the source")
	}
	checkNamespace(path, m.Namespace, ps)
	m.Timeout.validate(path, ps)
}

func (c Chart) validate(path string, ps *Problems) {
	if Off(c.Enable) {
		return
	}
	if len(c.Name) > maxReleaseName || len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
		ps.Addf(path+".name", "%q is not a release name: one has 1 to %d lower-case letters, digits and hyphens", c.Name, maxReleaseName)
	}
	switch {
	case c.Path == "" && c.Repository == "":
		ps.Addf(path, "give the chart's repository, or the path of a local chart")
	case strings.Contains(c.Path, "://"):
		ps.Addf(path+".path", "this is for a local chart; give a URL as the repository")
	case c.Path != "" && c.Repository+c.Chart+c.Version != "":
		ps.Addf(path+".path", "a local chart has no repository, chart or version; its Chart.yaml says what it is")
	case strings.ContainsAny(c.Chart, "/:@"):
		ps.Addf(path+".chart", "give only the chart's name here, and the rest as the repository and the version")
	}
	checkNamespace(path, c.Namespace, ps)
	c.Timeout.validate(path, ps)
}

func (b ServiceAccountBinding) validate(name string, ps *Problems) {
	path := "service_account_annotations." + name
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		ps.Addf(path, "%q is not the name of a Kubernetes service account", name)
	}
	if b.Namespace == "" {
		ps.Addf(path+".namespace", "the service account's namespace is required")
	}
	checkNamespace(path, b.Namespace, ps)
	if email := b.GCPServiceAccountEmail; !strings.Contains(email, "@") || !strings.HasSuffix(email, ".gserviceaccount.com") {
		ps.Addf(path+".gcp_service_account_email", "%q is not an address such as NAME@PROJECT.iam.gserviceaccount.com", email)
	}
}

func (t Timeout) validate(path string, ps *Problems) {
	if t.Duration() == 0 {
		ps.Addf(path+".timeout", "%q is not a time such as 90 (seconds) or 5m", string(t))
	}
}

func checkNamespace(path, name string, ps *Problems) {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		ps.Addf(path+".namespace", "%q is not a namespace: one has up to 63 lower-case letters, digits and hyphens", name)
	}
}
