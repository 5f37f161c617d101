package generate

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

type state int

const (
	waiting state = iota
	running
	succeeded
	failed
)

type priority struct {
	class string
	value int32
}

// job is what is drawn by lot; its objects follow from it.
type job struct {
	name     string
	state    state
	team     *team
	machines *machines
	slices   int
	priority priority
	created  time.Time
	// nodes is where a running job's pods are.
	nodes []*corev1.Node
}

func models() []string {
	return []string{"llama", "gemma", "mixtral", "vit", "whisper", "t5x", "sdxl", "bert"}
}

func (g *generator) draw() (jobs []*job) {
	add := func(s state, m *machines, most int) *job {
		g.serial++
		j := &job{
			name:  fmt.Sprintf("%s-%s-%d", pick(g, models()...), pick(g, "pre", "sft", "eval", "sweep", "rl"), g.serial),
			state: s, team: g.teams[g.skewed(len(g.teams))], machines: m, slices: min(pick(g, 1, 1, 1, 2, 2, 4), most),
			priority: pick(g, priority{"low", 250}, priority{"medium", 500}, priority{"medium", 500}, priority{"high", 750}),
			created:  g.now.Add(-time.Minute - time.Duration(g.random.Int64N(int64(11*time.Hour)))),
		}
		jobs = append(jobs, j)
		return j
	}
	for _, m := range g.kinds {
		for free := m.nodes; len(free) > 0; {
			j := add(running, m, len(free)/m.shape.VMsPerSlice)
			taken := j.slices * m.shape.VMsPerSlice
			j.nodes, free = free[:taken], free[taken:]
		}
	}
	for waiters := 0; len(jobs) < g.size.jobs; waiters++ {
		s, m := waiting, pick(g, g.kinds...)
		if waiters >= g.size.waiting {
			s = pick(g, succeeded, succeeded, succeeded, failed)
		}
		add(s, m, m.slices())
	}
	return jobs
}

// submission is what the job's user would have asked for.
func (g *generator) submission(j *job) *spec.Workload {
	model, _, _ := strings.Cut(j.name, "-")
	w := &spec.Workload{
		Name: j.name, Type: j.machines.shape.Name, Slices: j.slices, Nodes: 1, Container: "main",
		Image:   "us-docker.pkg.dev/demo-project/images/" + model + ":" + g.hex(8),
		Command: "python3 -m train configs/" + model + ".yml run_name=" + j.name,
		Queue:   j.team.local.Name, Priority: j.priority.class, MaxRestarts: pick(g, 0, 0, 3, 10),
		GracePeriod: spec.DefaultGracePeriod, TTL: new(spec.DefaultTTL),
	}
	if j.machines.shape.Kind == catalog.GPU {
		w.Slices, w.Nodes = 1, j.slices
	}
	for i := range g.skewed(60) {
		w.Command += fmt.Sprintf(" %s_%d=%.4g", pick(g, "learning_rate", "warmup_steps", "batch_size", "weight_decay"), i, g.random.Float64())
	}
	for i := range g.skewed(40) {
		w.Env = append(w.Env, spec.EnvVar{Name: fmt.Sprintf("TRAIN_SETTING_%d", i), Value: "gs://" + j.team.local.Namespace + "/" + g.hex(4+g.random.IntN(60))})
	}
	return w
}
