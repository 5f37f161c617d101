package blueprint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/spec"
)

// maxInterfaces is more than any machine type has.
const maxInterfaces = 64

// attachments names the subnets that a network module offers to nodes. It reads no more than the names need.
func (m *module) attachments() []spec.Attachment {
	// named is a setting or, by default, the deployment's name with an ending.
	named := func(v *value, ending string) string {
		if name := v.text(); name != "" || v.err != nil {
			return name
		}
		return strings.ReplaceAll(m.requiredInput("deployment_name").text(), "_", "-") + ending
	}
	var all []spec.Attachment
	switch m.kind() {
	case existingVPCModule:
		network := m.input("network_name").textOr("default")
		all = append(all, spec.Attachment{Network: network, Subnetwork: m.input("subnetwork_name").textOr(network)})
	case vpcModule:
		subnet := m.input("subnetwork_name")
		if listed := m.input("subnetworks").items(); len(listed) > 0 {
			subnet = listed[0].get("subnet_name")
		}
		all = append(all, spec.Attachment{Network: named(m.input("network_name"), "-net"), Subnetwork: named(subnet, "-primary-subnet")})
	case multiVPCModule:
		prefix := strings.ReplaceAll(named(m.input("network_name_prefix"), ""), "_", "-")
		for i := range interfaceCount(m.input("network_count"), 4) {
			all = append(all, spec.Attachment{Network: fmt.Sprintf("%s-%d", prefix, i), Subnetwork: fmt.Sprintf("%s-%d-subnet", prefix, i)})
		}
	case rdmaVPCModule:
		template := m.input("subnetworks_template")
		network, prefix := named(m.input("network_name"), "-net"), named(template.get("name_prefix"), "-subnet")
		for i := range interfaceCount(template.get("count"), 8) {
			all = append(all, spec.Attachment{Network: network, Subnetwork: fmt.Sprintf("%s-%d", prefix, i)})
		}
	}
	return all
}

func interfaceCount(v *value, otherwise int) int {
	n := v.number(otherwise)
	if n < 1 || n > maxInterfaces {
		v.failf("%d is not between 1 and %d", n, maxInterfaces)
		return 1
	}
	return n
}

func (m *module) networkOutputs() formulas {
	first := func(format string) func() cty.Value {
		return func() cty.Value {
			a := m.attachments()[0]
			text := strings.NewReplacer("SUBNET", a.Subnetwork, "NETWORK", a.Network).Replace(format)
			if strings.Contains(format, "PROJECT") {
				text = strings.NewReplacer("PROJECT", m.requiredInput("project_id").text(), "REGION", m.requiredInput("region").text()).Replace(text)
			}
			return cty.StringVal(text)
		}
	}
	const api, network = "https://www.googleapis.com/compute/v1/", "projects/PROJECT/global/networks/NETWORK"
	if m.kind() == multiVPCModule {
		return formulas{"additional_networks": func() cty.Value { return m.interfaces("GVNIC") }}
	}
	outputs := formulas{"network_name": first("NETWORK"), "network_id": first(network), "network_self_link": first(api + network)}
	if m.kind() == rdmaVPCModule {
		outputs["subnetwork_interfaces_gke"] = func() cty.Value { return m.interfaces("MRDMA") }
		return outputs
	}
	outputs["subnetwork_name"], outputs["subnetwork_self_link"] = first("SUBNET"), first(api+"projects/PROJECT/regions/REGION/subnetworks/SUBNET")
	if m.kind() == vpcModule {
		outputs["instance_additional_networks"] = func() cty.Value { return m.interfaces("GVNIC") }
	}
	return outputs
}

// interfaces are entries for additional_networks, with the keys that a node pool heeds.
func (m *module) interfaces(nic string) cty.Value {
	var all []cty.Value
	for _, a := range m.attachments() {
		all = append(all, cty.ObjectVal(map[string]cty.Value{
			"network": cty.StringVal(a.Network), "subnetwork": cty.StringVal(a.Subnetwork), "nic_type": cty.StringVal(m.input("nic_type").textOr(nic)),
		}))
	}
	return cty.TupleVal(all)
}

// resourceName reads a name or a link. One in the cluster's project needs only its name.
func (im *importer) resourceName(v *value) string {
	link := v.text()
	_, rest, isLink := strings.Cut(link, "projects/")
	switch {
	case !isLink:
		return link
	case strings.HasPrefix(rest, im.cluster.Project+"/"):
		return path.Base(rest)
	}
	return "projects/" + rest
}

// carryInterfaces returns a module's additional_networks, and adds the networks that they are in.
func (im *importer) carryInterfaces(m *module) []spec.Attachment {
	var all []spec.Attachment
	for _, v := range m.listInput("additional_networks") {
		if v.known() {
			// The modules demand a VM interface's every key, and GKE takes only these two.
			a := spec.Attachment{Network: im.resourceName(v.get("network")), Subnetwork: im.resourceName(v.get("subnetwork"))}
			all, v.used = append(all, a), true
			im.carryNetwork(a.Network)
		}
	}
	return all
}

// checkInterfaces accounts for the cluster's additional_networks, which in a cluster file follow from the pools'.
func (im *importer) checkInterfaces(home *module) {
	if !home.isCluster() {
		return
	}
	for _, a := range im.carryInterfaces(home) {
		if !slices.ContainsFunc(im.cluster.Pools, func(p spec.Pool) bool { return slices.Contains(p.AdditionalNetworks, a) }) {
			home.input("additional_networks").leave("no pool is attached to %s, so the cluster gets no Network object for it", a.Subnetwork)
		}
	}
}
