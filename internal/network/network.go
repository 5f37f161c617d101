// Package network plans the VPCs, subnets, firewall rules and Cloud NAT that a cluster owns.
// None of these has labels, so each says whose it is in its description.
package network

import (
	"path"

	"github.com/slipway-dev/slipway/internal/plan"
)

// EgressID is the step after which a cluster's private nodes can reach the internet.
const EgressID plan.ID = "egress"

// SubnetID is the step after which a subnet, given by name or path, is ready.
func SubnetID(subnet string) plan.ID { return plan.ID("subnet/" + path.Base(subnet)) }
