package blueprint

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The gke-cluster module's system pool, which differs from slipway's.
const (
	systemMachineType = "e2-standard-4"
	systemNodes       = 2
)

// oldestGKE is the oldest minor version that is worth pinning. GKE's standard support for 1.31 is over.
const oldestGKE = "v1.32"

func (im *importer) carryClusterSettings(m *module) {
	c := &im.cluster
	// A file with no list of pools would not make the cluster.
	c.Pools = []spec.Pool{}
	c.GKEVersion = m.version()
	c.WorkloadIdentity, c.MLDiagnostics = new(true), m.input("enable_ml_diagnostics").toggle()
	c.CSIDrivers = spec.CSIDrivers{
		GCSFuse: m.input("enable_gcsfuse_csi").toggle(), Filestore: m.input("enable_filestore_csi").toggle(),
		Parallelstore: m.input("enable_parallelstore_csi").toggle(), PD: m.input("enable_persistent_disk_csi").toggle(),
		Lustre: m.input("enable_managed_lustre_csi").toggle(),
	}
	c.Raw, im.origins["raw"] = m.clusterFields(), m.entry
	im.carryAccess(m)
	im.carrySystemPool(m)

	for _, name := range []string{"enable_dataplane_v2", "enable_multi_networking", "enable_external_dns_endpoint"} {
		m.input(name).agrees(true)
	}
	m.input("enable_slice_controller").agrees(false)
	m.input("cluster_availability_type").agrees("REGIONAL")
	m.input("release_channel").leave("slipway takes the first channel that offers gke_version, trying REGULAR first")
	if account := m.input("configure_workload_identity_sa"); !account.agrees(false) {
		account.leave("Workload Identity is on, but slipway makes no service account for it; bind yours with service_account_annotations")
	}
}

func (m *module) version() string {
	prefix := m.input("version_prefix")
	if exact := m.input("min_master_version"); exact.known() {
		prefix.leave("min_master_version takes its place")
		return exact.text()
	}
	// The Toolkit takes a prefix that GKE does not offer as no wish at all, and a cluster file would stop at it.
	version := strings.TrimRight(prefix.text(), ".-")
	if line := semver.MajorMinor("v" + version); line != "" && semver.Compare(line, oldestGKE) < 0 {
		prefix.leave("GKE's standard support for %s is over, so a new cluster gets the default version", version)
		return ""
	}
	return version
}

// carryAccess takes who may reach the cluster, and the network that it is in.
func (im *importer) carryAccess(m *module) {
	c := &im.cluster
	c.Private = new(m.input("enable_private_nodes").onOr(true))
	c.PrivateEndpoint = new(im.from("private_endpoint", m.input("enable_private_endpoint")).onOr(*c.Private))
	c.MasterGlobalAccess = m.input("enable_master_global_access").toggle()
	c.AuthorizedNetworks = []string{}
	for _, network := range im.from("authorized_networks", m.input("master_authorized_networks")).items() {
		if cidr := network.get("cidr_block"); cidr.known() {
			c.AuthorizedNetworks = append(c.AuthorizedNetworks, strings.TrimSpace(cidr.text()))
		}
	}
	c.Network = im.resourceName(im.from("network", m.input("network_id")))
	c.Subnetwork = im.resourceName(im.from("subnetwork", m.input("subnetwork_self_link")))
	im.carryNetwork(c.Network)
	m.input("pods_ip_range_name").agrees("pods")
	m.input("services_ip_range_name").agrees("services")
}

func (im *importer) carrySystemPool(m *module) {
	pool := &im.cluster.SystemPool
	pool.MachineType = im.from("system_pool", m.input("system_node_pool_machine_type")).textOr(systemMachineType)
	size := m.input("system_node_pool_node_count")
	pool.Nodes = max(size.get("total_min_nodes").number(systemNodes), 1)
	size.get("total_max_nodes").agrees(spec.MaxPoolNodes)
	pool.Raw = m.nodeFields("system_node_pool_")
	m.input("system_node_pool_enabled").agrees(true)
	if taints := m.input("system_node_pool_taints"); len(taints.items()) > 0 {
		taints.leave("slipway's system pool has no taints")
	}
}

// carryNamespace makes the workloads' namespace, which the blueprint's queues may be in.
func (im *importer) carryNamespace(m *module) {
	name := m.input("namespace")
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
	namespace.Name = name.textOr(metav1.NamespaceDefault)
	if m.input("enable_ml_diagnostics").on() {
		namespace.Labels = map[string]string{"managed-mldiagnostics-gke": "true"}
	} else if namespace.Name == metav1.NamespaceDefault {
		return
	}
	object := kube.Object(namespace)
	delete(object.Object, "spec")
	im.addObjects(name, "workload-namespace", object)
}

// clusterFields are the settings that are fields of GKE's Cluster and have no key of their own.
func (m *module) clusterFields() spec.Raw {
	f := fields{}
	f.flag("addonsConfig.rayOperatorConfig.enabled", m.input("enable_ray_operator"))
	f.flag("addonsConfig.dnsCacheConfig.enabled", m.input("enable_node_local_dns_cache"))
	f.flag("shieldedNodes.enabled", m.input("enable_shielded_nodes"))
	f.flag("verticalPodAutoscaling.enabled", m.input("enable_vertical_pod_autoscaling"))
	f.flag("networkConfig.enableFqdnNetworkPolicy", m.input("enable_fqdn_network_policy"))
	f.flag("nodePoolDefaults.nodeConfigDefaults.gcfsConfig.enabled", m.input("enable_gcfs"))
	f.text("autoscaling.autoscalingProfile", m.input("autoscaling_profile"))
	f.text("defaultMaxPodsConstraint.maxPodsPerNode", m.input("default_max_pods_per_node"))
	f.labels("resourceLabels", m.labels()...)
	if apis := m.input("enable_k8s_beta_apis").texts(); apis != nil {
		f.set("enableK8sBetaApis.enabledApis", apis)
	}
	if group := m.input("authenticator_security_group").text(); group != "" {
		f.set("authenticatorGroupsConfig", spec.Raw{"enabled": true, "securityGroup": group})
	}
	m.monitoringFields(f)
	f.text("maintenancePolicy.window.dailyMaintenanceWindow.startTime", m.input("maintenance_start_time"))
	for _, v := range m.input("maintenance_exclusions").items() {
		window := fields{}
		window.text("startTime", v.get("start_time"))
		window.text("endTime", v.get("end_time"))
		window.text("maintenanceExclusionOptions.scope", v.get("exclusion_scope"))
		window.text("maintenanceExclusionOptions.endTimeBehavior", v.get("exclusion_end_time_behavior"))
		f.at("maintenancePolicy.window.maintenanceExclusions")[v.get("name").text()] = window
	}
	return f
}

func (m *module) monitoringFields(f fields) {
	components, dcgm := m.input("monitoring_components").texts(), m.input("enable_dcgm_monitoring").toggle()
	if components == nil && dcgm == nil {
		return
	}
	if components == nil {
		components = []string{"SYSTEM_COMPONENTS", "POD", "DAEMONSET", "DEPLOYMENT", "STATEFULSET", "STORAGE", "HPA", "CADVISOR", "KUBELET", "JOBSET"}
	}
	if !spec.Off(dcgm) && !slices.Contains(components, "DCGM") {
		components = append(components, "DCGM")
	}
	f.set("monitoringConfig.componentConfig.enableComponents", components)
	f.set("monitoringConfig.managedPrometheusConfig.enabled", true)
}
