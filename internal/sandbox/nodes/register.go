package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// parallelWrites is enough for etcd to batch its commits. It holds for all pools
// together, or hundreds of them would keep each other's writes waiting until they time out.
const parallelWrites = 32

// register brings a pool's Node objects in line with its members.
func (f *Fleet) register(ctx context.Context, p *pool) error {
	p.writing.Lock()
	defer p.writing.Unlock()

	f.mu.Lock()
	name := p.Spec.Name
	want := make(map[string]*corev1.Node, len(p.members))
	for _, m := range p.members {
		want[m.node.Name] = m.node
	}
	p.stale = false
	f.mu.Unlock()

	var (
		group errgroup.Group
		mu    sync.Mutex
		had   = maps.Clone(p.registered)
	)
	group.SetLimit(parallelWrites)
	write := func(node string) {
		group.Go(func() error {
			if err := f.writeNode(ctx, had[node], want[node]); err != nil {
				return fmt.Errorf("node %s of pool %s: %w", node, name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if p.registered[node] = want[node]; want[node] == nil {
				delete(p.registered, node)
			}
			return nil
		})
	}
	for node := range had {
		if want[node] == nil {
			write(node)
		}
	}
	for node := range want {
		if want[node] != had[node] {
			write(node)
		}
	}
	err := group.Wait()
	if err != nil {
		f.mu.Lock()
		p.stale = true
		f.mu.Unlock()
	}
	return err
}

// writeNode sends only what changed between old and node, either of which may
// be nil, so that a user's cordon or label survives an update of the pool.
func (f *Fleet) writeNode(ctx context.Context, old, node *corev1.Node) error {
	f.writes <- struct{}{}
	defer func() { <-f.writes }()
	api := f.client.CoreV1().Nodes()
	if node == nil {
		return ignore(api.Delete(ctx, old.Name, metav1.DeleteOptions{}), apierrors.IsNotFound)
	}
	if old != nil {
		if err := f.patchNode(ctx, old, node); !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := api.Create(ctx, stamped(node), metav1.CreateOptions{})
	return ignore(err, apierrors.IsAlreadyExists)
}

func (f *Fleet) patchNode(ctx context.Context, old, node *corev1.Node) error {
	patch := func(from, to corev1.Node, subresource ...string) error {
		if equality.Semantic.DeepEqual(from, to) {
			return nil
		}
		before, err := json.Marshal(from)
		if err != nil {
			return err
		}
		after, err := json.Marshal(stamped(&to))
		if err != nil {
			return err
		}
		diff, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Node{})
		if err != nil {
			return err
		}
		_, err = f.client.CoreV1().Nodes().Patch(ctx, node.Name, types.StrategicMergePatchType, diff, metav1.PatchOptions{}, subresource...)
		return err
	}
	if err := patch(corev1.Node{Status: old.Status}, corev1.Node{Status: node.Status}, "status"); err != nil {
		return err
	}
	return patch(corev1.Node{ObjectMeta: old.ObjectMeta, Spec: old.Spec}, corev1.Node{ObjectMeta: node.ObjectMeta, Spec: node.Spec})
}

func stamped(node *corev1.Node) *corev1.Node {
	node, now := node.DeepCopy(), metav1.Now()
	for i := range node.Status.Conditions {
		c := &node.Status.Conditions[i]
		c.LastHeartbeatTime, c.LastTransitionTime = now, now
	}
	return node
}

func ignore(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}
