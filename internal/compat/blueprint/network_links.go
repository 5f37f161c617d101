package blueprint

import (
	"fmt"
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/gpu"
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
		return formulas{"additional_networks": func() cty.Value {
			return m.interfaces(m.input("network_interface_defaults").get("nic_type").textOr("GVNIC"))
		}}
	}
	outputs := formulas{"network_name": first("NETWORK"), "network_id": first(network), "network_self_link": first(api + network)}
	if m.kind() == rdmaVPCModule {
		outputs["subnetwork_interfaces_gke"] = func() cty.Value { return m.interfaces(m.input("nic_type").textOr("MRDMA")) }
		return outputs
	}
	outputs["subnetwork_name"], outputs["subnetwork_self_link"] = first("SUBNET"), first(api+"projects/PROJECT/regions/REGION/subnetworks/SUBNET")
	if m.kind() == vpcModule {
		outputs["instance_additional_networks"] = func() cty.Value { return m.interfaces(m.input("nic_type").textOr("GVNIC")) }
	}
	return outputs
}

// interfaces are entries for additional_networks, with the keys that the GKE modules read.
func (m *module) interfaces(kind string) cty.Value {
	var all []cty.Value
	for _, a := range m.attachments() {
		all = append(all, cty.ObjectVal(map[string]cty.Value{
			"network": cty.StringVal(a.Network), "subnetwork": cty.StringVal(a.Subnetwork), "nic_type": cty.StringVal(kind),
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

// nic is an entry of additional_networks.
type nic struct {
	spec.Attachment
	// kind is a nic_type, such as GVNIC or MRDMA.
	kind string
}

// carryInterfaces returns a module's additional_networks, and adds the networks that they are in.
func (im *importer) carryInterfaces(m *module) []nic {
	var all []nic
	for _, v := range m.listInput("additional_networks") {
		if v.known() {
			a := spec.Attachment{Network: im.resourceName(v.get("network")), Subnetwork: im.resourceName(v.get("subnetwork"))}
			// The modules demand every key of a VM's interface, and read only these.
			all, v.used = append(all, nic{a, v.get("nic_type").word()}), true
			im.carryNetwork(a.Network)
		}
	}
	return all
}

// carryNetworkObjects gives the cluster's additional_networks the names that the Toolkit does, since jobs ask for them by name.
func (im *importer) carryNetworkObjects(m *module) {
	names, nics := m.input("k8s_network_names"), im.carryInterfaces(m)
	var objects []*unstructured.Unstructured
	for _, kind := range []struct {
		name  string
		first int
	}{{"gvnic", 1}, {"rdma", 0}} {
		prefix, postfix := names.get(kind.name+"_prefix").text(), names.get(kind.name+"_postfix").text()
		if !names.given() {
			prefix = kind.name + "-"
		}
		index := names.get(kind.name + "_start_index").number(kind.first)
		for _, n := range nics {
			if strings.Contains(strings.ToLower(n.kind), kind.name) {
				objects = append(objects, gpu.NetworkObjects(fmt.Sprintf("%s%d%s", prefix, index, postfix), n.Attachment, kind.name == "rdma")...)
				index++
			}
		}
	}
	im.addObjects(m.entry, "pod-networks", objects...)
}
