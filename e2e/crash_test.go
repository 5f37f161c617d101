package e2e

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	everyKill = flag.Bool("every-kill", false, "run TestEveryKillPoint")
	killSeed  = flag.Uint64("kill-seed", 1, "seed of the writes after which `crashing` kills")
)

// TestEveryKillPoint runs the scripts that say `crashing`, of which TestScripts kills only a sample. First each run
// is killed after its first new write, so that every write is a kill point and every run but the first is a re-run.
// Then, on new clusters, each command is killed once, at a seeded point in either half, and the next run must finish the job.
func TestEveryKillPoint(t *testing.T) {
	if !*everyKill {
		t.Skip("this takes minutes; pass -every-kill")
	}
	var counts sync.Map // a command to its number of writes
	pass := func(name string, doom func(command string) func(n int, write string) bool) {
		t.Run(name, func(t *testing.T) {
			params := scriptParams(t, "")
			params.Files = []string{"testdata/crash-life.txtar", "testdata/addon-upgrade-0.12.txtar"}
			params.Cmds["crashing"] = func(ts *testscript.TestScript, negated bool, args []string) {
				command := ts.Name() + ": " + strings.Join(args, " ")
				writes, kills := crash(ts, negated, args, name == "chain", doom(command))
				counts.Store(command, writes)
				t.Logf("%s: %d writes, %d kills", command, writes, kills)
			}
			testscript.Run(t, params)
		})
	}
	pass("chain", func(string) func(int, string) bool { return func(int, string) bool { return true } })
	// A chain makes some writes that a plain run does not, so the first half is what gives the count for the second.
	for half := range 2 {
		pass(fmt.Sprint("once-", half), func(command string) func(int, string) bool {
			count, _ := counts.LoadOrStore(command, 1)
			span := max(1, count.(int)/2)
			point := 1 + half*span + rand.New(rand.NewPCG(*killSeed, uint64(len(command)+half))).IntN(span)
			return func(n int, _ string) bool { return n == point }
		})
	}
}

// crashing ARGS... is `exec slipway ARGS...`, killed after a seeded sample of its writes and run again each time.
// Each run has a home and a cache of its own. The output is that of all runs.
func crashingCommand(ts *testscript.TestScript, negated bool, args []string) {
	crash(ts, negated, args, false, func(n int, write string) bool {
		// Most writes are a controller's objects, and one of those is much like another.
		odds := byte(4)
		if strings.HasPrefix(write, "PATCH /api") {
			odds = 32
		}
		// No command goes without a kill. Its first write may be only the lock.
		return n == 2 || sha256.Sum256(fmt.Append(nil, *killSeed, write))[0]%odds == 0
	})
}

// maxRuns ends a chain that makes no progress.
const maxRuns = 400

// crash runs slipway until a run ends by itself. doomed is asked about each write that no earlier run has made.
func crash(ts *testscript.TestScript, negated bool, args []string, thrifty bool, doomed func(n int, write string) bool) (writes, kills int) {
	ts.Check(ts.Exec("sh", "-c", `env >home/env`))
	cloud, _, _ := strings.Cut(strings.TrimPrefix(ts.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"), "http://"), "/")
	wire := newTripwire(cloud)
	defer wire.close()
	wire.thrifty = thrifty
	// A command that carries on from the one before repeats its writes, which have been kill points already.
	carriesOn := strings.TrimSuffix(strings.Join(args, " "), " --yes")
	if ts.Getenv("CRASHED") == carriesOn {
		for write := range strings.Lines(ts.ReadFile("home/writes")) {
			wire.seen[strings.TrimSpace(write)] = true
		}
	}
	earlier := len(wire.seen)
	wire.doomed = func(n int, write string) bool { return doomed(n-earlier, write) }
	vars := wire.aim(strings.Split(ts.ReadFile("home/env"), "\n"))

	for ; kills < maxRuns; kills++ {
		home, err := os.MkdirTemp(ts.MkAbs("home"), "machine")
		ts.Check(err)
		var stderr bytes.Buffer
		cmd := exec.Command("slipway", args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), ts.Stdout(), &stderr
		cmd.Env = slices.Concat(vars, []string{"HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, "cache"), "SLIPWAY_HOME=" + filepath.Join(home, "slipway")})
		victim, err := wire.run(cmd)
		fmt.Fprint(ts.Stderr(), &stderr)
		if victim != "" {
			fmt.Fprintf(ts.Stderr(), "KILLED after %s\n", victim)
			// This stands for the ten seconds in which the lock would run out.
			wire.dropLock(ts.Getenv("CLOUDSDK_AUTH_ACCESS_TOKEN"))
			continue
		}
		// A deletion that was killed after its last write leaves the next one nothing to find.
		if kills > 0 && slices.Contains(args, "delete") && strings.Contains(stderr.String(), "error: there is no cluster") {
			err = nil
		}
		if exit, failed := errors.AsType[*exec.ExitError](err); failed != negated || err != nil && (!failed || exit.ExitCode() != 1) {
			ts.Fatalf("after %d kills the run ended with: %v", kills, err)
		}
		ts.Setenv("CRASHED", carriesOn)
		ts.Check(os.WriteFile(ts.MkAbs("home/writes"), []byte(strings.Join(slices.Sorted(maps.Keys(wire.seen)), "\n")), 0o600))
		return len(wire.seen) - earlier, kills
	}
	ts.Fatalf("%d runs did not finish the job", maxRuns)
	return
}
