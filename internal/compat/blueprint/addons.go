package blueprint

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// draAccelerator is the kubectl-apply module's default. In a cluster file, the default is any GPU.
const draAccelerator = "nvidia-gb200"

// carryAddons takes a kubectl-apply module. Where there are several, their manifests
// add up, and each add-on is that of the first to install it.
func (im *importer) carryAddons(m *module) {
	m.carried = true
	c := &im.cluster
	for _, entry := range m.input("apply_manifests").items() {
		im.carryManifest(entry)
	}
	im.carryKueue(m.input("kueue"))
	if jobset := m.input("jobset"); im.installs("jobset", jobset) {
		c.JobSet.Controller = controller(jobset, func(asked spec.Controller) spec.Problems { return addon.Check(spec.Controller{}, asked) })
	}
	im.carryChart("cert_manager", m, &c.CertManager)
	im.carryChart("gpu_operator", m, &c.GPUOperator)
	if v := m.input("nvidia_dra_driver"); im.installs("nvidia_dra_driver", v) {
		c.NvidiaDRADriver = &spec.DRADriver{BuiltinChart: chart(v), AcceleratorType: v.get("accelerator_type").textOr(draAccelerator)}
		im.labelForDRA(c.NvidiaDRADriver.AcceleratorType)
	} else if v.given() && c.NvidiaDRADriver == nil {
		c.NvidiaDRADriver = &spec.DRADriver{}
	}
	if v := m.input("gib"); v.get("install").on() && v.known() && im.installs("gib", v) {
		c.GIB = &spec.GIB{Install: true, Path: v.get("path").location(), TemplateVars: v.get("template_vars").mapping()}
	}
	if v := m.input("asapd_lite"); v.get("install").on() && v.known() && im.installs("asapd_lite", v) {
		c.ASAPDLite = &spec.ASAPDLite{Install: true, ConfigPath: v.get("config_path").location(), ConfigTemplateVars: v.get("config_template_vars").mapping()}
	}
	c.TargetArchitecture = m.input("target_architecture").textOr(c.TargetArchitecture)
	for _, account := range m.input("service_account_annotations").fields() {
		im.carryAccount(account)
	}
	// These only order Terraform's graph.
	m.input("gke_cluster_exists").used, m.input("system_node_pool_id").used = true, true
}

// labelForDRA marks the pools that the Toolkit runs the driver on. It finds them by their
// GPU alone, and slipway's values for the chart also ask for one of NVIDIA's labels.
func (im *importer) labelForDRA(accelerator string) {
	for _, p := range im.cluster.Pools {
		if p.Shape().Accelerator == accelerator {
			fields(p.Raw).at("config.labels")["nvidia.com/gpu.present"] = "true"
		}
	}
}

// installs reports whether v turns on an add-on that no earlier module has.
func (im *importer) installs(key string, v *value) bool {
	if !v.get("install").on() {
		for _, setting := range v.fields() {
			if !setting.used && setting.key != "enable_pathways_for_tpus" {
				setting.leave("%s is not installed", key)
			}
		}
		return false
	}
	if first := im.origins[key]; first != nil {
		v.leave("%s installs it already", first.path)
		return false
	}
	im.origins[key] = v
	return true
}

func (im *importer) carryKueue(v *value) {
	if !im.installs("kueue", v) {
		return
	}
	k := &im.cluster.Kueue
	k.Controller = controller(v, func(asked spec.Controller) spec.Problems { return addon.Check(asked, spec.Controller{}) })
	v.get("wait").agrees(true)
	v.get("server_side_apply").agrees(true)
	// These two have no effect without dynamic slicing.
	if v.get("enable_dynamic_slicing_for_tpus").agrees(false) {
		v.get("accelerator_topology_mode").used, v.get("machine_type").used = true, true
	}
	path, vars := v.get("config_path"), v.get("config_template_vars")
	if path.text() == "" {
		vars.leave("there is no config_path, so the queues are slipway's own, with quota from the pools")
		return
	}
	if variables := vars.mapping(); vars.reason != "" {
		path.leave("its variables are left behind, so the queues are slipway's own")
	} else {
		k.ConfigPath, k.ConfigTemplateVars = path.location(), variables
	}
}

func controller(v *value, check func(spec.Controller) spec.Problems) spec.Controller {
	c := spec.Controller{Install: new(true)}
	if version := strings.TrimSpace(v.get("version").text()); version != "" {
		c.Version = "v" + strings.TrimLeft(version, "vV")
	}
	if problems := check(c); len(problems) > 0 {
		v.get("version").leave("%s", problems[0].Message)
		c.Version = ""
	}
	return c
}

func (im *importer) carryChart(key string, m *module, into **spec.BuiltinChart) {
	if v := m.input(key); im.installs(key, v) {
		*into = new(chart(v))
	} else if v.given() && *into == nil {
		*into = &spec.BuiltinChart{}
	}
}

func chart(v *value) spec.BuiltinChart {
	return spec.BuiltinChart{Install: true, Version: v.get("version").text()}
}

func (im *importer) carryManifest(entry *value) {
	if !entry.get("enable").onOr(true) {
		entry.leave("it is not enabled")
		return
	}
	if !entry.known() {
		return
	}
	m := spec.Manifest{
		Name: entry.get("name").text(), Source: entry.get("source").location(), Namespace: entry.get("namespace").text(),
		WaitForRollout: entry.get("wait_for_rollout").toggle(), ServerSideApply: entry.get("server_side_apply").toggle(),
	}
	content, vars := entry.get("content"), entry.get("template_vars")
	switch {
	case m.Source == "":
		m.Content = content.text()
		vars.leave("content is never a template")
	case manifest.IsURL(m.Source):
		vars.leave("the Toolkit does not read a URL as a template")
	default:
		m.TemplateVars = vars.mapping()
	}
	if m.Source != "" {
		content.leave("the source takes its place")
	}
	im.addManifest(entry, m)
}

func (im *importer) addManifest(origin *value, m spec.Manifest) {
	im.origins[fmt.Sprintf("apply_manifests[%d]", len(im.cluster.ApplyManifests))] = origin
	im.cluster.ApplyManifests = append(im.cluster.ApplyManifests, m)
}

// addObjects writes out, as a manifest, objects that a module makes by itself.
func (im *importer) addObjects(origin *value, name string, objects ...*unstructured.Unstructured) {
	var text strings.Builder
	if err := manifest.Encode(&text, objects); err != nil {
		origin.failf("%v", err)
	} else if len(objects) > 0 {
		im.addManifest(origin, spec.Manifest{Name: name, Content: text.String()})
	}
}

func (im *importer) carryAccount(account *value) {
	c := &im.cluster
	if !account.known() {
		return
	}
	if c.ServiceAccountAnnotations == nil {
		c.ServiceAccountAnnotations = map[string]spec.ServiceAccountBinding{}
	}
	im.origins["service_account_annotations."+account.key] = account
	c.ServiceAccountAnnotations[account.key] = spec.ServiceAccountBinding{
		Namespace: account.get("namespace").text(), GCPServiceAccountEmail: account.get("gcp_service_account_email").text(),
	}
}
