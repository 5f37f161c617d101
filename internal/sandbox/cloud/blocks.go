package cloud

import (
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const (
	blockCollection    = "reservationBlocks"
	subBlockCollection = "reservationSubBlocks"
	maxSubBlocks       = 10_000
)

// subBlock is the smallest part of a dense reservation that a pool can ask for.
type subBlock struct {
	block, name string
	vms         int
	degraded    bool
}

// aim is the part of a reservation that a pool or a request names. An empty name stands for any.
type aim struct{ block, subBlock string }

// divide shares a reservation's VMs out evenly.
func divide(r Reservation) ([]*subBlock, error) {
	each := max(r.SubBlocks, 1)
	switch {
	case r.Blocks < 0 || r.SubBlocks < 0 || r.Blocks > maxSubBlocks/each:
		return nil, fmt.Errorf("a reservation has between 0 and %d sub-blocks in all", maxSubBlocks)
	case r.Blocks == 0 && r.SubBlocks+len(r.Degraded) > 0:
		return nil, fmt.Errorf("reservation %s has sub-blocks only if it has blocks; give --blocks", r.Name)
	case r.Blocks > 0 && r.VMs%(r.Blocks*each) != 0:
		return nil, fmt.Errorf("%d VMs do not divide evenly among %d sub-blocks", r.VMs, r.Blocks*each)
	}
	var parts []*subBlock
	for i := range r.Blocks * each {
		block := fmt.Sprintf("block-%d", i/each)
		name := fmt.Sprintf("%s-sub-%d", block, i%each)
		parts = append(parts, &subBlock{block, name, r.VMs / (r.Blocks * each), slices.Contains(r.Degraded, name)})
	}
	for _, name := range r.Degraded {
		if !slices.ContainsFunc(parts, func(b *subBlock) bool { return b.name == name }) {
			return nil, fmt.Errorf("no sub-block is called %q; they run from %s to %s", name, parts[0].name, parts[len(parts)-1].name)
		}
	}
	return parts, nil
}

// parseAim splits R[/reservationBlocks/B[/reservationSubBlocks/S]].
func parseAim(value string) (reservation string, a aim) {
	reservation, rest, _ := strings.Cut(value, "/"+blockCollection+"/")
	a.block, a.subBlock, _ = strings.Cut(rest, "/"+subBlockCollection+"/")
	return reservation, a
}

func (r *reservation) within(a aim) []*subBlock {
	return slices.DeleteFunc(slices.Clone(r.parts), func(b *subBlock) bool {
		return a.block != "" && b.block != a.block || a.subBlock != "" && b.name != a.subBlock
	})
}

// seated counts the VMs in each sub-block.
func (s *Server) seated() map[*subBlock]int {
	used := map[*subBlock]int{}
	for _, cl := range s.clusters {
		for _, p := range cl.pools {
			for _, b := range p.heldSeats() {
				used[b]++
			}
		}
	}
	return used
}

func (p *pool) heldSeats() []*subBlock { return slices.Clip(p.seats[:min(len(p.seats), p.vms)]) }

// freeSeats returns a sub-block for each VM that a pool could add, up to a number. A degraded one has none to give.
func (s *Server) freeSeats(p *pool, wanted int) (seats []*subBlock) {
	used := s.seated()
	for _, b := range p.reservation.within(p.aim) {
		if !b.degraded {
			seats = append(seats, slices.Repeat([]*subBlock{b}, min(b.vms-used[b], wanted-len(seats)))...)
		}
	}
	return seats
}

// onBlocks serves the methods for blocks and sub-blocks, whose paths go on from a reservation's.
func (s *Server) onBlocks(h func(c *call, r *reservation, parts []*subBlock) (any, error)) handler {
	return inZone(func(c *call, k key) (any, error) {
		r := s.reservations[k]
		if r == nil {
			return nil, k.missing(reservationCollection)
		}
		names := append(slices.Clone(c.args[3:]), "", "")
		parts := r.within(aim{names[0], names[1]})
		if len(parts) == 0 && names[0] != "" {
			_, path, _ := strings.Cut(c.request.URL.Path, "/projects/")
			return nil, notFound("The resource 'projects/%s' was not found", path)
		}
		return h(c, r, parts)
	})
}

func health(degraded bool) string {
	if degraded {
		return "DEGRADED"
	}
	return "HEALTHY"
}

func (r *reservation) blockLink(block string) string {
	return computeURL + r.key().path(reservationCollection) + "/" + blockCollection + "/" + block
}

func (r *reservation) viewBlock(parts []*subBlock, used map[*subBlock]int) *compute.ReservationBlock {
	info := &compute.ReservationBlockHealthInfo{}
	out := &compute.ReservationBlock{
		Kind: "compute#reservationBlock", Name: parts[0].block, Status: ready, CreationTimestamp: r.created,
		Zone: computeURL + r.key().scope(), SelfLink: r.blockLink(parts[0].block),
		ReservationSubBlockCount: int64(len(parts)), HealthInfo: info, ForceSendFields: []string{"InUseCount"},
	}
	for _, b := range parts {
		out.Count += int64(b.vms)
		out.InUseCount += int64(used[b])
		out.ReservationSubBlockInUseCount += int64(min(used[b], 1))
		if b.degraded {
			info.DegradedSubBlockCount++
		}
	}
	info.HealthySubBlockCount, info.HealthStatus = int64(len(parts))-info.DegradedSubBlockCount, health(info.DegradedSubBlockCount > 0)
	return out
}

func (r *reservation) viewSubBlock(b *subBlock, used map[*subBlock]int) *compute.ReservationSubBlock {
	info := &compute.ReservationSubBlockHealthInfo{HealthStatus: health(b.degraded), HealthyHostCount: int64(b.vms)}
	if b.degraded {
		info.HealthyHostCount, info.DegradedHostCount = 0, int64(b.vms)
	}
	return &compute.ReservationSubBlock{
		Kind: "compute#reservationSubBlock", Name: b.name, Status: ready, CreationTimestamp: r.created,
		Zone: computeURL + r.key().scope(), SelfLink: r.blockLink(b.block) + "/" + subBlockCollection + "/" + b.name,
		Count: int64(b.vms), InUseCount: int64(used[b]), HealthInfo: info, ForceSendFields: []string{"InUseCount"},
	}
}

func (s *Server) getBlock(_ *call, r *reservation, parts []*subBlock) (any, error) {
	return &compute.ReservationBlocksGetResponse{Resource: r.viewBlock(parts, s.seated())}, nil
}

func (s *Server) getSubBlock(_ *call, r *reservation, parts []*subBlock) (any, error) {
	return &compute.ReservationSubBlocksGetResponse{Resource: r.viewSubBlock(parts[0], s.seated())}, nil
}

func (s *Server) listBlocks(c *call, r *reservation, parts []*subBlock) (any, error) {
	blocks, used := map[key][]*subBlock{}, s.seated()
	for _, b := range parts {
		k := key{r.Project, r.Zone, b.block}
		blocks[k] = append(blocks[k], b)
	}
	return computeList(c, "compute#reservationBlock", blocks, func(_ key, parts []*subBlock) any { return r.viewBlock(parts, used) })
}

func (s *Server) listSubBlocks(c *call, r *reservation, parts []*subBlock) (any, error) {
	byKey, used := map[key]*subBlock{}, s.seated()
	for _, b := range parts {
		byKey[key{r.Project, r.Zone, b.name}] = b
	}
	return computeList(c, "compute#reservationSubBlock", byKey, func(_ key, b *subBlock) any { return r.viewSubBlock(b, used) })
}
