package queue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// teamCohort is the cohort of teams whose main queue is in none.
const teamCohort = "slipway"

// TeamQueue returns the name of a team's ClusterQueue.
func TeamQueue(team string) string { return "team-" + team }

// shareOut moves the main queue's quota to the teams. The main queue keeps its flavors, and borrows what is idle.
func (b *builder) shareOut(main *draft, cohort string) {
	shares := make([]groups, len(b.Teams))
	for _, g := range main.groups {
		for i := range shares {
			shares[i] = append(shares[i], &group{resources: slices.Clone(g.resources)})
		}
		for _, r := range g.rows {
			for i, part := range b.split(r) {
				last := shares[i][len(shares[i])-1]
				last.rows = append(last.rows, part)
			}
		}
	}
	for i, team := range b.Teams {
		b.wantTeam(team, cohort, shares[i], main.rules)
	}
}

// split returns each team's part of a row, and takes it out of the row. A team's cpu and memory go with its chips.
func (b *builder) split(r *row) []*row {
	units, total := apportion(b.Teams, b.units(r))
	parts := make([]*row, len(b.Teams))
	for i := range parts {
		parts[i] = &row{flavor: r.flavor, cells: map[string]*cell{}}
	}
	for name, c := range r.cells {
		quota := c.quota()
		// Quota that exists only in the live queue would be lost, and a lending limit says how much its owner will part with.
		if c.source == found || c.fields["lendingLimit"] != nil {
			quota.Set(0)
		} else {
			c.fields[nominalQuota] = "0"
		}
		for i := range parts {
			parts[i].cells[name] = newCell(computed, part(quota, name, units[i], total))
		}
	}
	return parts
}

// units returns how many pieces a row is dealt out in: slices if there are enough to go round, else machines, else chips.
func (b *builder) units(r *row) int64 {
	const fine = 1000
	if len(r.pools) == 0 {
		return fine
	}
	p := r.pools[0]
	var count int64
	sizes := []int{p.Shape.Chips(), p.Shape.ChipsPerVM, 1}
	if p.accelerated() {
		count = new(r.cells[p.resource()].quota()).Value()
	} else {
		for _, p := range r.pools {
			count += int64(p.Nodes)
		}
		if sizes = []int{1}; p.Shape.Kind == catalog.CPU {
			sizes = []int{p.Shape.VMsPerSlice, 1}
		}
	}
	for _, size := range sizes {
		if n := count / int64(size); count%int64(size) == 0 && n >= int64(len(b.Teams)) {
			return n
		}
	}
	if p.accelerated() {
		return max(count, 1)
	}
	return fine
}

// apportion deals out units by the largest remainder method.
func apportion(teams []spec.Team, units int64) (dealt []int64, total int64) {
	var weight float64
	for _, t := range teams {
		weight += float64(t.Share)
	}
	due := func(i int) float64 { return float64(units)*float64(teams[i].Share)/weight - float64(dealt[i]) }
	dealt = make([]int64, len(teams))
	order := make([]int, len(teams))
	for i := range teams {
		order[i], dealt[i] = i, int64(due(i))
		total += dealt[i]
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(due(j), due(i)) })
	for _, i := range order[:units-total] {
		dealt[i]++
	}
	return dealt, units
}

func (b *builder) wantTeam(team spec.Team, cohort string, share groups, rules []rule) {
	d := b.newDraft(TeamQueue(team.Name))
	for _, g := range share {
		d.groups.absorb(g)
	}
	d.keepAddedResources()
	d.fill(func(*row, string) resource.Quantity { return resource.Quantity{} })
	for _, r := range rules {
		if d.rule(r.check) == nil {
			r.source = computed
			d.rules = append(d.rules, r)
		}
	}
	queue := kueueObject(kindClusterQueue, d.name, &kueue.ClusterQueueSpec{
		CohortName:        kueue.CohortReference(cohort),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: team.Name}},
		Preemption:        &kueue.ClusterQueuePreemption{ReclaimWithinCohort: kueue.PreemptionPolicyAny, WithinClusterQueue: kueue.PreemptionPolicyLowerPriority},
	})
	local := localQueue(team.Name, d.name)
	for _, o := range []*object{queue, local} {
		set(o, team.Name, "metadata", "labels", LabelTeam)
	}
	b.wantQueue(d, queue)
	b.want(local)
}
