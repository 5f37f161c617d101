// Package top is the live view of a cluster. Watches make snapshots, and a screen is a pure function of one.
package top

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Snapshot is a cluster at one moment.
type Snapshot struct {
	Cluster string            `json:"cluster"`
	Time    time.Time         `json:"time"`
	Pools   []Pool            `json:"pools"`
	Queues  []queuesync.Queue `json:"queues"`
	// Jobs is those that run, then the waiting line in order, then those that have ended, newest first.
	Jobs []workload.Status `json:"jobs"`
	// Unread says what is missing from the above, and why.
	Unread []string `json:"unread,omitempty"`

	// broken is when a watch last failed, if nothing has arrived since.
	broken time.Time
}

// Tally counts VMs or slices.
type Tally struct {
	Free      int `json:"free"`
	Busy      int `json:"busy"`
	Unhealthy int `json:"unhealthy"`
}

func (t Tally) total() int { return t.Free + t.Busy + t.Unhealthy }

// Pool is a node pool, and a count of its VMs.
type Pool struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Slice says that the VMs are one TPU slice, which is of use only as a whole.
	Slice bool `json:"slice"`
	Tally
	Jobs []string `json:"jobs,omitempty"`
}

// units counts a slice as one thing, in the state of its worst VM.
func (p Pool) units() Tally {
	switch {
	case !p.Slice || p.total() == 0:
		return p.Tally
	case p.Unhealthy > 0:
		return Tally{Unhealthy: 1}
	case p.Busy > 0:
		return Tally{Busy: 1}
	}
	return Tally{Free: 1}
}

// NewPool returns a pool with no VMs, from the labels that its nodes have or would have.
func NewPool(labels map[string]string) Pool {
	shape, _ := catalog.FromLabels(labels)
	p := Pool{Name: labels[catalog.LabelNodePool], Type: labels[catalog.LabelInstanceType], Slice: shape.Kind == catalog.TPU && shape.MultiHost()}
	if shape.Kind != catalog.CPU {
		p.Type = cmp.Or(shape.Name, p.Type)
	}
	return p
}

// node and pod hold only what is shown, so that thousands are cheap to keep.
type node struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []corev1.NodeCondition `json:"conditions"`
	} `json:"status"`
}

type objectMeta struct {
	Name            string                  `json:"name"`
	Labels          map[string]string       `json:"labels"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
}

func (n *node) healthy() bool {
	return !n.Spec.Unschedulable && kube.NodeReady(&corev1.Node{Status: corev1.NodeStatus{Conditions: n.Status.Conditions}})
}

type pod struct {
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		NodeName   string      `json:"nodeName"`
		Containers []container `json:"containers"`
	} `json:"spec"`
}

type container struct {
	Resources corev1.ResourceRequirements `json:"resources"`
}

// job names what keeps the pod's VM busy. It is empty for a server that holds no chips.
func (p *pod) job() string {
	m := p.Metadata
	if len(m.OwnerReferences) > 0 && m.OwnerReferences[0].Kind == "Job" {
		return cmp.Or(m.Labels[jobset.JobSetNameKey], m.OwnerReferences[0].Name)
	}
	for _, c := range p.Spec.Containers {
		if limits := c.Resources.Limits; !limits.Name(catalog.ResourceTPU, "").IsZero() || !limits.Name(catalog.ResourceGPU, "").IsZero() {
			return m.Name
		}
	}
	return ""
}

// tally sorts nodes into pools. Known adds the pools that have no nodes.
func tally(known []Pool, nodes []*node, pods []*pod) []Pool {
	jobsOn := map[string][]string{}
	for _, p := range pods {
		if job := p.job(); job != "" {
			jobsOn[p.Spec.NodeName] = append(jobsOn[p.Spec.NodeName], job)
		}
	}
	byName, sliceSize := map[string]Pool{}, map[string]int{}
	for _, n := range nodes {
		labels, jobs := n.Metadata.Labels, jobsOn[n.Metadata.Name]
		p, seen := byName[labels[catalog.LabelNodePool]]
		if !seen {
			if p = NewPool(labels); p.Slice {
				shape, _ := catalog.FromLabels(labels)
				sliceSize[p.Name] = shape.VMsPerSlice
			}
		}
		switch p.Jobs = append(p.Jobs, jobs...); {
		case !n.healthy():
			p.Unhealthy++
		case jobs != nil:
			p.Busy++
		default:
			p.Free++
		}
		byName[p.Name] = p
	}
	for _, p := range known {
		if _, seen := byName[p.Name]; !seen {
			byName[p.Name] = p
		}
	}
	pools := []Pool{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		p := byName[name]
		p.Unhealthy += max(sliceSize[name]-p.total(), 0) // A slice's missing VMs.
		p.Jobs = slices.Compact(slices.Sorted(slices.Values(p.Jobs)))
		pools = append(pools, p)
	}
	return pools
}

func waits(job workload.Status) bool {
	return job.State == workload.Queued || job.State == workload.Preempted
}

// inOrder is the order of Snapshot.Jobs.
func inOrder(a, b workload.Status) int {
	rank := func(job workload.Status) (int, int64) {
		switch {
		case job.State.Finished():
			return math.MaxInt, -job.Created.Unix()
		case job.Place != nil:
			return job.Place.Position, 0
		case waits(job), job.State == workload.Suspended:
			return math.MaxInt - 1, job.Created.Unix()
		}
		return 0, job.Created.Unix()
	}
	stageA, timeA := rank(a)
	stageB, timeB := rank(b)
	return cmp.Or(cmp.Compare(stageA, stageB), cmp.Compare(timeA, timeB), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
