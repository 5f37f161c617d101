package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// terminal COLUMNS ROWS COMMAND starts a shell command in a tmux of the script's own, which `tmux` then reaches.
// The pane outlives the command, and shows its exit code.
func terminalCommand(ts *testscript.TestScript, _ bool, args []string) {
	// A socket's path must be short, and the script's folder may not be.
	dir, err := os.MkdirTemp("", "tmux")
	ts.Check(err)
	socket := filepath.Join(dir, "socket")
	ts.Defer(func() {
		_ = exec.Command("tmux", "-S", socket, "kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	ts.Setenv("TMUX", socket)
	ts.Check(ts.Exec("tmux", "-S", socket, "-f", os.DevNull, "-u", "new-session", "-d", "-x", args[0], "-y", args[1],
		"sh", "-c", strings.Join(args[2:], " ")+`; echo "exit code $?"; cat`))
}
