package blueprint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/spec"
)

// pathwaysMachineType is that of the gke-cluster module's CPU pool.
const pathwaysMachineType = "n4-standard-64"

// carryCluster returns the module that says which cluster this is: the first that
// makes or names one or, failing that, the first that has a cluster_id.
func (im *importer) carryCluster() *module {
	c := &im.cluster
	// The Toolkit installs nothing unasked, and slipway would.
	c.Kueue.Install, c.JobSet.Install = new(false), new(false)
	for _, m := range im.modules {
		if m.isCluster() {
			m.carried, c.MustExist = true, m.kind() == existingClusterModule
			c.Name, c.Project = m.clusterName(), im.from("project", m.requiredInput("project_id")).text()
			im.origins["name"], im.origins["cluster_id"] = m.entry, m.entry
			if !c.MustExist {
				im.carryClusterSettings(m)
			}
			return m
		}
	}
	for _, m := range im.modules {
		if m.kind() == kubectlApplyModule || m.kind() == nodePoolModule {
			im.carryClusterID(m)
			return m
		}
	}
	im.fail(spec.Invalidf("the blueprint has no GKE cluster: none of its modules is %s, %s or %s", clusterModule, existingClusterModule, kubectlApplyModule))
	return nil
}

func (m *module) isCluster() bool {
	return m.kind() == clusterModule || m.kind() == existingClusterModule
}

func (im *importer) carryClusterID(m *module) {
	c, id := &im.cluster, im.from("cluster_id", m.requiredInput("cluster_id"))
	if !id.known() {
		id.failf("the import must know which cluster this is for")
		return
	}
	var err error
	if c.Project, c.Zone, c.Name, err = clusterfile.ParseClusterID(id.text()); err != nil {
		id.failf("%v", err)
	}
	c.Project, c.MustExist = m.input("project_id").textOr(c.Project), true
}

// modulesOf returns the modules of a kind that belong to home's cluster.
func (im *importer) modulesOf(home *module, kind string) []*module {
	var found []*module
	for _, m := range im.modules {
		switch {
		case m.isCluster() && m != home:
			m.entry.leave("a cluster file holds one cluster, which is that of %s", home.id)
		case m.kind() != kind:
		case m.belongsTo(home):
			m.input("project_id").agrees(im.cluster.Project)
			found = append(found, m)
		default:
			m.entry.leave("it is for another cluster than that of %s", home.id)
		}
	}
	return found
}

func (m *module) belongsTo(home *module) bool {
	id := m.input("cluster_id")
	if clusters := m.providers("cluster_id"); id.node == nil && len(clusters) > 0 && clusters[0].isCluster() {
		return clusters[0] == home
	}
	ours := home.input("cluster_id")
	if home.isCluster() {
		ours = home.output("cluster_id")
	}
	return !id.given() || id.text() == ours.text()
}

func (m *module) clusterName() string {
	if m.kind() == existingClusterModule {
		return m.requiredInput("cluster_name").text()
	}
	var prefix string
	if m.input("prefix_with_deployment_name").onOr(true) {
		prefix = m.requiredInput("deployment_name").text()
	}
	return strings.Trim(prefix+"-"+m.input("name_suffix").text(), "-")
}

func (m *module) clusterOutputs() formulas {
	outputs := formulas{
		"cluster_id": func() cty.Value {
			return cty.StringVal(fmt.Sprintf("projects/%s/locations/%s/clusters/%s", m.requiredInput("project_id").text(), m.requiredInput("region").text(), m.clusterName()))
		},
		"gke_cluster_exists": func() cty.Value { return cty.True },
	}
	if m.kind() == clusterModule {
		outputs["enable_pathways_for_tpus"] = func() cty.Value { return cty.BoolVal(m.input("enable_pathways_for_tpus").on()) }
		outputs["namespace"] = func() cty.Value { return cty.StringVal(m.input("namespace").textOr("default")) }
	}
	return outputs
}

// settleZone finds the zone where no pool gave one, and checks it against the cluster's region.
func (im *importer) settleZone(home *module) {
	c := &im.cluster
	if !home.isCluster() {
		return
	}
	region := home.requiredInput("region")
	if !c.MustExist {
		im.placeIn(home.input("system_node_pool_zones"))
	}
	// Even a pool that is left behind says where the cluster is meant to be.
	for _, m := range im.modules {
		if c.Zone == "" && m.kind() == nodePoolModule && im.attempt(func() { m.input("zones").texts() }) == nil {
			im.placeIn(m.input("zones"))
		}
	}
	switch {
	case im.origins["zone"] != nil:
		home.input("zone").agrees(c.Zone)
	case c.MustExist && len(c.Pools) == 0:
		c.Zone = im.from("zone", region).text()
	default:
		c.Zone = im.from("zone", home.requiredInput("zone")).text()
	}
	if name := region.text(); name != "" && spec.CheckLocation(c.Zone) == nil && spec.Region(c.Zone) != spec.Region(name) {
		region.failf("the nodes' zone, %s, is not in %s", c.Zone, name)
	}
}

// placeIn takes the first zone that the blueprint names as the cluster's, and leaves any other behind.
func (im *importer) placeIn(zones *value) {
	c := &im.cluster
	named := zones.items()
	// Zones that are only waiting for a variable are no reason to ask for `zone` as well.
	if errors.As(zones.err, new(emptyVar)) {
		im.origins["zone"] = zones
	}
	for _, zone := range named {
		if c.Zone == "" || c.Zone == spec.Region(c.Zone) {
			c.Zone = im.from("zone", zone).text()
		} else if zone.text() != c.Zone {
			zone.leave("a cluster file has one zone, which is %s", c.Zone)
		}
	}
}

// carryPathways turns Pathways on if any module asks for it. The Toolkit has the switch in three
// places, for the CPU pool and for the queues; in a cluster file, both follow from one key.
func (im *importer) carryPathways() {
	c := &im.cluster
	hasTPUs := len(c.Pools) == 0 || slices.ContainsFunc(c.Pools, func(p spec.Pool) bool { return p.Shape().Kind == catalog.TPU })
	for _, m := range im.modules {
		if !m.carried || m.kind() != clusterModule && m.kind() != kubectlApplyModule {
			continue
		}
		switches := []*value{m.input("enable_pathways_for_tpus")}
		if m.kind() == kubectlApplyModule {
			switches = append(switches, m.input("kueue").get("enable_pathways_for_tpus"))
		}
		for _, pathways := range switches {
			switch {
			case !pathways.on():
			case !hasTPUs:
				pathways.leave(spec.NoTPUsForPathways)
			case m.kind() == clusterModule:
				c.Pathways, c.PathwaysMachineType = new(true), pathwaysMachineType
			default:
				c.Pathways = new(true)
			}
		}
	}
}
