package network

import (
	"fmt"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The MTUs that Google's guides give for GPUDirect-TCPX and TCPXO, and for RDMA.
const (
	tcpxMTU = 8244
	rdmaMTU = 8896
)

// ForGPUs returns the networks that a type's GPUs talk over, in the order of the node's
// interfaces. The names and ranges are xpk's. GKE makes those of GB200 machines itself.
func ForGPUs(cluster, zone string, shape catalog.Shape) []spec.Network {
	var networks []spec.Network
	add := func(name string, mtu int, subnet spec.Subnet, rule, from string) {
		networks = append(networks, spec.Network{
			Name: name, MTU: mtu, Subnets: []spec.Subnet{subnet},
			FirewallRules: []spec.FirewallRule{{Name: rule, Ranges: []string{from}, Allow: []string{"tcp:0-65535", "udp:0-65535", "icmp"}}},
		})
	}
	switch {
	case shape.GPUDirect == "tcpx":
		for i := 1; i <= 4; i++ {
			subnet := spec.Subnet{Name: fmt.Sprintf("%s-%s-sub-%d", cluster, spec.Region(zone), i), Range: fmt.Sprintf("192.168.%d.0/24", i)}
			add(fmt.Sprintf("%s-net-%d", cluster, i), tcpxMTU, subnet, fmt.Sprintf("%s-internal-%d", cluster, i), "192.168.0.0/16")
		}
	case shape.GPUDirect == "tcpxo":
		for i := range 8 {
			name := fmt.Sprintf("%s-gpunet-%d", cluster, i)
			subnet := spec.Subnet{Name: name + "-subnet", Range: fmt.Sprintf("192.169.%d.0/24", i)}
			add(name, tcpxMTU, subnet, name+"-internal", subnet.Range)
		}
	case shape.GPUDirect == "rdma" && !shape.NeedsPolicy:
		add(cluster+"-net-1", rdmaMTU, spec.Subnet{Name: cluster + "-sub-1", Range: "192.168.64.0/18"}, cluster+"-internal-1", "192.168.0.0/16")
		// The profile allows no firewall rules, and lets all traffic within the network through.
		rdma := spec.Network{Name: cluster + "-rdma-net", MTU: rdmaMTU, Profile: zone + "-vpc-roce"}
		for i := range 8 {
			rdma.Subnets = append(rdma.Subnets, spec.Subnet{Name: fmt.Sprintf("%s-rdma-sub-%d", cluster, i), Range: fmt.Sprintf("192.168.%d.0/21", 128+8*i)})
		}
		networks = append(networks, rdma)
	}
	return networks
}

// Attachments returns one interface for each subnet of the networks.
func Attachments(networks []spec.Network) []spec.Attachment {
	var all []spec.Attachment
	for _, n := range networks {
		for _, s := range n.Subnets {
			all = append(all, spec.Attachment{Network: n.Name, Subnetwork: s.Name})
		}
	}
	return all
}
