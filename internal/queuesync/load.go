// Package queuesync brings a cluster's queues to what package queue says they should be, and reads how they are used.
package queuesync

import (
	"context"
	"errors"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Config is the user's queue file: rendered, decoded and valid.
type Config = queue.Config

// Load reads the user's queue file, and returns nil if there is none. Mistakes are spec.Problems.
func Load(ctx context.Context, loader *manifest.Loader, k spec.Kueue) (*Config, error) {
	if k.ConfigPath == "" {
		if len(k.ConfigTemplateVars) > 0 {
			return nil, spec.Problems{{Path: "kueue.config_template_vars", Message: "these are the variables of a queue file, and none is given"}}
		}
		return nil, nil
	}
	values := map[string]any{}
	if strings.HasSuffix(strings.ToLower(k.ConfigPath), ".tftpl") {
		// Cluster Toolkit gives every queue template these.
		values = map[string]any{"pathways_cpu_quota": 480, "pathways_memory_quota": "2000G", "tpu_quota": 999999}
	}
	maps.Copy(values, k.ConfigTemplateVars)
	vars, err := manifest.VarsFrom(values)
	if err != nil {
		return nil, asProblems(err)
	}
	documents, err := loader.Load(ctx, manifest.Source{Path: k.ConfigPath, Vars: vars})
	if err != nil {
		return nil, asProblems(err)
	}
	config, err := queue.Parse(documents)
	if err != nil {
		return nil, err
	}
	if size := len(encode(recordable(config.Objects))); size > maxRecord {
		return nil, spec.Problems{{Where: manifest.Printable(k.ConfigPath), Message: "the queues are too large to be kept in a ConfigMap (900 KiB); move some to apply_manifests"}}
	}
	return config, nil
}

// asProblems turns the mistakes in a file into bad input, and leaves a failed download as it is.
func asProblems(err error) error {
	var problems spec.Problems
	for pending := []error{err}; len(pending) > 0; pending = pending[1:] {
		if joined, ok := pending[0].(interface{ Unwrap() []error }); ok {
			pending = append(pending, joined.Unwrap()...)
		} else if mistake, ok := errors.AsType[*manifest.Error](pending[0]); ok && mistake.Origin.Line == 0 {
			problems.Addf("kueue.config_path", "%v", mistake)
		} else if ok {
			problems = append(problems, spec.Problem{Where: mistake.Origin.String(), Message: mistake.Err.Error()})
		} else {
			return err
		}
	}
	return problems
}

// Render returns the objects that a spec's pools and the user's file, which may be nil, come to on a
// new cluster with a version of Kueue, and what a plan would note about them.
func Render(c *spec.Cluster, pools []queue.Pool, config *Config, kueueVersion string) (objects []*unstructured.Unstructured, notes []string, err error) {
	s := &State{request: Request{Spec: c, Config: config, KueueVersion: kueueVersion}}
	result, err := queue.Build(s.input(pools, s.intended()))
	if err != nil {
		return nil, nil, err
	}
	if err := result.Overruled.Err(); err != nil {
		return nil, nil, err
	}
	for _, w := range result.Wants {
		objects = append(objects, w.Unstructured)
	}
	return objects, append(s.fileNotes(), result.Notes...), nil
}
