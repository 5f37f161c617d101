package queue

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Settings are the choices about queues that outlast the command that made them.
type Settings struct {
	Teams       []spec.Team        `json:"teams,omitempty"`
	CPULimit    *resource.Quantity `json:"cpu_limit,omitempty"`
	MemoryLimit *resource.Quantity `json:"memory_limit,omitempty"`
	// TopologyAware is nil for each pool's default.
	TopologyAware *bool `json:"topology_aware,omitempty"`
}

// Input is everything that the queues depend on. Build changes none of it.
type Input struct {
	Settings
	Pools []Pool
	// Objects are those of a Config.
	Objects []*object
	// Recalled says that Objects are from an earlier run, and give way to later edits.
	Recalled bool
	// Live is the cluster's Kueue objects, in any API version, and its PriorityClasses.
	Live    []*object
	Release Release
}

// Result is the queues as they should be.
type Result struct {
	Wants []kube.Want
	// Stale are live objects that slipway made up and no longer needs.
	Stale []*object
	// Replaced are live objects that differ from what is wanted in a field that cannot change.
	Replaced []*object
	// LastTopological are the Stale flavors whose pools should be scheduled by network topology, and no longer will be.
	LastTopological []*object
	// Overruled are the limits that quotas of the user's own exceed.
	Overruled spec.Problems
	// Contested names the ClusterQueues in which a live quota differs from what the user's file states.
	Contested []string
	// Topological are the flavors in use that have a topology.
	Topological []Topological
	Notes       []string
}

type builder struct {
	Input
	// ours is the flavors that we could make, and wanted is what is in result.Wants.
	file, live, ours, wanted *index
	// plainChecks names the live queues that list their checks in v1beta1's older way.
	plainChecks []string
	// ordered gives, for a ProvisioningRequestConfig, the resources of the queued pools that depend on it.
	ordered map[string][]string
	// rows gives a flavor's rows in the queues that are wanted.
	rows   map[string][]*row
	result Result
}

// Build merges what the pools and teams need with the user's objects and the live ones.
// Building again on the outcome changes nothing. Its error is spec.Problems.
func Build(in Input) (*Result, error) {
	b := &builder{Input: in, file: newIndex(in.Objects), live: newIndex(nil), ours: newIndex(nil), wanted: newIndex(nil), ordered: map[string][]string{}, rows: map[string][]*row{}}
	for _, o := range in.Live {
		if o.GetKind() == kindClusterQueue {
			if len(field[[]any](o, "spec", "admissionChecks")) > 0 {
				b.plainChecks = append(b.plainChecks, o.GetName())
			}
			o = o.DeepCopy()
			modernize(o)
		}
		b.live.add(o)
	}
	// The user's queues may name these flavors and leave it to us to define them.
	for _, o := range b.offers(in.Pools) {
		b.offer(o)
	}
	b.wantQueues()
	b.wantTheRest()
	b.fence()
	b.review()
	err := b.validate()
	b.translate()
	return &b.result, err
}

func (b *builder) offer(o offer) {
	if b.ours.get(kindFlavor, o.name()) == nil {
		b.ours.add(b.flavorObject(o))
	}
}

func (b *builder) wantQueues() {
	main := b.newDraft(b.mainQueue())
	unserved := main.match()
	// The user's other queues keep their accelerators, and get only what their jobs would wait for in vain.
	for _, queue := range b.file.ofKind(kindClusterQueue) {
		name := queue.GetName()
		if name == main.name || name == b.pinnedQueue() || b.isTeamQueue(name) {
			continue
		}
		d := b.newDraft(name)
		lacks := d.match()
		if has := where(b.Pools, func(p Pool) bool { return p.accelerated() && !slices.Contains(lacks, p) }); len(has) > 0 {
			d.provide(where(lacks, func(p Pool) bool { return p.Pathways && slices.ContainsFunc(has, isTPU) }))
			unserved = where(unserved, func(p Pool) bool { return !slices.Contains(has, p) })
		} else {
			d.keepAddedResources()
			d.fill(b.quota)
		}
		b.wantQueue(d, b.queueDefaults(d))
	}
	if pinned := b.pinnedQueue(); pinned != "" && pinned != main.name && !b.isTeamQueue(pinned) {
		d := b.newDraft(pinned)
		d.provide(d.match())
		b.wantQueue(d, b.queueDefaults(d))
		b.notef("%s points at ClusterQueue %s and cannot be re-pointed, so both that queue and %s admit jobs to the same nodes; delete the LocalQueue and run this again to have one queue",
			defaultLocalQueue, pinned, main.name)
	}
	main.provide(unserved)
	queue := b.queueDefaults(main)
	if len(b.Teams) > 0 {
		cohort := cmp.Or(b.cohortOf(main.name), teamCohort)
		set(queue, cohort, "spec", "cohortName")
		b.shareOut(main, cohort)
	}
	b.wantQueue(main, queue)
	if b.pinnedQueue() == "" {
		b.want(localQueue(Namespace, main.name))
		b.reviewSwitch(main.name)
	}
}

// cohortOf returns the cohort that the user or someone else has put a queue in.
func (b *builder) cohortOf(name string) string {
	live := field[string](b.live.get(kindClusterQueue, name), "spec", "cohortName")
	if live == teamCohort {
		live = ""
	}
	return cmp.Or(field[string](b.file.get(kindClusterQueue, name), "spec", "cohortName"), live)
}

// queueDefaults returns what a queue has unless the user says otherwise. One that someone else made gets nothing.
func (b *builder) queueDefaults(d *draft) *object {
	var defaults kueue.ClusterQueueSpec
	file, live := b.file.get(kindClusterQueue, d.name), b.live.get(kindClusterQueue, d.name)
	if file != nil || live == nil || generated(live) || d.wrote.Defaults {
		d.defaulted = true
		defaults.NamespaceSelector = &metav1.LabelSelector{} // With none, a queue admits nothing.
		// Preemption used to make a topology-aware queue inactive.
		if (file == nil || d.name == ClusterQueueName) && (b.Release >= withSharedTAS || !slices.ContainsFunc(d.groups.rows(), d.hasTopology)) {
			defaults.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
		}
	}
	return kueueObject(kindClusterQueue, d.name, &defaults)
}

func (b *builder) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.result.Notes, note) {
		b.result.Notes = append(b.result.Notes, note)
	}
}
