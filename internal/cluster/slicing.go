package cluster

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/deploy"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// provisionOnly is the mode of a workload policy whose machines are cubes.
const provisionOnly = "PROVISION_ONLY"

const needsDense = "this needs a dense (Cluster Director) reservation"

func wantsCubes(c *spec.Cluster) bool {
	return slices.ContainsFunc(c.Pools, func(p spec.Pool) bool { return spec.On(p.SuperSlicing) })
}

// slicingKey is the key of the spec that lets jobs join or divide the pool's slices, or "".
func (p nodePool) slicingKey() string {
	switch {
	case p.cube:
		return "super_slicing"
	case p.subSlicing():
		return "sub_slicing"
	}
	return ""
}

// subBlocksOf puts its sub-blocks in the place of each reservation and block, since a cube is one sub-block.
// A name that has none is left for book to refuse.
func (l *ledger) subBlocksOf(ctx context.Context, zone string, names []string) (all []string, err error) {
	for _, text := range names {
		part, _ := spec.ParseReservation(text)
		blocks := []string{part.Block}
		if part.Block == "" {
			if blocks, err = l.blocksOf(ctx, zone, part); err != nil {
				return nil, fmt.Errorf("list the blocks of reservation %s: %w", part.Name, err)
			}
		}
		before := len(all)
		for _, block := range blocks {
			whole := spec.Reservation{Project: part.Project, Name: part.Name, Block: block}
			subBlocks, err := l.subBlocks(ctx, zone, whole)
			if err != nil {
				return nil, fmt.Errorf("list the sub-blocks of %s: %w", whole, err)
			}
			for _, b := range subBlocks {
				if whole.SubBlock = b.Name; part.SubBlock == "" || part.SubBlock == b.Name {
					all = append(all, whole.String())
				}
			}
		}
		if len(all) == before {
			all = append(all, text)
		}
	}
	return all, nil
}

func (l *ledger) blocksOf(ctx context.Context, zone string, whole spec.Reservation) (names []string, err error) {
	names, known := l.blockNames[whole]
	if !known {
		if names, err = l.cloud.Blocks(ctx, l.owner(whole), zone, whole.Name); err != nil && !gcp.IsNotFound(err) {
			return nil, err
		}
		l.blockNames[whole] = names
	}
	return names, nil
}

// checkSlicing refuses a Kueue that cannot keep each run of pods in one cube, or one part of a slice. The versions are xpk's.
func checkSlicing(c *spec.Cluster, kueueVersion string) error {
	var ps spec.Problems
	have, _ := version.ParseGeneric(kueueVersion)
	need := func(i int, key string, asked *bool, since string) {
		if spec.On(asked) && (kueueVersion == "" || have != nil && !have.AtLeast(version.MustParseGeneric(since))) {
			ps.Addf(fmt.Sprintf("pools[%d].%s", i, key), "this needs Kueue %s or later; choose a newer version", since)
		}
	}
	for i, p := range c.Pools {
		need(i, "super_slicing", p.SuperSlicing, "v0.15.2")
		need(i, "sub_slicing", p.SubSlicing, "v0.13.0")
	}
	return ps.Err()
}

// keySlicer names the inventory of the Kueue slice controller.
const keySlicer = "slice_controller"

// planSlicer adds, to the manifests, the controller that has GKE join the cubes of each job that Kueue admits.
func (p *planner) planSlicer(ctx context.Context, pools []queue.Pool) error {
	builtin := deploy.Builtin{Key: keySlicer, Needs: []plan.ID{addon.KueueReady, addon.JobSetReady}}
	switch cubes := slices.ContainsFunc(pools, func(p queue.Pool) bool { return p.Cube }); {
	case p.spec.Pools == nil, !cubes && p.Kube != nil:
		p.deployed.Leave(keySlicer)
		return nil
	case cubes:
		ours := func(live metav1.Object) bool { return deploy.MadeBy(live) == keySlicer }
		var err error
		if builtin.Wants, err = addon.SliceController(ctx, p.kube.Client(), p.Loader, ours); err != nil {
			return err
		}
	}
	p.deployed.Add(builtin)
	return nil
}
