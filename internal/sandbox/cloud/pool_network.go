package cloud

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	networkField = "node_pool.network_config."
	maxNICs      = 10
)

// extraNICs is how many interfaces a machine type has beyond its first: gVNIC ones, and RDMA ones.
func extraNICs(t machine.Type) (gvnic, rdma int) {
	switch {
	case t.Name == "a3-highgpu-8g":
		return 4, 0
	case t.Name == "a3-megagpu-8g":
		return 8, 0
	case t.Name == "a3-ultragpu-8g" || t.Family == "a4":
		return 1, 8
	case t.Family == "a4x":
		return 1, 4
	case t.Family == "ct6e" && t.TPUChips >= 4:
		return 2, 0
	}
	return 0, 0
}

// connectPool finds a new pool's networks and pod ranges, none of which can change later.
func (s *Server) connectPool(p *pool) error {
	cl, config := p.cluster, p.Spec.NetworkConfig
	p.nics = []nic{cl.nic}
	switch profile := config.AcceleratorNetworkProfile; {
	case profile != "" && profile != "auto":
		return invalidField(networkField+"accelerator_network_profile", profile, "The only valid value is \"auto\".")
	case len(config.AdditionalNodeNetworkConfigs)+len(config.AdditionalPodNetworkConfigs) > 0 && !cl.spec.NetworkConfig.EnableMultiNetworking:
		return invalid("Additional networks require a cluster with multi-networking enabled.")
	case len(config.AdditionalNodeNetworkConfigs) >= maxNICs:
		return invalid("A node has at most %d network interfaces.", maxNICs)
	case profile == "auto" && len(config.AdditionalNodeNetworkConfigs) == 0:
		s.makeAcceleratorNetworks(p)
	}
	for _, extra := range config.AdditionalNodeNetworkConfigs {
		if err := s.attach(p, extra); err != nil {
			return err
		}
	}
	for _, extra := range config.AdditionalPodNetworkConfigs {
		if err := s.attachPods(p, extra); err != nil {
			return err
		}
	}
	return s.fillPodRange(p)
}

// attach gives the pool's VMs one more interface, by the rules of "Multiple network interfaces".
func (s *Server) attach(p *pool, extra *container.AdditionalNodeNetworkConfig) error {
	const field = networkField + "additional_node_network_configs"
	ref := p.cluster.ref
	k, network, err := s.findNetwork(ref.Project, extra.Network)
	if err != nil {
		return err
	}
	subnet, err := s.findSubnet(k, regionOf(ref.Location), extra.Subnetwork)
	if err != nil {
		return err
	}
	zone := rdmaZone(network)
	switch _, rdma := extraNICs(p.Type); {
	case zone != "" && rdma == 0:
		return invalidField(field, extra.Network, "Machine type %s has no RDMA interfaces.", p.Type.Name)
	case zone != "" && !slices.Equal(p.Spec.Locations, []string{zone}):
		return barredByProfile(network, "VMs outside "+zone)
	}
	for _, other := range p.nics {
		if other.network == k && zone == "" {
			return invalidField(field, extra.Network, "Each interface of a node must be in a network of its own.")
		}
		if s.primaryRange(other.subnet).Overlaps(s.primaryRange(subnet)) {
			return invalidField(field, extra.Subnetwork, "Its range overlaps that of subnetwork %q, which the node is also in.", other.subnet.name)
		}
	}
	p.nics = append(p.nics, nic{k, subnet})
	return nil
}

func (s *Server) primaryRange(subnet key) netip.Prefix {
	return netip.MustParsePrefix(s.subnets.items[subnet].value.IpCidrRange)
}

func (s *Server) attachPods(p *pool, extra *container.AdditionalPodNetworkConfig) error {
	if extra.NetworkAttachment != "" {
		return notEmulated("network attachments")
	}
	i := slices.IndexFunc(p.nics, func(n nic) bool {
		return extra.Subnetwork == "" || referByName(extra.Subnetwork, subnetCollection, n.subnet) == n.subnet
	})
	if i < 0 {
		return invalidField(networkField+"additional_pod_network_configs", extra.Subnetwork, "The pool's nodes are not in this subnetwork.")
	}
	r := rangeRef{p.nics[i].subnet, extra.SecondaryPodRange}
	p.ranges = append(p.ranges, r)
	_, err := s.findRange(r)
	return err
}

func (s *Server) fillPodRange(p *pool) (err error) {
	cl, config := p.cluster, p.Spec.NetworkConfig
	if config.CreatePodRange {
		config.PodRange = cmp.Or(config.PodRange, cl.ownName("pods-"+randomHex(4)))
		config.PodIpv4CidrBlock, err = s.addRange(cl, networkField+"pod_ipv4_cidr_block", config.PodRange, cmp.Or(config.PodIpv4CidrBlock, "/14"))
	} else {
		config.PodRange = cmp.Or(config.PodRange, cl.spec.IpAllocationPolicy.ClusterSecondaryRangeName)
		config.PodIpv4CidrBlock, err = s.findRange(rangeRef{cl.nic.subnet, config.PodRange})
	}
	p.ranges = append(p.ranges, rangeRef{cl.nic.subnet, config.PodRange})
	return err
}

// disconnectPool removes the pod range that GKE made for a pool which is gone, unless another pool has joined it.
func (s *Server) disconnectPool(p *pool) {
	config, made := p.Spec.NetworkConfig, &p.cluster.made
	r := rangeRef{p.cluster.nic.subnet, config.PodRange}
	if config.CreatePodRange && s.rangeUser(r) == "" {
		s.removeRange(r)
		made.ranges = slices.DeleteFunc(made.ranges, func(other rangeRef) bool { return other == r })
	}
}

// makeAcceleratorNetworks does what the profile "auto" asks: GKE makes a subnet for
// each of the machine's interfaces. A cluster's pools share them. The names are the sandbox's own.
func (s *Server) makeAcceleratorNetworks(p *pool) {
	cl, config, zone := p.cluster, p.Spec.NetworkConfig, p.Spec.Locations[0]
	taken := []claim{{block: s.primaryRange(cl.nic.subnet)}}
	gvnic, rdma := extraNICs(p.Type)
	for i := range gvnic + rdma {
		name, value := fmt.Sprintf("anp-%d", i), &compute.Network{Mtu: 8896}
		network := key{cl.ref.Project, global, cl.ownName(name)}
		if i >= gvnic {
			rdmaName := "rdma" + zone[len(regionOf(zone)):]
			name, network.name = fmt.Sprintf("%s-%d", rdmaName, i), cl.ownName(rdmaName)
			value.NetworkProfile = computeURL + key{cl.ref.Project, global, zone + roceSuffix}.path(profileCollection)
		}
		subnet := key{cl.ref.Project, regionOf(zone), cl.ownName(name)}
		block, _ := freeRange("240.0.0.0/5", 20, taken) // there are 32,768 of them
		taken = append(taken, claim{block: block})
		s.networks.give(network, fillNetwork(value))
		s.giveSubnet(subnet, network, block)
		cl.made.networks, cl.made.subnets = append(cl.made.networks, network), append(cl.made.subnets, subnet)
		config.AdditionalNodeNetworkConfigs = append(config.AdditionalNodeNetworkConfigs,
			&container.AdditionalNodeNetworkConfig{Network: network.name, Subnetwork: subnet.name})
	}
}
