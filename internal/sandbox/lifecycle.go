package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/components"
)

const (
	pollInterval = 20 * time.Millisecond
	// stopTimeout is how long the daemon may take to stop before it is killed.
	stopTimeout = 15 * time.Second
)

// Up starts a sandbox, building its components first if need be, and returns
// when it is ready. One that is already up with the same options is returned as
// it is. The daemon is this executable, run as "sandbox serve", which must call Serve.
func Up(ctx context.Context, home string, options Options, progress func(string)) (*Sandbox, error) {
	if s, err := openWith(home, options); !errors.Is(err, ErrDown) {
		return s, err
	}
	set, err := components.Ensure(ctx, cloud.Documents(), progress)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	unlock, err := lockHome(ctx, home)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s, err := openWith(home, options); !errors.Is(err, ErrDown) {
		return s, err
	}
	dir := stateDir(home)
	if err := discard(dir); err != nil {
		return nil, err
	}
	if err := spawn(dir, orders{Options: options, Components: set}); err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	return Open(home)
}

func openWith(home string, options Options) (*Sandbox, error) {
	s, err := Open(home)
	if err == nil && s.state.Options.String() != options.String() {
		return nil, fmt.Errorf("a sandbox is already up with %s; run `slipway sandbox down` first, which discards its clusters", s.state.Options)
	}
	return s, err
}

// lockHome makes concurrent ups and downs take turns.
func lockHome(ctx context.Context, home string) (unlock func(), err error) {
	lock := flock.New(home, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("lock %s: %w", home, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// spawn starts the daemon in a session of its own and waits for its word.
func spawn(dir string, o orders) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, lockFile), nil, 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	daemon := exec.Command(self, "sandbox", "serve")
	daemon.Dir, daemon.Stderr = dir, log
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The input stays open for as long as we live, which an attached daemon goes by.
	input, inputErr := daemon.StdinPipe()
	output, outputErr := daemon.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return err
	}
	_ = json.NewEncoder(input).Encode(o) // a daemon that cannot hear this says no word either
	if word, _ := bufio.NewReader(output).ReadString('\n'); word != readyWord {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
		complaint, _ := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("its daemon exited: %s", bytes.TrimSpace(complaint)), remove(dir))
	}
	go func() { _ = daemon.Wait() }()
	return nil
}

// Down stops the sandbox, if one is up, and discards all its state.
func Down(ctx context.Context, home string) error {
	unlock, err := lockHome(ctx, home)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	dir := stateDir(home)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		s, err := Open(home)
		if errors.Is(err, ErrDown) {
			return discard(dir)
		} else if err != nil {
			return err
		}
		_ = syscall.Kill(s.state.PID, signal)
		_ = wait.PollUntilContextTimeout(ctx, pollInterval, stopTimeout, false, func(context.Context) (bool, error) {
			return !daemonLives(dir), nil
		})
	}
	return discard(dir)
}

// discard removes the folder of a sandbox that has stopped, and no other.
func discard(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err != nil && len(entries) > 0 {
		return fmt.Errorf("%s holds files that are not a sandbox's; move it, or set SLIPWAY_HOME to another folder", dir)
	}
	if daemonLives(dir) {
		return fmt.Errorf("the sandbox's daemon in %s is still starting or stopping; try again", dir)
	}
	return remove(dir)
}

// remove deletes a sandbox's folder, in which workloads may have made read-only ones. The
// lock file goes last, because it is what marks the folder as ours and its daemon as alive.
func remove(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	entries, _ := os.ReadDir(dir) // Whatever hinders this hinders the last step too.
	for _, entry := range entries {
		if entry.Name() == lockFile {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}
