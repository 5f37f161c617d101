package nodes

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const maxNodesPerZone = 1000

// pool is the VMs that a node pool should have. Fleet.mu guards it, except for
// registered, which writing guards.
type pool struct {
	machine.Pool
	opts    Options
	members []*member
	// stale says that members changed, or a write failed, since the last registration began.
	stale bool
	// emptySince is when an auto-provisioned pool was first seen with no members.
	emptySince time.Time

	writing    sync.Mutex
	registered map[string]*corev1.Node
}

// member is a VM with the Node that it should be.
type member struct {
	vm
	node *corev1.Node
	// added says that the autoscaler added the VM, and so may take it away.
	added bool
	// released says that the VM's request is over, so that another may have it.
	released bool
	lastUsed time.Time
}

func isQueued(p machine.Pool) bool {
	return p.Spec.QueuedProvisioning != nil && p.Spec.QueuedProvisioning.Enabled
}

// sliceSize is how many VMs come and go together: those of a multi-host TPU slice, or one.
func sliceSize(p machine.Pool) int {
	if p.Type.TPUChips == 0 {
		return 1
	}
	chips := 1
	for axis := range strings.SplitSeq(p.TPUTopology, "x") {
		n, _ := strconv.Atoi(axis) // the emulator has checked the topology
		chips *= n
	}
	return max(chips/p.Type.TPUChips, 1)
}

func (p *pool) newMember(v vm) *member { return &member{vm: v, node: newNode(p.opts, p.Pool, v)} }

// update takes on a new definition. What the autoscaler added stays, unless the size is set anew.
func (p *pool) update(to machine.Pool) {
	resized := to.NodesPerZone != p.NodesPerZone
	p.Pool = to
	p.remove(func(m *member) bool {
		return !slices.Contains(to.Spec.Locations, m.zone) || resized && m.index >= to.NodesPerZone
	})
	for _, m := range p.members {
		m.added = m.added && !resized
		m.node = newNode(p.opts, to, m.vm)
	}
	for _, zone := range to.Spec.Locations {
		taken := indexes(p.members, zone)
		for i := range to.NodesPerZone {
			if !taken[i] {
				p.members = append(p.members, p.newMember(vm{zone: zone, index: i}))
			}
		}
	}
	p.stale = true
}

// add lets new members take the place of released ones, whose Nodes, and so
// whose finished pods, then stay.
func (p *pool) add(members []*member, now time.Time) {
	names := map[string]bool{}
	for _, m := range members {
		m.added, m.lastUsed = true, now
		names[m.node.Name] = true
	}
	p.remove(func(m *member) bool { return m.released && (names[m.node.Name] || m.zone != members[0].zone) })
	p.members = append(p.members, members...)
	p.stale = true
}

func (p *pool) remove(doomed func(*member) bool) {
	before := len(p.members)
	p.members = slices.DeleteFunc(p.members, doomed)
	p.stale = p.stale || len(p.members) != before
}

// removeSlices is remove, except that a multi-host slice goes only as a whole.
func (p *pool) removeSlices(doomed func(*member) bool) {
	chosen := map[*member]bool{}
	for _, m := range p.members {
		if doomed(m) {
			chosen[m] = true
		}
	}
	if sliceSize(p.Pool) == 1 || len(chosen) == len(p.members) {
		p.remove(func(m *member) bool { return chosen[m] })
	}
}

// nextSlice returns the VMs by which the pool would next grow in a zone if it
// held the given members, or nil if its autoscaling limits leave no room.
func (p *pool) nextSlice(members []*member, zone, request string) []*member {
	limits := p.Spec.Autoscaling
	if limits == nil || !limits.Enabled {
		return nil
	}
	taken, size := indexes(members, zone), sliceSize(p.Pool)
	room := int(limits.MaxNodeCount) - len(taken)
	if limits.Autoprovisioned && limits.MaxNodeCount == 0 {
		room = maxNodesPerZone - len(taken) // the cluster's limits bound it
	}
	if limits.TotalMaxNodeCount > 0 {
		room = int(limits.TotalMaxNodeCount) - len(members)
	}
	// A multi-host pool is one slice, whatever its maximum says.
	if room < size || size > 1 && len(members) > 0 {
		return nil
	}
	var slice []*member
	for i := 0; len(slice) < size; i++ {
		if !taken[i] {
			slice = append(slice, p.newMember(vm{zone: zone, index: i, request: request}))
		}
	}
	return slice
}

func indexes(members []*member, zone string) map[int]bool {
	taken := make(map[int]bool, len(members))
	for _, m := range members {
		if m.zone == zone {
			taken[m.index] = true
		}
	}
	return taken
}
