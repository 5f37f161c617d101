package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Peers is the Workloads of a cluster.
type Peers struct {
	All []*Workload
	// Partial says that other namespaces could not be read.
	Partial bool
}

// Place is where a job stands among those that wait for one ClusterQueue's quota.
type Place struct {
	// Position counts from 1.
	Position int `json:"position"`
	Of       int `json:"of"`
	// Partial says that jobs of other namespaces are not counted.
	Partial bool `json:"partial,omitempty"`
}

func (p *Place) String() string {
	switch {
	case p == nil:
		return ""
	case p.Partial:
		return fmt.Sprintf("%d+", p.Position)
	}
	return fmt.Sprint(p.Position)
}

// Places returns the place of every job that is in line, by the job's UID.
func (p Peers) Places(queues []kueue.LocalQueue) map[types.UID]*Place {
	places := map[types.UID]*Place{}
	for _, line := range p.lines(queues) {
		for i, w := range line {
			places[w.Owner().UID] = &Place{i + 1, len(line), p.Partial}
		}
	}
	return places
}

// lines returns the waiting Workloads of each ClusterQueue, in the order in which Kueue tries them.
func (p Peers) lines(queues []kueue.LocalQueue) map[string][]*Workload {
	leadsTo := map[[2]string]string{}
	for _, q := range queues {
		if !Stopped(q.Spec.StopPolicy) {
			leadsTo[[2]string{q.Namespace, q.Name}] = string(q.Spec.ClusterQueue)
		}
	}
	lines := map[string][]*Workload{}
	for _, w := range p.All {
		if cq := leadsTo[[2]string{w.Metadata.Namespace, w.Spec.QueueName}]; cq != "" && w.waits() {
			lines[cq] = append(lines[cq], w)
		}
	}
	for _, line := range lines {
		// This is baseCompareFunc of Kueue's pkg/cache/queue.
		slices.SortFunc(line, func(a, b *Workload) int {
			return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.joined().Compare(b.joined()), cmp.Compare(a.Metadata.UID, b.Metadata.UID))
		})
	}
	return lines
}

// joined is when the Workload took its place. Two kinds of eviction send it to the back; preemption does not.
func (w *Workload) joined() time.Time {
	if c := cmp.Or(w.evictedFor(kueue.WorkloadEvictedByPodsReadyTimeout), w.evictedFor(kueue.WorkloadEvictedByAdmissionCheck)); c != nil {
		return c.LastTransitionTime.Time
	}
	return w.Metadata.CreationTimestamp.Time
}

// line returns the job's own line and its index there, or -1.
func (s *Snapshot) line() ([]*Workload, int) {
	cq := s.clusterQueue()
	if cq == nil {
		return nil, -1
	}
	line := s.Peers.lines(s.Queues.LocalQueues)[cq.Name]
	return line, slices.IndexFunc(line, func(w *Workload) bool { return w.Metadata.UID == s.Workload.Metadata.UID })
}

// inLine adds the job's place, and who is ahead of it.
func (s *Snapshot) inLine(e *Explanation) *Explanation {
	line, i := s.line()
	if i < 0 {
		return e
	}
	e.Place = &Place{i + 1, len(line), s.Peers.Partial}
	text := fmt.Sprintf("It has waited %s, and is number %d of %d in line at priority %d", s.since(s.Workload.joined()), i+1, len(line), s.Workload.Spec.Priority)
	if i > 0 {
		text += ", behind " + few(namesFrom(s.Job.Namespace, line[:i]))
	}
	if s.Peers.Partial {
		text += "; jobs of other namespaces are not counted"
	}
	return e.note("%s", text)
}

func namesFrom(namespace string, workloads []*Workload) []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.nameFrom(namespace)
	}
	return names
}
