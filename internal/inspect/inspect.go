// Package inspect gathers one bundle about a cluster for support, with no secrets in it.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/cluster"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

// Request says what to inspect. Cloud and Cluster are nil where only Kubernetes is at hand.
type Request struct {
	Kube    *kube.Client
	Cloud   *gcp.Client
	Cluster *gcp.Cluster
	// Workload is a job to look at closely, if any.
	Workload string
	Command  workload.Commander
}

// Section is one part of a bundle.
type Section struct {
	Title, Text string
	// Err is why the section is missing or short.
	Err error
}

// Bundle is the sections in the order in which they are read.
type Bundle []Section

// probe reads one section.
type probe struct {
	title string
	read  func(context.Context) (string, error)
	// quotes says that programs wrote the text, and may have quoted a job's command or environment in it.
	quotes bool
}

// Gather runs all the probes at once. One that fails costs only its own section.
func Gather(ctx context.Context, r Request) Bundle {
	probes := r.probes()
	bundle := make(Bundle, len(probes))
	var (
		reading sync.WaitGroup
		secrets []string
		unknown error
	)
	reading.Go(func() { secrets, unknown = jobSecrets(ctx, r.Kube) })
	for i, p := range probes {
		reading.Go(func() {
			bundle[i].Title = p.title
			bundle[i].Text, bundle[i].Err = p.read(ctx)
		})
	}
	reading.Wait()
	for i, p := range probes {
		switch s := &bundle[i]; {
		case p.quotes && unknown != nil:
			s.Text, s.Err = "", errors.Join(s.Err, fmt.Errorf("left out, since it cannot be checked for jobs' secrets: %w", unknown))
		case p.quotes:
			s.Text = censor(s.Text, secrets)
		}
	}
	return bundle
}

func (r Request) probes() []probe {
	c := r.Kube
	probes := []probe{
		{"Cluster and pools", func(ctx context.Context) (string, error) {
			return asYAML(cluster.Describe(ctx, r.Cloud, r.Cluster, c, ""))
		}, false},
		{"Nodes that cannot take pods", r.unhealthyNodes, false},
		{"xpk's records", r.configMaps("default", c.Name+"-resources-configmap", c.Name+"-metadata-configmap"), false},
		{"Kueue's configuration", r.configMaps("kueue-system", "kueue-manager-config"), false},
	}
	for _, resource := range []string{"clusterqueues", "localqueues", "resourceflavors", "admissionchecks", "topologies", "cohorts"} {
		probes = append(probes, probe{"Kueue's " + resource, r.kueueObjects(resource), false})
	}
	probes = append(probes, probe{"Workloads", r.workloads, true}, probe{"Latest warnings", r.warnings, true})
	if r.Workload != "" {
		probes = append(probes, probe{"Workload " + r.Workload, r.description, true}, probe{"Manifest of " + r.Workload, r.manifest, false})
	}
	probes = append(probes, probe{"Kueue's controller", r.controller("Kueue"), true}, probe{"JobSet's controller", r.controller("JobSet"), true})
	if r.Cluster != nil {
		probes = append(probes, probe{"Console", r.links, false})
	}
	return probes
}

func asYAML[T any](v T, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text, err := yaml.Marshal(v)
	return string(text), err
}

// Failed returns the sections that are missing or short.
func (b Bundle) Failed() Bundle {
	return slices.DeleteFunc(slices.Clone(b), func(s Section) bool { return s.Err == nil })
}

func (b Bundle) String() string {
	var out strings.Builder
	for _, s := range b {
		fmt.Fprintf(&out, "\n## %s\n\n", s.Title)
		if s.Err != nil {
			fmt.Fprintf(&out, "NOT READ: %v\n", s.Err)
		} else if s.Text == "" {
			out.WriteString("none\n")
		}
		out.WriteString(s.Text)
	}
	return out.String()
}
