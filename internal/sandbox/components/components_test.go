package components

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slipway-dev/slipway/internal/testkit"
)

func quiet(string) {}

func TestEmulatorReadsTheDocumentsOfOurOwnClients(t *testing.T) {
	root, err := os.ReadFile(filepath.Join(testkit.Root(), "go.mod"))
	if err != nil {
		t.Fatal(err)
	}
	if pin := googleAPIModule + " " + googleAPIPins.version(googleAPIModule) + "\n"; !strings.Contains(string(root), pin) {
		t.Errorf("go.mod does not require %q; update pins/googleapi.mod and .sum", pin)
	}
}

func TestCacheEntryIsWholeOrAbsentAndMadeOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "entry")
	write := func(out string) error { return os.WriteFile(filepath.Join(out, "file"), nil, 0o600) }
	broken := errors.New("broken")
	if err := produce(t.Context(), dir, quiet, func(_, out string) error { return errors.Join(write(out), broken) }); !errors.Is(err, broken) {
		t.Fatalf("got %v, want the failure", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("a failed build left an entry")
	}

	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			err := produce(t.Context(), dir, quiet, func(_, out string) error {
				fills.Add(1)
				return write(out)
			})
			if _, statErr := os.Stat(filepath.Join(dir, "file")); err != nil || statErr != nil {
				t.Error(err, statErr)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("built %d times, want once", fills.Load())
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for bin, want := range map[string]string{"": "needs Go 1.26.0 or newer, and there is no go command on PATH; install Go", t.TempDir(): "has no program etcd"} {
		for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "PATH"} {
			t.Setenv(variable, t.TempDir())
		}
		t.Setenv(BinVariable, bin)
		if _, err := Ensure(t.Context(), nil, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAGoThatIsTooOldIsNamedBeforeAnythingIsBuilt(t *testing.T) {
	for answer, want := range map[string]string{
		"echo go1.24.5":                    "go is go1.24.5; install Go",
		"echo go1.9.7 X:boringcrypto":      "go is go1.9.7; install Go",
		"echo":                             "go is older; install Go",
		"echo no toolchain >&2 && exit 1 ": "no toolchain",
	} {
		dir := t.TempDir()
		for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "PATH"} {
			t.Setenv(variable, dir)
		}
		t.Setenv(BinVariable, "")
		if err := os.WriteFile(filepath.Join(dir, "go"), []byte("#!/bin/sh\n"+answer), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := Ensure(t.Context(), nil, func(news string) { t.Errorf("went on to say: %s", news) })
		if err == nil || !strings.Contains(err.Error(), "needs Go 1.26.0 or newer") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
