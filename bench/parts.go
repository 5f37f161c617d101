package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-dev/slipway/bench/generate"
	"github.com/slipway-dev/slipway/bench/site"
	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

// The tables of the report.
const (
	offline = "offline"
	small   = "small"
	far     = "small, at 50 ms"
	tenth   = "tenth"
	large   = "large"
	crowded = "crowded"
	slow    = "slow"
)

type part struct {
	name string
	run  func(*bench, context.Context) error
}

func parts() []part {
	return []part{
		{offline, (*bench).offline},
		{small, (*bench).small},
		{"file", (*bench).smallFromFile},
		{tenth, func(b *bench, ctx context.Context) error { return b.generated(ctx, tenth, generate.Tenth) }},
		{large, func(b *bench, ctx context.Context) error { return b.generated(ctx, large, generate.Large) }},
		{crowded, (*bench).crowded},
		{slow, (*bench).slow},
	}
}

// on gives run a new sandbox, with flags for `sandbox up`.
func (b *bench) on(ctx context.Context, table, flags string, run func(*stage) error) (err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	for name, text := range inputs() {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	s, err := site.Up(ctx, b.program(slipway), dir, strings.Fields(flags)...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Down()) }()
	// Caches start empty, and the user's stay as they are. The sandbox has found its programs already.
	s.Vars["XDG_CACHE_HOME"], s.Vars["KUBECACHEDIR"] = filepath.Join(dir, "cache"), filepath.Join(dir, "cache", "kubectl")
	return run(&stage{bench: b, Site: s, table: table})
}

func (b *bench) offline(ctx context.Context) error {
	return b.on(ctx, offline, "", func(s *stage) error {
		return errors.Join(s.measure(ctx, offlineWork()...), s.compareRivals(ctx, offlineWork()...))
	})
}

// small is a cluster of two slices with its controllers running, made through flags.
func (b *bench) small(ctx context.Context) error {
	return b.on(ctx, small, "--run-commands", func(s *stage) error {
		if err := s.measure(ctx, do(createFresh, createSmall+at).onlyOnce()); err != nil {
			return err
		}
		jobs, err := s.submitSample(ctx)
		if err != nil {
			return err
		}
		batchJob, err := s.Command(ctx, s.Slipway, strings.Fields(submitBatch)...).Output()
		if err != nil {
			return fmt.Errorf("slipway %s: %w", submitBatch, err)
		}
		again := do(createAgain, createSmall+at).with(xpk, createSmall+xpkAt)
		distant := &stage{bench: b, Site: s.Site, table: far, latency: 50 * time.Millisecond}
		return errors.Join(
			s.measure(ctx, again),
			s.measure(ctx, everydayWork(jobs)...),
			distant.measure(ctx, listWork(), whyWork(jobs), submitWork("far", jobs)),
			s.Do(ctx, strings.Fields("workload delete --filter-by-job ^far- --yes"+at)...),
			s.measure(ctx, liveWork(jobs, string(batchJob))...),
			s.smallRivals(ctx, jobs, again),
			s.measure(ctx, command("cluster delete", "--yes"+at).onlyOnce()),
		)
	})
}

// submitSample leaves a job that has ended, one that holds both slices, and one that waits.
func (s *stage) submitSample(ctx context.Context) (generate.Sample, error) {
	jobs := generate.Sample{Namespace: "default", Succeeded: "done", Running: "runs", Waiting: "waits"}
	create := func(name, command string) []string {
		return append(strings.Fields("workload create "+name+" --num-slices 2"+job+at), "--command", command)
	}
	for _, args := range [][]string{
		create(jobs.Succeeded, "true"), strings.Fields("workload wait " + jobs.Succeeded + at),
		create(jobs.Running, "echo started; sleep 3600"), create(jobs.Waiting, "true"),
	} {
		if err := s.Do(ctx, args...); err != nil {
			return jobs, err
		}
	}
	if err := s.Connect(ctx); err != nil {
		return jobs, err
	}
	for _, line := range []string{
		"wait jobset/" + jobs.Running + " --for=jsonpath={.status.replicatedJobsStatus[0].ready}=2 --timeout=3m",
		"label jobsets --all " + generate.ToolkitLabel + "=bench",
	} {
		if _, err := s.once(ctx, kubectl, line+inKube, 0, 0); err != nil {
			return jobs, err
		}
	}
	return jobs, nil
}

// smallRivals lets xpk create the cluster again once before it is timed, so that it finds its own records.
func (s *stage) smallRivals(ctx context.Context, jobs generate.Sample, again work) error {
	reads := s.compareRivals(ctx, everydayWork(jobs)...)
	if s.rivals[xpk] == "" {
		return reads
	}
	log.Printf("%s: xpk takes the cluster over", s.table)
	if _, err := s.once(ctx, xpk, again.lines[xpk], 0, 0); err != nil {
		return errors.Join(reads, err)
	}
	return errors.Join(reads, s.compareRivals(ctx, again, work{name: submit, lines: map[tool]string{xpk: "workload create --workload xpk-# --command true" + job + xpkAt}}))
}

func (b *bench) smallFromFile(ctx context.Context) error {
	return b.on(ctx, small, "", func(s *stage) error {
		if err := s.measure(ctx, do(applyFresh, "apply --yes"+fromFile).onlyOnce()); err != nil {
			return err
		}
		return errors.Join(s.Connect(ctx), s.measure(ctx, fileWork()...))
	})
}

func (b *bench) generated(ctx context.Context, table string, size generate.Size) error {
	return b.on(ctx, table, "", func(s *stage) error {
		log.Printf("%s: generating the cluster", table)
		jobs, err := s.Generate(ctx, size)
		if err != nil {
			return err
		}
		err = errors.Join(s.measureServer(ctx), s.measure(ctx, everydayWork(jobs)...), s.measure(ctx, fileWork()...))
		if size == generate.Large {
			err = errors.Join(err, s.compareRivals(ctx, everydayWork(jobs)...))
		}
		return err
	})
}

// crowded times the commands that look at the whole waiting line.
func (b *bench) crowded(ctx context.Context) error {
	return b.on(ctx, crowded, "", func(s *stage) error {
		jobs, err := s.Generate(ctx, generate.Crowded)
		if err != nil {
			return err
		}
		return s.measure(ctx, listWork(), whyWork(jobs), submitWork("job", jobs))
	})
}

// slow makes two clusters at once on clouds whose operations take 20 s. Both mostly wait.
func (b *bench) slow(ctx context.Context) error {
	const operation, flags = 20 * time.Second, "--op-seconds 20"
	// The control plane, then all pools at once.
	slices := do(createSlices, "cluster create --tpu-type v6e-16 --num-slices 64 --spot"+at).onlyOnce()
	slices.criticalPath = 2 * operation
	// Networks, then their subnets, then the pool. The control plane is made meanwhile.
	gpus := do(createH200Pool, "cluster create --device-type h200-141gb-8 --num-nodes 4 --reservation h200s"+at).onlyOnce()
	gpus.criticalPath = 3 * operation

	var group errgroup.Group
	group.Go(func() error {
		return b.on(ctx, slow, flags, func(s *stage) error { return s.measure(ctx, slices) })
	})
	group.Go(func() error {
		return b.on(ctx, slow, flags, func(s *stage) error {
			r := cloud.Reservation{Name: "h200s", Project: sandbox.Project, Zone: site.Zone, MachineType: "a3-ultragpu-8g", VMs: 4, Dense: true}
			if err := s.Reserve(ctx, r); err != nil {
				return err
			}
			return s.measure(ctx, gpus)
		})
	})
	return group.Wait()
}
