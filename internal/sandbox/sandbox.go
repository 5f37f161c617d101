// Package sandbox runs a stand-in for Google Cloud on this machine: a daemon
// that holds the cloud emulator, a mirror of upstream manifests, and a real
// Kubernetes control plane for each cluster. Clients need only its Env.
package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Files in the sandbox's folder.
const (
	stateFile   = "state.json"
	journalFile = "requests.jsonl"
	logFile     = "daemon.log"
	// The daemon holds a lock on this for as long as it lives. Unlike a process
	// id or a port, a lock cannot pass to a stranger after a kill.
	lockFile = "daemon.lock"
)

// ErrDown says that no sandbox is running.
var ErrDown = errors.New("no sandbox is up; start one with `slipway sandbox up`")

// Options say how a sandbox behaves.
type Options struct {
	// RunCommands runs workloads' commands as local processes.
	RunCommands bool `json:"run_commands"`
	// OpSeconds is the least time that a cloud operation takes.
	OpSeconds float64 `json:"op_seconds"`
	// LatencySeconds is how long a client's round trip to the cloud or to Kubernetes takes.
	LatencySeconds float64 `json:"latency_seconds"`
	// Attached discards the sandbox when the process that started it ends, however it ends.
	Attached bool `json:"attached,omitempty"`
}

// String gives the options as flags.
func (o Options) String() string {
	flags := fmt.Sprintf("--run-commands=%t --op-seconds=%g", o.RunCommands, o.OpSeconds)
	if o.LatencySeconds > 0 {
		flags += fmt.Sprintf(" --latency=%s", seconds(o.LatencySeconds))
	}
	return flags
}

func seconds(n float64) time.Duration { return time.Duration(math.Round(n * float64(time.Second))) }

// state is what a running daemon publishes.
type state struct {
	PID       int     `json:"pid"`
	Token     string  `json:"token"`
	CloudURL  string  `json:"cloudURL"`
	MirrorURL string  `json:"mirrorURL"`
	Options   Options `json:"options"`
}

// Sandbox is a client of a running sandbox.
type Sandbox struct {
	dir   string
	state state
}

func stateDir(home string) string { return filepath.Join(home, "sandbox") }

// Open returns the sandbox that runs under slipway's home folder, or ErrDown.
func Open(home string) (*Sandbox, error) {
	s := &Sandbox{dir: stateDir(home)}
	text, err := os.ReadFile(filepath.Join(s.dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !daemonLives(s.dir) {
		return nil, ErrDown
	}
	if err == nil {
		err = json.Unmarshal(text, &s.state)
	}
	if err != nil {
		return nil, fmt.Errorf("read the sandbox's state: %w", err)
	}
	return s, nil
}

func daemonLives(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}
