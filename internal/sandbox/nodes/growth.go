package nodes

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// growth is a plan to add VMs to pools so that pods have somewhere to go.
type growth struct {
	layout *layout
	pools  []*pool
	limits limits
	// request is the resize request to label new VMs with, if any.
	request string
	// held returns the members that count against a pool's maximum.
	held  func(*pool) []*member
	added map[*pool][]*member
}

func currentMembers(p *pool) []*member {
	return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.released })
}

// place finds the pod a node, adding one slice if it must, and reports whether it could.
func (g *growth) place(d *demand) bool {
	fits := g.layout.filter(d)
	if i := slices.IndexFunc(g.layout.nodes, fits); i >= 0 {
		g.layout.put(d, g.layout.nodes[i])
		return true
	}
	// Each slice of a TPU job wants a pool to itself, so TPUs are spread over
	// the pools. Other machines fill one pool first.
	slices.SortStableFunc(g.pools, func(a, b *pool) int {
		return cmp.Compare(len(g.added[a])*min(a.Type.TPUChips, 1), len(g.added[b])*min(b.Type.TPUChips, 1))
	})
	for _, p := range g.pools {
		members := slices.Concat(g.held(p), g.added[p])
		for _, zone := range p.Spec.Locations {
			slice := p.nextSlice(members, zone, g.request)
			if len(slice) == 0 || !fits(slice[0].node) || !g.limits.allow(g.layout.nodes, slice) {
				continue
			}
			if g.added == nil {
				g.added = map[*pool][]*member{}
			}
			g.added[p] = append(g.added[p], slice...)
			for _, m := range slice {
				g.layout.nodes = append(g.layout.nodes, m.node)
			}
			g.layout.put(d, slice[0].node)
			return true
		}
	}
	return false
}

// placeAll places every pod of a request, and reports whether it could.
func (g *growth) placeAll(sets []podSet) bool {
	for _, set := range sets {
		d := newDemand(set.pod)
		for range set.count {
			if !g.place(d) {
				return false
			}
		}
	}
	return true
}

func (g *growth) commit(now time.Time) {
	for p, members := range g.added {
		p.add(members, now)
	}
}

// podSet is a number of like pods.
type podSet struct {
	pod   *corev1.Pod
	count int
}
