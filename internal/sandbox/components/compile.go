package components

import (
	"bufio"
	"bytes"
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/slipway-dev/slipway/internal/sandbox/proc"
)

// Kueue's visibility server writes its certificate to /visibility, and has no
// setting for that. This makes the path relative to its working folder.
const relocateVisibility = "-X sigs.k8s.io/kueue/pkg/visibility.certDir=visibility"

// progressInterval spaces the reports of a compile that takes minutes.
const progressInterval = 10 * time.Second

// build is one run of the compiler over the tools of a pinned module.
type build struct {
	pins    pins
	what    string
	ldflags string
}

func builds() []build {
	// Kueue exits if the API server does not report a real version.
	const stamp = "-X k8s.io/component-base/version.git"
	version := kubernetesPins.version("k8s.io/kubernetes")
	stamps := fmt.Sprintf("%[1]sVersion=%[2]s %[1]sMajor=1 %[1]sMinor=%[3]s", stamp, version, minor(version))
	return []build{
		{kubernetesPins, "etcd, Kubernetes and Kueue", "-s -w " + stamps + " " + relocateVisibility},
		{jobsetPins, "JobSet", "-s -w"},
	}
}

// CanServeVisibility reports whether this build of Kueue can run its visibility
// API outside a container. A stock build cannot.
func (s Set) CanServeVisibility() bool {
	info, err := buildinfo.ReadFile(s.Program(Kueue))
	return err == nil && strings.Contains(info.String(), relocateVisibility)
}

func compile(ctx context.Context, work, out string, progress func(string)) error {
	if err := checkGo(ctx, work); err != nil {
		return err
	}
	progress("Building the sandbox's programs from source; this takes several minutes, once")
	for _, b := range builds() {
		if err := b.run(ctx, work, out, progress); err != nil {
			return fmt.Errorf("build %s: %w", b.what, err)
		}
	}
	// The go command names a program after its module, go.etcd.io/etcd/server.
	return os.Rename(filepath.Join(out, "server"), filepath.Join(out, Etcd))
}

func (b build) run(ctx context.Context, work, out string, progress func(string)) error {
	dir, err := b.pins.unpack(work)
	if err != nil {
		return err
	}
	var last time.Time
	report := func(format string, args ...any) {
		if time.Since(last) >= progressInterval {
			last = time.Now()
			progress(fmt.Sprintf(format, args...))
		}
	}

	modules := 0
	list, err := runGo(ctx, dir, func(line string) bool {
		if !strings.HasPrefix(line, "go: downloading ") {
			return false
		}
		modules++
		report("Downloading the source of %s: module %d", b.what, modules)
		return true
	}, "list", "-deps", "tool")
	if err != nil {
		return err
	}

	// With -v the compiler names each package that is not in its own cache.
	packages := strings.Fields(string(list))
	compiled := 0
	progress("Compiling " + b.what)
	last = time.Now()
	_, err = runGo(ctx, dir, func(line string) bool {
		if !slices.Contains(packages, line) {
			return false
		}
		compiled++
		report("Compiling %s: %d of at most %d packages", b.what, compiled, len(packages))
		return true
	}, "build", "-v", "-gcflags=all=-dwarf=false", "-ldflags="+b.ldflags, "-o", out+string(filepath.Separator), "tool")
	return err
}

// runGo runs the go command in dir and returns its output. Lines on its stderr
// that isProgress does not claim go into the error.
func runGo(ctx context.Context, dir string, isProgress func(string) bool, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	// GOFLAGS must not be empty, or the value that "go env -w" saved applies.
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=readonly -buildvcs=false", "GO111MODULE=on",
		"CGO_ENABLED=0", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+filepath.Dir(dir),
		// The compiler and the linker live for seconds and keep most of what they allocate, so collecting is mostly waste.
		"GOGC=800", "GOMEMLIMIT=1536MiB")
	var stdout, complaints bytes.Buffer
	stderr, stderrWriter := io.Pipe()
	cmd.Stdout, cmd.Stderr = &stdout, stderrWriter
	process, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { process.Kill() })()
	go func() {
		process.Wait()
		_ = stderrWriter.Close()
	}()
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if !isProgress(lines.Text()) {
			fmt.Fprintln(&complaints, lines.Text())
		}
	}
	_ = stderr.Close()
	if code := process.Wait(); code != 0 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return stdout.Bytes(), fmt.Errorf("go %s exited with status %d\n%s", args[0], code, bytes.TrimSpace(complaints.Bytes()))
	}
	return stdout.Bytes(), nil
}
