package cloud

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const (
	rangesField = "cluster.ip_allocation_policy."
	// managedServices is the range that GKE gives Services outside any subnet.
	managedServices = "34.118.224.0/20"
	// chosenRanges is where GKE finds a range of a given size.
	chosenRanges = "10.0.0.0/9"
)

// nic is a VM's place in one network.
type nic struct{ network, subnet key }

// rangeRef names a secondary range.
type rangeRef struct {
	subnet key
	name   string
}

// footprint is what GKE made in Compute Engine for a cluster, and removes with it.
type footprint struct {
	networks, subnets []key
	ranges            []rangeRef
}

// forget removes a cluster, with what GKE made for it.
func (s *Server) forget(cl *cluster) {
	delete(s.clusters, cl.ref)
	for _, r := range cl.made.ranges {
		s.removeRange(r)
	}
	for _, k := range cl.made.subnets {
		delete(s.subnets.items, k)
	}
	for _, k := range cl.made.networks {
		delete(s.networks.items, k)
	}
}

// findNetwork returns the network that GKE or Filestore is given, by name or by path.
func (s *Server) findNetwork(project, given string) (key, *compute.Network, error) {
	k := referByName(given, networkCollection, key{project: project, location: global})
	if id, err := s.projectID(k.project); err == nil {
		k.project = id
	}
	network, err := s.networks.find(k)
	if err != nil {
		return k, nil, invalid("Network %q does not exist or is not ready: %v.", given, err)
	}
	return k, network, nil
}

// findSubnet returns a subnet that must be in a network and a region.
func (s *Server) findSubnet(network key, region, given string) (key, error) {
	k := referByName(given, subnetCollection, key{project: network.project, location: region})
	s.openRegion(network.project, region)
	subnet, err := s.subnets.find(k)
	switch {
	case err != nil:
		return k, invalid("Subnetwork %q does not exist or is not ready: %v.", given, err)
	case k.location != region || networkOf(k, subnet) != network:
		return k, invalid("Subnetwork %q is not in network %q and region %s.", given, network.name, region)
	}
	return k, nil
}

// connect puts a new cluster in its network. If it fails, forget undoes what it did.
func (s *Server) connect(cl *cluster) error {
	spec, region := cl.spec, regionOf(cl.ref.Location)
	config, ranges := ensure(&spec.NetworkConfig), ensure(&spec.IpAllocationPolicy)
	k, network, err := s.findNetwork(cl.ref.Project, cmp.Or(spec.Network, defaultNetwork))
	if err != nil {
		return err
	}
	cl.nic.network = k
	switch {
	case rdmaZone(network) != "":
		return barredByProfile(network, "a VM's first interface")
	case ranges.CreateSubnetwork:
		err = s.makeSubnet(cl)
	case spec.Subnetwork == "" && !network.AutoCreateSubnetworks:
		return invalid("Network %q uses manual subnets and requires specifying a subnetwork.", k.name)
	default: // an auto-mode network's subnets have its name
		cl.nic.subnet, err = s.findSubnet(k, region, cmp.Or(spec.Subnetwork, k.name))
	}
	if err != nil {
		return err
	}
	spec.Network, config.Network = k.name, k.path(networkCollection)
	spec.Subnetwork, config.Subnetwork = cl.nic.subnet.name, cl.nic.subnet.path(subnetCollection)
	if err := s.fillRanges(cl); err != nil {
		return err
	}
	return s.connectControlPlane(cl)
}

func (s *Server) makeSubnet(cl *cluster) error {
	ranges := cl.spec.IpAllocationPolicy
	k := key{cl.nic.network.project, regionOf(cl.ref.Location), cmp.Or(ranges.SubnetworkName, cl.ownName("subnet"))}
	switch {
	case cl.spec.Subnetwork != "":
		return invalid("A subnetwork cannot be specified together with create_subnetwork.")
	case s.subnets.items[k] != nil:
		return invalidField(rangesField+"subnetwork_name", k.name, "The subnetwork already exists.")
	}
	block, err := s.chooseRange(cl, rangesField+"node_ipv4_cidr_block", cmp.Or(ranges.NodeIpv4CidrBlock, "/22"))
	if err := cmp.Or(err, checkName(rangesField+"subnetwork_name", k.name, maxComputeName)); err != nil {
		return err
	}
	s.giveSubnet(k, cl.nic.network, block)
	cl.nic.subnet, cl.made.subnets = k, append(cl.made.subnets, k)
	return nil
}

// ownName is the name of something that GKE makes for the cluster. It is the
// same in every sandbox, so that two sandboxes' clusters can be compared.
func (cl *cluster) ownName(what string) string {
	return fmt.Sprintf("gke-%.30s-%s-%.4x", cl.ref.Name, what, sha256.Sum256([]byte(cl.ref.path())))
}

func (s *Server) fillRanges(cl *cluster) (err error) {
	spec, r := cl.spec, cl.spec.IpAllocationPolicy
	if r.ClusterSecondaryRangeName != "" && r.ClusterSecondaryRangeName == r.ServicesSecondaryRangeName {
		return invalid("Pods and Services cannot share the secondary range %q.", r.ClusterSecondaryRangeName)
	}
	pods, services := cmp.Or(r.ClusterIpv4CidrBlock, spec.ClusterIpv4Cidr), r.ServicesIpv4CidrBlock
	if pods, err = s.useRange(cl, rangesField+"cluster_ipv4_cidr_block", "pods", &r.ClusterSecondaryRangeName, pods, "/14"); err != nil {
		return err
	}
	if services == "" && r.ServicesSecondaryRangeName == "" {
		services = managedServices
	} else if services, err = s.useRange(cl, rangesField+"services_ipv4_cidr_block", "services", &r.ServicesSecondaryRangeName, services, "/20"); err != nil {
		return err
	}
	r.UseIpAliases, r.StackType = !r.UseRoutes, cmp.Or(r.StackType, "IPV4")
	r.ClusterIpv4CidrBlock, r.ClusterIpv4Cidr, spec.ClusterIpv4Cidr = pods, pods, pods
	r.ServicesIpv4CidrBlock, r.ServicesIpv4Cidr, spec.ServicesIpv4Cidr = services, services, services
	return nil
}

// useRange returns the addresses of the named secondary range of the cluster's
// subnet. With no name it adds a range, of the given block or else of the given size.
func (s *Server) useRange(cl *cluster, field, purpose string, name *string, given, size string) (string, error) {
	if *name == "" {
		*name = cl.ownName(purpose)
		return s.addRange(cl, field, *name, cmp.Or(given, size))
	}
	r, err := s.findRange(rangeRef{cl.nic.subnet, *name})
	if err == nil && given != "" && given != r {
		err = invalidField(field, given, "The secondary range %q is %s.", *name, r)
	}
	return r, err
}

func (s *Server) findRange(ref rangeRef) (string, error) {
	if r := secondaryRange(s.subnets.items[ref.subnet].value, ref.name); r != nil {
		return r.IpCidrRange, nil
	}
	return "", invalid("Secondary range %q does not exist in subnetwork %q.", ref.name, ref.subnet.name)
}

func (s *Server) addRange(cl *cluster, field, name, given string) (string, error) {
	subnet := s.subnets.items[cl.nic.subnet].value
	block, err := s.chooseRange(cl, field, given)
	if err != nil {
		return "", err
	}
	if secondaryRange(subnet, name) != nil {
		return "", invalid("Secondary range %q already exists in subnetwork %q.", name, subnet.Name)
	}
	subnet.SecondaryIpRanges = append(subnet.SecondaryIpRanges, &compute.SubnetworkSecondaryRange{RangeName: name, IpCidrRange: block.String()})
	subnet.Fingerprint, cl.made.ranges = newEtag(), append(cl.made.ranges, rangeRef{cl.nic.subnet, name})
	return block.String(), nil
}

func (s *Server) removeRange(r rangeRef) {
	subnet := s.subnets.items[r.subnet].value // a subnet outlives the clusters in it
	subnet.SecondaryIpRanges = slices.DeleteFunc(subnet.SecondaryIpRanges,
		func(other *compute.SubnetworkSecondaryRange) bool { return other.RangeName == r.name })
	subnet.Fingerprint = newEtag()
}

// chooseRange turns a size such as "/14" into a range that is free in the cluster's network, and checks one given in full.
func (s *Server) chooseRange(cl *cluster, field, given string) (netip.Prefix, error) {
	claims := s.rangesIn(cl.nic.network, key{})
	if size, ok := strings.CutPrefix(given, "/"); ok {
		bits, _ := strconv.Atoi(size) // no range has the size 0
		block, ok := freeRange(chosenRanges, bits, claims)
		if !ok {
			return block, invalidField(field, given, "Network %q has no free range of that size.", cl.nic.network.name)
		}
		given = block.String()
	}
	return checkRange(field, given, claims)
}

// connectControlPlane checks where a private cluster's control plane has its address.
func (s *Server) connectControlPlane(cl *cluster) (err error) {
	const field = "cluster.private_cluster_config.master_ipv4_cidr_block"
	private, ip := read(cl.spec.PrivateClusterConfig), cl.spec.ControlPlaneEndpointsConfig.IpEndpointsConfig
	given := cmp.Or(ip.PrivateEndpointSubnetwork, private.PrivateEndpointSubnetwork)
	switch block := private.MasterIpv4CidrBlock; {
	case block != "" && given != "":
		return invalidField(field, block, "It cannot be specified together with a private endpoint subnetwork.")
	case block != "" && !strings.HasSuffix(block, "/28"):
		return invalidField(field, block, "Must be a /28.")
	case block != "":
		_, err = s.chooseRange(cl, field, block)
	case given != "":
		cl.endpointSubnet, err = s.findSubnet(cl.nic.network, regionOf(cl.ref.Location), given)
		ip.PrivateEndpointSubnetwork = cl.endpointSubnet.path(subnetCollection)
	}
	return err
}
