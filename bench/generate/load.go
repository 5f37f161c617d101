package generate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/sandbox/controlplane"
)

// Sample names a job in each state, all of one team.
type Sample struct {
	Namespace, Waiting, Running, Succeeded string
}

type generator struct {
	*store
	random *rand.Rand
	now    time.Time
	size   Size
	kinds  []*machines
	teams  []*team
	serial int
}

// Load fills a frozen cluster that was made from the size's ClusterFile. Running
// jobs hold every node and have their Jobs and pods; the rest wait or have ended.
func (s Size) Load(ctx context.Context, doors controlplane.Doors) (Sample, error) {
	config, err := clientcmd.BuildConfigFromFlags("", doors.Kubeconfig)
	if err != nil {
		return Sample{}, err
	}
	config.QPS = -1
	if err := disconnect(ctx, config); err != nil {
		return Sample{}, err
	}
	client, err := etcd.New(etcd.Config{Endpoints: []string{"unix://" + doors.EtcdSocket}, Context: ctx})
	if err != nil {
		return Sample{}, err
	}
	defer func() { _ = client.Close() }()
	g := &generator{store: &store{ctx: ctx, client: client}, random: seeded(), now: time.Now(), size: s}
	g.writes.SetLimit(2)

	nodes, nodeErr := list[corev1.Node](g.store, nodeKeys)
	flavors, flavorErr := list[kueue.ResourceFlavor](g.store, flavorKeys)
	if err := errors.Join(nodeErr, flavorErr, g.findTeams()); err != nil {
		return Sample{}, err
	}
	if err := g.findMachines(nodes, flavors); err != nil {
		return Sample{}, err
	}
	for _, node := range nodes {
		g.put(nodeKeys, g.weather(node))
	}
	jobs := g.draw()
	for _, j := range jobs {
		if err := g.putJob(j); err != nil {
			return Sample{}, fmt.Errorf("make job %s: %w", j.name, err)
		}
	}
	g.putQueues()
	if err := g.finish(); err != nil {
		return Sample{}, err
	}
	return sample(jobs, g.teams[0]), awaitCaches(ctx, config)
}

func sample(jobs []*job, t *team) Sample {
	names := map[state]string{}
	for _, j := range jobs {
		if j.team == t {
			names[j.state] = j.name
		}
	}
	return Sample{t.local.Namespace, names[waiting], names[running], names[succeeded]}
}

func (g *generator) hex(digits int) string {
	text := make([]byte, digits)
	for i := range text {
		text[i] = "0123456789abcdef"[g.random.IntN(16)]
	}
	return string(text)
}

func (g *generator) uid() types.UID {
	return types.UID(g.hex(8) + "-" + g.hex(4) + "-" + g.hex(4) + "-" + g.hex(4) + "-" + g.hex(12))
}

func pick[T any](g *generator, from ...T) T { return from[g.random.IntN(len(from))] }

// skewed favours the first of n, as use of a cluster does.
func (g *generator) skewed(n int) int {
	return int(float64(n) * g.random.Float64() * g.random.Float64())
}
