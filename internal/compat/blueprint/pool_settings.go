package blueprint

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (im *importer) carryPoolSettings(m *module, p *spec.Pool, shape catalog.Shape) {
	p.HostMaintenance = m.input("host_maintenance_interval").word()
	p.Raw = m.poolFields()
	im.carryPlacement(m, p, shape)
	for _, n := range im.carryInterfaces(m) {
		p.AdditionalNetworks = append(p.AdditionalNetworks, n.Attachment)
	}
	// The switch is the pool's there and the cluster's here, so one pool that wants these is enough.
	install, addons := m.input("install_gpu_direct_manifests").onOr(true), &im.cluster.GPUAddons
	if strings.HasPrefix(shape.GPUDirect, "tcpx") && !spec.On(addons.NCCLPlugin) {
		addons.NCCLPlugin, addons.DeviceInjector = &install, &install
	}
	// With DRANET, as by default in a cluster file, GKE or slipway makes the GPUs' networks.
	dranet := m.input("enable_dranet")
	switch {
	case shape.Kind != catalog.GPU || !shape.NetworkProfile || p.AdditionalNetworks != nil:
		dranet.agrees(false)
	case !dranet.on():
		p.GPUNetworks = new(false)
	}

	im.carryGPUs(m, p, shape)
	if upgrade := m.input("auto_upgrade"); !upgrade.agrees(true) {
		upgrade.leave("slipway's clusters are on a release channel, which upgrades nodes")
	}
	m.input("auto_repair").agrees(p.Capacity != spec.Flex)
	m.input("threads_per_core").agrees(2)
	m.input("run_workload_script").agrees(false)
	m.input("enable_private_nodes").agrees(spec.On(im.cluster.Private))
}

// poolFields are the settings that are fields of GKE's NodePool and have no key of their own.
func (m *module) poolFields() spec.Raw {
	f := m.nodeFields("")
	f.flag("config.gcfsConfig.enabled", m.input("enable_gcfs"))
	f.number("config.ephemeralStorageLocalSsdConfig.localSsdCount", m.input("local_ssd_count_ephemeral_storage"))
	f.number("config.localNvmeSsdBlockConfig.localSsdCount", m.input("local_ssd_count_nvme_block"))
	f.labels("config.linuxNodeConfig.sysctls", m.input("linux_node_config").get("sysctls"))
	f.text("maxPodsConstraint.maxPodsPerNode", m.input("max_pods_per_node"))
	if seconds := m.input("max_run_duration").number(0); seconds > 0 {
		f.set("config.maxRunDuration", fmt.Sprintf("%ds", seconds))
	}
	var taints []fields
	for _, v := range m.input("taints").items() {
		taint := fields{}
		for _, key := range []string{"key", "value", "effect"} {
			taint.text(key, v.get(key))
		}
		taints = append(taints, taint)
		f.set("config.taints", taints)
	}
	return f
}

func (im *importer) carryPlacement(m *module, p *spec.Pool, shape catalog.Shape) {
	placement := m.input("placement_policy")
	compact, name := placement.get("type").word() == "COMPACT", placement.get("name").text()
	switch policy := im.policy(name); {
	case policy == nil:
		p.PlacementPolicy = name
	case shape.NeedsPolicy:
		p.PlacementPolicy, policy.carried = name, true
		policy.input("workload_policy").get("type").agrees("HIGH_THROUGHPUT")
		if topology := policy.input("workload_policy").get("accelerator_topology"); !topology.agrees(shape.Topology) {
			topology.leave("the topology of %s is %s", shape.Name, shape.Topology)
		}
		policy.input("project_id").agrees(im.cluster.Project)
		policy.input("region").agrees(spec.Region(im.cluster.Zone))
	default:
		policy.entry.leave("%s needs no policy of its own to be placed closely", shape.Name)
	}
	// A topology, a policy or flex-start places the machines already. Otherwise
	// the choice is written out where slipway's default might be another.
	if shape.Kind != catalog.TPU && !shape.NeedsPolicy && p.PlacementPolicy == "" && p.Capacity != spec.Flex && (compact || shape.TopologyAware) {
		p.Compact = &compact
	}
}

// policy returns the module that makes a resource policy, or nil if it has to exist already.
func (im *importer) policy(name string) *module {
	for _, m := range im.modules {
		var its string
		if name != "" && m.kind() == policyModule && im.attempt(func() { its = m.input("name").text() }) == nil && its == name {
			return m
		}
	}
	return nil
}

// policyOutputs leave out the random ending that the module gives a policy's name.
func (m *module) policyOutputs() formulas {
	workload := func(key string) *value { return m.input("workload_policy").get(key) }
	return formulas{
		"placement_policy": func() cty.Value {
			var placement, name string
			if workload("type").known() || m.input("group_placement_max_distance").number(0) > 0 {
				placement, name = "COMPACT", m.input("name").text()
			}
			return cty.ObjectVal(map[string]cty.Value{
				"type": textOrNull(placement), "name": textOrNull(name), "tpu_topology": textOrNull(workload("accelerator_topology").text()),
			})
		},
		"accelerator_topology_mode": func() cty.Value {
			mode := workload("accelerator_topology_mode")
			mode.leave("slipway does not set up dynamic slicing")
			return textOrNull(mode.text())
		},
	}
}
