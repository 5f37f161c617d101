package queue

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// nodeTopology has nodes as its only level. Kueue gives jobs that ask for no topology to
// topology-aware flavors only in a queue that has no other kind, so the rest get this one.
const nodeTopology = "slipway-nodes"

// sliceTopology is TopologyName with the node pool as a level. A sub-block may hold several
// multi-host TPU slices, or part of one, so only this lets a job keep each of its slices in one pool.
const sliceTopology = "slipway-slices"

// subSliceTopology, followed by a TPU type, names the Topology of the parts of such a slice.
const subSliceTopology = "slipway-parts-of-"

// offer is a flavor of ours: the pools of one type that are obtained in one way.
type offer struct {
	base     string
	topology string
	pools    []Pool
}

// name differs by topology, which a flavor cannot change.
func (o offer) name() string {
	return o.base + map[string]string{TopologyName: "-tas", sliceTopology: "-tas", nodeTopology: "-nodes"}[o.topology]
}

func baseOf(flavor string) string {
	return strings.TrimSuffix(strings.TrimSuffix(flavor, "-tas"), "-nodes")
}

func (b *builder) baseName(p Pool) string {
	switch {
	case p.Pathways && slices.ContainsFunc(b.Pools, isCPUType):
		return PathwaysFlavor + "-" + p.MachineType
	case p.Pathways:
		return PathwaysFlavor
	case isCPUType(p):
		return p.MachineType
	case p.SubSlicing:
		return p.Shape.Name + "-parts"
	case p.Cube:
		return p.Shape.Accelerator + "-cubes"
	case p.AnyShape:
		return p.Shape.Accelerator + "-auto"
	case p.Queued:
		return p.Shape.Name + "-queued"
	}
	return p.Shape.Name
}

// offers groups pools into flavors, in the order in which jobs should try them: Pathways,
// CPU types, accelerators that are there, cubes that must be joined, and accelerators that must be ordered.
func (b *builder) offers(pools []Pool) []offer {
	byName := map[string][]Pool{}
	for _, p := range pools {
		byName[b.baseName(p)] = append(byName[b.baseName(p)], p)
	}
	var offers []offer
	for _, base := range slices.Sorted(maps.Keys(byName)) {
		o := offer{base: base, pools: byName[base]}
		if !slices.ContainsFunc(o.pools, func(p Pool) bool { return !b.wantsTAS(p) || b.barsTAS(p) != "" }) {
			o.topology = TopologyName
			if shape := o.pools[0].Shape; shape.Kind == catalog.TPU && shape.MultiHost() {
				o.topology = sliceTopology
			}
			if p := o.pools[0]; p.SubSlicing {
				o.topology = subSliceTopology + p.Shape.Name
			} else if p.Cube {
				o.topology = cubeTopology
			}
		}
		offers = append(offers, o)
	}
	rank := func(o offer) int {
		p := o.pools[0]
		return slices.Index([]bool{p.Pathways, isCPUType(p), !p.Queued && !p.Cube, p.Cube, true}, true)
	}
	slices.SortStableFunc(offers, func(x, y offer) int { return rank(x) - rank(y) })
	return offers
}

func (b *builder) askedTAS() bool { return b.TopologyAware != nil && *b.TopologyAware }

func (b *builder) wantsTAS(p Pool) bool {
	return !p.Pathways && (p.SubSlicing || p.Cube || b.askedTAS() || b.TopologyAware == nil && p.TopologyAware())
}

// growsOnDemand reports whether nodes come only once there are pods for them, which
// topology-aware scheduling would wait for in vain. The Pathways pool always has one node.
func growsOnDemand(p Pool) bool { return (p.Autoscales || p.Flex) && !p.Queued && !p.Pathways }

// barsTAS says why a pool cannot be scheduled by topology, if it cannot.
func (b *builder) barsTAS(p Pool) string {
	switch {
	case b.Release < WithTopology, b.Release < withSharedTAS && len(b.Teams) > 0, b.Release < withProvisionedTAS && p.Queued:
		return "Kueue " + b.Release.String() + " is too old for that here"
	case growsOnDemand(p):
		return "it has no nodes until a job is admitted; queued provisioning has no such limit"
	case !p.Dense && (!p.Queued || !p.TopologyAware()):
		return "GKE gives topology labels only to nodes that were placed compactly"
	}
	return ""
}

// flavorObject is the ResourceFlavor of an offer. Its taint keeps off the pods that do not
// tolerate it, which would otherwise overflow onto its cpu quota and then find no node.
func (b *builder) flavorObject(o offer) *object {
	p := o.pools[0]
	spec := kueue.ResourceFlavorSpec{NodeLabels: p.Shape.NodeLabels()}
	if p.AnyShape || p.Cube {
		delete(spec.NodeLabels, catalog.LabelTPUTopology)
		delete(spec.NodeLabels, catalog.LabelInstanceType)
	}
	if p.Pathways {
		spec.NodeLabels = map[string]string{catalog.LabelNodePool: p.Name}
		if o.base != PathwaysFlavor {
			spec.NodeLabels[catalog.LabelInstanceType] = p.MachineType // Turns away the jobs of CPU types.
		}
	}
	if taint, ok := p.Shape.Taint(); ok && b.file.get(kindFlavor, o.name()) == nil {
		spec.NodeTaints = []corev1.Taint{taint}
	}
	tolerate := func(key string) {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	if p.Queued {
		tolerate(catalog.LabelQueued)
	}
	if p.Shape.Arch == "arm64" {
		tolerate(corev1.LabelArchStable)
	}
	var taints []string
	for _, p := range o.pools {
		taints = append(taints, strings.Fields(p.Tolerate)...)
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(taints))) {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	if o.topology != "" {
		spec.TopologyName = new(kueue.TopologyReference(o.topology))
	}
	return kueueObject(kindFlavor, o.name(), &spec)
}

func topologyObject(name string) *object {
	levels := map[string][]string{
		TopologyName:  {catalog.LabelTopologyBlock, catalog.LabelTopologySubblock, catalog.LabelTopologyHost},
		sliceTopology: {catalog.LabelTopologyBlock, catalog.LabelNodePool, catalog.LabelTopologySubblock, catalog.LabelTopologyHost},
		cubeTopology:  {catalog.LabelTopologyBlock, catalog.LabelCube},
	}[name]
	if whole, ok := strings.CutPrefix(name, subSliceTopology); ok {
		shape, _ := catalog.Parse(whole)
		levels = []string{catalog.LabelNodePool}
		for _, part := range shape.SubSlices() {
			levels = append(levels, part.SubSliceLabel())
		}
	}
	var spec kueue.TopologySpec
	for _, label := range append(levels, corev1.LabelHostname) {
		spec.Levels = append(spec.Levels, kueue.TopologyLevel{NodeLabel: label})
	}
	return kueueObject(kindTopology, name, &spec)
}

// flavor returns the ResourceFlavor that a name will stand for, or nil.
func (b *builder) flavor(name string) *object {
	return cmp.Or(b.file.get(kindFlavor, name), b.live.get(kindFlavor, name), b.ours.get(kindFlavor, name))
}

func topologyOf(flavor *object) string { return field[string](flavor, "spec", "topologyName") }

func labelsOf(flavor *object) map[string]any {
	return field[map[string]any](flavor, "spec", "nodeLabels")
}

// selects reports whether a flavor's labels agree with a pool's nodes, and whether any of them is about
// the hardware or the pool. Labels that we know nothing of are taken to agree.
func selects(flavor *object, p Pool) (agrees, names bool) {
	for key, value := range labelsOf(flavor) {
		var has string
		switch key {
		case catalog.LabelNodePool:
			has = p.Name
		case catalog.LabelInstanceType:
			has = p.MachineType
		case catalog.LabelTPUAccelerator, catalog.LabelTPUTopology, catalog.LabelGPUAccelerator:
			has = p.Shape.NodeLabels()[key]
		default:
			continue
		}
		if value != has {
			return false, false
		}
		names = true
	}
	return true, names
}

// serves reports whether someone else's row is meant for a pool's jobs.
func (b *builder) serves(r *row, p Pool) bool {
	flavor := b.flavor(r.flavor)
	agrees, names := selects(flavor, p)
	switch c := r.cells[p.resource()]; {
	case !agrees || c == nil, p.accelerated() && p.Cube != b.joinsCubes(flavor):
		return false
	case p.Pathways:
		return labelsOf(flavor)[catalog.LabelNodePool] != nil
	case isCPUType(p):
		return names || !r.cells[tpu].positive() && !r.cells[gpu].positive()
	default:
		// With no quota of its own it may still borrow, unless it is plainly there for something else.
		return names || c.positive() || len(where(slices.Collect(maps.Values(r.cells)), (*cell).positive)) == 0
	}
}

// madeByXPK reports whether a flavor is the one that xpk made for a pool: cpu-user, or one such as 2xv6e-16.
// An auto-provisioned flavor names no topology, and its quota does not come from the pools.
func (b *builder) madeByXPK(name string, p Pool) bool {
	if p.Pathways {
		return name == PathwaysFlavor
	}
	count, deviceType, _ := strings.Cut(name, "x")
	if _, err := strconv.Atoi(count); err != nil || deviceType != p.Shape.DeviceType {
		return false
	}
	flavor := b.flavor(name)
	agrees, _ := selects(flavor, p)
	return flavor != nil && agrees && (p.Shape.Kind != catalog.TPU || p.Cube || labelsOf(flavor)[catalog.LabelTPUTopology] != nil)
}
