package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// noPlugins is the build tag that the README recommends. Helm links kustomize, whose
// support for Go plugins would otherwise keep every symbol in the binary.
const noPlugins = "kustomize_disable_go_plugin_support"

// bench is a fresh build of slipway and a sandbox, both in a scratch folder.
type bench struct {
	dir, slipway string
}

func newBench() (*bench, error) {
	dir, err := os.MkdirTemp("", "slipway-bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir, slipway: filepath.Join(dir, "slipway")}
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "build", "-tags", noPlugins, "-o", b.slipway, "github.com/slipway-dev/slipway/cmd/slipway"),
		b.command("sandbox", "up"),
	} {
		cmd.Stderr = os.Stderr
		if err := cmd.Run(); err != nil {
			return nil, errors.Join(err, os.RemoveAll(dir))
		}
	}
	return b, nil
}

func (b *bench) close() {
	if err := errors.Join(b.command("sandbox", "down").Run(), os.RemoveAll(b.dir)); err != nil {
		log.Print(err)
	}
}

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(b.slipway, append([]string{"--sandbox"}, args...)...)
	cmd.Env = append(os.Environ(), "SLIPWAY_HOME="+filepath.Join(b.dir, "home"), "KUBECONFIG="+filepath.Join(b.dir, "kubeconfig"))
	return cmd
}

type result struct {
	median    time.Duration
	peakBytes int64
	runs      int
}

func (b *bench) measure(w work, runs int) (result, error) {
	if w.once {
		runs = 1
	}
	r := result{runs: runs}
	times := make([]time.Duration, runs)
	for i := range times {
		args := slices.Clone(w.args)
		for j := range args {
			args[j] = strings.ReplaceAll(args[j], "#", strconv.Itoa(i))
		}
		var stderr bytes.Buffer
		cmd := b.command(args...)
		cmd.Stderr = &stderr
		start := time.Now()
		if err := cmd.Run(); err != nil {
			return r, fmt.Errorf("%w\n%s", err, &stderr)
		}
		times[i] = time.Since(start)
		r.peakBytes = max(r.peakBytes, peakMemory(cmd.ProcessState))
	}
	slices.Sort(times)
	r.median = times[runs/2]
	return r, nil
}

func peakMemory(p *os.ProcessState) int64 {
	peak := p.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10 // Linux counts kilobytes.
}
