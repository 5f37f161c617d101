package queuesync

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
)

// missingLabels warns of nodes that Kueue cannot see, for want of a label of their flavor's topology.
// Of a pool with no nodes nothing can be said. The client is nil for a cluster that does not exist yet.
func missingLabels(ctx context.Context, c *kube.Client, flavors []queue.Topological) (notes []string, err error) {
	if c == nil {
		return nil, nil
	}
	byFlavor := make([][]string, len(flavors))
	reads, ctx := errgroup.WithContext(ctx)
	for i, f := range flavors {
		reads.Go(func() (err error) { byFlavor[i], err = missingFrom(ctx, c, f); return err })
	}
	err = reads.Wait()
	return slices.Concat(byFlavor...), err
}

func missingFrom(ctx context.Context, c *kube.Client, f queue.Topological) (notes []string, err error) {
	nodes, carrying := 0, map[string]int{}
	q := kube.Core("nodes", "").Labelled(labels.Set(f.NodeLabels).String()).Metadata()
	err = kube.Each(ctx, c, q, func(node *metav1.PartialObjectMetadata) {
		nodes++
		for _, level := range f.Levels {
			if node.Labels[level] != "" {
				carrying[level]++
			}
		}
	})
	for _, level := range f.Levels {
		if carrying[level] < nodes {
			notes = append(notes, fmt.Sprintf("%d of %d nodes of flavor %s carry the label %s, and Kueue places no job on the others", carrying[level], nodes, f.Flavor, level))
		}
	}
	return notes, err
}
