// Package components builds the programs and data files that the sandbox runs
// on, from pinned Go modules, and keeps them in the user's cache folder.
package components

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// BinVariable names a folder of ready programs to use instead of building them.
const BinVariable = "SLIPWAY_SANDBOX_BIN"

// The programs, by the names of their files.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	Scheduler         = "kube-scheduler"
	ControllerManager = "kube-controller-manager"
	Kueue             = "kueue"
	JobSet            = "jobset"
)

// Set locates the finished components.
type Set struct {
	BinDir  string `json:"binDir"`
	DataDir string `json:"dataDir"`
}

// Program returns the path of one of the programs.
func (s Set) Program(name string) string { return filepath.Join(s.BinDir, name) }

// Manifest returns the path of a release's manifest.
func (s Set) Manifest(r Release) string { return filepath.Join(s.DataDir, r.Name+".yaml") }

// ProvisioningRequestCRD returns the path of the CRD that GKE installs for its autoscaler.
func (s Set) ProvisioningRequestCRD() string {
	return filepath.Join(s.DataDir, "provisioningrequests.yaml")
}

// DiscoveryDir returns the folder of Google's API discovery documents.
func (s Set) DiscoveryDir() string { return filepath.Join(s.DataDir, "discovery") }

// Ensure returns the components, first building what the cache lacks. The
// documents are paths in the module google.golang.org/api, and keep those paths
// under DiscoveryDir. Progress hears nothing when the cache is complete.
func Ensure(ctx context.Context, documents []string, progress func(string)) (Set, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Set{}, fmt.Errorf("find a cache folder for the sandbox: %w", err)
	}
	cache = filepath.Join(cache, "slipway", "sandbox")
	set := Set{DataDir: filepath.Join(cache, "data-"+key(dataFormat, kubernetesPins.text(), jobsetPins.text(), googleAPIPins.text(), documents))}

	if dir := os.Getenv(BinVariable); dir != "" {
		set.BinDir, err = readyPrograms(dir)
	} else {
		set.BinDir = filepath.Join(cache, "bin-"+key(runtime.GOOS, runtime.GOARCH, kubernetesPins.text(), jobsetPins.text(), builds()))
		err = produce(ctx, set.BinDir, progress, func(work, out string) error {
			return compile(ctx, work, out, progress)
		})
	}
	if err != nil {
		return Set{}, err
	}
	return set, produce(ctx, set.DataDir, progress, func(work, out string) error {
		progress("Rendering the Kueue and JobSet manifests")
		return gatherData(ctx, work, Set{DataDir: out}, documents)
	})
}

func key(inputs ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendln(nil, inputs...)))
}

func readyPrograms(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, name := range []string{Etcd, APIServer, Scheduler, ControllerManager, Kueue, JobSet} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("%s is %s, which has no program %s; add it, or unset the variable to have the programs built", BinVariable, dir, name)
		}
	}
	return dir, nil
}

// produce makes dir unless it exists. Fill gets a scratch folder and one for
// the result, which becomes dir only on success, so dir is whole or absent.
func produce(ctx context.Context, dir string, progress func(string), fill func(work, out string) error) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		progress("Waiting for another slipway that is building the sandbox")
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}

	work := dir + ".partial"
	out := filepath.Join(work, "out")
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := fill(work, out); err != nil {
		return err
	}
	return os.Rename(out, dir)
}
