// Package site is a sandbox in a folder of its own, with the settings that aim programs at it.
package site

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/slipway-dev/slipway/bench/generate"
	"github.com/slipway-dev/slipway/internal/sandbox"
)

// The one cluster of a site.
const (
	Cluster = "c1"
	Zone    = "us-east5-b"
	Context = "gke_" + sandbox.Project + "_us-east5_" + Cluster
	// File is the name of its cluster file in the site's folder.
	File = "cluster.yaml"
)

// noPlugins is the build tag that the README recommends. Helm links kustomize, whose
// support for Go plugins would otherwise keep every symbol in the binary.
const noPlugins = "kustomize_disable_go_plugin_support"

// Build compiles packages of this module into a folder.
func Build(ctx context.Context, dir string, packages ...string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-tags", noPlugins, "-o", dir+string(filepath.Separator))
	for _, name := range packages {
		cmd.Args = append(cmd.Args, "github.com/slipway-dev/slipway/"+name)
	}
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// Site is a running sandbox.
type Site struct {
	*sandbox.Sandbox
	Dir, Slipway string
	// Vars aim slipway, kubectl, gcloud and xpk at it, and keep their files in Dir.
	Vars map[string]string
}

// Up starts a sandbox in dir, with flags for `sandbox up`.
func Up(ctx context.Context, slipway, dir string, flags ...string) (s *Site, err error) {
	home := filepath.Join(dir, "home")
	s = &Site{Dir: dir, Slipway: slipway, Vars: map[string]string{"SLIPWAY_HOME": home, "KUBECONFIG": filepath.Join(dir, "kubeconfig")}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	up := s.Command(ctx, slipway, append([]string{"sandbox", "up"}, flags...)...)
	up.Stderr = os.Stderr // The first start takes minutes, and says so.
	if err := up.Run(); err != nil {
		return nil, fmt.Errorf("sandbox up: %w", err)
	}
	if s.Sandbox, err = sandbox.Open(home); err != nil {
		return nil, err
	}
	maps.Copy(s.Vars, s.Env())
	return s, nil
}

// Down stops the sandbox.
func (s *Site) Down() error { return sandbox.Down(context.Background(), s.Vars["SLIPWAY_HOME"]) }

// Command is a program that is aimed at the site, and runs in its folder.
func (s *Site) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.Dir, os.Environ()
	for name, value := range s.Vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Do runs slipway, and shows the end of its output only if it fails.
func (s *Site) Do(ctx context.Context, args ...string) error {
	if out, err := s.Command(ctx, s.Slipway, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("slipway %v: %w\n%s", args, err, Tail(out))
	}
	return nil
}

// Tail is the end of a program's output, where it says what went wrong.
func Tail(output []byte) []byte { return bytes.TrimSpace(output[max(0, len(output)-1500):]) }

// WriteFile writes the cluster file.
func (s *Site) WriteFile(text string) error {
	return os.WriteFile(filepath.Join(s.Dir, File), []byte(text), 0o600)
}

// Connect writes the kubeconfig.
func (s *Site) Connect(ctx context.Context) error {
	return s.Do(ctx, "cluster", "credentials", "--cluster", Cluster, "--zone", Zone)
}

// Generate makes the cluster, freezes it and fills it.
func (s *Site) Generate(ctx context.Context, size generate.Size) (sample generate.Sample, err error) {
	if err := s.WriteFile(size.ClusterFile(Cluster, Zone)); err != nil {
		return sample, err
	}
	if err := s.Do(ctx, "apply", "-f", File, "--yes"); err != nil {
		return sample, err
	}
	doors, err := s.Freeze(ctx, Cluster)
	if err == nil {
		sample, err = size.Load(ctx, doors)
	}
	if err != nil {
		return sample, fmt.Errorf("load the cluster: %w", err)
	}
	return sample, s.Connect(ctx)
}
