// Command bench times slipway's commands as whole processes, on sandboxes of its
// own, and holds the figures against the targets. docs/speed.md gives the method.
//
//	[XPK=PROGRAM] [GCLUSTER=PROGRAM] go run ./bench [-parts LIST] [-runs N] [-json FILE]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway-dev/slipway/bench/site"
	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/components"
)

// dirVariable hands the scratch folder to the copy of this program that runs in a network namespace.
const dirVariable = "SLIPWAY_BENCH_DIR"

// bench is one run of the benchmark.
type bench struct {
	dir    string
	runs   int
	rivals map[tool]string
	report report
}

func main() {
	log.SetFlags(log.Ltime)
	var names []string
	for _, p := range parts() {
		names = append(names, p.name)
	}
	chosen := flag.String("parts", strings.Join(names, ","), "the `list` of parts to run")
	runs := flag.Int("runs", 5, "how many times to run each command that can be repeated")
	file := flag.String("json", "", "a `file` to write the figures to as well")
	flag.Parse()
	wanted := strings.Split(*chosen, ",")
	if *runs < 1 || flag.NArg() > 0 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	if err := benchmark(wanted, *runs, *file); err != nil {
		log.Fatal(err)
	}
}

func benchmark(wanted []string, runs int, file string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{dir: os.Getenv(dirVariable), runs: runs}
	if b.rivals, err = findRivals(); err != nil {
		return err
	}
	if b.dir != "" {
		if err := openLoopback(); err != nil {
			return err
		}
		return b.run(ctx, wanted, file)
	}
	if b.dir, err = os.MkdirTemp("", "slipway-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.build(ctx); err != nil {
		return err
	}
	if len(b.rivals) > 0 {
		return rerunWithoutNetwork(ctx, dirVariable+"="+b.dir)
	}
	return b.run(ctx, wanted, file)
}

func (b *bench) program(name tool) string { return filepath.Join(b.dir, "bin", string(name)) }

// build does all that needs the network.
func (b *bench) build(ctx context.Context) error {
	log.Print("Building slipway and kubectl")
	if err := site.Build(ctx, filepath.Join(b.dir, "bin"), "cmd/slipway", "bench/kubectl", "bench/launch"); err != nil {
		return err
	}
	_, err := components.Ensure(ctx, cloud.Documents(), func(news string) { log.Print(news) })
	return errors.Join(err, uncache(b.program(slipway)), uncache(b.program(kubectl)))
}

func (b *bench) run(ctx context.Context, wanted []string, file string) error {
	var failures []error
	for _, p := range parts() {
		if slices.Contains(wanted, p.name) && ctx.Err() == nil {
			if err := p.run(b, ctx); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			}
		}
	}
	b.report.Targets = judge(b.report.Rows)
	failures = append(failures, b.report.print(os.Stdout))
	if file != "" {
		text, err := json.MarshalIndent(&b.report, "", "  ")
		failures = append(failures, err, os.WriteFile(file, text, 0o644))
	}
	return errors.Join(failures...)
}
