package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/words"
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
	// Partial says that some jobs which may go first are not counted: those that could not be read, or that FairSharing ranks.
	Partial bool `json:"partial,omitempty"`
	// FairSharing says that only the jobs of its own LocalQueue are counted. Kueue ranks LocalQueues
	// by their recent use, which each admission changes, so the order between them cannot be known.
	FairSharing bool `json:"fair_sharing,omitempty"`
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
		for _, part := range settled(line, queues) {
			for i, w := range part {
				places[w.Owner().UID] = p.place(i, part, line)
			}
		}
	}
	return places
}

func (p Peers) place(i int, part, line []*Workload) *Place {
	shared := len(part) < len(line)
	return &Place{Position: i + 1, Of: len(part), Partial: p.Partial || shared, FairSharing: shared}
}

// settled splits a line into the parts whose order is known: all of it, or under admission fair sharing each LocalQueue's jobs.
// Kueue records a LocalQueue's use wherever that feature is configured, which even a user of one namespace can see.
func settled(line []*Workload, queues []kueue.LocalQueue) map[[2]string][]*Workload {
	if !slices.ContainsFunc(queues, func(q kueue.LocalQueue) bool {
		return q.Status.FairSharing != nil && q.Status.FairSharing.AdmissionFairSharingStatus != nil
	}) {
		return map[[2]string][]*Workload{{}: line}
	}
	parts := map[[2]string][]*Workload{}
	for _, w := range line {
		parts[w.localQueue()] = append(parts[w.localQueue()], w)
	}
	return parts
}

func (w *Workload) localQueue() [2]string { return [2]string{w.Metadata.Namespace, w.Spec.QueueName} }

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
		if cq := leadsTo[w.localQueue()]; cq != "" && w.waits() {
			lines[cq] = append(lines[cq], w)
		}
	}
	for _, line := range lines {
		// This is baseCompareFunc of Kueue's pkg/cache/queue, in which the job that is preempting keeps the head.
		slices.SortFunc(line, func(a, b *Workload) int {
			return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.joined().Compare(b.joined()), cmp.Compare(a.Metadata.UID, b.Metadata.UID))
		})
		if i := slices.IndexFunc(line, func(w *Workload) bool { return mentions(w.refusal(), preemptionClause) }); i > 0 {
			head := line[i]
			copy(line[1:], line[:i])
			line[0] = head
		}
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
	whole, i := s.line()
	if i < 0 {
		return e
	}
	line, own := whole, whole[i]
	for _, part := range settled(whole, s.Queues.LocalQueues) {
		if j := slices.Index(part, own); j >= 0 {
			line, i = part, j
		}
	}
	e.Place = s.Peers.place(i, line, whole)
	text := fmt.Sprintf("It has waited %s, and is number %d of %d in line at priority %d", s.since(s.Workload.joined()), i+1, len(line), s.Workload.Spec.Priority)
	if i > 0 {
		text += ", behind " + few(namesFrom(s.Job.Namespace, line[:i]))
	}
	if s.Peers.Partial {
		text += "; jobs of other namespaces are not counted"
	}
	e.note("%s", text)
	if e.Place.FairSharing {
		e.note("That leaves out %s of other LocalQueues. Admission fair sharing ranks those by their recent use, so which go first cannot be known", words.Count(len(whole)-len(line), "waiting job"))
	}
	if rivals := s.rivals(); rivals > 0 {
		e.note("That leaves out %s of other queues in its cohort. Kueue chooses between queues each time that quota is freed, so which go first cannot be known", words.Count(rivals, "waiting job"))
	}
	return e
}

// rivals counts the jobs that wait in the other ClusterQueues of the job's cohort.
func (s *Snapshot) rivals() (n int) {
	own := s.clusterQueue()
	for i := range s.Queues.ClusterQueues {
		if other := &s.Queues.ClusterQueues[i]; other.Name != own.Name && s.Queues.share(own, other) {
			n += int(other.Status.PendingWorkloads)
		}
	}
	return n
}

func namesFrom(namespace string, workloads []*Workload) []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.nameFrom(namespace)
	}
	return names
}
