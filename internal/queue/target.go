package queue

import (
	"cmp"
	"slices"

	"github.com/slipway-dev/slipway/internal/spec"
)

const defaultLocalQueue = Namespace + "/" + LocalQueueName

func target(local *object) string { return field[string](local, "spec", "clusterQueue") }

// mainQueue names the ClusterQueue that gets the pools' quota, and that multislice-queue should point at.
func (b *builder) mainQueue() string {
	var only string
	if locals := b.file.ofKind(kindLocalQueue); len(locals) == 1 && !b.isTeamQueue(target(locals[0])) {
		only = target(locals[0])
	}
	return cmp.Or(target(b.file.get(kindLocalQueue, defaultLocalQueue)), only, b.likeliest(b.file),
		target(b.live.get(kindLocalQueue, defaultLocalQueue)), b.likeliest(b.live), ClusterQueueName)
}

// likeliest returns the queue that is meant for the pools: it covers their resource, and it is
// the better for having a LocalQueue, then for having the usual name.
func (b *builder) likeliest(among *index) (name string) {
	best := 0
	for _, queue := range among.ofKind(kindClusterQueue) {
		score := 0
		for _, sign := range []bool{b.coversPools(queue), b.reachable(queue), queue.GetName() == ClusterQueueName} {
			if score *= 2; sign {
				score++
			}
		}
		if score > best && (b.coversPools(queue) || queue.GetName() == ClusterQueueName) && !b.isTeamQueue(queue.GetName()) {
			name, best = queue.GetName(), score
		}
	}
	return name
}

func (b *builder) coversPools(queue *object) bool {
	return slices.ContainsFunc(each[map[string]any](field[any](queue, "spec", "resourceGroups")), func(g map[string]any) bool {
		covered := each[string](g["coveredResources"])
		return slices.ContainsFunc(b.Pools, func(p Pool) bool { return !p.Pathways && slices.Contains(covered, p.resource()) })
	})
}

func (b *builder) reachable(queue *object) bool {
	return slices.ContainsFunc(slices.Concat(b.file.ofKind(kindLocalQueue), b.live.ofKind(kindLocalQueue)), func(local *object) bool {
		return target(local) == queue.GetName()
	})
}

func (b *builder) isTeamQueue(name string) bool {
	return field[string](b.live.get(kindClusterQueue, name), "metadata", "labels", LabelTeam) != "" ||
		slices.ContainsFunc(b.Teams, func(t spec.Team) bool { return TeamQueue(t.Name) == name })
}

// pinnedQueue names the ClusterQueue behind a multislice-queue that someone else made. A LocalQueue cannot be re-pointed.
func (b *builder) pinnedQueue() string {
	if live := b.live.get(kindLocalQueue, defaultLocalQueue); !generated(live) && b.file.get(kindLocalQueue, defaultLocalQueue) == nil {
		return target(live)
	}
	return ""
}
