package generate

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/workload"
)

func drawn(t *testing.T, size Size) (*generator, []*job) {
	t.Helper()
	g := &generator{random: seeded(), size: size}
	for _, k := range stocks() {
		shape, err := catalog.Parse(k.name)
		if err != nil {
			t.Fatal(err)
		}
		g.kinds = append(g.kinds, &machines{shape: shape, nodes: make([]*corev1.Node, k.count*size.tenths*shape.VMsPerSlice)})
	}
	for range size.teams() {
		g.teams = append(g.teams, &team{local: &kueue.LocalQueue{}})
	}
	return g, g.draw()
}

func TestLargeIsAsLargeAsItSaysAndTheSameEachTime(t *testing.T) {
	g, jobs := drawn(t, Large)
	waiters, busy := 0, 0
	for _, j := range jobs {
		if busy += len(j.nodes); j.state == waiting {
			waiters++
		}
	}
	if got, want := []int{busy, len(jobs), waiters, len(g.teams)}, []int{5000, 5000, 1000, 50}; !slices.Equal(got, want) {
		t.Errorf("got %v busy nodes, jobs, waiting jobs and teams, want %v", got, want)
	}
	if _, again := drawn(t, Large); !slices.EqualFunc(jobs, again, func(a, b *job) bool { return a.name == b.name }) {
		t.Error("a second draw differs")
	}
}

func TestEveryRunningJobHasOnePodForEachOfItsNodes(t *testing.T) {
	g, jobs := drawn(t, Tenth)
	for _, j := range jobs {
		js, err := workload.JobSet(g.submission(j), workload.Facts{Namespace: "team"})
		if err != nil {
			t.Fatal(err)
		}
		rj := js.Spec.ReplicatedJobs[0]
		if pods := int(rj.Replicas * *rj.Template.Spec.Parallelism); j.state == running && pods != len(j.nodes) {
			t.Errorf("%s has %d pods on %d nodes", j.name, pods, len(j.nodes))
		}
	}
}
