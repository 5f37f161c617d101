package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-dev/slipway/internal/testkit"
)

// commands are what scripts can say beyond testscript's own commands.
func commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"manual":       manualCommand,
		"sandbox":      sandboxCommand,
		"login":        loginCommand,
		"exits":        exitsCommand,
		"eventually":   eventuallyCommand,
		"terminal":     terminalCommand,
		"writes":       writesCommand,
		"crashing":     crashingCommand,
		"xpk":          xpkCommand,
		"serve-charts": serveChartsCommand,
		"releases":     releasesCommand,
		"fill":         fillCommand,
		"submit":       submitCommand,
		"runs":         runsCommand,
		"blueprint":    blueprintCommand,
		"threejobs":    threeJobsCommand,
		"why":          whyCommand,
		"plainjob":     plainJobCommand,
	}
}

// condition answers [reference], which holds where the folder $REFERENCE exists.
func condition(name string) (bool, error) {
	if name != "reference" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	_, err := os.Stat(filepath.Join(testkit.Root(), "..", "shared", "reference"))
	return err == nil, nil
}

// sandbox [FLAGS] starts a sandbox and aims the rest of the script at it.
func sandboxCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("slipway", append([]string{"sandbox", "up"}, args...)...))
	ts.Check(ts.Exec("sh", "-c", `eval "$(slipway sandbox env)" && env`))
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ts.Getenv(key) != value && key != "_" && key != "PWD" {
			ts.Setenv(key, value)
		}
	}
}

// exits CODE COMMAND... runs a command that must end with that code.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// eventually REGEXP COMMAND... runs a command until it succeeds and its output matches, or with ! does not.
func eventuallyCommand(ts *testscript.TestScript, negated bool, args []string) {
	want, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && want.MatchString(ts.ReadFile("stdout")) != negated {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting on %s", args[0])
		}
	}
}

// writes prints "METHOD path body" for each write to the cloud or Kubernetes since it was last called.
func writesCommand(ts *testscript.TestScript, _ bool, _ []string) {
	log := ts.MkAbs("home/requests")
	ts.Check(ts.Exec("sh", "-c", `slipway sandbox requests >"$0"`, log))
	writes, err := writesIn(ts.ReadFile(log))
	ts.Check(err)
	seen, _ := strconv.Atoi(ts.Getenv("WRITES_SEEN"))
	ts.Setenv("WRITES_SEEN", strconv.Itoa(len(writes)))
	out := ts.Stdout()
	for _, w := range writes[seen:] {
		fmt.Fprintf(out, "%s %s %.2000s\n", w.Method, w.Path, w.Body)
	}
}
