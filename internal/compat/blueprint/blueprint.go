// Package blueprint turns a Cluster Toolkit blueprint for GKE into a spec.Cluster.
//
// A setting is evaluated only when something reads it, and remembers that it was
// read. So what does not carry over cannot stop an import, and the list of what
// is left behind is simply whatever nothing read.
package blueprint

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/clusterfile"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Input names a blueprint and what overrides its variables.
type Input struct {
	Blueprint string
	// Deployment is the path of a deployment file, if there is one.
	Deployment string
	// Vars are NAME=VALUE, with the value in YAML. They beat both files.
	Vars []string
}

// Result is a cluster, and what of the blueprint is not in it.
type Result struct {
	Cluster    *spec.Cluster
	LeftBehind []Leftover
}

// importer holds a blueprint and the cluster that is being made of it.
type importer struct {
	// folder is the blueprint's, as an absolute path.
	folder  string
	vars    []*value
	modules []*module
	// extras are the top-level keys that are not about the cluster.
	extras []*value
	// mentioned has the variables that any expression names, evaluated or not.
	mentioned map[string]bool
	// work counts the bytes parsed and produced by expressions, and depth the references being followed.
	work, depth int

	cluster spec.Cluster
	// origins says which setting a key of the cluster file came from.
	origins map[string]*value
	// failures is why reads have failed so far.
	failures []error
}

// Import reads a blueprint. It touches nothing but local files.
// Its error is a spec.Problems of every mistake in what carries over.
func Import(in Input) (*Result, error) {
	im := &importer{mentioned: map[string]bool{}, origins: map[string]*value{}}
	if im.load(in); len(im.failures) == 0 {
		im.carry()
	}
	if err := im.problems().Err(); err != nil {
		return nil, err
	}
	if err := im.validate(); err != nil {
		return nil, err
	}
	return &Result{Cluster: &im.cluster, LeftBehind: im.leftovers()}, nil
}

// carry takes the cluster first, since the rest belongs to it, and the pools
// before the add-ons, since Pathways needs TPUs.
func (im *importer) carry() {
	home := im.carryCluster()
	if home == nil {
		return
	}
	for _, m := range im.modulesOf(home, nodePoolModule) {
		im.carryPool(m)
	}
	im.settleZone(home)
	im.carryStorage(home)
	for _, m := range im.modulesOf(home, kubectlApplyModule) {
		im.carryAddons(m)
	}
	if home.kind() == clusterModule {
		im.carryNamespace(home)
		im.carryNetworkObjects(home)
	}
	im.carryPathways()
}

// problems returns the failures, with the empty variables as one.
func (im *importer) problems() spec.Problems {
	var ps spec.Problems
	var empty []string
	for _, err := range im.failures {
		if name, ok := errors.AsType[emptyVar](err); ok {
			empty = append(empty, string(name))
		} else if found, ok := errors.AsType[spec.Problems](err); ok {
			ps = append(ps, slices.DeleteFunc(slices.Clone(found), func(p spec.Problem) bool { return slices.Contains(ps, p) })...)
		}
	}
	slices.Sort(empty)
	if empty = slices.Compact(empty); len(empty) > 0 {
		ps.Addf("", "these variables need a value: %s\nset them under `vars` in a deployment file (-d FILE), or add --vars %s=...",
			strings.Join(empty, ", "), strings.Join(empty, "=...,"))
	}
	return ps
}

// validate reads the result back as any cluster file is read, and blames the settings behind its mistakes.
func (im *importer) validate() error {
	text, err := clusterfile.Marshal(&im.cluster)
	if err != nil {
		return err
	}
	file, err := clusterfile.Load("-", bytes.NewReader(text), nil)
	if err == nil {
		err = cluster.Check(file.Cluster, false).Err()
	}
	ps, ok := errors.AsType[spec.Problems](err)
	if !ok {
		return err
	}
	for i, p := range ps {
		ps[i].Where = p.Path
		for path := p.Path; path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
			if origin := im.origins[path]; origin != nil {
				ps[i].Where = fmt.Sprintf("%s, as the cluster file's %s", origin.where(), p.Path)
				break
			}
		}
	}
	return ps
}

// from returns v, and notes that the cluster file's key at path comes from it.
func (im *importer) from(path string, v *value) *value {
	im.origins[path] = v
	return v
}
