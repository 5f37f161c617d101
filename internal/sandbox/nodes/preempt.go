package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Preempt takes away a VM, named by its node, or the first busy VM of a pool.
// The node shuts down, the kubelet fails its pods, and Preempt returns when the
// node is Ready again. A multi-host TPU slice goes as a whole, as on GKE.
func (f *Fleet) Preempt(ctx context.Context, poolOrNode string) error {
	p, lost, err := f.victims(poolOrNode)
	if err != nil {
		return err
	}
	mark := func(ctx context.Context, preempted bool) error {
		f.mu.Lock()
		for _, m := range p.members {
			if lost[m.node.Name] {
				m.preempted = preempted
				m.node = newNode(f.opts, p.Pool, m.vm)
			}
		}
		f.mu.Unlock()
		return f.register(ctx, p)
	}
	if err = mark(ctx, true); err == nil {
		err = f.waitUntilEmpty(ctx, lost)
	}
	defer f.notify()
	// The nodes come back even if the caller has given up.
	return errors.Join(err, mark(context.WithoutCancel(ctx), false))
}

func (f *Fleet) victims(poolOrNode string) (*pool, map[string]bool, error) {
	live, _ := f.listPods()
	busy := occupiedNodes(live)
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, p := range f.pools {
		first := slices.IndexFunc(p.members, func(m *member) bool { return m.node.Name == poolOrNode })
		if name == poolOrNode {
			if len(p.members) == 0 {
				return nil, nil, fmt.Errorf("pool %s has no nodes to preempt", name)
			}
			first = max(slices.IndexFunc(p.members, func(m *member) bool { return busy[m.node.Name] }), 0)
		}
		if first < 0 {
			continue
		}
		lost, wholeSlice := map[string]bool{}, sliceSize(p.Pool) > 1
		for i, m := range p.members {
			if i == first || wholeSlice {
				lost[m.node.Name] = true
			}
		}
		return p, lost, nil
	}
	return nil, nil, fmt.Errorf("cluster %s has no pool or node named %q", f.opts.ClusterName, poolOrNode)
}

func (f *Fleet) waitUntilEmpty(ctx context.Context, nodes map[string]bool) error {
	for {
		changed := f.changed()
		live, _ := f.listPods()
		if !slices.ContainsFunc(live, func(pod *corev1.Pod) bool { return nodes[pod.Spec.NodeName] && !isDaemon(pod) }) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait for the preempted pods to stop: %w", ctx.Err())
		}
	}
}
